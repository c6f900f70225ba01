package planner_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/rules"
)

func TestARestartOfTheWholeClusterDropsNoOriginalReplica(t *testing.T) {
	for seed := range 48 {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			oneByOne, reportsLate, newLeader := seed%4 == 1, seed%8 < 4, seed%4 == 3
			storage := []rules.Storage{rules.Undeclared, rules.Rebuildable, rules.Local}[seed%3]
			w := newWorld(t, helix.MasterSlave(), nodes(6)...)
			w.declare(storage)
			w.fullAuto(20, 3)
			w.converge()
			original := w.view()
			keepsOriginals := func() {
				for partition, replicas := range original {
					for name := range replicas {
						require.Contains(t, w.states[name], partition, name)
					}
				}
			}

			for _, name := range nodes(6) {
				w.kill(name)
				if oneByOne {
					w.converge(keepsOriginals)
				}
			}
			if newLeader {
				w.result = nil
			}
			w.converge()
			for _, i := range rand.New(rand.NewPCG(uint64(seed), 4)).Perm(6) {
				name := nodes(6)[i]
				w.join(name)
				if reportsLate { // As a Java participant does, which runs no transition until it has.
					carried := maps.Clone(w.states[name])
					clear(w.states[name])
					w.pass()
					w.states[name] = carried
				}
				w.converge(keepsOriginals)
			}
			for partition, replicas := range w.view() {
				require.Len(t, replicas, 3, partition)
			}
		})
	}
}

func TestStandInsKeepToTheMostPerInstance(t *testing.T) {
	for seed := range 40 {
		w := newWorld(t, helix.MasterSlave(), nodes(5)...)
		w.declare(rules.Undeclared)
		w.fullAuto(5, 2, "MAX_PARTITIONS_PER_INSTANCE", "4")
		w.converge()
		random := rand.New(rand.NewPCG(uint64(seed), 5))
		for range 8 {
			if name := nodes(5)[random.IntN(5)]; w.live(name) {
				w.kill(name)
			} else {
				w.join(name)
			}
			w.converge()
			for name, states := range w.states {
				require.LessOrEqual(t, len(states), 4, "seed %d: %s", seed, name)
			}
		}
	}
}

// The controller leaves a maintenance if a plan with no memory would fit the cluster's limit.
// Were the real plan another, it would enter and leave for ever.
func TestThePlanAfterAMaintenanceRestsOnNoMemory(t *testing.T) {
	w := newWorld(t, helix.MasterSlave(), nodes(4)...)
	w.declare(rules.Undeclared)
	w.fullAuto(12, 1)
	w.converge()
	w.kill("n3")
	w.converge()
	w.cluster.Maintenance = true
	w.join("n3")
	w.join("n4")
	w.converge()
	w.cluster.Maintenance = false
	foretold := planner.Plan(w.cluster, w.resource(), nil)
	w.pass()
	require.Equal(t, maps.Collect(foretold.Lists()), maps.Collect(w.result.Lists()))
}

func TestAHolderThatReturnsToAPartitionThatStayedUpGetsOnlyItsShare(t *testing.T) {
	w := newWorld(t, helix.OnlineOffline(), nodes(3)...)
	w.fullAuto(2, 2)
	w.converge()
	fullest := slices.MaxFunc(nodes(3), func(a, b string) int { return len(w.states[a]) - len(w.states[b]) })
	w.kill(fullest)
	w.converge()
	w.join(fullest)
	w.converge()
	require.Len(t, w.states[fullest], 1)
}
