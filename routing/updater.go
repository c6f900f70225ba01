package routing

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/spectator"
)

// An updater makes each state from the one before. It belongs to one goroutine.
type updater struct {
	router   *ClusterRouter
	listener *spectator.Listener
	// builders has one for each entry that is watched. The other maps hold only its keys.
	builders map[key]*watched
	// readers has the entries that read each record, and each directory, whose
	// path ends in a slash here.
	readers map[helix.Path][]key
	// dirty has the entries that are to be built. Between two states only those
	// are left that are still being read for the first time.
	dirty map[key]bool
	// expiries has when each table with a segment in its grace period is next due.
	expiries map[key]time.Time
}

func newUpdater(r *ClusterRouter, listener *spectator.Listener) *updater {
	return &updater{
		router:   r,
		listener: listener,
		builders: map[key]*watched{},
		readers:  map[helix.Path][]key{},
		dirty:    map[key]bool{},
		expiries: map[key]time.Time{},
	}
}

// routerTopic is what a router watches before any table is wanted.
func routerTopic() spectator.Topic {
	return spectator.Topics(
		capability.Topic(),
		spectator.InstanceConfigs(),
		spectator.LiveInstances(),
		spectator.ClusterConfig(),
		spectator.Names(layout.IdealStates),
		spectator.ExternalViews(pinot.BrokerResource),
		spectator.PropertyNames(pinot.LogicalTablesDir),
		spectator.Record(layout.Restoring),
	)
}

// first starts the listener, and returns the first state in which all that is
// preloaded is built. That takes several rounds: the catalog names the tables, a
// logical table names its members, and a large table is prepared in batches.
func (u *updater) first(ctx context.Context, s *state) (*state, error) {
	if err := u.listener.Start(ctx); err != nil {
		return nil, err
	}
	for {
		s = u.next(s, u.listener.Snapshot(), demands{}, time.Now())
		if s.down != nil {
			return nil, s.down
		}
		if len(u.dirty) == 0 {
			return s, nil
		}
		if err := u.awaitRecords(ctx); err != nil {
			return nil, err
		}
	}
}

// awaitRecords returns once the records of all dirty entries have been read.
func (u *updater) awaitRecords(ctx context.Context) error {
	for k := range u.dirty {
		if !u.listener.Snapshot().Has(u.builders[k].topic) {
			_, err := u.listener.Sync(ctx)
			return err
		}
	}
	if ctx.Err() != nil {
		return fmt.Errorf("%w: %w", helix.ErrNotReady, context.Cause(ctx))
	}
	return nil
}

func (u *updater) next(old *state, snap *spectator.Snapshot, d demands, now time.Time) *state {
	s := *old
	s.listener = u.listener
	s.snap = snap
	s.replaced = make(chan struct{})
	if old.gate == nil {
		s.gate = capability.Read(snap, u.router.settings.gate...)
	} else {
		s.gate = old.gate.Next(snap)
	}

	relisted, brokersChanged := u.applyChanges(&s, old.snap)
	if relisted {
		s.catalog = readCatalog(snap)
	}
	if relisted || brokersChanged {
		s.brokers = readBrokers(snap, s.catalog)
	}
	s.down = s.catalog.incomplete
	reassigned := d.assigned != nil
	if reassigned {
		s.assigned = d.assigned
	}
	for k := range d.wanted {
		u.watch(&s, k)
	}
	if relisted || reassigned {
		u.dropUnneeded(&s)
	}

	for k, expiry := range u.expiries {
		if !now.Before(expiry) {
			u.dirty[k] = true
		}
	}
	builtLogical := u.rebuild(&s, now)
	if builtLogical || relisted || reassigned {
		u.preload(&s)
	}
	s.loading = maps.Clone(u.dirty)
	return &s
}

// applyChanges updates the servers, and marks the entries whose records have
// changed. It reports whether the catalog, and the brokers, must be read again.
func (u *updater) applyChanges(s *state, since *spectator.Snapshot) (relisted, brokersChanged bool) {
	for path := range s.snap.Changes(since) {
		slash := strings.LastIndexByte(string(path), '/')
		dir := path[:max(slash, 0)]
		switch {
		case dir == layout.InstanceConfigs, dir == layout.LiveInstances:
			instance := string(path[slash+1:])
			u.instanceChanged(s, instance)
			brokersChanged = brokersChanged || isBroker(instance)
		case path == layout.ExternalViews.Child(pinot.BrokerResource):
			brokersChanged = true
		case path == layout.IdealStates, path == inStore(pinot.LogicalTablesDir), dir == layout.ClusterConfigs,
			path == layout.Restoring:
			relisted = true
		}
		for _, k := range slices.Concat(u.readers[path], u.readers[dir+"/"]) {
			u.builders[k].changed(path)
			u.dirty[k] = true
		}
	}
	return relisted || since == nil, brokersChanged
}

// instanceChanged follows a change to an instance's config or live instance.
//
// Most changes leave its server as it was, and so rebuild nothing. But whether it
// is loading a new segment also depends on its being live, and on more of its
// config. So the few tables that have a new segment follow every change.
func (u *updater) instanceChanged(s *state, instance string) {
	affected := maps.Keys(u.expiries)
	if changed := u.updateServer(s, instance); changed {
		affected = maps.Keys(u.builders)
	}
	for k := range affected {
		if s.entry(k).involves(instance) {
			u.dirty[k] = true
		}
	}
}

