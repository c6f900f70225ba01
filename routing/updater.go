package routing

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/shrink"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/spectator"
)

// An updater makes each state from the one before. It belongs to one goroutine, which
// follows the servers and the catalog itself, and leaves each build to a worker.
//
// So a state's entries may be older than its snapshot, and are never newer. Its gate and
// its servers are both that snapshot's, and a plan names only the state's servers.
type updater struct {
	router   *ClusterRouter
	listener *spectator.Listener
	round    round

	// builders has one for each entry that is watched. The other maps hold only its keys.
	builders shrink.Map[key, *watched]
	// readers has the entries that read each record, and each directory, whose
	// path ends in a slash here.
	readers shrink.Map[helix.Path, []key]
	// waiting has the entries whose first build is not scheduled yet.
	waiting shrink.Map[key, bool]
	// expiries has when each table with a segment in its grace period is next due.
	expiries shrink.Map[key, time.Time]
	// chosen has the names of [WithTables], by [foldedRawName].
	chosen map[string][]string

	// These gather, within one round, the names whose listing has changed, and those
	// that may have to be watched or dropped.
	relisted, unreviewed []string

	schedule *schedule
	workers  sync.WaitGroup
	finished chan *job // It has room for every running job, so no worker waits.
}

func newUpdater(r *ClusterRouter, listener *spectator.Listener) *updater {
	schedule := newSchedule()
	return &updater{
		router:   r,
		listener: listener,
		chosen:   byFoldedRawName(r.settings.tables),
		schedule: schedule,
		finished: make(chan *job, schedule.workers),
	}
}

// close waits for the workers, and stops watching.
func (u *updater) close() {
	u.workers.Wait()
	u.listener.Close()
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
		spectator.Record(layout.Problems),
	)
}

// first starts the listener, and returns the first state in which all that is
// preloaded is built. That takes several rounds: the catalog names the tables, and a
// logical table names its members.
func (u *updater) first(ctx context.Context, s *state) (*state, error) {
	if err := u.listener.Start(ctx); err != nil {
		return nil, err
	}
	var finished *job
	for {
		s = u.next(s, u.listener.Snapshot(), demands{}, finished, time.Now())
		if s.down != nil {
			return nil, s.down
		}
		u.dispatch(s)
		if !s.anyLoading() {
			return s, nil
		}
		var err error
		if finished, err = u.awaitProgress(ctx); err != nil {
			return nil, err
		}
	}
}

// awaitProgress returns a job that has finished, or if none runs, nil once all records are read.
func (u *updater) awaitProgress(ctx context.Context) (*job, error) {
	if len(u.schedule.running) == 0 {
		_, err := u.listener.Sync(ctx)
		return nil, err
	}
	select {
	case j := <-u.finished:
		return j, nil
	case <-ctx.Done():
		return nil, fmt.Errorf("%w: %w", helix.ErrNotReady, context.Cause(ctx))
	}
}

// next is one round. Finished is nil unless a job has.
func (u *updater) next(old *state, snap *spectator.Snapshot, d demands, finished *job, now time.Time) *state {
	u.round = round{number: u.round.number + 1, before: old.snap}
	s := *old
	s.listener = u.listener
	s.snap = snap
	s.replaced = make(chan struct{})
	if old.gate == nil {
		s.gate = capability.Read(snap, u.router.settings.gate...)
	} else {
		s.gate = old.gate.Next(snap)
	}

	if finished != nil {
		u.finish(&s, finished)
	}
	brokersChanged := u.applyChanges(&s, old.snap)
	s.down = s.catalog.incomplete
	s.brokers = s.brokers.next(snap, s.catalog, u.relisted, brokersChanged)
	// This comes before any entry is watched. A snapshot from before that may have the entry's
	// records only because the spectator has yet to drop them, and then the next has none.
	u.admit(snap)
	if d.assigned != nil {
		u.reassign(&s, d.assigned)
	}
	for k := range d.wanted {
		u.watch(&s, k)
	}
	u.review(&s)
	u.relisted = nil

	for k, expiry := range u.expiries.All() {
		if !now.Before(expiry) {
			u.expiries.Delete(k)
			u.schedule.add(k, u.round)
		}
	}
	s.reflected = u.schedule.oldest().before
	u.round.before = nil // Only jobs need it. It may hold tables that have been dropped since.
	return &s
}

