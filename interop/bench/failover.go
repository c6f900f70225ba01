//go:build interop

package main

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/spectator"
)

const (
	participants = 10
	partitions   = 1024
)

// failovers measures controllers with their participants. Strand's run with default settings,
// and so with a record of holders. They also run as rebuildable, with none, as Java's do.
func (b *bench) failovers(ctx context.Context) error {
	work := (*memberRun).failovers
	// ZooKeeper is a JVM too, and whoever goes first should not have to warm it up.
	if err := b.runStrand(ctx, "warm-failover", samples{}, work); err != nil {
		return err
	}
	if err := b.runStrand(ctx, "strand-failover", b.strand, work); err != nil {
		return err
	}
	without := samples{}
	if err := b.runStrand(ctx, "rebuildable-failover", without, work, rebuildable); err != nil {
		return err
	}
	if err := b.runJava(ctx, "java-failover", work); err != nil {
		return err
	}
	for key, values := range without {
		b.strand["rebuildable_"+key] = values
		b.java["rebuildable_"+key] = b.java[key]
	}
	return nil
}

func (m *memberRun) failovers(ctx context.Context) error {
	for round := -2; round < 11; round++ {
		if err := m.failover(ctx, round); err != nil {
			return err
		}
	}
	return nil
}

// failover times a new resource until its view is ideal, and then the loss of a
// participant, from when its live node goes until its partitions have new masters.
// The key leave_ms counts from the order to leave instead.
func (m *memberRun) failover(ctx context.Context, round int) error {
	cluster, err := m.newCluster(ctx)
	if err != nil {
		return err
	}
	for i := range participants {
		if err := m.host.join(ctx, cluster.Name(), instanceName(i)); err != nil {
			return err
		}
	}
	if err := m.host.lead(ctx, cluster.Name(), "controller"); err != nil {
		return err
	}
	l := spectator.New(cluster).Listen(spectator.ExternalViews("r0"), spectator.LiveInstances())
	defer l.Close()
	if err := l.Start(ctx); err != nil {
		return err
	}
	const settle = 500 * time.Millisecond
	time.Sleep(settle)

	start := time.Now()
	if err := addPreferred(ctx, cluster); err != nil {
		return err
	}
	await(ctx, l, func(snap *spectator.Snapshot) bool { return isIdeal(snap, "") })
	m.samples.record(round, "converge_ms", millisSince(start))
	time.Sleep(settle)

	var leaving errgroup.Group
	lost := instanceName(0)
	asked := time.Now()
	leaving.Go(func() error { return m.host.leave(ctx, lost) })
	await(ctx, l, func(snap *spectator.Snapshot) bool { return len(snap.LiveInstances().Names()) < participants })
	start = time.Now()
	await(ctx, l, func(snap *spectator.Snapshot) bool { return isIdeal(snap, lost) })
	m.samples.record(round, "failover_ms", millisSince(start))
	m.samples.record(round, "leave_ms", millisSince(asked))

	err = errors.Join(leaving.Wait(), ctx.Err(), m.host.leave(ctx, "controller"))
	for i := 1; i < participants && err == nil; i++ {
		err = m.host.leave(ctx, instanceName(i))
	}
	return err
}

func addPreferred(ctx context.Context, cluster *helix.Cluster) error {
	opts := []admin.ResourceOption{admin.WithReplicas(replicas)}
	for partition, instances := range preferences {
		opts = append(opts, admin.WithPreference(partition, instances...))
	}
	return admin.New(cluster).AddResource(ctx, "r0", "MasterSlave", helix.SemiAuto, opts...)
}

// preference spreads the second choices too, so that all share in a fail-over.
func preference(p int) []string {
	step := p / participants % (participants - 1)
	return []string{
		instanceName(p % participants),
		instanceName((p + 1 + step) % participants),
		instanceName((p + 1 + (step+1)%(participants-1)) % participants),
	}
}

var preferences = func() map[string][]string {
	all := map[string][]string{}
	for p := range partitions {
		all[partitionName(0, p)] = preference(p)
	}
	return all
}()

// isIdeal reports whether each partition's first live choice is its master, and
// the others its slaves.
func isIdeal(snap *spectator.Snapshot, lost string) bool {
	view, _ := snap.ExternalViews().Get("r0")
	for partition, replicas := range view.All() {
		want := helix.Master
		for _, instance := range preferences[partition] {
			if instance == lost {
				continue
			}
			if replicas.State(instance) != want {
				return false
			}
			want = helix.Slave
		}
	}
	return view.Len() == partitions
}

func await(ctx context.Context, l *spectator.Listener, condition func(*spectator.Snapshot) bool) {
	for snap := range l.Watch(ctx) {
		if condition(snap) {
			return
		}
	}
}
