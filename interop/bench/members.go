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
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/interop/internal/java"
	"github.com/strand/strand/spectator"
)

// members measures participants and controllers from outside, by the same code
// for both sides.
func (b *bench) members(ctx context.Context) error {
	ours, err := startStrandHost(ctx, b.zookeeper.Addr())
	if err != nil {
		return err
	}
	// ZooKeeper is a JVM too, and whoever goes first should not have to warm it up.
	warm := &memberRun{name: "warm", host: ours, client: b.client, samples: samples{}}
	side := &memberRun{name: "strand", host: ours, client: b.client, samples: b.strand}
	err = inTurn(ctx, warm.drains, warm.failovers, side.joins, side.drains, side.failovers)
	if err = errors.Join(err, ours.Close()); err != nil || !b.withJava {
		return err
	}

	log.Println("measuring: Java's members")
	peer, err := java.StartPeer(ctx, b.zookeeper.Addr(), jvm...)
	if err != nil {
		return err
	}
	defer peer.Close()
	side = &memberRun{name: "java", host: javaHost{peer, map[string]java.Member{}}, client: b.client, samples: b.java}
	return inTurn(ctx, side.joins, side.drains, side.failovers)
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
		id, start := instanceName(100+round), time.Now()
		err = m.host.join(ctx, cluster.Name(), id)
		m.samples.record(round, "join_ms", millisSince(start))
		if err == nil {
			err = m.host.leave(ctx, id)
		}
	}
	return err
}

const queued = 10_000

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
	id, w := instanceName(0), newWriter(ctx, cluster)
	if err := m.host.join(ctx, cluster.Name(), id); err != nil {
		return err
	}
	live, err := cluster.Store().Get(ctx, layout.LiveInstances.Child(id))
	if err = errors.Join(err, m.host.Pause()); err != nil {
		return err
	}
	for i := range queued {
		w.create(ctx, layout.Messages(id), loadMessage(id, live.Simple["SESSION_ID"], i%resources, i/resources), zkconn.Persistent)
	}
	err = w.flush(ctx)
	start := time.Now()
	if err = errors.Join(err, m.host.Resume()); err != nil {
		return err
	}
	for left := int32(queued); left > 0; time.Sleep(5 * time.Millisecond) {
		stat, err := w.session.Stat(ctx, layout.Abs(w.cluster, layout.Messages(id)))
		if left = stat.NumChildren; err != nil {
			return err
		}
	}
	m.samples.record(round, key, millisSince(start)-5)
	return errors.Join(checkLoaded(ctx, cluster, id), m.host.leave(ctx, id))
}

func loadMessage(instance, session string, r, p int) *helix.Record {
	m := helix.NewRecord(message.NewID())
	m.Simple = map[string]string{
		"MSG_ID": m.ID, "MSG_TYPE": "STATE_TRANSITION", "MSG_STATE": "new", "CREATE_TIMESTAMP": strconv.FormatInt(time.Now().UnixMilli(), 10),
		"SRC_NAME": "bench", "SRC_SESSION_ID": "1", "TGT_NAME": instance, "TGT_SESSION_ID": session,
		"RESOURCE_NAME": resourceName(r), "PARTITION_NAME": partitionName(r, p), "FROM_STATE": helix.Offline, "TO_STATE": helix.Slave,
		"STATE_MODEL_DEF": "MasterSlave", "STATE_MODEL_FACTORY_NAME": "DEFAULT", "RETRY_COUNT": "3",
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