// applyChanges updates the servers and the catalog, and schedules the entries whose records
// have changed. It reports whether a broker's own records have.
func (u *updater) applyChanges(s *state, since *spectator.Snapshot) (brokersChanged bool) {
	if s.snap == since {
		return false
	}
	catalogChanged := since == nil
	for path := range s.snap.Changes(since) {
		slash := strings.LastIndexByte(string(path), '/')
		dir := path[:max(slash, 0)]
		switch {
		case dir == layout.InstanceConfigs, dir == layout.LiveInstances:
			instance := string(path[slash+1:])
			u.instanceChanged(s, instance)
			brokersChanged = brokersChanged || isBroker(instance)
		case path == layout.IdealStates, path == logicalTablesDir, dir == layout.ClusterConfigs,
			path == layout.Restoring:
			catalogChanged = true
		}
		u.recordChanged(path, u.readers.Get(path))
		u.recordChanged(path, u.readers.Get(path[:slash+1]))
	}
	if catalogChanged {
		u.updateCatalog(s, since)
	}
	u.updateNames(s, since)
	return brokersChanged
}

func (u *updater) recordChanged(path helix.Path, readers []key) {
	for _, k := range readers {
		if !u.waiting.Get(k) { // A first build reads everything.
			u.schedule.add(k, u.round, path)
		}
	}
}

// instanceChanged follows a change to an instance's config or live instance.
//
// Plans look its server up, so that rebuilds nothing. But a new segment's grace lasts only
// while an instance is loading it, and never begins again. So the few tables that have a
// new segment follow every change, as do those being built, which may turn out to have one.
func (u *updater) instanceChanged(s *state, instance string) {
	u.updateServer(s, instance)
	for k := range u.expiries.All() {
		if s.entry(k).involves(instance) {
			u.schedule.add(k, u.round)
		}
	}
	for _, j := range u.schedule.running {
		for k := range j.changed {
			if k.kind == tableKind && u.builders.Get(k) != nil && !u.waiting.Get(k) {
				u.schedule.add(k, u.round)
			}
		}
	}
}

func (u *updater) updateServer(s *state, instance string) {
	old := s.server(instance)
	next, configured := readServer(s.snap, instance)
	if !configured {
		if old != unconfigured {
			old.health.Retire()
			s.servers = s.servers.Delete(instance)
			s.serversVersion++
		}
		return
	}
	next.health = old.health
	if next == *old {
		return
	}
	// What we knew of a server's health ends with a restart or a move.
	if next.whyNoQueries != old.whyNoQueries || next.Server != old.Server {
		if old != unconfigured {
			old.health.Retire()
		}
		next.health = u.router.health.NewServer(instance)
	}
	s.servers = s.servers.Set(instance, &next)
	s.serversVersion++
}

// admit schedules the first builds whose records have been read, as far as there is room.
// The snapshot that has the others' records, or the end of a job, will wake the loop.
func (u *updater) admit(snap *spectator.Snapshot) {
	for k := range u.waiting.All() {
		if !u.schedule.hasRoomForFirst() {
			return
		}
		if snap.Has(u.builders.Get(k).topic) {
			u.waiting.Delete(k)
			u.schedule.addFirst(k, u.round)
		}
	}
}

// alarm fires when an entry next goes out of date by itself.
func (u *updater) alarm() <-chan time.Time {
	if u.expiries.Len() == 0 {
		return nil
	}
	var first time.Time
	for _, expiry := range u.expiries.All() {
		if first.IsZero() || expiry.Before(first) {
			first = expiry
		}
	}
	return time.After(time.Until(first))
}
