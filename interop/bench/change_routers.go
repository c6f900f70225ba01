//go:build interop

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/helix/rules/field"
)

// A router is one side's process, which routes tables.
type router interface {
	process
	// segments counts those in a plan, of all times or with at of that one.
	segments(ctx context.Context, table, at string) (int, error)
}

func (h *strandHost) segments(_ context.Context, table, at string) (int, error) {
	verb := "segments-at"
	if at == "" {
		verb, at = "segments", "-"
	}
	n, err := h.ask(verb, table, at)
	return int(n), err
}

// serve makes a cluster with no controller, whose tables are loaded on stand-ins.
func (t *trial) serve(ctx context.Context, tables ...table) (*site, []standIn, error) {
	s, err := t.newSite(ctx, helix.WithMaxRecordSize(maxLargeRecord))
	if err != nil {
		return nil, nil, err
	}
	servers, err := t.standIns(ctx, s, helixVersion)
	for i := 0; i < len(tables) && err == nil; i++ {
		err = tables[i].addServed(ctx, s)
	}
	return s, servers, err
}

func (t *trial) startRouter(ctx context.Context, s *site) (*strandHost, error) {
	host, err := t.startHost(ctx)
	if err != nil {
		return nil, err
	}
	return host, host.tell("route", s.name, "router")
}

// awaitRouted returns once a router is quiet, has every segment in a plan, and only the last in
// a plan for that one's time. The two plans also make it do any work that it has put off.
func awaitRouted(ctx context.Context, r router, t table) error {
	return until(ctx, pollEvery, func() (bool, error) {
		if err := awaitQuiet(ctx, shortLull, r); err != nil {
			return false, err
		}
		return isRouted(ctx, r, t)
	})
}

func isRouted(ctx context.Context, r router, t table) (bool, error) {
	all, err := r.segments(ctx, t.name(), "")
	if err != nil || all != t.segments {
		return false, err
	}
	last, err := r.segments(ctx, t.name(), strconv.Itoa(segmentStart(t.segments-1)))
	return last == 1, err
}

// firstRoute starts a router on one table.
func (t *trial) firstRoute(ctx context.Context) error {
	events := newTable("events", t.size)
	s, _, err := t.serve(ctx, events)
	if err != nil {
		return err
	}
	host, err := t.startHost(ctx)
	if err != nil {
		return err
	}
	empty, err := host.ask("heap", "-", "-")
	if err != nil {
		return err
	}
	first := func() error {
		start := time.Now()
		if err := host.tell("route", s.name, "router"); err != nil {
			return err
		}
		if routed, err := isRouted(ctx, host, events); !routed {
			return errors.Join(errors.New("the first plans are wrong"), err)
		}
		t.record("first_route_ms", millisSince(start))
		return awaitQuiet(ctx, longLull, host)
	}
	counted, err := t.count(ctx, s.session.ID(), func() error { return profiled(first, subject{"first_route", host}) })
	if err != nil {
		return err
	}
	t.record("first_route_requests", counted.requests)
	t.record("first_route_watches", counted.watches)
	heap, err := host.ask("heap", "-", "-")
	t.record("first_route_heap_mib", heap-empty)
	return err
}

// follow has a router follow new segments.
func (t *trial) follow(ctx context.Context) error {
	events := newTable("events", t.size)
	s, _, err := t.serve(ctx, events)
	if err != nil {
		return err
	}
	host, err := t.startRouter(ctx, s)
	if err != nil {
		return err
	}
	return t.meterPushes(ctx, s, host, events, 1, 8)
}

// meterPushes measures n new segments, after some that warm the router up.
func (t *trial) meterPushes(ctx context.Context, s *site, r router, events table, warm, n int) error {
	if err := errors.Join(awaitRouted(ctx, r, events), push(ctx, s, r, &events, warm)); err != nil {
		return err
	}
	readBefore, err := readKiB(r)
	if err != nil {
		return err
	}
	counted, err := t.count(ctx, s.session.ID(), func() error {
		return t.meter(ctx, n, func() error { return push(ctx, s, r, &events, n) }, subject{"follow_cpu_ms", r})
	})
	if err != nil {
		return err
	}
	read, err := readKiB(r)
	t.record("follow_read_kib", (read-readBefore)/float64(n))
	t.record("follow_listings", counted.listings/float64(n))
	return err
}

