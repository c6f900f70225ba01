package planner

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/strand/strand/internal/helix/rules"
)

// putStandInsFirst reorders the candidates so that a partition is not left without a
// leader that clients can reach. Where the first choice is still loading or about to
// stop, another takes its place, until a later plan finds the first choice ready.
func (p *planning) putStandInsFirst(part *partition, candidates []*replica) {
	if p.model.Leaders() >= len(candidates) {
		return // All of them get the top state.
	}
	for place := range p.model.Leaders() {
		rest := candidates[place:]
		first := slices.IndexFunc(rest, (*replica).mayLead)
		if first < 0 {
			return
		}
		chosen := p.standIn(part, rest, first)
		if chosen != first {
			p.prepare(part, rest[first])
		}
		leader := rest[chosen]
		copy(rest[1:], rest[:chosen])
		rest[0] = leader
	}
}

// standIn returns the position of the candidate that is to lead for now, given that of
// the first choice.
func (p *planning) standIn(part *partition, candidates []*replica, first int) int {
	chosen := first
	if !p.canTakeTop(part, candidates[first]) {
		for i, r := range candidates {
			if r.mayLead() && p.byProgress(r, candidates[chosen]) < 0 {
				chosen = i
			}
		}
	}
	toBeat := p.reluctance(part, candidates[chosen])
	for i, r := range candidates {
		moreWilling := r.mayLead() && p.reluctance(part, r) < toBeat && p.inSync(part, r) && p.canTakeTop(part, r)
		if moreWilling && p.byWillingness(part, r, candidates[chosen]) < 0 {
			chosen = i
		}
	}
	return chosen
}

// prepare brings a first choice that was passed over as near to the top as it can come.
// The deal may yet give it a state, but a model with room for one replica has none left.
func (p *planning) prepare(part *partition, r *replica) {
	r.target = p.belowTop(r.state)
	if r.target == p.model.Initial() && p.needsCopy(part, r) && !p.canCopy() {
		part.noteProblem(fmt.Errorf("partition %q cannot move to %q: model %s has no state in which to copy its data",
			part.name, r.Name, p.model.Name()))
	}
}

// canCopy reports whether the model has a state for a new replica while the old ones serve.
func (p *planning) canCopy() bool {
	return p.model.Places() > p.model.Leaders() || !p.nearTop(p.model.Initial())
}

// canTakeTop reports whether a replica could lead after one transition at most.
func (p *planning) canTakeTop(part *partition, r *replica) bool {
	return p.nearTop(r.state) && !p.needsCopy(part, r)
}

// reluctance lets an instance that is loading keep what it leads. Routers reach a leader
// there, and a cluster that starts would else pass its top states round. Nor does it hold
// back a replica that serves only at the top, since the loading would then never end.
func (p *planning) reluctance(part *partition, r *replica) rules.Reluctance {
	follows := p.distance(r) > beingPromoted && p.serving.Serves(part.name, r.state)
	if r.Reluctance == rules.Loading && !follows {
		return rules.Willing
	}
	return r.Reluctance
}

// byWillingness orders replicas with the least reluctant first, and then by progress.
func (p *planning) byWillingness(part *partition, a, b *replica) int {
	return cmp.Or(cmp.Compare(p.reluctance(part, a), p.reluctance(part, b)), p.byProgress(a, b))
}

// nearTop reports whether state is the top state or one transition from it.
func (p *planning) nearTop(state string) bool {
	top := p.model.Top().Name
	return state == top || p.model.Next(state, top) == top
}

// byProgress orders replicas with the most advanced first.
func (p *planning) byProgress(a, b *replica) int { return p.distance(a) - p.distance(b) }

// beingPromoted is the distance of a replica on its way into the top state.
const beingPromoted = 1

// distance is twice the rank of a replica's state, which leaves room for
// beingPromoted between the top state's 0 and the next state's 2.
func (p *planning) distance(r *replica) int {
	distance := 2 * p.model.Rank(r.state)
	if r.pending != nil && r.pending.To == p.model.Top().Name {
		return min(distance, beingPromoted)
	}
	return distance
}
