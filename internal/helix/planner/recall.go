package planner

import (
	"maps"
	"slices"

	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/rules"
)

// recall makes a partition's entry from the stored one and from its replicas' states.
func (p *planning) recall(part *partition) {
	if !p.remembers || part.deleted || part.gone {
		return
	}
	stored, recorded := p.resource.Holders.Get(part.name)
	part.copies = copies{recorded: recorded}
	part.Marks = make(map[string]holders.Mark, len(stored.Marks))
	maps.Copy(part.Marks, stored.Marks)
	part.Former = slices.Clone(stored.Former)
	part.Restored = stored.Restored
	switch {
	case !recorded:
		p.seed(part)
	case part.unconfirmed():
		p.confirm(part)
	case p.resource.HoldersOutdated:
		p.correct(part)
	}
	p.forgetDropped(part)
	part.forced = part.ordered && p.lacksSource(part) && !part.unconfirmed()

	for _, r := range part.replicas {
		if p.inSync(part, r) && p.takenAtItsWord(part, r) {
			part.Marks[r.Name] = holders.Current
		}
	}
	part.hasSource = slices.ContainsFunc(part.replicas, func(r *replica) bool {
		return part.Marks[r.Name] == holders.Current && p.works(part, r)
	})
	for instance, mark := range part.Marks {
		p.review(part, instance, mark)
	}
	part.lastResort = !slices.ContainsFunc(part.replicas, func(r *replica) bool {
		return part.reportsData(r) && rules.Candidate(r.Config, p.resource.Name, part.name, r.state)
	})
}

// takenAtItsWord reports whether a replica that is in sync is current for that alone.
func (p *planning) takenAtItsWord(part *partition, r *replica) bool {
	switch part.Marks[r.Name] {
	case holders.Copying, holders.Void:
		// It depends on its source, unless another controller has made it the leader.
		return !p.guarded(part, r) || p.leads(r)
	default:
		// One with no mark was loaded by another controller, and nothing tells against it.
		return true
	}
}

// review settles the mark of a copy that is on its way up or down.
func (p *planning) review(part *partition, instance string, mark holders.Mark) {
	r := p.replica(part, instance)
	inSync := r != nil && p.inSync(part, r)
	begun := inSync || (r != nil && p.loading(part, r))
	switch mark {
	case holders.Current:
		if part.hasSource && r != nil && !r.stored {
			delete(part.Marks, instance) // It has lost its disk, or was dropped.
		}
	case holders.First:
		// It stays through a failed load, since it may have served in an earlier session.
		if !p.firstCopiesBind() || part.Has(holders.Current) {
			delete(part.Marks, instance) // If it is loading, remember marks it anew.
		}
	case holders.Copying:
		switch {
		case !begun:
			delete(part.Marks, instance)
		case !part.hasSource && p.guarded(part, r):
			part.Marks[instance] = holders.Void
		case inSync:
			part.Marks[instance] = holders.Current
		}
	case holders.Void:
		if !begun {
			delete(part.Marks, instance)
		}
	}
}

// firstCopiesBind reports whether a first copy may take writes before the controller has
// heard that it is loaded. It cannot where it has to be promoted from a loaded state.
func (p *planning) firstCopiesBind() bool {
	return p.model.Leaders() == 0 || p.nearTop(p.model.Initial())
}

// forgetDropped removes the instances that are no longer in the cluster. An operator who
// drops a partition's last holder has accepted the loss.
func (p *planning) forgetDropped(part *partition) {
	dropped := func(instance string) bool {
		p.replica(part, instance) // The plan depends on it, live or not.
		return p.cluster.Instances[instance] == nil
	}
	hadData := !part.New()
	for _, instance := range part.With(holders.First, holders.Current, holders.Copying, holders.Void) {
		if dropped(instance) {
			delete(part.Marks, instance)
		}
	}
	part.Former = slices.DeleteFunc(part.Former, dropped)

	served := slices.ContainsFunc(part.replicas, func(r *replica) bool {
		return p.inSync(part, r) && part.Marks[r.Name] == ""
	})
	if hadData && part.New() && !served {
		part.Entry = part.GoOnFrom(p.bestCopyLeft(part))
	}
}