// push adds segments one by one: the metadata and the ideal state, and once the router has
// taken those in, as it would while servers load the segment, the view.
func push(ctx context.Context, s *site, r router, t *table, n int) error {
	for range n {
		t.segments++
		placement := t.placement()
		_, err := s.session.Multi(ctx, t.metadata(s, t.segments-1, time.Now()))
		err = errors.Join(err,
			s.set(ctx, t.idealPath(), placement),
			awaitQuiet(ctx, shortLull, r),
			s.set(ctx, t.viewPath(), placement))
		if err != nil {
			return err
		}
		if err := awaitRouted(ctx, r, *t); err != nil {
			return err
		}
	}
	return nil
}

// busyUpdate times changes of a small table's view, at rest and then while a large table's
// view changes five times a second.
func (t *trial) busyUpdate(ctx context.Context) error {
	small, large := newTable("small", 100), newTable("events", t.size)
	s, _, err := t.serve(ctx, small, large)
	if err != nil {
		return err
	}
	host, err := t.startRouter(ctx, s)
	if err != nil {
		return err
	}
	if err := awaitRouted(ctx, host, large); err != nil {
		return err
	}
	if err := t.timeUpdates(ctx, s, host, small, "resting_update_p90_ms"); err != nil {
		return err
	}
	views := [2][]byte{large.placementWithout(t.size / 2), large.placement()}
	timing, timed := context.WithCancel(ctx)
	var churn errgroup.Group
	churn.Go(func() (err error) {
		for i := 0; err == nil && timing.Err() == nil; i++ {
			err = s.set(ctx, large.viewPath(), views[i%2])
			_ = concur.Sleep(timing, 200*time.Millisecond)
		}
		return err
	})
	busy := func() error { return t.timeUpdates(ctx, s, host, small, "busy_update_p90_ms") }
	err = profiled(busy, subject{"busy_update", host})
	timed()
	// The large table must have been followed too.
	return errors.Join(err, churn.Wait(),
		s.set(ctx, large.viewPath(), views[0]),
		host.tell("await-segments", large.name(), strconv.Itoa(t.size-1)))
}

// timeUpdates takes a segment offline and back for three seconds, and records the 90th
// percentile of the time from a write until a plan shows it.
func (t *trial) timeUpdates(ctx context.Context, s *site, host *strandHost, small table, key string) error {
	views := [2][]byte{small.placementWithout(0), small.placement()}
	random := rand.New(rand.NewPCG(1, 1))
	times := samples{}
	began := time.Now()
	for round := -10; round&1 == 1 || round < 30 || time.Since(began) < 3*time.Second; round++ {
		time.Sleep(time.Duration(5+random.IntN(20)) * time.Millisecond)
		start := time.Now()
		if err := s.set(ctx, small.viewPath(), views[round&1]); err != nil {
			return err
		}
		if err := host.tell("await-segments", small.name(), strconv.Itoa(small.segments-1+round&1)); err != nil {
			return err
		}
		times.record(round, key, millisSince(start))
	}
	t.record(key, times.quantile(key, 0.9))
	return nil
}

// flap restarts a server that every table uses, again and again.
func (t *trial) flap(ctx context.Context) error {
	tables := make([]table, t.size)
	for i := range tables {
		tables[i] = newTable(fmt.Sprint("table", i), 100)
	}
	s, servers, err := t.serve(ctx, tables...)
	if err != nil {
		return err
	}
	host, err := t.startRouter(ctx, s)
	if err != nil {
		return err
	}
	server := servers[0]
	mark := func(stopping bool) error {
		flag := instanceconfig.Field(field.ShutdownInProgress, strconv.FormatBool(stopping))
		return instanceconfig.Update(ctx, s.Cluster(), server.id(), flag)
	}
	const flaps = 10
	restarts := func() error {
		for i := range flaps {
			table := tables[i*len(tables)/flaps].name()
			start := time.Now()
			if err := errors.Join(mark(true), host.tell("await-disuse", table, server.id())); err != nil {
				return err
			}
			t.record("not_serving_ms", millisSince(start))
			err := errors.Join(
				server.leave(ctx), awaitQuiet(ctx, shortLull, host),
				server.join(ctx), awaitQuiet(ctx, shortLull, host),
				mark(false), host.tell("await-use", table, server.id()), awaitQuiet(ctx, shortLull, host))
			if err != nil {
				return err
			}
		}
		return nil
	}
	err = errors.Join(t.meter(ctx, flaps, restarts, subject{"flap_cpu_ms", host}), mark(true))
	for i := 0; i < len(tables) && err == nil; i++ {
		err = host.tell("await-disuse", tables[i].name(), server.id())
	}
	return err
}
