//go:build interop

package main

import (
	"context"
	"fmt"
	"hash/crc32"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/zk/zkconn"
)

const (
	partitionsEach     = 100
	opsEachTransaction = 50
)

func resourceName(r int) string     { return "r" + strconv.Itoa(r) }
func partitionName(r, p int) string { return resourceName(r) + "_" + strconv.Itoa(p) }
func instanceName(i int) string     { return fmt.Sprintf("server-%d_7000", i) }

// A writer fills a cluster in large transactions, and remembers the first failure.
type writer struct {
	cluster *core.Cluster
	session *zkconn.Session
	ops     []zkconn.Op
	err     error
}

func newWriter(ctx context.Context, cluster *helix.Cluster) *writer {
	w := &writer{cluster: (*core.Cluster)(cluster)}
	w.session, w.err = w.cluster.Link().Connected(ctx)
	return w
}

// create stores a record indented, as Java does.
func (w *writer) create(ctx context.Context, dir helix.Path, r *helix.Record, mode zkconn.Mode) {
	var json jsontext.Value
	if w.err == nil {
		json, w.err = r.MarshalJSON()
	}
	if w.err == nil {
		w.err = json.Indent(jsontext.WithIndent("  "))
	}
	w.ops = append(w.ops, zkconn.CreateOp(layout.Abs(w.cluster, dir.Child(r.ID)), json, mode))
	if len(w.ops) == opsEachTransaction {
		w.err = w.flush(ctx)
	}
}

func (w *writer) flush(ctx context.Context) error {
	if w.err == nil && len(w.ops) > 0 {
		_, w.err = w.session.Multi(ctx, w.ops...)
	}
	w.ops = nil
	return w.err
}

// populate makes a cluster of n live instances and n external views, with each
// partition on three instances at random. It returns the digest of its replicas.
func populate(ctx context.Context, cluster *helix.Cluster, n int) (uint32, error) {
	if err := admin.New(cluster).CreateCluster(ctx); err != nil {
		return 0, err
	}
	w := newWriter(ctx, cluster)
	for i := 0; i < n && w.err == nil; i++ {
		live := helix.NewRecord(instanceName(i))
		live.Simple = map[string]string{
			field.Session:      core.SessionName(w.session.ID()),
			field.HelixVersion: helixVersion,
			field.Process:      "1@localhost",
		}
		w.create(ctx, layout.InstanceConfigs, instanceconfig.New(live.ID), zkconn.Persistent)
		w.create(ctx, layout.LiveInstances, live, zkconn.Ephemeral)
	}
	random := rand.New(rand.NewPCG(1, 1))
	digest := crc32.NewIEEE()
	for r := range n {
		view := helix.NewRecord(resourceName(r))
		view.Simple = map[string]string{
			field.BucketSize:     "0",
			field.IdealStateMode: "AUTO",
			field.Partitions:     strconv.Itoa(partitionsEach),
			field.RebalanceMode:  "SEMI_AUTO",
			field.Replicas:       "3",
			field.ModelRef:       "MasterSlave",
		}
		for p := range partitionsEach {
			master := instanceName(random.IntN(n))
			slaves := map[string]string{}
			for len(slaves) < 2 {
				slaves[instanceName(random.IntN(n))] = helix.Slave
				delete(slaves, master)
			}
			fmt.Fprint(digest, master, helix.Master)
			for _, slave := range slices.Sorted(maps.Keys(slaves)) {
				fmt.Fprint(digest, slave, helix.Slave)
			}
			view.Maps[partitionName(r, p)] = slaves
			view.SetEntry(partitionName(r, p), master, helix.Master)
		}
		w.create(ctx, layout.ExternalViews, view, zkconn.Persistent)
	}
	return digest.Sum32(), w.flush(ctx)
}
