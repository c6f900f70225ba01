package planner_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/rules/field"
)

type amounts = map[string]int // By key.

// A fleet is a cluster with several resources. Like a controller, it has only those planned that
// a change touches. Its own world has the instances, and no resource.
type fleet struct {
	simulation
	tenants    []*tenant
	keys       []string
	capacities map[string]amounts // By instance.
	// seen is the cluster as it was at the last pass.
	seen struct {
		instances   map[string]planner.Instance
		revisions   revisions
		maintenance bool
	}
	// atLimit says that the last pass withdrew a load for the cluster's limit on replicas.
	atLimit bool
	audited bool // Whether each plan is held to one made afresh.
}

// A tenant is one of a fleet's resources. Its world shares the fleet's cluster.
type tenant struct {
	simulation
	weights map[string]amounts       // By partition.
	begun   map[planner.Replica]bool // Those that have ever been sent a load.
	problem error                    // Why it cannot be read.
	dirty   bool
	// read is what it was last planned from, and readAs that in print.
	read   *planner.Resource
	readAs string
}

func newFleet(t testing.TB, seed int, keys ...string) *fleet {
	f := &fleet{keys: keys, capacities: map[string]amounts{}}
	f.simulation = simulation{world: newWorld(t, nil), Rand: rand.New(rand.NewPCG(uint64(seed), 8))}
	f.configure(nil)
	return f
}

func (f *fleet) configure(fields map[string]string, throttles ...string) {
	r := clusterConfig(fields, throttles)
	r.Lists[field.CapacityKeys] = f.keys
	f.configureBy(r)
	for _, t := range f.tenants {
		t.dirty = true
	}
}

// add makes a tenant, which has yet to be defined.
func (f *fleet) add(name string, model *helix.StateModel) *tenant {
	w := newWorld(f.TB, model)
	w.name = name
	w.cluster = f.cluster
	for _, instance := range f.cluster.Names {
		w.states[instance] = map[string]string{}
	}
	t := &tenant{simulation: simulation{world: w, Rand: f.Rand}, begun: map[planner.Replica]bool{}}
	f.tenants = append(f.tenants, t)
	return t
}

func (t *tenant) weigh(weights map[string]amounts) {
	t.weights = weights
	t.config = helix.NewRecord(t.name)
	for partition, weight := range weights {
		text, err := json.Marshal(weight)
		require.NoError(t, err)
		t.config.SetEntry(field.PartitionWeights, partition, string(text))
	}
	t.dirty = true
}

func (f *fleet) join(name string, edits ...instanceconfig.Edit) {
	for _, t := range f.tenants {
		t.join(name)
	}
	f.world.join(name, edits...)
}

func (f *fleet) kill(name string) {
	for _, t := range f.tenants {
		t.kill(name)
	}
}

func (f *fleet) resize(name string, capacity amounts) {
	f.capacities[name] = capacity
	f.edit(name, instanceconfig.RemoveCapacity(f.keys...))
	if len(capacity) > 0 {
		f.edit(name, instanceconfig.Capacity(capacity))
	}
}

func (f *fleet) changeLeader() {
	f.cluster.Postponed = nil
	for _, t := range f.tenants {
		t.result = nil
		t.dirty = true
	}
}

func (f *fleet) results() map[string]*planner.Result {
	results := map[string]*planner.Result{}
	for _, t := range f.tenants {
		if t.result != nil {
			results[t.name] = t.result
		}
	}
	return results
}

// observe marks the tenants that have changed, or that depend on something that has.
func (f *fleet) observe() {
	c := f.cluster
	instances := map[string]planner.Instance{}
	var altered []string
	for name, instance := range c.Instances {
		instances[name] = *instance
		advertised := [2]string{name, capability}
		if *instance != f.seen.instances[name] || f.revisions[advertised] != f.seen.revisions[advertised] {
			altered = append(altered, name)
		}
	}
	swaps := c.FindSwaps()
	bearsOnAll := !slices.Equal(swaps, c.Swaps) || c.Maintenance != f.seen.maintenance
	c.Swaps = swaps
	f.seen.instances = instances
	f.seen.revisions = maps.Clone(f.revisions)
	f.seen.maintenance = c.Maintenance

	for _, t := range f.tenants {
		changed := t.read == nil || t.ideal != t.read.Ideal || t.print() != t.readAs
		t.dirty = t.dirty || changed || bearsOnAll
		if t.result != nil {
			due := !t.result.Wake.IsZero() && !t.result.Wake.After(c.Now)
			t.dirty = t.dirty || due || slices.ContainsFunc(altered, t.result.DependsOn)
		}
	}
}

