package planner_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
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

// An audit holds each plan of a simulation to one that is made afresh.
type audit struct {
	// plans and amended count by mode. An amended plan has taken some partition over.
	plans, amended map[helix.Mode]int
}

func (a audit) follow(s simulation) {
	s.planned = func(r *planner.Resource, previous *planner.Result) {
		requireSameContents(s, planner.PlanAfresh(s.cluster, r, previous), s.result)
		require.Equal(s, planner.AdmitOneByOne(s.cluster, s.limits, s.result),
			planner.Admit(s.cluster, s.limits, []*planner.Result{s.result}))
		if s.result.Stopped {
			return
		}
		require.Equal(s, s.holders.Equal(s.result.Holders.Table()), s.result.Recorded())

		changed := slices.Collect(s.result.Changes(previous))
		takenOver := false
		for partition, shown := range s.view() {
			for instance, mark := range s.result.Holders.Table()[partition].Marks {
				if mark == holders.Void && shown[instance] != "" && shown[instance] != helix.Error {
					shown[instance] = s.model.Initial()
				}
			}
			require.Equal(s, shown, s.result.Shown(partition))
			takenOver = takenOver || !slices.Contains(changed, partition)
		}
		a.plans[r.Settings.Mode]++
		if takenOver {
			a.amended[r.Settings.Mode]++
		}
	}
}

func requireSameContents(t testing.TB, afresh, amended *planner.Result) {
	want, got := afresh.Contents(), amended.Contents()
	for name := range want {
		require.Equal(t, want[name], got[name], "%s of %s", name, afresh.Resource.Name)
	}
	require.Len(t, got, len(want))
}

func TestAnAmendedPlanEqualsOneMadeAfresh(t *testing.T) {
	models := []*helix.StateModel{
		helix.MasterSlave(), helix.OnlineOffline(), helix.OnlineOfflineWithBootstrap(), tieredModel(t), lockModel(t),
	}
	a := audit{plans: map[helix.Mode]int{}, amended: map[helix.Mode]int{}}
	for seed := range amendSeeds {
		model := models[seed%len(models)]
		t.Run(fmt.Sprint("cluster ", seed), func(t *testing.T) {
			s := simulation{
				world: newWorld(t, model, nodes(5)...),
				Rand:  rand.New(rand.NewPCG(uint64(seed), 6)),
				auto:  seed%3 == 0,
			}
			s.setUp()
			s.constrain()
			a.follow(s)
			s.putsRecordOff = func() bool { return s.IntN(4) == 0 }
			for range 150 {
				s.disturb()
				s.meddle()
				s.pass()
				s.work()
			}
		})
		t.Run(fmt.Sprint("store ", seed), func(t *testing.T) {
			s := newStore(t, model, seed)
			a.follow(s.simulation)
			for range 100 {
				s.strike()
				s.runHandlers()
				s.takeWrites()
				s.checkedPass()
			}
		})
	}
	for _, mode := range []helix.Mode{helix.FullAuto, helix.SemiAuto, helix.Customized} {
		require.Greater(t, a.amended[mode], a.plans[mode]/4, "of %d plans in %s", a.plans[mode], mode)
	}
}

const amendSeeds = 30

// constrain adds limits that count by partition, and by transition.
func (s simulation) constrain() {
	s.limits.Bulk = s.IntN(2) * 3
	for _, scope := range []rules.Scope{rules.PerPartition, rules.PerTransition} {
		if s.IntN(3) == 0 {
			s.limits.Constraints = append(s.limits.Constraints, rules.Constraint{
				Name:     string(scope),
				Patterns: map[rules.Scope]*regexp.Regexp{scope: regexp.MustCompile("[1-4O]")},
				Limit:    1 + s.IntN(2),
			})
		}
	}
}

