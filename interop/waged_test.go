//go:build interop

package interop_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/waged"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/internal/zk/zktxn"
	"github.com/strand/strand/interop/internal/java"
)

// handsWAGEDOver passes the lead to and fro, and counts the moves among 96 replicas.
func handsWAGEDOver(t *testing.T, cluster java.Cluster, strand *helix.Cluster) {
	w := newWeighted(t, cluster, strand, 1)
	step := func(name string, change func()) moves {
		m := w.movesOf(change)
		t.Logf("%s: %+v, and the fullest is at %.3f times the mean", name, m, w.fullest())
		return m
	}

	// Java's own placement is less even than 5%, so it takes a wider tolerance to cover it.
	w.prefer(4)
	require.Equal(t, 96, step("Java places", w.passToJava).loads)
	require.Zero(t, step("Strand takes over", w.passToStrand))

	// A node that joins has 2,000 of 9,000, and so a claim to 21 replicas of average weight.
	joined := step("a node joins", func() {
		w.prefer(1)
		w.join()
	})
	require.Positive(t, joined.loads)
	require.LessOrEqual(t, joined.loads, 21)
	require.LessOrEqual(t, w.fullest(), 1.05)

	// From the assignments that it left itself, Java would undo the join and then redo it its own way.
	require.Zero(t, step("Java takes over", func() {
		w.prefer(4)
		w.passToJava()
	}))
	require.Zero(t, step("Strand takes over again", func() {
		w.passToStrand()
		w.prefer(1)
	}))
	// With no preference for less movement, Java's new baseline takes a few replicas along.
	require.LessOrEqual(t, step("Java takes over, and prefers neither", w.passToJava).loads, 14)
	w.resign()

	sharesCapacitiesAndWeights(w)
}

// sharesCapacitiesAndWeights has each side read what the other has written.
func sharesCapacitiesAndWeights(w *weighted) {
	operator := admin.New(w.strand)
	exported, _, err := operator.Export(w.ctx)
	require.NoError(w, err)
	for instance, capacity := range w.capacity {
		require.Equal(w, capacity, exported.Instances[instance].Capacity)
	}
	for partition, weight := range exported.Resources["blobs"].Weights {
		require.Equal(w, w.weight[partition], weight, partition)
	}
	require.Len(w, exported.Resources["blobs"].Weights, weightedPartitions+1)

	require.NoError(w, operator.AddInstance(w.ctx, "spare", instanceconfig.Capacity(java.Amounts{"DISK": 4000})))
	capacity, err := w.Capacity(w.ctx, "spare")
	require.NoError(w, err)
	require.Equal(w, java.Amounts{"CPU": 1, "DISK": 4000}, capacity)

	require.NoError(w, operator.AddResource(w.ctx, "logs", "MasterSlave", helix.FullAuto,
		admin.WithPartitions(2), admin.WithReplicas(1),
		admin.WithWeight(java.Amounts{"CPU": 3}), admin.WithWeight(java.Amounts{"DISK": 40}, "logs_0")))
	for partition, want := range map[string]java.Amounts{
		"logs_0": {"CPU": 3, "DISK": 40},
		"logs_1": {"CPU": 3, "DISK": 1},
	} {
		weight, err := w.Weight(w.ctx, "logs", partition)
		require.NoError(w, err)
		require.Equal(w, want, weight)
	}
}

// storesPastAZnode has Java read an assignment that is too large for a znode even when deflated.
func storesPastAZnode(t *testing.T, cluster java.Cluster, strand *helix.Cluster) {
	ctx := t.Context()
	require.NoError(t, cluster.Create(ctx))
	random := rand.New(rand.NewPCG(1, 0))
	lists := map[string][]string{}
	for n := range 9000 {
		var noise [16]uint64
		for i := range noise {
			noise[i] = random.Uint64()
		}
		lists[fmt.Sprint("db_", n)] = []string{fmt.Sprintf("%x", noise)}
	}
	ideal := helix.NewRecord("db")
	ideal.Simple["REPLICAS"] = "1"
	settings := rules.NewResource(helix.NewIdealState(ideal), nil, rules.Cluster{})
	entry := waged.NewEntry("db", settings, rules.NewModel(helix.MasterSlave()), maps.All(lists))

	store := waged.Store{Cluster: (*core.Cluster)(strand)}
	var err error
	store.Session, err = store.Cluster.Link().Connected(ctx)
	require.NoError(t, err)
	store.Commit = func(ctx context.Context, ops []zkconn.Op) error {
		return zktxn.Commit(ctx, store.Session, nil, ops)
	}
	require.NoError(t, store.Write(ctx, waged.Baseline, waged.Assignment{"db": entry}))
	_, err = store.Session.Stat(ctx, "/"+cluster.Name()+"/ASSIGNMENT_METADATA/BASELINE/0/21")
	require.NoError(t, err, "a bucket beyond the first megabyte")

	read, err := cluster.StoredAssignment(ctx, "BASELINE")
	require.NoError(t, err)
	want, err := entry.States()
	require.NoError(t, err)
	require.True(t, maps.EqualFunc(want, read["db"], maps.Equal))
}
