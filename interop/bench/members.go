//go:build interop

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strconv"
	"time"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/spectator"
)

// members measures participants from outside, by the same code for both sides.
func (b *bench) members(ctx context.Context) error {
	// ZooKeeper is a JVM too, and whoever goes first should not have to warm it up.
	if err := b.runStrand(ctx, "warm-members", samples{}, (*memberRun).drains); err != nil {
		return err
	}
	work := func(m *memberRun, ctx context.Context) error { return inTurn(ctx, m.joins, m.drains) }
	if err := b.runStrand(ctx, "strand-members", b.strand, work); err != nil {
		return err
	}
	return b.runJava(ctx, "java-members", work)
}

type memberWork func(*memberRun, context.Context) error

// runStrand runs work on members in a new process. Its clusters are named after name.
func (b *bench) runStrand(ctx context.Context, name string, into samples, work memberWork, options ...string) error {
	ours, err := startStrandHost(ctx, b.zookeeper.Addr(), options...)
	if err != nil {
		return err
	}
	side := &memberRun{name: name, host: ours, client: b.client, samples: into}
	err = profiled(func() error { return work(side, ctx) }, subject{name, ours})
	return errors.Join(err, ours.Close())
}

func (b *bench) runJava(ctx context.Context, name string, work memberWork) error {
	if !b.withJava {
		return nil
	}
	log.Println("measuring:", name)
	theirs, err := startJavaHost(ctx, b.zookeeper.Addr())
	if err != nil {
		return err
	}
	defer theirs.Close()
	return work(&memberRun{name: name, host: theirs, client: b.client, samples: b.java}, ctx)
}

type memberRun struct {
	name     string
	host     host
	client   *helix.Client
	samples  samples
	clusters int
}

func (m *memberRun) newCluster(ctx context.Context) (*helix.Cluster, error) {
	m.clusters++
	cluster := m.client.Cluster(m.name + strconv.Itoa(m.clusters))
	return cluster, admin.New(cluster).CreateCluster(ctx, admin.WithAutoJoin())
}

func (m *memberRun) joins(ctx context.Context) error {
	cluster, err := m.newCluster(ctx)
	for round := -10; round < 20 && err == nil; round++ {
		id := instanceName(100 + round)
		start := time.Now()
		err = m.host.join(ctx, cluster.Name(), id)
		m.samples.record(round, "join_ms", millisSince(start))
		if err == nil {
			err = m.host.leave(ctx, id)
		}
	}
	return err
}

const (
	queued = 10_000
	// lookEvery is the pause after each look at a draining queue.
	lookEvery = 5 * time.Millisecond
)

func (m *memberRun) drains(ctx context.Context) error {
	for round := -1; round < 3; round++ {
		if err := m.drain(ctx, round, "drain_many_ms", 100); err != nil {
			return err
		}
		if err := m.drain(ctx, round, "drain_one_ms", 1); err != nil {
			return err
		}
	}
	return nil
}

// drain fills a participant's queue while its process is stopped, and times it
// from when it goes on until the queue is empty.
func (m *memberRun) drain(ctx context.Context, round int, key string, resources int) error {
	cluster, err := m.newCluster(ctx)
	if err != nil {
		return err
	}
	id := instanceName(0)
	w := newWriter(ctx, cluster)
	if err := m.host.join(ctx, cluster.Name(), id); err != nil {
		return err
	}
	live, err := cluster.Store().Get(ctx, layout.LiveInstances.Child(id))
	if err != nil {
		return err
	}
	if err := m.host.Pause(); err != nil {
		return err
	}
	for i := range queued {
		load := loadMessage(id, live.Simple[field.Session], i%resources, i/resources)
		w.create(ctx, layout.Messages(id), load, zkconn.Persistent)
	}
	flushErr := w.flush(ctx)
	start := time.Now()
	resumeErr := m.host.Resume()
	if err := errors.Join(flushErr, resumeErr); err != nil {
		return err
	}
	for left := int32(queued); left > 0; {
		stat, err := w.session.Stat(ctx, layout.Abs(w.cluster, layout.Messages(id)))
		if err != nil {
			return err
		}
		left = stat.NumChildren
		time.Sleep(lookEvery)
	}
	// The pause after the last look does not count.
	m.samples.record(round, key, millisSince(start)-float64(lookEvery.Milliseconds()))
	return errors.Join(checkLoaded(ctx, cluster, id), m.host.leave(ctx, id))
}

func loadMessage(instance, session string, r, p int) *helix.Record {
	m := helix.NewRecord(message.NewID())
	m.Simple = map[string]string{
		message.FieldID:            m.ID,
		message.FieldType:          message.TypeTransition,
		message.FieldState:         message.StateNew,
		message.FieldCreated:       strconv.FormatInt(time.Now().UnixMilli(), 10),
		message.FieldSource:        "bench",
		message.FieldSourceSession: "1",
		message.FieldTarget:        instance,
		message.FieldTargetSession: session,
		message.FieldResource:      resourceName(r),
		message.FieldPartition:     partitionName(r, p),
		message.FieldFrom:          helix.Offline,
		message.FieldTo:            helix.Slave,
		message.FieldRetries:       "3",
		field.Model:                "MasterSlave",
		field.Factory:              message.DefaultFactory,
	}
	return m
}

func checkLoaded(ctx context.Context, cluster *helix.Cluster, id string) error {
	snap, err := spectator.New(cluster).Read(ctx, spectator.CurrentStates())
	if err != nil {
		return err
	}
	loaded := 0
	for _, current := range snap.CurrentStates(id).All() {
		for _, state := range current.All() {
			if state == helix.Slave {
				loaded++
			}
		}
	}
	if loaded != queued {
		return fmt.Errorf("%d of %d replicas are loaded", loaded, queued)
	}
	return nil
}