func (t *tenant) print() string { return fmt.Sprint(t.view(), t.queue, t.holders, t.problem) }

// reread returns a tenant's inputs. As in a snapshot, a current state that has not changed is the same value.
func (t *tenant) reread() *planner.Resource {
	r := t.resource()
	r.Problem = t.problem
	r.Weights = r.Settings.Weights(t.cluster.Settings.Capacities)
	for instance, states := range r.States {
		switch {
		case states.Len() == 0:
			delete(r.States, instance)
		case t.read != nil && len(slices.Collect(states.Changes(t.read.States[instance]))) == 0:
			r.States[instance] = t.read.States[instance]
		}
	}
	if t.ideal == nil && len(r.States) == 0 {
		r.Model = nil
	}
	return r
}

// plan plans the marked tenants, but for those that are postponed.
func (f *fleet) plan() {
	var changed []*planner.Resource
	for _, t := range f.tenants {
		if t.dirty && !f.cluster.Postponed[t.name] {
			t.read = t.reread()
			t.readAs = t.print()
			t.dirty = false
			changed = append(changed, t.read)
		}
	}
	planAll := planner.PlanAll
	if f.audited {
		planAll = f.auditedPlanAll
	}
	results := planAll(f.cluster, changed, f.results())
	for _, t := range f.tenants {
		result := results[t.name]
		if result == nil {
			continue
		}
		require.False(f, result.RevisionsRanOut(), "%s is placed again and again\n%s", t.name, f)
		t.result = result
		if !result.Stopped {
			t.holders = result.Holders.Table()
		}
		if t.ideal == nil {
			t.holders = nil
		}
	}
}

// pass plans, and queues and judges what is admitted. It returns how many messages that is.
func (f *fleet) pass(postpone ...string) int {
	f.observe()
	f.cluster.Postponed = map[string]bool{}
	for _, name := range postpone {
		f.cluster.Postponed[name] = true
	}
	f.plan()
	f.keepWithinLimit()

	limits := f.limits
	limits.OnlyFailOvers = len(postpone) > 0
	limits.Queued = map[string]int{}
	var results []*planner.Result
	for _, t := range f.tenants {
		for _, m := range t.queue {
			limits.Queued[m.Instance]++
		}
		if !f.cluster.Postponed[t.name] {
			results = append(results, t.result)
		}
	}
	sends := planner.Admit(f.cluster, limits, results)
	for _, t := range f.tenants {
		queued := len(t.queue)
		for _, s := range sends {
			if s.Resource == t.name {
				t.send(s)
				t.dirty = true
			}
		}
		f.judge(t, t.queue[queued:])
	}
	return len(sends)
}

// keepWithinLimit does what a controller does about the cluster's limit on replicas, but for maintenance.
func (f *fleet) keepWithinLimit() {
	f.atLimit = false
	limit, limited := f.cluster.Settings.ReplicaLimit()
	if !limited {
		return
	}
	load := planner.Load{}
	for _, t := range f.tenants {
		load.Add(planner.HeldLoad(t.read))
	}
	for _, t := range f.tenants {
		if len(planner.KeepWithin(limit, load, t.result)) > 0 {
			t.dirty = true
			f.atLimit = true
		}
	}
}

// converge runs until nothing is left to do, and returns how many replicas that has made.
func (f *fleet) converge() (made int) {
	f.Helper()
	for _, t := range f.tenants {
		t.made = 0
	}
	for round, quiet := 0, 0; quiet < 2; round++ { // A stored record of holders is planned from once more.
		require.Less(f, round, 1000, "no convergence")
		quiet++
		f.pass()
		for _, t := range f.tenants {
			if len(t.queue) > 0 {
				quiet = 0
			}
			t.finishAll()
		}
	}
	for _, t := range f.tenants {
		made += t.made
	}
	return made
}

// auditedPlanAll holds PlanAll to what it makes with nothing to take over, and to leaving its arguments alone.
func (f *fleet) auditedPlanAll(
	c *planner.Cluster,
	changed []*planner.Resource,
	previous map[string]*planner.Result,
) map[string]*planner.Result {
	digests := map[string]string{}
	for name, result := range previous {
		digests[name] = result.Digest()
	}
	amended := planner.PlanAll(c, changed, previous)
	require.Len(f, previous, len(digests))
	for name, result := range previous {
		require.Equal(f, digests[name], result.Digest(), "the previous result of %s", name)
	}

	want, got := maps.Clone(previous), maps.Clone(previous)
	maps.Copy(want, planner.PlanAllAfresh(c, changed, previous))
	maps.Copy(got, amended)
	for name := range want {
		if want[name] != got[name] {
			requireSameContents(f, want[name], got[name])
		}
	}
	return amended
}
