package routing

import (
	"context"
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

// A builder makes one entry from its records.
type builder interface {
	// sources returns the records, and the directories of records, that it reads.
	sources() (records, dirs []helix.Path)
	// changed is told of each change to those records.
	changed(record helix.Path)
	// prepare does a bounded part of the first build's work, and reports whether
	// that is all done.
	prepare(snap *spectator.Snapshot) bool
	build(s *state, now time.Time) (*entry, error)
	// expiry returns when the entry goes out of date by itself, or the zero time.
	expiry() time.Time
}

// An updater makes each state from the one before. It belongs to one goroutine.
type updater struct {
	router   *ClusterRouter
	listener *spectator.Listener
	builders map[key]*watched
	readers  map[helix.Path][]key
	dirty    map[key]bool // Those not yet read in full stay here.
	expiries map[key]time.Time
}

type watched struct {
	builder
	topic spectator.Topic
}

func newUpdater(r *ClusterRouter, listener *spectator.Listener) *updater {
	return &updater{
		router: r, listener: listener, builders: map[key]*watched{}, readers: map[helix.Path][]key{},
		dirty: map[key]bool{}, expiries: map[key]time.Time{},
	}
}

func routerTopic() spectator.Topic {
	return spectator.Topics(
		capability.Topic(), spectator.InstanceConfigs(), spectator.LiveInstances(), spectator.ClusterConfig(),
		spectator.Names(layout.IdealStates), spectator.PropertyNames(pinot.LogicalTablesDir),
	)
}

// first returns the first state in which all that is preloaded is built.
func (u *updater) first(ctx context.Context, s *state) (*state, error) {
	for {
		if err := u.listener.Start(ctx); err != nil {
			return nil, err
		}
		if s = u.next(s, u.listener.Snapshot(), demands{}, time.Now()); len(u.dirty) == 0 {
			return s, nil
		}
	}
}

func (u *updater) next(old *state, snap *spectator.Snapshot, d demands, now time.Time) *state {
	s := *old
	s.listener, s.snap, s.down, s.replaced = u.listener, snap, nil, make(chan struct{})
	if old.gate == nil {
		s.gate = capability.Read(snap, u.router.settings.gate...)
	} else {
		s.gate = old.gate.Next(snap)
	}
	relisted := u.apply(&s, old.snap)
	if relisted {
		s.catalog = readCatalog(snap)
	}
	if d.assigned != nil {
		s.assigned = d.assigned
	}
	for k := range d.wanted {
		u.watch(&s, k)
	}
	if relisted || d.assigned != nil {
		u.dropUnneeded(&s)
	}
	for k, expiry := range u.expiries {
		if !now.Before(expiry) {
			u.dirty[k] = true
		}
	}
	if u.rebuild(&s, now) || relisted || d.assigned != nil {
		u.preload(&s)
	}
	s.loading = maps.Clone(u.dirty)
	return &s
}

// apply updates the servers and marks what must be rebuilt. It reports whether
// the catalog must be.
func (u *updater) apply(s *state, since *spectator.Snapshot) (relisted bool) {
	for path := range s.snap.Changes(since) {
		split := strings.LastIndexByte(string(path), '/')
		dir, name := path[:max(split, 0)], string(path[split+1:])
		switch {
		case dir == layout.InstanceConfigs || dir == layout.LiveInstances:
			u.updateServer(s, name)
		case path == layout.IdealStates || path == inStore(pinot.LogicalTablesDir) || dir == layout.ClusterConfigs:
			relisted = true
		}
		for _, k := range slices.Concat(u.readers[path], u.readers[dir+"/"]) {
			u.builders[k].changed(path)
			u.dirty[k] = true
		}
	}
	return relisted || since == nil
}

func (u *updater) updateServer(s *state, id string) {
	old := s.server(id)
	next, configured := readServer(s.snap, id)
	next.health = old.health
	if next == *old || !configured && old == unconfigured {
		return
	}
	// What we knew of a server's health ends with a restart or a move.
	if !configured || next.unfit != old.unfit || next.Server != old.Server {
		if old.health != nil {
			old.health.Retire()
		}
		next.health = u.router.health.NewServer(id)
	}
	if s.servers = s.servers.Delete(id); configured {
		s.servers = s.servers.Set(id, &next)
	}
	for k := range u.builders {
		if _, holds := slices.BinarySearch(s.entry(k).instances(), id); holds {
			u.dirty[k] = true
		}
	}
}

func (e *entry) instances() []string {
	switch {
	case e == nil || e.err != nil || e.logical != nil:
		return nil
	case e.table != nil:
		return e.table.replicas.Instances
	}
	return e.resource.states[0].replicas.Instances
}

func (u *updater) watch(s *state, k key) {
	if u.builders[k] != nil || !s.catalog.has(k) {
		return
	}
	w := &watched{}
	switch k.kind {
	case tableKind:
		w.builder = newTableBuilder(k.name, u.router.settings)
	case logicalKind:
		w.builder = logicalBuilder(k.name)
	default:
		w.builder = resourceBuilder{k.name, u.router.settings}
	}
	records, dirs := w.sources()
	for _, path := range records {
		w.topic = spectator.Topics(w.topic, spectator.Record(path))
	}
	for _, dir := range dirs {
		w.topic = spectator.Topics(w.topic, spectator.Records(dir))
	}
	for _, path := range w.paths() {
		u.readers[path] = append(u.readers[path], k)
	}
	u.builders[k], u.dirty[k] = w, true
	u.listener.Add(w.topic)
	u.router.wake.Fire() // Another listener may have read it already, so no change would come.
}

// paths marks each directory with a final slash.
func (w *watched) paths() []helix.Path {
	paths, dirs := w.sources()
	for _, dir := range dirs {
		paths = append(paths, dir+"/")
	}
	return paths
}

func (u *updater) drop(s *state, k key) {
	w := u.builders[k]
	u.listener.Remove(w.topic)
	for _, path := range w.paths() {
		if u.readers[path] = slices.DeleteFunc(u.readers[path], func(other key) bool { return other == k }); len(u.readers[path]) == 0 {
			delete(u.readers, path)
		}
	}
	delete(u.builders, k)
	delete(u.dirty, k)
	delete(u.expiries, k)
	s.entries[k.kind] = s.entries[k.kind].Delete(k.name)
}

func (u *updater) dropUnneeded(s *state) {
	needed := map[key]bool{}
	for name := range s.assigned {
		raw, _ := pinot.SplitTable(name)
		tables := []string{pinot.Offline.Table(raw), pinot.Realtime.Table(raw)}
		if e := s.entry(key{logicalKind, name}); e != nil && e.logical != nil {
			tables = e.logical.Tables
		}
		needed[key{logicalKind, name}] = true
		for _, table := range tables {
			needed[key{tableKind, table}] = true
		}
	}
	for k := range u.builders {
		if !s.catalog.has(k) || s.assigned != nil && k.kind != resourceKind && !needed[k] {
			u.drop(s, k)
		}
	}
}

// preload watches the tables that are to be built before anyone asks.
func (u *updater) preload(s *state) {
	for _, name := range u.router.settings.preloaded(s) {
		for _, k := range s.unbuilt(&Request{Table: name}, nil) {
			u.watch(s, k)
		}
	}
}

func (s *settings) preloaded(st *state) []string {
	if s.allTables {
		return slices.Collect(maps.Keys(st.catalog.exact))
	}
	names := slices.Clone(s.tables)
	for name := range st.assigned {
		raw, _ := pinot.SplitTable(name)
		names = append(names, raw)
	}
	return names
}

// rebuild reports whether it built a logical table, whose members may be new.
func (u *updater) rebuild(s *state, now time.Time) (logical bool) {
	r := u.router
	for k := range u.dirty {
		w := u.builders[k]
		if s.entry(k) == nil && !s.snap.Has(w.topic) {
			continue
		}
		if s.entry(k) == nil && !w.prepare(s.snap) {
			r.wake.Fire()
			continue
		}
		started := time.Now()
		e, err := w.build(s, now)
		delete(u.dirty, k)
		delete(u.expiries, k)
		if err != nil {
			e = &entry{err: err}
			r.log.Warn("cannot route table", zap.String("resource", k.name), zap.Error(err))
		} else if expiry := w.expiry(); !expiry.IsZero() {
			u.expiries[k] = expiry
		}
		s.entries[k.kind] = s.entries[k.kind].Set(k.name, e)
		logical = logical || k.kind == logicalKind
		for _, h := range r.settings.hooks {
			if h.Rebuilt != nil {
				h.Rebuilt(r.name, k.name, time.Since(started), err)
			}
		}
	}
	return logical
}

// alarm fires when an entry next goes out of date by itself.
func (u *updater) alarm() <-chan time.Time {
	if len(u.expiries) == 0 {
		return nil
	}
	return time.After(time.Until(slices.MinFunc(slices.Collect(maps.Values(u.expiries)), time.Time.Compare)))
}
