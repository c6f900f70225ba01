package admin

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/inputs"
	"github.com/strand/strand/internal/helix/rules"
)

// javaGoal is the goal where the planner cannot say: under Java's controller, or none.
// It demands only what every release of Helix is known to deliver.
func (r *resource) javaGoal() *goal {
	g := newGoal()
	var aim func(g *goal, partition string)
	switch r.Settings.Mode {
	case helix.Customized:
		aim = r.aimCustomized
	case helix.SemiAuto:
		aim = r.aimSemiAuto
	default:
		placed := r.newJavaPlacement()
		placed.findIdleInstances(g)
		aim = placed.aim
	}
	for _, partition := range r.Ideal.Partitions() {
		aim(g, partition)
		for _, swap := range r.cluster.Swaps {
			r.aimMirror(g, partition, swap)
		}
	}

	// Java need not drop a disabled replica, once that is in its initial state.
	for partition, states := range r.held {
		for id, state := range states {
			toBeDropped := cmp.Or(g.states[partition][id], helix.Dropped) == helix.Dropped
			if toBeDropped && state == r.model.Initial() && r.disabled(partition, id) {
				g.set(partition, id, state)
			}
		}
	}
	return g
}

// leaveAsItIs accepts a replica in whichever state it is, and accepts its absence.
func (r *resource) leaveAsItIs(g *goal, partition, id string) {
	g.set(partition, id, r.held[partition][id])
}

// aimMirror asks of the new instance in a swap what the old one has. Releases differ on
// what it gets of a replica that does not serve, and on what it gets in maintenance.
func (r *resource) aimMirror(g *goal, partition string, swap rules.Swap) {
	if r.liveConfig(swap.Mirror) == nil {
		return
	}
	state := g.states[partition][swap.Old]
	if r.serving.Serves(partition, state) && !r.cluster.Maintenance && !r.disabled(partition, swap.Mirror) {
		g.set(partition, swap.Mirror, r.model.MirrorOf(state))
	} else {
		r.leaveAsItIs(g, partition, swap.Mirror)
	}
}

func (r *resource) aimCustomized(g *goal, partition string) {
	for id, state := range r.Ideal.View().Replicas(partition).All() {
		config := r.liveConfig(id)
		switch {
		case config == nil:
			continue
		case !rules.Assignable(config):
			r.leaveAsItIs(g, partition, id) // Helix's releases differ on these.
		case r.disabled(partition, id):
			g.set(partition, id, r.model.Initial())
		default:
			g.set(partition, id, state)
		}
	}
}

// aimSemiAuto deals the states to the instances that may lead. The others come last in
// the deal anyway, and Helix's releases differ on what they get.
func (r *resource) aimSemiAuto(g *goal, partition string) {
	var candidates []string
	for _, id := range r.preference(partition) {
		config := r.liveConfig(id)
		if config == nil {
			continue
		}
		if r.disabled(partition, id) {
			g.set(partition, id, r.model.Initial())
			continue
		}
		r.leaveAsItIs(g, partition, id) // Unless it is dealt a state.
		if rules.MayLead(config) && rules.Candidate(config, r.Name, partition, r.held[partition][id]) {
			candidates = append(candidates, id)
		}
	}
	for id, state := range rules.Deal(r.model, candidates, nil) {
		g.set(partition, id, state)
	}
}

// A javaPlacement judges a resource whose placement is the choice of Java's controller.
// It accepts the holders that it finds, and asks for the right number of them.
type javaPlacement struct {
	*resource
	// usable instances may keep a replica. Of those, the open ones may get a new one.
	usable map[string]bool
	open   []string
	// replicas is the most that a partition should have, and fewest the least that
	// will do if there are instances enough.
	replicas, fewest int
	// awaited counts the instances that are out, and that the controller may be waiting for.
	awaited int
}

