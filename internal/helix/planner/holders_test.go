package planner_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
)

// held returns a FULL_AUTO partition with two replicas, which a leads and b follows.
func held(t *testing.T) *world {
	w := newWorld(t, helix.MasterSlave(), "a", "b")
	w.fullAuto(1, 2)
	w.hold("a=MASTER b=SLAVE")
	require.Empty(t, w.pass(), "what is found is recorded, and does not move")
	require.Equal(t, []string{"a", "b"}, w.current())
	return w
}

func (w *world) current() []string { return w.holders["db_0"].With(holders.Current) }

func (w *world) requireView(want string) {
	w.Helper()
	require.Equal(w, pairs(want), w.view()["db_0"])
}

func (w *world) requireAwaiting(fallback string, names ...string) {
	w.Helper()
	require.Empty(w, w.pass())
	require.Equal(w, []planner.Awaiting{{Partition: "db_0", Holders: names, Fallback: fallback}}, w.result.Awaiting())
}

// loseInTurn has b go on without a, and then stop too.
func (w *world) loseInTurn() {
	w.kill("a")
	w.converge()
	w.kill("b")
}

func TestACopyIsStaleBeforeAnotherIsPromoted(t *testing.T) {
	w := held(t)
	w.kill("a")
	require.Equal(t, []string{"b SLAVE>MASTER"}, w.pass())
	require.Equal(t, []string{"b"}, w.current())
}

func TestAPartitionWaitsForItsLastHolder(t *testing.T) {
	w := held(t)
	w.loseInTurn()
	w.join("empty")
	w.requireAwaiting("", "b")
	w.join("a")
	w.result = nil
	w.requireAwaiting("a", "b")

	w.join("b")
	require.Equal(t, []string{"b OFFLINE>SLAVE"}, w.pass())
	w.converge()
	require.Equal(t, []string{"a", "b"}, w.current())
	require.Zero(t, w.made, "the copy that is there is preferred to a new one")
}

func TestWhoDecidesThatAPartitionWaits(t *testing.T) {
	for name, test := range map[string]struct {
		holders, newcomer rules.Storage
		overruled         string
		waits             bool
	}{
		"Java's members do not":           {holders: rules.Undeclared, newcomer: rules.Undeclared},
		"unless an operator says so":      {overruled: "local", waits: true},
		"or they would replace ours":      {holders: rules.Local, newcomer: rules.Undeclared, waits: true},
		"ours do not replace theirs":      {holders: rules.Undeclared, newcomer: rules.Local, waits: true},
		"a rebuildable service does not":  {holders: rules.Rebuildable, newcomer: rules.Rebuildable},
		"even after builds that did":      {holders: rules.Local, newcomer: rules.Rebuildable},
		"an operator can say that it can": {holders: rules.Local, newcomer: rules.Local, overruled: "REBUILDABLE"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, helix.MasterSlave(), "a")
			w.declare(test.holders)
			w.fullAuto(1, 1, field.Storage, test.overruled)
			w.converge()
			w.kill("a")
			w.storage = test.newcomer
			w.join("b")
			w.converge()
			if test.waits {
				w.requireAwaiting("", "a")
				return
			}
			w.requireView("b=MASTER")
			if test.holders != rules.Local || test.overruled != "" {
				require.Empty(t, w.holders, "nothing is stored")
			}
		})
	}
}

func TestAHolderWithAnEmptyDiskGivesWayToAnother(t *testing.T) {
	w := held(t)
	w.kill("a")
	w.kill("b")
	w.join("a")
	require.Equal(t, []string{"a OFFLINE>SLAVE"}, w.pass())
	w.finish(0, helix.Dropped) // Its handler has no data.
	w.join("b")
	require.Equal(t, []string{"b OFFLINE>SLAVE"}, w.pass())
	w.converge()
	require.Equal(t, []string{"a", "b"}, w.current())
}

func TestAHolderThatFoundNoDataIsAskedAgainWhileThePartitionWaits(t *testing.T) {
	w := held(t)
	w.kill("b")
	w.join("a")
	w.pass()
	w.finish(0, helix.Dropped) // Its disk is not mounted.
	require.Equal(t, []string{"a OFFLINE>SLAVE"}, w.pass())
	require.Equal(t, []planner.Awaiting{{Partition: "db_0", Holders: []string{"a", "b"}}}, w.result.Awaiting())
	w.converge()
	w.requireView("a=MASTER")
}

