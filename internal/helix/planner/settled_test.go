package planner_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/planner"
)

var operations = []instanceconfig.Operation{
	instanceconfig.Enable, instanceconfig.Disable, instanceconfig.Evacuate, instanceconfig.SwapIn,
	instanceconfig.Unknown,
}

// Admin judges convergence by a plan that has no memory. If that wanted anything of a
// resource that the controller has left at rest, WaitConverged would never return.
func TestAFreshPlanAgreesWithAControllerAtRest(t *testing.T) {
	models := []*helix.StateModel{helix.MasterSlave(), helix.OnlineOfflineWithBootstrap(), tieredModel(t), lockModel(t)}
	for seed := range 200 {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := simulation{
				world: newWorld(t, models[seed%len(models)], nodes(5)...),
				Rand:  rand.New(rand.NewPCG(uint64(seed), 3)),
				auto:  seed%5 > 0,
			}
			s.setUpZonesAndLimits()
			for range 12 {
				s.changeAnything()
				for range s.IntN(4) { // The next change comes in the middle of a move.
					s.pass()
					s.work()
				}
				s.changeAnything()
				s.cluster.Now = s.cluster.Now.Add(10 * time.Second) // A lost message may be sent again.
				s.converge()
				s.resetErrors()
				s.converge()
				s.requireOnlyRoutableLeaders()
				require.Empty(t, planner.Plan(s.cluster, s.resource(), nil).Wanted(), s.view())
			}
		})
	}
}

func (s simulation) setUpZonesAndLimits() {
	s.configure(map[string]string{
		"DELAY_REBALANCE_TIME":   fmt.Sprint(s.IntN(2) * 60_000),
		"TOPOLOGY_AWARE_ENABLED": fmt.Sprint(s.IntN(2) == 0),
	}, s.maybeLimitExtraReplicas()...)
	for _, name := range s.cluster.Names {
		// Some are twins, so that SWAP_IN makes a mirror.
		domain := fmt.Sprint("zone=", s.IntN(3), ",INSTANCE=", s.IntN(3))
		s.edit(name, instanceconfig.Domain(domain), instanceconfig.AddTags("db"))
	}
	if !s.auto {
		s.redefine()
		return
	}
	s.fullAuto(simulatedPartitions, 1+s.IntN(3),
		"MIN_ACTIVE_REPLICAS", fmt.Sprint(s.IntN(4)-1),
		"MAX_PARTITIONS_PER_INSTANCE", fmt.Sprint(s.IntN(2)*6),
		"INSTANCE_GROUP_TAG", "db")
}

func (s simulation) maybeLimitExtraReplicas() []string {
	if s.IntN(3) > 0 {
		return nil
	}
	return []string{throttle("LOAD_BALANCE", "PARTITION", 1)}
}

// pinSome pins up to two of the first partitions, and frees all others.
func (s simulation) pinSome(replicas int) {
	lists := map[string][]string{}
	for p := range s.IntN(3) {
		list := slices.Clone(s.cluster.Names)
		s.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
		lists[fmt.Sprint("db_", p)] = list[:replicas]
	}
	s.pin(lists)
}

func (s simulation) changeAnything() {
	name := s.cluster.Names[s.IntN(len(s.cluster.Names))]
	partition := fmt.Sprint("db_", s.IntN(simulatedPartitions))
	switch s.IntN(13) {
	case 0, 1:
		s.join(name)
	case 2:
		s.kill(name)
	case 3, 4:
		s.edit(name, operation(instanceconfig.Enable), instanceconfig.AddTags("db"))
	case 5, 6, 7:
		// The edit stamps the config by the real clock, and the world has its own.
		stamp := instanceconfig.Field("HELIX_ENABLED_TIMESTAMP", fmt.Sprint(s.cluster.Now.UnixMilli()))
		s.edit(name, operation(operations[s.IntN(len(operations))]), stamp)
	case 8:
		s.edit(name, instanceconfig.DisablePartitions("db", partition))
	case 9:
		s.edit(name, instanceconfig.RemoveTags("db"))
	case 10:
		s.cluster.Maintenance = s.IntN(3) == 0
	case 11:
		s.cluster.Now = s.cluster.Now.Add(time.Hour) // Every delay runs out.
	case 12:
		s.pinSome(1 + s.IntN(3))
	}
}

func (s simulation) requireOnlyRoutableLeaders() {
	if s.model.Top().Count < 0 {
		return
	}
	for partition, states := range s.view() {
		for name, state := range states {
			op := s.cluster.Instances[name].Config.Operation()
			unlisted := op == instanceconfig.SwapIn || op == instanceconfig.Unknown
			require.False(s, unlisted && state == s.model.Top().Name, "%s leads %s under %s", name, partition, op)
		}
	}
}

func TestAChangeOfTheResourceConfigsMinimumIsActedOn(t *testing.T) {
	w := settled(t, "REBALANCE_DELAY", "60000", "MIN_ACTIVE_REPLICAS", "1")
	w.kill("n0")
	w.converge()
	require.Zero(t, w.made)

	w.config = helix.NewRecord("db")
	w.config.Simple["MIN_ACTIVE_REPLICAS"] = "2"
	w.converge()
	w.serving(12, 2)()
}

func TestPlanChangesNoneOfItsArguments(t *testing.T) {
	w := settled(t)
	w.join("n4")
	w.pass()
	w.finish(0, w.queue[0].To)

	resource := w.resource()
	first := planner.Plan(w.cluster, resource, w.result)
	require.NotEmpty(t, first.Wanted())
	require.Equal(t, w.resource().States, resource.States)
	require.Equal(t, queued(w.queue), resource.Pending)
	require.Equal(t, first, planner.Plan(w.cluster, resource, w.result))
}