func (r *resource) newJavaPlacement() *javaPlacement {
	j := &javaPlacement{resource: r, usable: map[string]bool{}}
	topology := r.cluster.Settings.Topology
	zones := map[string]bool{}
	for _, id := range r.cluster.Names {
		instance := r.cluster.Instances[id]
		if instance.Config == nil || !rules.MayUse(r.Settings.Tag, instance.Config) {
			continue
		}
		if !instance.Usable(r.Resource) {
			if r.Settings.Delays(instance.Config) {
				j.awaited++
			}
			continue
		}
		j.usable[id] = true
		if zone, err := topology.Zone(instance.Config); err == nil {
			j.open = append(j.open, id)
			zones[zone] = true
		}
	}

	j.replicas = min(max(r.Settings.Replicas(r.model, len(j.usable)), 0), r.model.Places())
	minimum := min(r.Settings.MinActive(j.replicas), j.replicas)
	j.fewest = max(j.replicas-j.awaited, minimum)
	if topology.Aware {
		j.fewest = min(j.fewest, len(zones)) // Java puts no two replicas in one zone.
	}
	return j
}

// aim deals the states to a partition's present holders, the most advanced first.
func (j *javaPlacement) aim(g *goal, partition string) {
	if j.followsList(partition) {
		j.aimSemiAuto(g, partition)
		return
	}
	held := j.held[partition]
	var holders []string
	for _, id := range sortedKeys(held) {
		// With no placing going on, or by rules unknown to us, any instance may hold one.
		mayHold := j.usable[id] || !j.placesReplicas()
		switch {
		case j.disabled(partition, id):
			g.set(partition, id, j.model.Initial())
		case mayHold && held[id] != helix.Error:
			holders = append(holders, id)
		}
	}
	slices.SortStableFunc(holders, func(a, b string) int { return j.model.Rank(held[a]) - j.model.Rank(held[b]) })
	for id, state := range rules.Deal(j.model, holders, nil) {
		g.set(partition, id, state)
	}
	if want := j.wantedCount(partition, len(holders)); j.placesReplicas() && len(holders) != want {
		g.flaws[partition] = fmt.Sprintf("has %d replicas, and should have %d", len(holders), want)
	}
}

// wantedCount returns how many replicas a partition should have, given that it has some.
func (j *javaPlacement) wantedCount(partition string, has int) int {
	// Java does not replace a replica that is disabled by its partition alone.
	disabled := 0
	for id := range j.usable {
		if j.disabled(partition, id) {
			disabled++
		}
	}
	if has+disabled >= j.fewest {
		return min(has, j.replicas)
	}
	vacant := 0
	for _, id := range j.open {
		if j.held[partition][id] == "" && !j.disabled(partition, id) {
			vacant++
		}
	}
	return min(has+vacant, j.fewest)
}

// findIdleInstances finds the instances that have no replica while another has several,
// where nothing is known that would make Java leave them so.
func (j *javaPlacement) findIdleInstances(g *goal) {
	limited := j.Settings.MaxPerInstance != rules.Unset && j.Settings.MaxPerInstance < len(j.held)
	// Where no controller leads, the next may be ours, which follows capacities in any resource.
	hasCapacities := len(j.cluster.Settings.Capacities.Keys) > 0
	byCapacity := j.Settings.IsWAGED() || (hasCapacities && inputs.PlansAsWeDo(j.snap))
	spreadsEvenly := j.placesReplicas() &&
		!byCapacity &&
		j.Settings.HasDefaultStrategy() &&
		!j.cluster.Settings.Topology.Aware &&
		!limited &&
		!slices.ContainsFunc(j.Ideal.Partitions(), j.followsList) &&
		j.awaited == 0
	if !spreadsEvenly {
		return
	}
	peers := slices.DeleteFunc(slices.Clone(j.open), func(id string) bool {
		return len(j.liveConfig(id).DisabledPartitions()) > 0
	})
	if !slices.ContainsFunc(peers, func(id string) bool { return j.States[id].Len() > 1 }) {
		return
	}
	for _, id := range peers {
		if j.States[id].Len() == 0 && !rules.HasLocation(j.liveConfig(id)) {
			g.shortfalls[id] = "has yet to get its share of replicas"
		}
	}
}
