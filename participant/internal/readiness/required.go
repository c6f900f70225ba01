package readiness

import (
	"maps"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/participant/internal/replica"
)

// A requirement is a replica that must be loaded before the instance serves.
type requirement struct {
	key     replica.Key
	serving *rules.Serving
	// state is the one wanted, or "" for any that serves.
	state string
	// movable says that the controller may drop the replica in place of loading it.
	movable bool
}

// metBy reports whether a replica in the given state, "" for none, is as loaded as
// it will get. Waiting for one in ERROR would keep all the others from serving.
func (r requirement) metBy(state string) bool {
	switch {
	case state == "":
		return r.movable
	case state == helix.Error:
		return true
	case r.state != "":
		return state == r.state
	default:
		return r.serving.Serves(r.key.Partition, state)
	}
}

// An assignment is all that decides which of one resource's replicas the controller
// loads on one instance.
type assignment struct {
	resource string
	ideal    *helix.IdealState
	model    rules.Model
	serving  *rules.Serving

	instance string
	// live has the config of the instance, and of the other live ones if
	// dependsOnOthers says that they matter.
	live map[string]*instanceconfig.Config
	// held is the resource's partitions that the instance holds.
	held []string
	// keepsHeld says that the controller goes by [rules.Obeys] for those. Java's may drop
	// them from an instance that is not assignable, or leave them idle.
	keepsHeld bool
}

func newAssignment(instance, resource string, ideal *helix.IdealState, model *helix.StateModel) assignment {
	serving := rules.NewServing(ideal, model)
	return assignment{
		resource: resource,
		ideal:    ideal,
		model:    rules.NewModel(model),
		serving:  &serving,
		instance: instance,
	}
}

// required returns the replicas that the controller will take to a state in which
// they serve. It must name no other, or the instance would wait for ever.
func (a assignment) required() []requirement {
	if !a.ideal.Enabled() {
		return nil
	}
	var all []requirement
	switch a.ideal.Mode() {
	case helix.Customized:
		all = a.customized()
	case helix.SemiAuto:
		all = a.semiAuto()
	default:
		all = a.placedByController()
	}
	return slices.DeleteFunc(all, func(r requirement) bool {
		return rules.Disabled(a.live[a.instance], a.resource, r.key.Partition)
	})
}

func (a assignment) key(partition string) replica.Key {
	return replica.Key{Resource: a.resource, Partition: partition}
}

// customized goes by the ideal state's map, which the controller obeys provided that
// some transitions lead there.
func (a assignment) customized() []requirement {
	kept := map[string]bool{}
	for _, partition := range a.held {
		kept[partition] = a.keepsHeld
	}
	config := a.live[a.instance]
	var all []requirement
	for partition, replicas := range a.ideal.View().All() {
		if !rules.Obeys(config, kept[partition]) {
			continue
		}
		state := replicas.State(a.instance)
		if a.serving.Serves(partition, state) && a.model.Next(a.model.Initial(), state) != "" {
			all = append(all, requirement{key: a.key(partition), serving: a.serving, state: state})
		}
	}
	return all
}

// semiAuto deals the states down each preference list, as the controller does. Any
// state that serves will do, since which it is changes as others come and go.
func (a assignment) semiAuto() []requirement {
	everyone := slices.DeleteFunc(slices.Sorted(maps.Keys(a.live)), func(instance string) bool {
		return !rules.Assignable(a.live[instance])
	})
	var all []requirement
	for _, partition := range a.ideal.Partitions() {
		list := a.ideal.Preference(partition)
		if rules.OnEveryInstance(list) {
			list = everyone
		}
		if a.dealtServingState(partition, list) {
			all = append(all, requirement{key: a.key(partition), serving: a.serving})
		}
	}
	return all
}

// dealtServingState reports whether a list gives the instance a state that serves.
// The controller also passes over replicas in ERROR, which are not known here. That
// can only give the instance a replica that it does not wait for.
func (a assignment) dealtServingState(partition string, list []string) bool {
	if !slices.Contains(list, a.instance) {
		return false
	}
	var candidates []string
	for _, instance := range list {
		candidate := rules.Candidate(a.live[instance], a.resource, partition, "")
		if candidate && !slices.Contains(candidates, instance) {
			candidates = append(candidates, instance)
		}
	}
	mayLead := func(instance string) bool { return rules.MayLead(a.live[instance]) }
	for instance, state := range rules.Deal(a.model, candidates, mayLead) {
		if instance == a.instance {
			return a.serving.Serves(partition, state)
		}
	}
	return false
}

// placedByController goes by the partitions that the instance holds, since the ideal
// state does not tell where the controller will put them.
func (a assignment) placedByController() []requirement {
	if !rules.TakesNewReplicas(a.live[a.instance]) {
		return nil
	}
	var all []requirement
	for _, partition := range a.held {
		all = append(all, requirement{key: a.key(partition), serving: a.serving, movable: true})
	}
	return all
}

// dependsOnOthers reports whether other instances can leave one in a preference list
// without a state that serves.
func (a assignment) dependsOnOthers() bool {
	return a.ideal.Mode() == helix.SemiAuto && !a.serving.ReachesEveryCandidate()
}
