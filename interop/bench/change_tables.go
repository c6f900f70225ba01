//go:build interop

package main

import (
	"context"
	"errors"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/spectator"
)

// A loadedTable is a table that stand-ins hold, and a controller runs.
type loadedTable struct {
	table
	site    *site
	servers []standIn
	leader  host
}

// loadTable starts a controller on a table that is loaded already.
func (t *trial) loadTable(ctx context.Context, leader host, size int, version string) (*loadedTable, error) {
	s, err := t.newSite(ctx, helix.WithMaxRecordSize(maxLargeRecord))
	if err != nil {
		return nil, err
	}
	l := &loadedTable{table: newTable("events", size), site: s, leader: leader}
	l.servers, err = t.standIns(ctx, s, version)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(l.add(ctx, s), s.set(ctx, l.idealPath(), l.placement())); err != nil {
		return nil, err
	}
	for _, server := range l.servers {
		if err := server.report(ctx, l.table); err != nil {
			return nil, err
		}
	}
	if err := leader.lead(ctx, s.name, "controller"); err != nil {
		return nil, err
	}
	return l, l.await(ctx, "")
}

// await returns once the view has every replica online, but for those of an absent server.
func (l *loadedTable) await(ctx context.Context, absent string, others ...process) error {
	right := func(view *helix.View) bool { return l.isLoaded(view, absent) }
	return l.site.awaitView(ctx, l.name(), right, append(others, l.leader)...)
}

// addSegments adds segments one by one. The servers of each report it at the same moment.
func (l *loadedTable) addSegments(ctx context.Context, n int) error {
	for range n {
		l.segments++
		if err := l.site.set(ctx, l.idealPath(), l.placement()); err != nil {
			return err
		}
		var answers []zkconn.Op
		for _, server := range l.holders(l.segments - 1) {
			answer, err := l.servers[server].awaitLoad(ctx, l.table)
			if err != nil {
				return err
			}
			answers = append(answers, answer...)
		}
		if _, err := l.site.session.Multi(ctx, answers...); err != nil {
			return err
		}
		if err := l.await(ctx, ""); err != nil {
			return err
		}
	}
	return nil
}

// segment adds segments to a table whose servers are Java's, as Pinot's are.
func (t *trial) segment(ctx context.Context) error {
	return t.strandSegments(ctx, "segment_cpu_ms", helixVersion)
}

// segmentWithHolders is the same where they are Strand's, for which a record of holders is kept.
func (t *trial) segmentWithHolders(ctx context.Context) error {
	return t.strandSegments(ctx, "segment_holders_cpu_ms", layout.HelixVersion)
}

func (t *trial) strandSegments(ctx context.Context, key, version string) error {
	leader, err := t.startHost(ctx, largeRecords)
	if err != nil {
		return err
	}
	return t.meterSegments(ctx, leader, key, version, 6)
}

func (t *trial) meterSegments(ctx context.Context, leader host, key, version string, n int) error {
	l, err := t.loadTable(ctx, leader, t.size, version)
	if err != nil {
		return err
	}
	if err := l.addSegments(ctx, 1); err != nil {
		return err
	}
	return t.meter(ctx, n, func() error { return l.addSegments(ctx, n) }, subject{key, leader})
}

// serverReturns has one of a table's servers, a real participant, come back and load its share.
func (t *trial) serverReturns(ctx context.Context) error {
	c, err := t.startCrew(ctx, largeRecords)
	if err != nil {
		return err
	}
	l, err := t.loadTable(ctx, c.leader, t.size, helixVersion)
	if err != nil {
		return err
	}
	id := l.servers[0].id()
	comeBack := func() error {
		if err := c.members.tell("serve", l.site.name, id); err != nil {
			return err
		}
		return l.await(ctx, "", c.members)
	}
	// The participant's first visit takes the stand-in's place, and is not measured.
	if err := errors.Join(l.servers[0].leave(ctx), l.await(ctx, id), comeBack()); err != nil {
		return err
	}
	return repeat(func() error {
		if err := errors.Join(c.members.leave(ctx, id), l.await(ctx, id)); err != nil {
			return err
		}
		return t.meter(ctx, 1, comeBack, subject{"return_cpu_ms", c.leader})
	})
}

// busyFailover times the fail-overs of the members' part, at rest and then while other
// participants load a new table.
func (t *trial) busyFailover(ctx context.Context) error {
	s, err := t.newSite(ctx, helix.WithMaxRecordSize(maxLargeRecord))
	if err != nil {
		return err
	}
	c, err := t.startCrew(ctx, largeRecords)
	if err != nil {
		return err
	}
	loaders, err := t.startHost(ctx)
	if err != nil {
		return err
	}
	large := table{raw: "events", segments: t.size, servers: 5, replicas: 1}
	err = errors.Join(c.staff(ctx, s, "join", participants), addPreferred(ctx, s.Cluster()), large.add(ctx, s))
	for i := 0; i < large.servers && err == nil; i++ {
		err = loaders.tell("serve", s.name, serverName(i))
	}
	if err != nil {
		return err
	}
	l := spectator.New(s.Cluster()).Listen(spectator.ExternalViews("r0"))
	defer l.Close()
	if err := l.Start(ctx); err != nil {
		return err
	}
	for round := -3; round < 9; round++ {
		took, err := bounce(ctx, s, c.members, l)
		if err != nil {
			return err
		}
		t.samples.record(round, t.prefix+"resting_failover_ms", took)
	}
	if err := s.set(ctx, large.idealPath(), large.placement()); err != nil {
		return err
	}
	return profiled(func() error {
		// Every fail-over counts that begins while segments are left to load.
		err := until(ctx, 0, func() (bool, error) {
			took, err := bounce(ctx, s, c.members, l)
			if err != nil {
				return false, err
			}
			t.record("busy_failover_ms", took)
			loaded, err := loaders.ask("transitions", "-", "-")
			return int(loaded) >= t.size, err
		})
		if err != nil {
			return err
		}
		right := func(view *helix.View) bool { return large.isLoaded(view, "") }
		return s.awaitView(ctx, large.name(), right, c.leader, loaders)
	}, subject{"busy_failover", c.leader})
}

// bounce has a participant leave and come back. It returns the milliseconds from the order
// to leave until its partitions have new masters.
func bounce(ctx context.Context, s *site, members host, l *spectator.Listener) (float64, error) {
	lost := instanceName(0)
	await(ctx, l, func(snap *spectator.Snapshot) bool { return isIdeal(snap, "") })
	start := time.Now()
	if err := members.leave(ctx, lost); err != nil {
		return 0, err
	}
	await(ctx, l, func(snap *spectator.Snapshot) bool { return isIdeal(snap, lost) })
	took := millisSince(start)
	if err := members.join(ctx, s.name, lost); err != nil {
		return 0, err
	}
	await(ctx, l, func(snap *spectator.Snapshot) bool { return isIdeal(snap, "") })
	return took, ctx.Err()
}
