package planner_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/rules"
)

// pairs reads "a=MASTER b=SLAVE".
func pairs(text string) replicas {
	all := replicas{}
	for pair := range strings.FieldsSeq(text) {
		name, state, _ := strings.Cut(pair, "=")
		all[name] = state
	}
	return all
}

func (w *world) hold(text string) {
	for name, state := range pairs(text) {
		w.states[name]["db_0"] = state
	}
}

func (w *world) enqueue(instance, from, to string) {
	w.queue = append(w.queue, planner.Pending{
		Replica: planner.Replica{Instance: instance, Partition: "db_0"}, Hop: helix.Hop{From: from, To: to},
		ID: instance + to,
	})
}

func TestNextStep(t *testing.T) {
	edited := func(edit instanceconfig.Edit) func(*world) { return func(w *world) { w.edit("a", edit) } }
	disable := edited(operation(instanceconfig.Disable))
	setAside := edited(operation(instanceconfig.Unknown))
	queued := func(from, to string) func(*world) { return func(w *world) { w.enqueue("a", from, to) } }
	killed := func(name string) func(*world) { return func(w *world) { w.kill(name) } }
	unread := func(name string) func(*world) {
		return func(w *world) { w.cluster.Instances[name].UnreadMessage = true }
	}
	for _, test := range []struct {
		name    string
		ideal   string // A preference list, or with states a CUSTOMIZED map.
		fields  []string
		current string
		setUp   func(*world)
		want    string
	}{
		{name: "new", ideal: "a b", want: "a OFFLINE>SLAVE, b OFFLINE>SLAVE"},
		{name: "converged", ideal: "a b", current: "a=MASTER b=SLAVE"},
		{name: "a promotion waits for the demotion", ideal: "b a", current: "a=MASTER b=SLAVE", want: "a MASTER>SLAVE"},
		{name: "and for it to be stored", ideal: "b a", current: "a=MASTER b=SLAVE", setUp: queued("MASTER", "SLAVE")},
		{
			name:  "but not for its deletion",
			ideal: "b a", current: "a=SLAVE b=SLAVE", setUp: queued("MASTER", "SLAVE"), want: "b SLAVE>MASTER",
		},
		{
			name:  "a pending promotion holds the place",
			ideal: "b a", current: "a=SLAVE b=SLAVE", setUp: queued("SLAVE", "MASTER"),
		},
		{
			name:  "fail-over",
			ideal: "a b c", current: "a=MASTER b=SLAVE c=SLAVE", setUp: killed("a"), want: "b SLAVE>MASTER",
		},
		{
			name:  "the master stays while the first loads",
			ideal: "a b c", current: "b=SLAVE c=MASTER", want: "a OFFLINE>SLAVE",
		},
		{
			name:  "a slave stands in while the first loads",
			ideal: "a b", current: "b=SLAVE", want: "a OFFLINE>SLAVE, b SLAVE>MASTER",
		},
		{name: "ERROR uses no place", ideal: "a b", current: "a=ERROR b=SLAVE", want: "b SLAVE>MASTER"},
		{name: "unlisted", ideal: "a", current: "a=MASTER b=SLAVE c=ERROR", want: "b SLAVE>OFFLINE, c ERROR>DROPPED"},
		{name: "listed twice", ideal: "a a", current: "a=MASTER"},
		{
			name:  "any live instance",
			ideal: "ANY_LIVEINSTANCE", current: "a=MASTER", setUp: killed("b"), want: "c OFFLINE>SLAVE",
		},
		{
			name:  "disabled instance",
			ideal: "a b", current: "a=SLAVE b=SLAVE", setUp: disable, want: "a SLAVE>OFFLINE, b SLAVE>MASTER",
		},
		{
			name:  "disabled partition",
			ideal: "a", current: "a=MASTER", setUp: edited(instanceconfig.DisablePartitions("db", "db_0")),
			want: "a MASTER>SLAVE",
		},
		{
			name:  "disabled and unlisted",
			ideal: "b", current: "a=OFFLINE b=MASTER", setUp: disable, want: "a OFFLINE>DROPPED",
		},
		{
			name:  "disabled resource",
			ideal: "a b", fields: []string{"HELIX_ENABLED", "false"}, current: "a=MASTER b=ERROR c=OFFLINE",
			want: "a MASTER>SLAVE",
		},
		{
			name:  "evacuating but listed",
			ideal: "a", current: "a=MASTER", setUp: edited(operation(instanceconfig.Evacuate)),
		},
		{
			name:  "a master that is set aside steps down",
			ideal: "a b", current: "a=MASTER b=SLAVE", setUp: setAside, want: "a MASTER>SLAVE",
		},
		{name: "and then follows", ideal: "a b", current: "a=SLAVE b=SLAVE", setUp: setAside, want: "b SLAVE>MASTER"},
		{name: "and never stands in", ideal: "b a", current: "a=SLAVE", setUp: setAside, want: "b OFFLINE>SLAVE"},
		{name: "even with no other", ideal: "a", current: "a=MASTER", setUp: setAside, want: "a MASTER>SLAVE"},
		{
			name:  "dropped resource",
			ideal: "a", current: "a=SLAVE b=OFFLINE", setUp: func(w *world) { w.ideal = nil },
			want: "a SLAVE>OFFLINE, b OFFLINE>DROPPED",
		},
		{
			name:  "maintenance",
			ideal: "a", setUp: func(w *world) { w.cluster.Maintenance = true }, want: "a OFFLINE>SLAVE",
		},

		{
			name:  "a master with no config counts",
			ideal: "b a", current: "a=MASTER b=SLAVE", setUp: func(w *world) { w.cluster.Instances["a"].Config = nil },
		},
		{name: "an unread message may be a promotion", ideal: "a b", current: "a=SLAVE b=SLAVE", setUp: unread("b")},
		{
			name:  "so the master is not demoted in vain",
			ideal: "b a c", current: "a=MASTER b=SLAVE c=SLAVE", setUp: unread("c"),
		},
		{
			name:  "but not from afar",
			ideal: "a b", current: "a=SLAVE", setUp: unread("b"), want: "a SLAVE>MASTER, b OFFLINE>SLAVE",
		},

		{name: "customized", ideal: "a=MASTER b=OFFLINE", current: "c=SLAVE", want: "a OFFLINE>SLAVE, c SLAVE>MASTER"},
		{
			name:  "customized, with no data to copy",
			ideal: "a=MASTER b=OFFLINE", current: "c=SLAVE", setUp: func(w *world) { w.declare(rules.Undeclared) },
			want: "a OFFLINE>SLAVE, c SLAVE>OFFLINE",
		},
		{
			name:  "customized with two masters",
			ideal: "a=MASTER b=MASTER", current: "a=SLAVE b=SLAVE", want: "a SLAVE>MASTER",
		},
		{name: "customized with an unknown state", ideal: "a=KING", current: "a=SLAVE"},
		{name: "customized ERROR stays", ideal: "a=MASTER", current: "a=ERROR"},
		{
			name:  "customized ERROR is reset when disabled",
			ideal: "a=MASTER", current: "a=ERROR", setUp: disable, want: "a ERROR>OFFLINE",
		},
		{name: "customized, disabled and unlisted", ideal: "b=OFFLINE", current: "a=OFFLINE", setUp: disable},
	} {
		t.Run(test.name, func(t *testing.T) {
			w := newWorld(t, helix.MasterSlave(), "a", "b", "c")
			w.semiAuto(strings.Fields(test.ideal), test.fields...)
			if strings.Contains(test.ideal, "=") {
				w.define(helix.Customized, func(r *helix.Record) { r.Maps["db_0"] = pairs(test.ideal) })
			}
			w.hold(test.current)
			if test.setUp != nil {
				test.setUp(w)
			}
			require.Equal(t, test.want, strings.Join(w.pass(), ", "))
		})
	}
}