// meddle changes the inputs that the other simulations leave alone.
func (s simulation) meddle() {
	name := s.cluster.Names[s.IntN(len(s.cluster.Names))]
	partition := fmt.Sprint("db_", s.IntN(simulatedPartitions+2))
	switch s.IntN(60) {
	case 0:
		s.cluster.Instances[name].UnreadMessage = s.IntN(2) == 0
	case 1:
		s.cluster.Instances[name].Reluctance = rules.Reluctance(s.IntN(3))
	case 2:
		s.revisions[[2]string{name, warmup.Name}] = s.IntN(2)
	case 3, 4:
		s.cluster.Now = s.cluster.Now.Add(time.Duration(s.IntN(40)) * time.Second)
	case 5:
		s.edit(name, instanceconfig.Domain("INSTANCE=0"), operation(operations[s.IntN(len(operations))]))
	case 6, 7, 8, 9:
		s.editIdeal(partition)
	case 10:
		s.holders = maps.Clone(s.holders)
		delete(s.holders, partition)
	case 11:
		s.promoted = map[string]time.Time{name: s.cluster.Now}
		s.moved = map[string]time.Time{name: s.cluster.Now}
	case 12:
		if entry, recorded := s.holders["db_0"]; recorded {
			entry.Restored = &holders.Restored{Instances: []string{name}}
			s.holders = maps.Clone(s.holders)
			s.holders["db_0"] = entry
		}
	case 13:
		s.testimony = map[string]holders.Testimony{name: {Reached: holders.Position{Token: s.Int64N(3)}}}
	case 14:
		s.config = helix.NewRecord("db")
		s.config.Lists[partition] = [][]string{{name}, {field.AnyLiveInstance}}[s.IntN(2)]
	case 15:
		s.configure(map[string]string{field.MaxPartitionsPerInstance: "100", field.Cancellation: "true"})
	case 16:
		s.outdated = s.IntN(2) == 0
	case 17, 18:
		// A transition that is done, and that its participant has yet to delete.
		s.queue = append(s.queue, planner.Pending{
			Replica: planner.Replica{Instance: name, Partition: "db_0"},
			Hop:     helix.Hop{From: "NOWHERE", To: s.model.Initial()},
		})
		s.pass()
		s.cluster.Now = s.cluster.Now.Add(time.Minute)
		s.pass()
		s.queue = slices.DeleteFunc(s.queue, func(m planner.Pending) bool { return m.From == "NOWHERE" })
	}
}

// editIdeal adds, moves or removes one partition, or only changes their count.
func (s simulation) editIdeal(partition string) {
	stored := s.ideal.Record()
	s.define(s.ideal.Mode(), func(r *helix.Record) {
		r.Simple, r.Lists = stored.Simple, stored.Lists
		switch s.IntN(5) {
		case 0:
			r.Simple[field.Partitions] = fmt.Sprint(len(r.Lists) + s.IntN(2))
		case 1:
			r.Lists[partition] = []string{field.AnyLiveInstance}
		case 2:
			r.Lists[partition] = nodes(7)[s.IntN(8):]
		default:
			delete(r.Lists, partition)
		}
	})
}

func TestNoWriteIsLostWhileTheRecordIsPutOff(t *testing.T) {
	models := []*helix.StateModel{helix.MasterSlave(), helix.OnlineOffline(), syncingModel(t), lockModel(t)}
	for seed := range amendSeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := newStore(t, models[seed%len(models)], seed)
			s.putsRecordOff = func() bool { return s.IntN(2) == 0 }
			for range 150 {
				s.strike()
				s.runHandlers()
				s.takeWrites()
				s.checkedPass()
			}
			s.putsRecordOff = nil
			s.recoverFully()
		})
	}
}

func TestAChangeCostsItsOwnPartitions(t *testing.T) {
	w := newWorld(t, helix.MasterSlave(), nodes(4)...)
	lists := map[string][]string{"db_4": {"n0", "n1"}, "db_1": {"n1", "n2"}, "db_2": {"n2", "n3"}}
	define := func() {
		w.define(helix.SemiAuto, func(r *helix.Record) {
			r.Simple[field.Partitions] = fmt.Sprint(len(lists))
			r.Lists = lists
		})
	}
	replanned := func() []string {
		previous := w.result
		w.pass()
		return slices.Collect(w.result.Changes(previous))
	}
	define()
	w.converge()
	w.pass()
	require.Empty(t, replanned())

	lists["db_3"] = []string{"n0", "n1"}
	define()
	require.Equal(t, []string{"db_3"}, replanned())
	w.converge()
	w.pass()

	w.kill("n2")
	require.Equal(t, []string{"db_1", "db_2"}, replanned())
	w.converge()
	w.pass()

	w.join("n2")
	require.Equal(t, []string{"db_1", "db_2"}, replanned())
}
