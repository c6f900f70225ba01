package planner_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/helix/warmup"
)

const simulatedPartitions, simulatedReplicas = 9, 3

// A simulation is a world in which things happen at random.
type simulation struct {
	*world
	*rand.Rand
	auto bool
}

func TestSimulations(t *testing.T) {
	models := []*helix.StateModel{
		helix.MasterSlave(), helix.OnlineOfflineWithBootstrap(), helix.LeaderStandby(), tieredModel(t), lockModel(t),
	}
	for seed := range 150 {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := simulation{
				world: newWorld(t, models[seed%len(models)], nodes(4)...),
				Rand:  rand.New(rand.NewPCG(uint64(seed), 2)),
				auto:  seed%3 > 0,
			}
			s.setUp()
			for range 120 {
				s.disturb()
				queued := len(s.queue)
				s.pass()
				s.requireBounds()
				s.requireCopiesKept(s.queue[queued:])
				s.work()
			}
			s.mend()
			s.converge()
			s.requireIdeal()
			s.result = nil
			require.Empty(t, s.pass(), "a new leader finds nothing to do")
		})
	}
}

func (s simulation) setUp() {
	if s.IntN(2) == 0 || s.model.Name() == "Lock" { // A lock with local data could never move.
		s.declare(rules.Rebuildable)
	}
	var throttles []string
	if s.IntN(2) == 0 {
		throttles = []string{throttle("ANY", "INSTANCE", 2), throttle("LOAD_BALANCE", "CLUSTER", 3)}
	}
	s.configure(map[string]string{
		"STATE_TRANSITION_CANCELLATION_ENABLED": fmt.Sprint(s.IntN(2) == 0),
		"DELAY_REBALANCE_TIME":                  fmt.Sprint(s.IntN(2) * 20_000),
	}, throttles...)
	s.limits.PerInstance = 1 + s.IntN(8)
	s.revisions[[2]string{"n1", warmup.Name}], s.revisions[[2]string{"n5", warmup.Name}] = 1, 1
	s.redefine()
}

func (s simulation) redefine() {
	fields := []string{field.WarmUp, fmt.Sprint(s.IntN(2) == 0), "MIN_ACTIVE_REPLICAS", fmt.Sprint(s.IntN(4))}
	if s.auto {
		s.fullAuto(simulatedPartitions, simulatedReplicas, fields...)
		return
	}
	s.define(helix.SemiAuto, func(r *helix.Record) {
		withFields(r, fields)
		for p := range simulatedPartitions {
			list := nodes(7)
			s.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
			r.Lists[fmt.Sprint("db_", p)] = list[:simulatedReplicas]
		}
	})
}

func (s simulation) disturb() {
	s.cluster.Now = s.cluster.Now.Add(time.Second)
	name := s.cluster.Names[s.IntN(len(s.cluster.Names))]
	switch s.IntN(30) {
	case 0, 1, 2:
		s.join(nodes(7)[s.IntN(7)])
	case 3, 4:
		s.kill(name)
	case 5, 6, 7:
		s.result = nil // A new leader.
	case 8:
		s.edit(name, operation(operations[s.IntN(3)]))
	case 9:
		s.redefine()
	case 10:
		s.cluster.Maintenance = s.IntN(4) == 0
	}
}

// work has some messages succeed, fail or vanish, in any order.
func (s simulation) work() {
	for n := s.IntN(len(s.queue) + 1); n > 0; n-- {
		switch i := s.IntN(len(s.queue)); s.IntN(25) {
		case 0:
			s.finish(i, helix.Error)
		case 1:
			s.queue = slices.Delete(s.queue, i, i+1)
		default:
			s.finish(i, s.queue[i].To)
		}
	}
}

// requireCopiesKept fails if FULL_AUTO has chosen to stop a replica that its
// partition needs. A model with room for one replica has no other way to move it.
func (s simulation) requireCopiesKept(sent []planner.Pending) {
	if !s.auto || s.model.Name() == "Lock" {
		return
	}
	serving := []string{s.model.Top().Name, s.model.States()[1].Name}
	if s.model.Top().Count < 0 {
		serving = serving[:1]
	}
	stops := func(m planner.Pending) bool {
		return m.Kind == planner.Transition && slices.Contains(serving, m.From) && !slices.Contains(serving, m.To)
	}
	left := s.view()
	for _, m := range s.queue {
		if stops(m) {
			delete(left[m.Partition], m.Instance)
		}
	}
	minimum, err := strconv.Atoi(s.ideal.Field("MIN_ACTIVE_REPLICAS"))
	require.NoError(s, err)
	for _, m := range sent {
		disabled := func(name string) bool {
			return rules.Disabled(s.cluster.Instances[name].Config, s.name, m.Partition)
		}
		void := s.holders[m.Partition].Marks[m.Instance] == holders.Void
		mirrors := s.cluster.Instances[m.Instance].Config.Operation() == instanceconfig.SwapIn
		if stops(m) && !disabled(m.Instance) && !void && !mirrors {
			maps.DeleteFunc(left[m.Partition], func(name, _ string) bool { return disabled(name) })
			require.GreaterOrEqual(s, count(left[m.Partition], serving...), max(minimum, 1), "%v leaves %v", m,
				left[m.Partition])
		}
	}
}

// mend brings every instance back, and resets every error.
func (s simulation) mend() {
	s.cluster.Maintenance = false
	for _, name := range nodes(7) {
		if s.cluster.Instances[name] == nil || !s.live(name) {
			s.join(name)
		}
		s.edit(name, operation(instanceconfig.Enable))
	}
	s.finishAll()
	s.resetErrors()
	s.pass()
	s.cluster.Now = s.cluster.Now.Add(time.Hour)
}

func (s simulation) resetErrors() {
	for _, name := range s.cluster.Names {
		for _, partition := range slices.Sorted(maps.Keys(s.states[name])) {
			state := s.states[name][partition]
			replica := planner.Replica{Instance: name, Partition: partition}
			queued := slices.ContainsFunc(s.queue, func(m planner.Pending) bool { return m.Replica == replica })
			if state == helix.Error && s.live(name) && !queued {
				s.queue = append(s.queue, planner.Pending{
					Replica: replica,
					Hop:     helix.Hop{From: state, To: s.model.Initial()},
				})
			}
		}
	}
}

func (s simulation) requireIdeal() {
	require.NoError(s, s.result.Err)
	top, want := s.model.Top(), simulatedReplicas
	tops := int(top.Count)
	if tops < 0 {
		tops = want
	}
	if s.model.Name() == "Lock" {
		want = 1
	}
	view := s.view()
	require.Len(s, view, simulatedPartitions)
	for partition, replicas := range view {
		require.Len(s, replicas, want, partition)
		require.Equal(s, tops, count(replicas, top.Name), partition)
		require.Equal(s, want, count(replicas, top.Name, s.model.States()[1].Name), partition)
		if !s.auto {
			require.Equal(s, top.Name, replicas[s.ideal.Preference(partition)[0]], partition)
		}
	}
	if s.auto {
		s.requireEven(nodes(7)...)
	}
}