func lockModel(t *testing.T) *helix.StateModel {
	m, err := helix.NewStateModel("Lock", "FREE", []helix.State{{Name: "HELD", Count: 1}, {Name: "FREE"}},
		[]helix.Hop{{From: "HELD", To: "FREE"}, {From: "FREE", To: "HELD"}})
	require.NoError(t, err)
	return m
}

func tieredModel(t *testing.T) *helix.StateModel {
	m, err := helix.NewStateModel("Tiers", "OFF",
		[]helix.State{
			{Name: "HOT", Count: 2}, {Name: "WARM", Count: helix.AllReplicas}, {Name: "LOADING"}, {Name: "OFF"},
		},
		[]helix.Hop{
			{From: "HOT", To: "WARM"}, {From: "WARM", To: "HOT"}, {From: "LOADING", To: "WARM"},
			{From: "OFF", To: "LOADING"}, {From: "WARM", To: "OFF"},
		})
	require.NoError(t, err)
	return m
}

func TestOtherModels(t *testing.T) {
	for model, want := range map[*helix.StateModel]string{
		lockModel(t):                       "c=HELD",
		tieredModel(t):                     "c=HOT b=HOT a=WARM",
		helix.OnlineOfflineWithBootstrap(): "a=ONLINE b=ONLINE c=ONLINE",
		helix.BuiltInModels()[4]:           "a=MASTER b=MASTER c=MASTER",
	} {
		w := newWorld(t, model, "a", "b", "c")
		w.declare(rules.Rebuildable)
		w.semiAuto([]string{"a", "b", "c"})
		w.converge()
		w.semiAuto([]string{"c", "b", "a"})
		w.converge()
		require.Equal(t, pairs(want), w.view()["db_0"], model.Name())
	}
}

