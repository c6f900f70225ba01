//go:build interop

package main

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/spectator"
)

// A crew is a controller's process and one of participants.
type crew struct{ leader, members *strandHost }

func (t *trial) startCrew(ctx context.Context, leaderOptions ...string) (c crew, err error) {
	c.leader, err = t.startHost(ctx, leaderOptions...)
	if err == nil {
		c.members, err = t.startHost(ctx)
	}
	return c, err
}

// staff has the crew run a cluster, with n participants of the kind that verb starts.
func (c crew) staff(ctx context.Context, s *site, verb string, n int) error {
	for i := range n {
		if err := c.members.tell(verb, s.name, instanceName(i)); err != nil {
			return err
		}
	}
	return c.leader.lead(ctx, s.name, "controller")
}

func (c crew) dismiss(ctx context.Context, n int) error {
	err := c.leader.leave(ctx, "controller")
	for i := 0; i < n && err == nil; i++ {
		err = c.members.leave(ctx, instanceName(i))
	}
	return err
}

// hasStates returns a check that a view has n partitions, each with just the states counted.
func hasStates(n int, want map[string]int) func(*helix.View) bool {
	return func(view *helix.View) bool {
		for _, have := range view.All() {
			counts := map[string]int{}
			for _, state := range have.All() {
				counts[state]++
			}
			if !maps.Equal(counts, want) {
				return false
			}
		}
		return view.Len() == n
	}
}

// warmSize is that of a round which is not measured. It warms up the processes, ZooKeeper too.
const warmSize = 500

// newResources measures new clusters that each get one resource, by the same processes.
func (t *trial) newResources(
	ctx context.Context, c crew, verb string, participants int, add func(s *site, size int) error, subjects ...subject,
) error {
	round := func(size int, subjects ...subject) error {
		s, err := t.newSite(ctx)
		if err != nil {
			return err
		}
		if err := c.staff(ctx, s, verb, participants); err != nil {
			return err
		}
		if err := t.meter(ctx, 1, func() error { return add(s, size) }, subjects...); err != nil {
			return err
		}
		return c.dismiss(ctx, participants)
	}
	if err := round(warmSize); err != nil {
		return err
	}
	return repeat(func() error { return round(t.size, subjects...) })
}

// throttled places a new FULL_AUTO resource, of which each participant loads four replicas at a time.
func (t *trial) throttled(ctx context.Context) error {
	c, err := t.startCrew(ctx)
	if err != nil {
		return err
	}
	add := func(s *site, size int) error {
		if err := s.SetClusterField(ctx, field.Throttles, "instance=4"); err != nil {
			return err
		}
		err := s.AddResource(ctx, "r0", "MasterSlave", helix.FullAuto,
			admin.WithPartitions(size), admin.WithReplicas(replicas))
		if err != nil {
			return err
		}
		right := hasStates(size, map[string]int{helix.Master: 1, helix.Slave: replicas - 1})
		return s.awaitView(ctx, "r0", right, c.leader, c.members)
	}
	return t.newResources(ctx, c, "join", participants, add, subject{"throttled_cpu_ms", c.leader})
}

// load gives all of a new resource to one participant.
func (t *trial) load(ctx context.Context) error {
	c, err := t.startCrew(ctx)
	if err != nil {
		return err
	}
	add := func(s *site, size int) error {
		err := s.AddResource(ctx, "r0", "OnlineOffline", helix.SemiAuto,
			admin.WithPartitions(size), admin.WithReplicas(1))
		if err != nil {
			return err
		}
		return s.awaitView(ctx, "r0", hasStates(size, map[string]int{helix.Online: 1}), c.leader, c.members)
	}
	return t.newResources(ctx, c, "hold", 1, add,
		subject{"load_participant_cpu_ms", c.members}, subject{"load_controller_cpu_ms", c.leader})
}

// bucket disables and enables one replica of a resource with a bucket for each partition. It
// counts the requests of the controller, the participants and a spectator together.
func (t *trial) bucket(ctx context.Context) error {
	s, err := t.newSite(ctx)
	if err != nil {
		return err
	}
	c, err := t.startCrew(ctx)
	if err != nil {
		return err
	}
	opts := []admin.ResourceOption{admin.WithReplicas(1), admin.WithResourceField(field.BucketSize, "1")}
	for p := range t.size {
		opts = append(opts, admin.WithPreference(partitionName(0, p), instanceName(p%participants)))
	}
	err = errors.Join(
		c.staff(ctx, s, "hold", participants),
		s.AddResource(ctx, "r0", "OnlineOffline", helix.SemiAuto, opts...),
		c.members.tell("watch", s.name, "spectator"))
	if err != nil {
		return err
	}
	l := spectator.New(s.Cluster()).Listen(spectator.ExternalViews("r0"))
	defer l.Close()
	if err := l.Start(ctx); err != nil {
		return err
	}
	awaitOnline := func(n int) error {
		await(ctx, l, func(snap *spectator.Snapshot) bool { return online(snap) == n })
		return errors.Join(ctx.Err(), awaitQuiet(ctx, longLull, c.leader, c.members))
	}
	if err := awaitOnline(t.size); err != nil {
		return err
	}
	for round, toggle := range []func(context.Context, string, string, ...string) error{
		s.Allowing(admin.AnyHarm).DisablePartitions, s.EnablePartitions,
	} {
		err := t.countBuckets(ctx, s, c, func() error {
			if err := toggle(ctx, instanceName(0), "r0", partitionName(0, 0)); err != nil {
				return err
			}
			return awaitOnline(t.size - 1 + round)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func online(snap *spectator.Snapshot) (n int) {
	view, _ := snap.ExternalViews().Get("r0")
	for _, have := range view.All() {
		if have.Len() == 1 && have.At(0).State == helix.Online {
			n++
		}
	}
	return n
}

func (t *trial) countBuckets(ctx context.Context, s *site, c crew, change func() error) error {
	readBefore, err := readKiB(c.leader, c.members)
	if err != nil {
		return err
	}
	since := s.session.LastZxid()
	counted, err := t.count(ctx, s.session.ID(), func() error {
		return profiled(change, subject{"bucket_controller", c.leader}, subject{"bucket_members", c.members})
	})
	if err != nil {
		return err
	}
	read, err := readKiB(c.leader, c.members)
	if err != nil {
		return err
	}
	var buckets []string
	for p := range t.size {
		name := fmt.Sprintf("r0_p%d-p%d", p, p)
		buckets = append(buckets, s.abs(layout.ExternalViews.Child("r0", name)))
	}
	written := 0
	for _, bucket := range s.session.GetMany(ctx, buckets) {
		if err := zkconn.Ignore(bucket.Err, helix.ErrNotFound); err != nil {
			return err
		}
		if bucket.Stat.Mzxid > since {
			written++
		}
	}
	t.record("bucket_requests", counted.requests)
	t.record("bucket_read_kib", read-readBefore)
	t.record("bucket_written", float64(written))
	return nil
}