func TestAPartitionWithNoPlacementComesBackFromARestart(t *testing.T) {
	w := newWorld(t, helix.OnlineOffline(), "a", "b")
	w.hold("a=ONLINE b=ONLINE")
	w.define(helix.Customized, func(r *helix.Record) { r.Maps["db_0"] = replicas{} })
	for _, name := range []string{"a", "b"} {
		w.converge()
		w.join(name)
	}
	w.converge()
	w.requireView("a=ONLINE b=ONLINE")
}

func TestACustomizedMoveKeepsALeaderAndItsCount(t *testing.T) {
	w := newWorld(t, helix.MasterSlave(), "a", "b", "c", "d")
	w.customize("a=MASTER b=SLAVE")
	w.converge()
	w.customize("c=MASTER a=SLAVE")
	require.Equal(t, []string{"c OFFLINE>SLAVE"}, w.pass(), "a leads while c is copied")
	w.converge()
	w.requireView("c=MASTER a=SLAVE")

	w.kill("b")
	w.customize("d=MASTER b=SLAVE")
	w.converge()
	w.requireView("d=MASTER a=SLAVE c=SLAVE")
}

func TestDroppingTheLastHolderGoesOnFromTheBestCopyLeft(t *testing.T) {
	w := held(t)
	w.loseInTurn()
	w.join("a")
	w.join("empty")
	w.requireAwaiting("a", "b")
	delete(w.cluster.Instances, "b")
	delete(w.states, "b")
	w.cluster.Names = []string{"a", "empty"}
	require.Equal(t, []string{"a OFFLINE>SLAVE"}, w.pass())
	w.converge()
	require.Equal(t, []string{"a", "empty"}, w.current())
}

func TestACopyWhoseSourceWentIsMadeAgain(t *testing.T) {
	w := newWorld(t, helix.MasterSlave(), "a", "b")
	w.fullAuto(1, 2)
	w.hold("a=MASTER")
	require.Equal(t, []string{"b OFFLINE>SLAVE"}, w.pass())
	w.kill("a")
	w.finishAll()
	require.Equal(t, []string{"b SLAVE>OFFLINE"}, w.pass())
	require.Equal(t, pairs("b=OFFLINE"), planner.ExternalView(w.resource(), w.result, nil, nil).Maps["db_0"])
	w.finishAll()
	w.requireAwaiting("b", "a")
}

func TestAPartitionThatIsDownGetsItsRecordFromItsLastStates(t *testing.T) {
	now := time.Now()
	earlier, later := now.Add(-time.Hour), now.Add(time.Hour)
	type times = map[string]time.Time
	for name, test := range map[string]struct {
		states          string // Those that are not OFFLINE are lost.
		promoted, moved times
		want            []string
	}{
		"the last leader is lost": {
			states: "a=OFFLINE b=MASTER c=SLAVE", promoted: times{"a": earlier, "b": now}, want: []string{"b"},
		},
		"the last leader is back, or has stepped down": {
			states: "a=OFFLINE b=MASTER", promoted: times{"a": now, "b": earlier}, want: []string{"a"},
		},
		"a full set has replaced a lost leader": {
			states: "a=OFFLINE b=MASTER c=OFFLINE", promoted: times{"b": now}, want: []string{"a", "c"},
		},
		"another moved after the leader was lost": {
			states: "a=OFFLINE b=MASTER", promoted: times{"b": earlier}, moved: times{"a": later}, want: []string{"a"},
		},
		"nobody is known to have led": {states: "a=OFFLINE b=SLAVE", want: []string{"a", "b"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, helix.MasterSlave(), "a", "b", "c")
			w.fullAuto(1, 2)
			w.hold(test.states)
			w.promoted, w.moved = test.promoted, test.moved
			for instance, state := range pairs(test.states) {
				if state != helix.Offline {
					w.kill(instance)
				}
			}
			w.pass()
			require.Equal(t, test.want, w.current())

			// A record that was right stays so when it is corrected.
			outdated := w.resource()
			outdated.Pending = planner.Queued{}
			outdated.HoldersOutdated = true
			entry, _ := planner.Plan(w.cluster, outdated, nil).Holders.Get("db_0")
			require.Equal(t, test.want, entry.With(holders.Current))
		})
	}
}

