//go:build interop

package interop_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/interop/internal/java"
	"github.com/strand/strand/participant"
)

// The weighted cluster has two resources of so many partitions, each with two replicas.
const weightedPartitions = 24

var weightedResources = []string{"blobs", "index"}

// weighted is a WAGED cluster with instances of three sizes. The even ones are Java's, and the odd ones Go's.
type weighted struct {
	java.Cluster
	*testing.T
	ctx       context.Context
	strand    *helix.Cluster
	javaNodes []java.Participant
	capacity  map[string]java.Amounts // By instance.
	weight    map[string]java.Amounts // By partition.
	resign    func()
	probes    int
	javaLeads bool

	mu    sync.Mutex
	goLog []java.Transition
}

// newWeighted sets the cluster up through Java's classes, with no controller. The seed draws the weights.
func newWeighted(t *testing.T, cluster java.Cluster, strand *helix.Cluster, seed uint64) *weighted {
	w := &weighted{Cluster: cluster, T: t, ctx: t.Context(), strand: strand, resign: func() {}}
	w.capacity, w.weight = map[string]java.Amounts{}, map[string]java.Amounts{}
	require.NoError(t, w.Create(w.ctx))
	least := java.Amounts{"CPU": 1, "DISK": 1}
	require.NoError(t, w.SetCapacityDefaults(w.ctx, least, least))
	// A pass that leaves the baseline to another thread would look settled before it is.
	require.NoError(t, w.SetConfig(w.ctx, map[string]string{"GLOBAL_REBALANCE_ASYNC_MODE": "false"}))
	for range 5 {
		w.join()
	}
	w.weight["DEFAULT"] = least
	random := rand.New(rand.NewPCG(seed, 0))
	for _, resource := range weightedResources {
		weights := map[string]java.Amounts{"DEFAULT": least}
		for n := range weightedPartitions {
			partition := fmt.Sprint(resource, "_", n)
			disk := 10 + 120/(1+random.IntN(12))
			weights[partition] = java.Amounts{"CPU": disk/2 + random.IntN(disk), "DISK": disk}
			w.weight[partition] = weights[partition]
		}
		require.NoError(t, w.SetWeights(w.ctx, resource, weights))
		ideal := unplaced(resource, "MasterSlave", weightedPartitions, 2)
		ideal.Simple["REBALANCER_CLASS_NAME"] = java.WagedRebalancer
		require.NoError(t, w.SetIdealState(w.ctx, ideal))
	}
	return w
}

func (w *weighted) join() {
	n := len(w.capacity)
	name := fmt.Sprint("node_", n)
	size := []int{1000, 1500, 2000}[n%3]
	w.capacity[name] = java.Amounts{"CPU": size, "DISK": size}
	require.NoError(w, w.AddInstance(w.ctx, name))
	require.NoError(w, w.SetCapacity(w.ctx, name, w.capacity[name]))
	if n%2 == 0 {
		node, err := w.StartParticipant(w.ctx, name)
		require.NoError(w, err)
		w.javaNodes = append(w.javaNodes, node)
		return
	}
	record := func(_ context.Context, tr participant.Transition) error {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.goLog = append(w.goLog, java.Transition{Resource: tr.Resource, From: tr.From, To: tr.To})
		return nil
	}
	node, err := participant.New(w.strand, name, participant.WithModel("MasterSlave", record))
	require.NoError(w, err)
	require.NoError(w, node.Start(w.ctx))
	w.Cleanup(func() { assert.NoError(w, node.Close()) })
}

// prefer says by how many times less movement is preferred to evenness.
func (w *weighted) prefer(lessMovement int) {
	config, err := w.Read(w.ctx, "", "CONFIGS/CLUSTER/"+w.Name())
	require.NoError(w, err)
	preference := map[string]string{"EVENNESS": "1", "LESS_MOVEMENT": fmt.Sprint(lessMovement)}
	config.Record.Maps["REBALANCE_PREFERENCE"] = preference
	require.NoError(w, w.PutRecord(w.ctx, "CONFIGS/CLUSTER", config.Record))
}

func (w *weighted) passToJava() {
	w.resign()
	theirs, err := w.StartController(w.ctx, "java", java.WithoutTasks())
	require.NoError(w, err)
	w.javaLeads = true
	w.resign = func() { require.NoError(w, theirs.Leave(w.ctx)) }
}