func TestUnreadMessageMayTakeALock(t *testing.T) {
	w := newWorld(t, lockModel(t), "a", "b")
	w.semiAuto([]string{"a"})
	w.cluster.Instances["b"].UnreadMessage = true
	require.Empty(t, w.pass())
	require.True(t, w.result.DependsOn("b"))
}

func TestCancellation(t *testing.T) {
	w := newWorld(t, helix.MasterSlave(), "a", "b", "c")
	w.semiAuto([]string{"a", "b"})
	w.pass()
	w.hold("c=ERROR")
	w.enqueue("c", "ERROR", "OFFLINE")
	w.semiAuto([]string{"a"})
	require.Empty(t, w.pass())

	w.configure(map[string]string{"STATE_TRANSITION_CANCELLATION_ENABLED": "true"})
	require.Equal(t, []string{"cancel b OFFLINE>SLAVE"}, w.pass())
	w.finish(len(w.queue)-1, "")
	require.Empty(t, w.pass(), "a handler may ignore its cancellation")
	require.Empty(t, w.pass())
}

func TestRefusedMessageIsSentEverMoreSlowly(t *testing.T) {
	w := newWorld(t, helix.MasterSlave(), "a")
	w.semiAuto([]string{"a"})
	sent := 0
	for end := w.cluster.Now.Add(time.Minute); w.cluster.Now.Before(end) && sent < 100; w.queue = nil {
		if sent += len(w.pass()); len(w.queue) == 0 {
			require.True(t, w.result.Wake.After(w.cluster.Now))
			w.cluster.Now = w.result.Wake
		}
	}
	require.InDelta(t, 14, sent, 2)
}

func TestFailOverPassesAFullQueue(t *testing.T) {
	w := newWorld(t, helix.MasterSlave(), "a")
	w.limits.PerInstance = 2
	w.define(helix.SemiAuto, func(r *helix.Record) {
		r.Lists = map[string][]string{"db_0": {"a"}, "db_1": {"a"}, "db_2": {"a"}, "db_3": {"a"}, "db_4": {"a"}}
	})
	require.Len(t, w.pass(), 2)
	w.states["a"]["db_4"] = helix.Slave
	require.Equal(t, []string{"a SLAVE>MASTER"}, w.pass())
}

func TestMessageConstraints(t *testing.T) {
	r := helix.NewRecord("MESSAGE_CONSTRAINT")
	r.Maps["loads"] = pairs("MESSAGE_TYPE=STATE_TRANSITION TRANSITION=OFFLINE-SLAVE INSTANCE=.* CONSTRAINT_VALUE=1")
	r.Maps["other"] = pairs("RESOURCE=d CONSTRAINT_VALUE=0")
	r.Maps["broken"] = pairs("RESOURCE=( CONSTRAINT_VALUE=0")
	w := newWorld(t, helix.MasterSlave(), "a", "b")
	var err error
	w.limits.Constraints, err = rules.ParseConstraints(r)
	require.ErrorContains(t, err, "broken")
	w.define(helix.SemiAuto, func(r *helix.Record) {
		r.Lists = map[string][]string{"db_0": {"a", "b"}, "db_1": {"a", "b"}}
	})
	require.Equal(t, []string{"a OFFLINE>SLAVE", "b OFFLINE>SLAVE"}, w.pass())
	require.Empty(t, w.pass())
	w.converge()
	w.serving(2, 2)()
}
