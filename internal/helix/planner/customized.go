package planner

import (
	"fmt"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
)

// A CUSTOMIZED placement is an order, and is always carried out, but that an instance which
// routers do not list never leads. With local data it is carried out as a move wherever it
// can be: a holder is loaded first and dropped last.

func (p *planning) placement(part *partition) helix.Replicas {
	return p.resource.Ideal.View().Replicas(part.name)
}

// assignCustomized takes the targets from the ideal state's map.
func (p *planning) assignCustomized(part *partition) {
	for _, r := range part.replicas {
		if p.disabled(part, r) {
			p.keepIdle(r)
		}
	}
	for instance, wanted := range p.placement(part).All() {
		r := p.replica(part, instance)
		if r == nil || !rules.Obeys(r.Config, r.stored || r.pending != nil) {
			continue
		}
		// As in Helix 2.0, asking for one of these is a way out of ERROR.
		leavesError := wanted == p.model.Initial() || wanted == helix.Dropped
		switch {
		case p.disabled(part, r) || !p.resource.Settings.Enabled:
			r.target = p.model.Initial()
		case r.state == helix.Error && !leavesError:
			r.target = helix.Error
		case p.serving.Serves(part.name, wanted) && !p.mayServe(part, r):
			r.target = p.model.Initial()
		case p.model.Leaders() > 0 && wanted == p.model.Top().Name && !r.mayLead():
			r.target = p.model.MirrorOf(wanted)
			part.noteProblem(fmt.Errorf("partition %q cannot be led from %q, whose operation is %s",
				part.name, r.Name, r.Config.Operation()))
		default:
			r.target = wanted
		}
	}
	for _, r := range part.replicas {
		if p.replaced(part, r) && p.awaitsSuccessors(part) {
			p.keepAsSource(part, r)
		}
	}
	p.standInForSuccessor(part)
}

// replaced reports whether a replica has local data, and the placement no longer names it.
func (p *planning) replaced(part *partition, r *replica) bool {
	return r.stored && p.storage(r) == rules.Local && p.placement(part).State(r.Name) == ""
}

// bestAsked returns the highest state that serves in a partition's placement, or "".
func (p *planning) bestAsked(part *partition) string {
	best := ""
	for _, wanted := range p.placement(part).All() {
		if p.serving.Serves(part.name, wanted) && (best == "" || p.model.Rank(wanted) < p.model.Rank(best)) {
			best = wanted
		}
	}
	return best
}

// canBeSource reports whether a replica has the data, and the order lets it serve.
func (p *planning) canBeSource(part *partition, r *replica) bool {
	wanted := p.placement(part).State(r.Name)
	if p.replaced(part, r) && p.canCopy() {
		wanted = p.bestAsked(part)
	}
	reachable := r.state == wanted || p.model.Next(r.state, wanted) != ""
	free := rules.Candidate(r.Config, p.resource.Name, part.name, r.state)
	return !part.unconfirmed() && part.reportsData(r) && free && reachable && p.serving.Serves(part.name, wanted)
}

// lacksSource reports whether an order can be obeyed only by starting from no data.
func (p *planning) lacksSource(part *partition) bool {
	return !slices.ContainsFunc(part.replicas, func(r *replica) bool { return p.canBeSource(part, r) })
}

// awaitsSuccessors reports whether too few of the replicas that a placement names serve
// yet, or one is still on its way.
func (p *planning) awaitsSuccessors(part *partition) bool {
	asked, working := 0, 0
	for instance, wanted := range p.placement(part).All() {
		if !p.serving.Serves(part.name, wanted) {
			continue
		}
		asked++
		r := p.replica(part, instance)
		switch {
		case r == nil:
		case p.servesClients(part, r):
			working++
		case r.target == wanted && p.nextState(r) != "":
			return true
		}
	}
	enough := min(p.resource.Settings.MinActive(asked), asked)
	return working < max(enough, 1)
}

// standInForSuccessor has a follower lead while the leader that a placement names is
// being copied. Many services can be copied only from their leader.
func (p *planning) standInForSuccessor(part *partition) {
	top := p.model.Top().Name
	var followers []*replica
	for _, r := range part.replicas {
		switch {
		case r.target == top && (p.inSync(part, r) || !p.needsCopy(part, r)):
			return
		case r.target != top && p.works(part, r) && p.serving.Serves(part.name, r.target) && r.mayLead():
			followers = append(followers, r)
		}
	}
	copying := slices.ContainsFunc(part.replicas, func(r *replica) bool { return r.target == top })
	if p.model.Leaders() > 0 && copying && len(followers) > 0 {
		slices.MinFunc(followers, p.byProgress).target = top
	}
}

// keepAsSource has a replaced replica serve, until a successor needs its place in its state.
func (p *planning) keepAsSource(part *partition, r *replica) {
	p.keepIdle(r)
	switch {
	case !p.resource.Settings.Enabled:
		return
	case p.canBeSource(part, r) && (!part.hasSource || p.leaderless(part)):
		r.target = p.bestAsked(part)
	case p.works(part, r):
		r.target = r.state
	default:
		return
	}
	if !r.mayLead() {
		r.target = p.model.MirrorOf(r.target)
	}
	for _, successor := range part.replicas {
		named := p.placement(part).State(successor.Name) != ""
		if named && p.nextState(successor) == r.target && p.model.Bound(r.target) > 0 {
			r.target = p.stepAside(r)
			return
		}
	}
}

// leaderless reports whether a model has leaders, and no replica is one or about to be.
func (p *planning) leaderless(part *partition) bool {
	return p.model.Leaders() > 0 && !slices.ContainsFunc(part.replicas, p.leads)
}

// stepAside returns the state in which a replica leaves its target to another.
func (p *planning) stepAside(r *replica) string {
	if r.state != r.target {
		return r.state
	}
	return p.model.Next(r.state, p.model.Initial())
}