func (w *weighted) passToStrand() {
	w.resign()
	ours := leadWithStrand(w.T, w.strand)
	w.javaLeads = false
	w.resign = func() { require.NoError(w, ours.Close()) }
}

// moves counts what the participants were told to do.
type moves struct{ loads, promotions int }

func (w *weighted) movesSoFar() (m moves) {
	w.mu.Lock()
	log := slices.Clone(w.goLog)
	w.mu.Unlock()
	for _, node := range w.javaNodes {
		more, err := node.Transitions(w.ctx)
		require.NoError(w, err)
		log = append(log, more...)
	}
	for _, tr := range log {
		switch {
		case tr.Resource == "probe":
		case tr.From == helix.Offline && tr.To == helix.Slave:
			m.loads++
		case tr.To == helix.Master:
			m.promotions++
		}
	}
	return m
}

// movesOf makes a change, and returns the moves until the cluster has settled.
func (w *weighted) movesOf(change func()) moves {
	before := w.movesSoFar()
	change()
	w.settle()
	after := w.movesSoFar()
	return moves{loads: after.loads - before.loads, promotions: after.promotions - before.promotions}
}

func (w *weighted) views() java.Assignment {
	views := java.Assignment{}
	for _, resource := range weightedResources {
		view, err := w.ExternalView(w.ctx, resource)
		require.NoError(w, err)
		views[resource] = view
	}
	return views
}

// settle waits until the views are at rest, and have stayed so through some passes of the
// controller. Java works out each assignment beside its passes, and acts on it in the next.
func (w *weighted) settle() {
	const quietPasses = 3
	var last java.Assignment
	deadline := time.Now().Add(time.Minute)
	for quiet := 0; quiet < quietPasses; quiet++ {
		w.probe()
		views := w.views()
		if !assert.ObjectsAreEqual(last, views) || !w.atRest(views) {
			quiet = 0
		}
		last = views
		require.True(w, time.Now().Before(deadline), "the views do not settle, or are not stored: %v", views)
	}
}

// atRest reports whether each partition has a master and a slave, and under Strand whether Java
// reads just that in both assignments. Helix 1.3 does not store each one that it acts on.
func (w *weighted) atRest(views java.Assignment) bool {
	whole := 0
	for _, view := range views {
		for _, replicas := range view {
			if slices.Equal(slices.Sorted(maps.Values(replicas)), []string{helix.Master, helix.Slave}) {
				whole++
			}
		}
	}
	stores := func(kind string) bool {
		stored, _ := w.StoredAssignment(w.ctx, kind) // There may be none yet.
		return assert.ObjectsAreEqual(stored, views)
	}
	return whole == len(views)*weightedPartitions && (w.javaLeads || stores("BEST_POSSIBLE") && stores("BASELINE"))
}

// probe returns once the controller has served a new partition of a resource that WAGED does not place.
func (w *weighted) probe() {
	w.probes++
	partition := fmt.Sprint("probe_", w.probes)
	ideal := java.Record{ID: "probe", Simple: idealFields("SEMI_AUTO", "OnlineOffline", 1, 1)}
	ideal.Lists = map[string][]string{partition: {"node_0"}}
	require.NoError(w, w.SetIdealState(w.ctx, ideal))
	javaReports(w.ctx, w.T, helix.Online, func(ctx context.Context) (string, error) {
		view, err := w.ExternalView(ctx, "probe")
		return view[partition]["node_0"], err
	})
}

// fullest returns the greatest share of a capacity that is in use, as a multiple of the cluster's.
func (w *weighted) fullest() (most float64) {
	views := w.views()
	for _, key := range []string{"CPU", "DISK"} {
		use, allUse, allCapacity := map[string]int{}, 0, 0
		for _, view := range views {
			for partition, replicas := range view {
				for instance := range replicas {
					use[instance] += w.weight[partition][key]
					allUse += w.weight[partition][key]
				}
			}
		}
		for _, capacity := range w.capacity {
			allCapacity += capacity[key]
		}
		for instance, capacity := range w.capacity {
			most = max(most, float64(use[instance]*allCapacity)/float64(capacity[key]*allUse))
		}
	}
	return most
}
