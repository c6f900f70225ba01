package planner

import (
	"maps"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/rules"
)

// remember completes a partition's entry, once its transitions are chosen.
func (p *planning) remember(part *partition) {
	if !part.tracked() {
		return
	}
	if p.goesOn(part) {
		for _, instance := range part.With(holders.Current) {
			if r := p.replica(part, instance); r == nil || !p.inSync(part, r) {
				p.leaveBehind(part, instance, r)
			}
		}
	}
	for _, r := range part.replicas {
		withheld := p.result.unmarked[Replica{Instance: r.Name, Partition: part.name}]
		if part.Marks[r.Name] == "" && p.loading(part, r) && !withheld {
			part.Marks[r.Name] = p.markOfLoad(part, r)
		}
		drops := func(m *Pending) bool { return m.MovesFrom(r.state) && m.To == helix.Dropped }
		if !p.inSync(part, r) && slices.ContainsFunc(r.queued, drops) {
			delete(part.Marks, r.Name) // Or it would be asked for data that it was told to delete.
		}
	}
	p.admitNoNewSource(part)
	part.Former = slices.DeleteFunc(part.Former, func(instance string) bool {
		r := p.replica(part, instance)
		gone := r != nil && !r.stored
		return gone || part.Marks[instance] == holders.Current
	})
	part.hasEntry = p.worthRecording(part)
}

// admitNoNewSource has a current copy that is loading count as one being made, for as long
// as others are. A copy is proven by a source that still serves when the copy is seen to,
// which shows nothing if that source may have come up only after the real one had gone.
func (p *planning) admitNoNewSource(part *partition) {
	if !part.hasSource || !part.Has(holders.Copying) {
		return
	}
	for _, r := range part.replicas {
		if part.Marks[r.Name] == holders.Current && p.loading(part, r) && !p.leads(r) {
			part.makeStale(r.Name)
			part.Marks[r.Name] = holders.Copying
		}
	}
}

// leaveBehind makes a current copy stale, unless it is the one that is going on: in some
// models a holder goes straight from its initial state to the top. R is nil if it is lost.
func (p *planning) leaveBehind(part *partition, instance string, r *replica) {
	if r == nil || !p.leads(r) {
		part.makeStale(instance)
	}
}

// goesOn reports whether a current copy can take writes, or is about to. Where there
// are leaders, followers alone change nothing, and so leave nobody behind.
func (p *planning) goesOn(part *partition) bool {
	return slices.ContainsFunc(part.replicas, func(r *replica) bool {
		if part.Marks[r.Name] != holders.Current {
			return false
		}
		if p.model.Leaders() > 0 {
			return p.leads(r)
		}
		return p.inSync(part, r)
	})
}

func (p *planning) markOfLoad(part *partition, r *replica) holders.Mark {
	switch {
	case part.New():
		return holders.First
	case part.hasSource || !p.guarded(part, r):
		return holders.Copying
	default:
		return holders.Void
	}
}

// worthRecording reports whether some copy is, or may be, on an instance's own disk.
func (p *planning) worthRecording(part *partition) bool {
	if p.options.Storage == rules.Local || p.hasLocalReplica(part) {
		return true
	}
	if !part.recorded {
		return false
	}
	// An entry goes only once the partition serves, and all that it names are there to
	// say that they keep no local data.
	lost := func(instance string) bool { return !p.cluster.Instances[instance].Live() }
	named := slices.AppendSeq(slices.Clone(part.Former), maps.Keys(part.Marks))
	down := !part.unclaimed() && !part.hasSource
	return down || slices.ContainsFunc(named, lost)
}

func (p *planning) hasLocalReplica(part *partition) bool {
	return slices.ContainsFunc(part.replicas, func(r *replica) bool {
		return p.storage(r) == rules.Local && (r.stored || len(r.queued) > 0 || r.target != helix.Dropped)
	})
}
