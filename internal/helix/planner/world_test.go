package planner_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/rules"
)

type replicas = map[string]string // States by instance.

// revisions is what instances advertise, by instance and capability.
type revisions map[[2]string]int

func (r revisions) Revision(instance, capability string) int {
	return r[[2]string{instance, capability}]
}

// A world is a cluster with one resource, which is "db" unless it is one of a fleet's, and no ZooKeeper.
type world struct {
	testing.TB
	name      string
	cluster   *planner.Cluster
	limits    planner.Limits
	model     *helix.StateModel
	ideal     *helix.IdealState
	config    *helix.Record                // The resource config.
	states    map[string]map[string]string // By instance and partition; kept when an instance is lost.
	queue     []planner.Pending
	warmUps   map[planner.Replica]planner.WarmUp
	revisions revisions
	holders   holders.Table
	outdated  bool                         // Whether a leader has not kept the holders.
	promoted  map[string]time.Time         // When each instance last began to lead db_0, if it says so.
	moved     map[string]time.Time         // When its last transition of db_0 ended, if it says so.
	testimony map[string]holders.Testimony // What each says of db_0 after a restore.
	storage   rules.Storage                // What each instance declares as it joins.
	result    *planner.Result
	serial    int
	// made counts the replicas that have come into being.
	made int

	// planned, if it is set, sees what each result was made from.
	planned func(r *planner.Resource, previous *planner.Result)
	// putsRecordOff, if it is set, says whether a pass leaves the record of holders as it is, where it may.
	putsRecordOff func() bool
}

func newWorld(t testing.TB, model *helix.StateModel, live ...string) *world {
	w := &world{
		TB: t, name: "db", model: model, states: map[string]map[string]string{},
		warmUps: map[planner.Replica]planner.WarmUp{}, revisions: revisions{}, storage: rules.Local,
	}
	w.cluster = &planner.Cluster{Now: time.Now(), Instances: map[string]*planner.Instance{}, Capabilities: w.revisions}
	w.limits = planner.Limits{PerInstance: 10_000}
	w.configure(nil)
	for _, name := range live {
		w.join(name)
	}
	return w
}

func nodes(n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprint("n", i))
	}
	return names
}

func (w *world) configure(fields map[string]string, throttles ...string) {
	w.configureBy(clusterConfig(fields, throttles))
}

func clusterConfig(fields map[string]string, throttles []string) *helix.Record {
	r := helix.NewRecord("demo")
	r.Simple, r.Lists["STATE_TRANSITION_THROTTLE_CONFIGS"] = fields, throttles
	return r
}

func (w *world) configureBy(r *helix.Record) {
	var err error
	w.cluster.Settings, err = rules.ParseCluster(r)
	require.NoError(w, err)
}

func (w *world) define(mode helix.Mode, edit func(*helix.Record)) {
	r := helix.NewRecord(w.name)
	r.Simple["REBALANCE_MODE"] = string(mode)
	edit(r)
	data, err := r.MarshalJSON()
	require.NoError(w, err)
	w.ideal, err = helix.ParseIdealState(data)
	require.NoError(w, err)
}

func withFields(r *helix.Record, fields []string) {
	for i := 0; i < len(fields); i += 2 {
		r.Simple[fields[i]] = fields[i+1]
	}
}

func (w *world) semiAuto(list []string, fields ...string) {
	w.define(helix.SemiAuto, func(r *helix.Record) { r.Lists["db_0"] = list; withFields(r, fields) })
}

func (w *world) fullAuto(partitions, replicas int, fields ...string) {
	w.define(helix.FullAuto, func(r *helix.Record) {
		r.Simple["REPLICAS"] = fmt.Sprint(replicas)
		withFields(r, fields)
		for p := range partitions {
			r.Lists[fmt.Sprint("db_", p)] = nil
		}
	})
}