func TestAFirstCopyMayHaveServedBeforeItsLoadFailed(t *testing.T) {
	w := newWorld(t, helix.OnlineOffline(), "a", "b")
	w.semiAuto([]string{"a"})
	w.pass()
	w.join("a") // Its handler had returned, and its state was never stored.
	w.pass()
	w.finish(0, helix.Error)
	require.Empty(t, w.pass())
	require.Empty(t, w.result.Awaiting(), "it needs a reset")

	w.semiAuto([]string{"b"})
	w.requireAwaiting("", "a")
}

func TestAFirstCopyIsRememberedWithNoPlacement(t *testing.T) {
	w := newWorld(t, helix.OnlineOffline(), "a")
	w.semiAuto([]string{"a"})
	w.pass()
	w.join("a")
	w.customize("")
	require.Equal(t, []string{"a OFFLINE>ONLINE"}, w.pass())
}

func TestAHolderThatComesUpLaterProvesNoCopy(t *testing.T) {
	w := held(t)
	w.edit("a", operation(instanceconfig.Unknown))
	w.hold("a=SLAVE")
	w.join("b")
	w.join("empty")
	require.Equal(t, []string{"b OFFLINE>SLAVE", "empty OFFLINE>SLAVE"}, w.pass())
	w.kill("a")
	w.finishAll()
	w.pass()
	require.NotContains(t, w.current(), "empty")
}

func TestCopiesThatWereIdleWhenLostAreWaitedFor(t *testing.T) {
	w := newWorld(t, helix.OnlineOffline(), "a", "empty")
	w.fullAuto(1, 1)
	w.hold("a=OFFLINE")
	w.kill("a")
	w.requireAwaiting("", "a")
}

func TestAReturningHolderIsPreferredToACopyBeingMade(t *testing.T) {
	for _, names := range [][2]string{{"old", "a-new"}, {"old", "z-new"}} {
		old, newcomer := names[0], names[1]
		w := newWorld(t, helix.OnlineOfflineWithBootstrap(), "other", old, newcomer)
		w.fullAuto(1, 2)
		w.hold("other=ONLINE old=ONLINE")
		w.converge()
		w.kill(old)
		w.pass()
		w.finishAll()
		w.requireView("other=ONLINE " + newcomer + "=BOOTSTRAP")
		w.pass()
		w.join(old)
		w.converge()
		w.requireView("other=ONLINE old=ONLINE")
	}
}

func TestAMissingPlacementKeepsEveryReplica(t *testing.T) {
	emptyLists := func(r *helix.Record) { r.Lists = map[string][]string{"db_0": {}, "db_1": {}} }
	emptyMaps := func(r *helix.Record) { r.Maps = map[string]map[string]string{"db_0": {}, "db_1": {}} }
	for name, test := range map[string]struct {
		mode helix.Mode
		edit func(*helix.Record)
	}{
		"empty lists":           {helix.SemiAuto, emptyLists},
		"empty maps":            {helix.Customized, emptyMaps},
		"lists in place of map": {helix.Customized, emptyLists},
		"maps in place of list": {helix.FullAuto, emptyMaps},
		"nothing":               {helix.FullAuto, func(*helix.Record) {}},
		"only a count":          {helix.Customized, func(r *helix.Record) { r.Simple[field.Partitions] = "2" }},
		"fewer than the count": {helix.SemiAuto, func(r *helix.Record) {
			r.Simple[field.Partitions] = "2"
			r.Lists["db_1"] = []string{"a"}
		}},
		"one placed after a change to CUSTOMIZED": {helix.Customized, func(r *helix.Record) {
			emptyLists(r)
			r.Maps["db_1"] = pairs("a=MASTER")
		}},
		"one placed after a change to SEMI_AUTO": {helix.SemiAuto, func(r *helix.Record) {
			emptyMaps(r)
			r.Lists["db_1"] = []string{"a"}
		}},
	} {
		for _, storage := range []rules.Storage{rules.Local, rules.Undeclared} {
			t.Run(name+" "+string(storage), func(t *testing.T) {
				w := newWorld(t, helix.MasterSlave(), "a", "b")
				w.declare(storage)
				w.hold("a=MASTER b=SLAVE")
				w.define(test.mode, func(r *helix.Record) {
					r.Simple[field.Replicas] = "2"
					test.edit(r)
				})
				w.converge()
				w.requireView("a=MASTER b=SLAVE")
				require.Equal(t, []string{"db_0"}, w.result.Unplaced())
				require.ErrorContains(t, w.result.Err, "no placement")

				w.kill("a")
				w.converge()
				w.requireView("b=MASTER")
			})
		}
	}
}

