package planner

import (
	"fmt"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
)

// assignUnplaced keeps every replica of a partition that lacks a placement, and reports it.
// The lack is a mistake, and no order to drop anything.
func (p *planning) assignUnplaced(part *partition) {
	if !slices.ContainsFunc(part.replicas, func(r *replica) bool { return r.stored }) && part.unclaimed() {
		return // It has nothing to lose.
	}
	part.lacksPlacement = true
	part.noteProblem(fmt.Errorf("%w: the %s ideal state has no placement for partition %q, so its replicas stay",
		helix.ErrBadRecord, p.resource.Settings.Mode, part.name))

	// The states of a CUSTOMIZED resource, such as Pinot's CONSUMING, are not ours to choose.
	// Only where one of them leads is it worse to leave them as they are.
	if p.resource.Settings.Mode == helix.Customized && p.model.Leaders() == 0 {
		p.freeze(part)
		return
	}
	p.assignInPlace(part)
	p.keepAll(part)
}

// freeze leaves each replica in the state that it has or is entering, unless it is disabled.
func (p *planning) freeze(part *partition) {
	for _, r := range p.existing(part) {
		switch {
		case p.disabled(part, r) || !p.resource.Settings.Enabled || !p.mayServe(part, r):
			p.keepIdle(r)
		case r.pending != nil:
			r.target = r.pending.To
		case r.state == p.model.Initial() && p.storage(r) == rules.Local:
			r.target = p.model.Top().Name // It has restarted, and would else never serve again.
		default:
			r.target = r.state
		}
	}
}