// join starts a new session, carrying old replicas over in the initial state.
func (w *world) join(name string, edits ...instanceconfig.Edit) {
	if w.cluster.Instances[name] == nil {
		w.cluster.Instances[name] = &planner.Instance{
			Name: name, Config: instanceconfig.Parse(instanceconfig.New(name)),
		}
		w.cluster.Names = slices.Sorted(maps.Keys(w.cluster.Instances))
	}
	if w.states[name] == nil {
		w.states[name] = map[string]string{}
	}
	w.kill(name)
	w.serial++
	w.cluster.Instances[name].Session = fmt.Sprint(w.serial)
	w.cluster.Instances[name].Storage = w.storage
	for partition := range w.states[name] {
		w.states[name][partition] = w.model.Initial()
	}
	w.edit(name, edits...)
}

func (w *world) kill(name string) {
	w.cluster.Instances[name].Session, w.cluster.Instances[name].OfflineSince = "", w.cluster.Now
	w.queue = slices.DeleteFunc(w.queue, func(m planner.Pending) bool { return m.Instance == name })
}

// declare has every instance, present and to come, say where it keeps its data.
func (w *world) declare(storage rules.Storage) {
	w.storage = storage
	for _, instance := range w.cluster.Instances {
		instance.Storage = storage
	}
}

func (w *world) live(name string) bool { return w.cluster.Instances[name].Session != "" }

func (w *world) edit(name string, edits ...instanceconfig.Edit) {
	r := w.cluster.Instances[name].Config.Record()
	require.NoError(w, instanceconfig.Apply(r, edits...))
	w.cluster.Instances[name].Config = instanceconfig.Parse(r)
}

func operation(op instanceconfig.Operation) instanceconfig.Edit {
	return instanceconfig.SetOperation(op, instanceconfig.ByAdmin, "")
}

func queued(messages []planner.Pending) planner.Queued {
	byPartition := map[string][]planner.Pending{}
	for _, m := range messages {
		byPartition[m.Partition] = append(byPartition[m.Partition], m)
	}
	return planner.Queued{}.With(byPartition)
}

func (w *world) resource() *planner.Resource {
	r := &planner.Resource{
		Name: w.name, Ideal: w.ideal, Model: w.model, Pending: queued(w.queue), WarmUps: w.warmUps,
		States:  map[string]*helix.CurrentState{},
		Pasts:   map[string]planner.Past{},
		Holders: w.holders.Index(), HoldersOutdated: w.outdated,
	}
	for name, states := range w.states {
		record := helix.NewRecord("db")
		for partition, state := range states {
			record.SetEntry(partition, "CURRENT_STATE", state)
		}
		if at, moved := w.moved[name]; moved {
			record.SetEntry("db_0", "END_TIME", fmt.Sprint(at.UnixMilli()))
		}
		past := planner.Past{Promoted: map[string]time.Time{}}
		if at, led := w.promoted[name]; led {
			past.Promoted["db_0"] = at
		}
		if w.live(name) {
			past.Testimony = map[string]holders.Testimony{"db_0": w.testimony[name]}
			r.States[name] = helix.NewCurrentState(record)
		} else {
			past.LastHeld = helix.NewCurrentState(record)
		}
		r.Pasts[name] = past
	}
	if w.ideal == nil {
		r.Settings = rules.DroppedResource(r.States, w.config, w.cluster.Settings)
	} else {
		r.Settings = rules.NewResource(w.ideal, w.config, w.cluster.Settings)
	}
	return r
}

// pass plans, queues what is admitted, and describes it.
func (w *world) pass() (sent []string) {
	w.cluster.Swaps = w.cluster.FindSwaps()
	resource, previous := w.resource(), w.result
	w.result = planner.Plan(w.cluster, resource, previous)
	if w.planned != nil {
		w.planned(resource, previous)
	}
	if w.putsRecordOff != nil && w.putsRecordOff() && !w.result.RecordIsOverdue() {
		w.result.WithdrawUnrecorded()
	} else if !w.result.Stopped {
		w.holders = w.result.Holders.Table()
	}
	w.limits.Queued = map[string]int{}
	for _, m := range w.queue {
		w.limits.Queued[m.Instance]++
	}
	for _, s := range planner.Admit(w.cluster, w.limits, []*planner.Result{w.result}) {
		w.send(s)
		verb := map[planner.Kind]string{planner.Cancellation: "cancel ", planner.WarmUpRequest: "warm "}[s.Kind]
		sent = append(sent, fmt.Sprintf("%s%s %s>%s", verb, s.Instance, s.From, s.To))
	}
	slices.Sort(sent)
	return sent
}