// updateServer reports whether the server differs from what tables were built with.
func (u *updater) updateServer(s *state, instance string) (changed bool) {
	old := s.server(instance)
	next, configured := readServer(s.snap, instance)
	if !configured {
		if old == unconfigured {
			return false
		}
		old.health.Retire()
		s.servers = s.servers.Delete(instance)
		return true
	}
	next.health = old.health
	if next == *old {
		return false
	}
	// What we knew of a server's health ends with a restart or a move.
	if next.whyNoQueries != old.whyNoQueries || next.Server != old.Server {
		if old != unconfigured {
			old.health.Retire()
		}
		next.health = u.router.health.NewServer(instance)
	}
	s.servers = s.servers.Set(instance, &next)
	return true
}

// watch starts reading an entry's records, unless it is watched or does not exist.
func (u *updater) watch(s *state, k key) {
	if u.builders[k] != nil || !s.catalog.has(k) {
		return
	}
	w := newWatched(k, u.router.settings)
	for _, path := range w.paths {
		u.readers[path] = append(u.readers[path], k)
	}
	u.builders[k] = w
	u.dirty[k] = true
	u.listener.Add(w.topic)
	u.router.wake.Fire() // Another listener may have read it already, so no change would come.
}

// drop undoes watch, and removes the entry.
func (u *updater) drop(s *state, k key) {
	w := u.builders[k]
	u.listener.Remove(w.topic)
	for _, path := range w.paths {
		others := slices.DeleteFunc(u.readers[path], func(reader key) bool { return reader == k })
		if len(others) == 0 {
			delete(u.readers, path)
		} else {
			u.readers[path] = others
		}
	}
	delete(u.builders, k)
	delete(u.dirty, k)
	delete(u.expiries, k)
	s.entries[k.kind] = s.entries[k.kind].Delete(k.name)
}

// dropUnneeded drops what no longer exists, and what the broker is no longer assigned.
func (u *updater) dropUnneeded(s *state) {
	needed := s.neededForAssigned()
	for k := range u.builders {
		unassigned := s.assigned != nil && k.kind != resourceKind && !needed[k]
		if unassigned || !s.catalog.has(k) {
			u.drop(s, k)
		}
	}
}

// neededForAssigned returns the entries that it takes to route the broker's
// tables: both halves of a typed table, and the members of a logical one.
func (s *state) neededForAssigned() map[key]bool {
	needed := map[key]bool{}
	for name := range s.assigned {
		raw, _ := pinot.SplitTable(name)
		tables := []string{pinot.Offline.Table(raw), pinot.Realtime.Table(raw)}
		if e := s.entry(logicalKey(name)); e != nil && e.logical != nil {
			tables = e.logical.Tables
		}
		needed[logicalKey(name)] = true
		for _, table := range tables {
			needed[tableKey(table)] = true
		}
	}
	return needed
}

// preload watches the tables that are to be built before anyone asks.
func (u *updater) preload(s *state) {
	for _, name := range u.preloadedNames(s) {
		for _, k := range s.unbuilt(&Request{Table: name}, nil) {
			u.watch(s, k)
		}
	}
}

func (u *updater) preloadedNames(s *state) []string {
	if u.router.settings.allTables {
		return slices.Collect(maps.Keys(s.catalog.exact))
	}
	names := slices.Clone(u.router.settings.tables)
	for name := range s.assigned {
		raw, _ := pinot.SplitTable(name)
		names = append(names, raw)
	}
	return names
}

// rebuild builds the dirty entries that are ready. It reports whether one was a
// logical table, whose members may be new.
func (u *updater) rebuild(s *state, now time.Time) (builtLogical bool) {
	for k := range u.dirty {
		if s.entry(k) == nil {
			if ready := u.prepare(s, k); !ready {
				continue
			}
		}
		u.build(s, k, now)
		if k.kind == logicalKind {
			builtLogical = true
		}
	}
	return builtLogical
}

// prepare takes an entry a step toward its first build.
func (u *updater) prepare(s *state, k key) (ready bool) {
	w := u.builders[k]
	if !s.snap.Has(w.topic) {
		return false // The snapshot that has its records will wake the loop.
	}
	ready = w.prepare(s.snap)
	if !ready {
		u.router.wake.Fire()
	}
	return ready
}

func (u *updater) build(s *state, k key, now time.Time) {
	r := u.router
	w := u.builders[k]
	started := time.Now()
	e, err := w.build(s, now)
	took := time.Since(started)
	delete(u.dirty, k)
	delete(u.expiries, k)
	if err != nil {
		e = &entry{err: err}
		r.log.Warn("cannot route table", zap.String("resource", k.name), zap.Error(err))
	} else if expiry := w.expiry(); !expiry.IsZero() {
		u.expiries[k] = expiry
	}
	s.entries[k.kind] = s.entries[k.kind].Set(k.name, e)
	for _, h := range r.settings.hooks {
		if h.Rebuilt != nil {
			r.callHook("Rebuilt", func() { h.Rebuilt(r.name, k.name, took, err) })
		}
	}
}

// alarm fires when an entry next goes out of date by itself.
func (u *updater) alarm() <-chan time.Time {
	if len(u.expiries) == 0 {
		return nil
	}
	first := slices.MinFunc(slices.Collect(maps.Values(u.expiries)), time.Time.Compare)
	return time.After(time.Until(first))
}