func TestAPartitionThatIsDeletedGoes(t *testing.T) {
	for name, edit := range map[string]func(*helix.Record){
		"one of two": func(r *helix.Record) {
			r.Simple[field.Partitions] = "1"
			r.Lists["db_1"] = []string{"a"}
		},
		"the last": func(r *helix.Record) { r.Simple[field.Partitions] = "0" },
	} {
		w := held(t)
		w.define(helix.SemiAuto, edit)
		w.converge()
		require.Empty(t, w.view()["db_0"], name)
		require.NotContains(t, w.holders, "db_0", name)
	}
}

func TestAMoveMakesBeforeItBreaks(t *testing.T) {
	for _, model := range []*helix.StateModel{helix.MasterSlave(), helix.OnlineOffline(), syncingModel(t)} {
		top := model.Top().Name
		for mode, move := range map[helix.Mode]func(*world){
			helix.FullAuto: func(w *world) { w.fullAuto(1, 1); w.edit("a", operation(instanceconfig.Evacuate)) },
			helix.SemiAuto: func(w *world) { w.semiAuto([]string{"b"}) },
			helix.Customized: func(w *world) {
				w.define(helix.Customized, func(r *helix.Record) { r.Maps["db_0"] = replicas{"b": top} })
			},
		} {
			t.Run(model.Name()+" "+string(mode), func(t *testing.T) {
				w := newWorld(t, model, "a", "b")
				w.hold("a=" + top)
				move(w)
				require.Equal(t, []string{"b OFFLINE>" + model.Next(helix.Offline, top)}, w.pass())
				require.Empty(t, w.pass(), "the source stays while the copy is made")
				w.converge(func() {
					require.True(t, w.states["a"]["db_0"] != "" || w.states["b"]["db_0"] == top, w.view())
				})
				w.requireView("b=" + top)
			})
		}
	}
}

func TestAModelWithNoStateToCopyInKeepsLocalDataWhereItIs(t *testing.T) {
	w := newWorld(t, lockModel(t), "a", "b")
	w.hold("a=HELD")
	w.semiAuto([]string{"b"})
	require.Empty(t, w.pass())
	require.ErrorContains(t, w.result.Err, "no state in which to copy")

	w.customize("b=HELD")
	w.converge()
	w.requireView("b=HELD")
}

func TestACustomizedPlacementIsAnOrder(t *testing.T) {
	place := func(w *world, text string) {
		w.customize(text)
		w.converge()
	}
	for _, storage := range []rules.Storage{rules.Local, rules.Undeclared} {
		w := newWorld(t, helix.OnlineOffline(), "a", "b", "c")
		w.declare(storage)
		place(w, "a=ONLINE")
		w.edit("a", operation(instanceconfig.Evacuate))
		w.edit("c", operation(instanceconfig.Evacuate))
		place(w, "a=ONLINE c=ONLINE")
		w.requireView("a=ONLINE")

		w.kill("a")
		place(w, "b=ONLINE")
		w.requireView("b=ONLINE")
		place(w, "b=DROPPED")
		require.Empty(t, w.view())
	}
}

func (w *world) customize(text string) {
	w.define(helix.Customized, func(r *helix.Record) { r.Maps["db_0"] = pairs(text) })
}

func TestACustomizedMoveLoadsItsSourceFirst(t *testing.T) {
	for _, model := range []*helix.StateModel{helix.MasterSlave(), helix.OnlineOffline(), syncingModel(t)} {
		top := model.Top().Name
		w := newWorld(t, model, "a", "b")
		w.customize("a=" + top)
		w.converge()
		w.kill("b")
		w.customize("b=" + top)
		w.converge()
		w.join("a")
		w.join("b")
		for w.states["b"]["db_0"] == "" {
			sent := w.pass()
			require.NotEmpty(t, sent)
			if strings.Contains(strings.Join(sent, ","), "b OFFLINE") {
				require.Contains(t, []string{top, helix.Slave}, w.states["a"]["db_0"], model.Name())
			}
			w.finishAll()
		}
		w.converge()
		w.requireView("b=" + top)
	}
}