func (w *world) send(s planner.Send) {
	w.result.Sent(s, w.cluster.Now)
	w.serial++
	w.queue = append(w.queue, planner.Pending{Replica: s.Replica, Hop: s.Hop, Kind: s.Kind, ID: fmt.Sprint(w.serial)})
}

// finish carries out a queued message. A transition ends in the given state.
func (w *world) finish(i int, state string) {
	m := w.queue[i]
	w.queue = slices.Delete(w.queue, i, i+1)
	stored := w.states[m.Instance]
	switch {
	case m.Kind == planner.WarmUpRequest:
		w.warmUps[m.Replica] = planner.WarmUp{Request: m.ID, Warm: state != helix.Error, Failed: state == helix.Error}
	case m.Kind == planner.Cancellation:
	case state == helix.Dropped:
		delete(stored, m.Partition)
	default:
		if stored[m.Partition] == "" {
			w.made++
			stored[m.Partition] = w.model.Initial()
		}
		require.Equal(w, m.From, stored[m.Partition], "a transition from another state")
		stored[m.Partition] = state
		delete(w.warmUps, m.Replica)
	}
}

func (w *world) finishAll() {
	for len(w.queue) > 0 {
		w.finish(0, w.queue[0].To)
	}
}

// converge runs until nothing is left to do, calling each check after every round.
func (w *world) converge(checks ...func()) {
	w.Helper()
	for round := 0; ; round++ {
		require.Less(w, round, 500, "no convergence")
		w.pass()
		if len(w.queue) == 0 {
			return
		}
		w.requireBounds()
		w.finishAll()
		for _, check := range checks {
			check()
		}
	}
}

// view returns the states of live instances by partition.
func (w *world) view() map[string]replicas {
	view := helix.NewRecord("db")
	for name, states := range w.states {
		for partition, state := range states {
			if w.live(name) {
				view.SetEntry(partition, name, state)
			}
		}
	}
	return view.Maps
}

// requireBounds counts the replicas that are in a state, or have been told to enter it.
func (w *world) requireBounds() {
	for _, state := range w.model.States() {
		if state.Count <= 0 {
			continue
		}
		in := map[string]int{}
		for partition, replicas := range w.view() {
			in[partition] = count(replicas, state.Name)
		}
		for _, m := range w.queue {
			if m.Kind == planner.Transition && m.To == state.Name {
				in[m.Partition]++
			}
		}
		for partition, n := range in {
			if n > int(state.Count) {
				w.Fatalf("%s has %d in %s: %v, queued %v", partition, n, state.Name, w.view()[partition], w.queue)
			}
		}
	}
}

func count(in replicas, states ...string) (n int) {
	for _, state := range in {
		if slices.Contains(states, state) {
			n++
		}
	}
	return n
}

// serving returns a check that each of so many partitions has at least n replicas at work.
func (w *world) serving(partitions, n int) func() {
	return func() {
		view := w.view()
		require.Len(w, view, partitions)
		for partition, replicas := range view {
			require.GreaterOrEqual(w, count(replicas, helix.Master, helix.Slave, helix.Online), n, partition)
		}
	}
}

func (w *world) requireEven(on ...string) {
	w.Helper()
	var all, tops []int
	for _, name := range on {
		all, tops = append(all, len(w.states[name])), append(tops, count(w.states[name], w.model.Top().Name))
	}
	require.LessOrEqual(w, slices.Max(all)-slices.Min(all), 1, "replicas %v", all)
	require.LessOrEqual(w, slices.Max(tops)-slices.Min(tops), 1, "top states %v", tops)
}