func TestACustomizedPlacementThatServesNothingDropsNoData(t *testing.T) {
	w := newWorld(t, helix.MasterSlave(), "a", "b")
	w.hold("a=MASTER")
	w.customize("b=OFFLINE")
	require.Empty(t, w.pass())
}

func TestACustomizedPartitionWhoseDataIsLostIsReported(t *testing.T) {
	w := newWorld(t, helix.MasterSlave(), "a")
	w.customize("a=MASTER")
	w.converge()
	w.join("a")
	w.pass()
	require.Empty(t, w.result.Awaiting())
	w.finish(0, helix.Dropped) // Its handler has no data.
	require.Equal(t, []string{"a OFFLINE>SLAVE"}, w.pass(), "the order stands")
	require.Equal(t, []planner.Awaiting{{Partition: "db_0", Holders: []string{"a"}}}, w.result.Awaiting())
}

func (w *world) leave(name string) {
	w.edit(name, instanceconfig.Field(field.Leaving, rules.LeavingMark(w.cluster.Instances[name].Session)))
	w.cluster.Instances[name].Reluctance = rules.Yielding
	w.converge()
	require.Zero(w, count(w.states[name], helix.Master), "it hands off before it goes")
	w.kill(name)
	w.converge()
}

func TestARollingRestartCopiesNothing(t *testing.T) {
	w := settled(t)
	for _, name := range nodes(4) {
		w.leave(name)
		require.Equal(t, w.cluster.Now.Add(5*time.Minute), w.result.Wake)

		w.join(name)
		w.cluster.Instances[name].Reluctance = rules.Loading
		w.converge()
		require.Zero(t, count(w.states[name], helix.Master), "it leads nothing while routers are kept away")
		w.cluster.Instances[name].Reluctance = rules.Willing
		w.converge()
		w.requireEven(nodes(4)...)
	}
	require.Zero(t, w.made)

	w.leave("n0")
	w.cluster.Now = w.result.Wake
	w.converge()
	require.Equal(t, 6, w.made, "one that does not return is replaced")
}

func TestHelixsSettingsOverruleTheRestartDelay(t *testing.T) {
	for _, fields := range [][]string{
		{field.RebalanceDelay, "0"}, {field.DelayEnabled, "false"}, {field.MinActiveReplicas, "2"},
	} {
		w := settled(t, fields...)
		w.leave("n0")
		require.Equal(t, 6, w.made, fields)
	}
}

func TestAReluctantInstanceLeadsIfNoOtherCan(t *testing.T) {
	for _, reluctance := range []rules.Reluctance{rules.Loading, rules.Yielding} {
		w := newWorld(t, helix.MasterSlave(), "a", "b")
		w.semiAuto([]string{"a", "b"})
		w.hold("a=SLAVE")
		w.cluster.Instances["a"].Reluctance = reluctance
		require.Contains(t, w.pass(), "a SLAVE>MASTER")
	}
}

// It would else never finish loading, since readiness waits for a state that serves.
func TestALoadingInstanceGetsTheOnlyStateThatServes(t *testing.T) {
	w := newWorld(t, syncingModel(t), "a", "b")
	w.hold("a=OFFLINE b=ONLINE")
	w.semiAuto([]string{"a", "b"})
	w.cluster.Instances["a"].Reluctance = rules.Loading
	w.converge()
	w.requireView("a=ONLINE")
}

func TestMovesForBalanceAreThrottledByDefault(t *testing.T) {
	w := newWorld(t, helix.MasterSlave(), nodes(2)...)
	w.fullAuto(60, 2)
	require.Len(t, w.pass(), 120, "first loads are not")
	w.converge()
	w.join("n2")
	loads := func() (n int) {
		w.pass()
		for _, m := range w.queue {
			if m.From == helix.Offline {
				n++
			}
		}
		return n
	}
	require.Equal(t, 4, loads())
	require.Equal(t, 4, loads(), "those under way count")

	w.configure(nil, throttle("LOAD_BALANCE", "CLUSTER", 1000))
	require.Equal(t, 40, loads(), "a throttle of the operator's overrules it")
}
