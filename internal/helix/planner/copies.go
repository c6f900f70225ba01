package planner

import (
	"maps"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/rules"
)

// This file keeps a partition's entry in the record of holders. Before a partition is
// assigned, recall brings the entry up to date with what the replicas report. After its
// transitions are chosen, remember adds what those are about to bring about. The
// controller stores the result before it sends any of them.
//
//	(none) ── load of a new partition ──→ FIRST ─── serves ──→ CURRENT
//	(none) ── load from a source ───────→ COPYING ─ serves ──→ CURRENT
//	COPYING ─ no source is left ────────→ VOID ──── unloaded → (none)
//	CURRENT ─ others go on without it ──→ (none), or COPYING if it is loading

// Remembers reports whether the controller keeps track of who holds a resource's data.
func Remembers(c *Cluster, r *Resource) bool {
	options, err := r.Settings.Options()
	if err != nil || r.Ideal == nil || options.Storage == rules.Rebuildable {
		return false
	}
	if options.Storage == rules.Local || len(r.Holders) > 0 {
		return true
	}
	local := map[string]bool{}
	for name, i := range c.Instances {
		if !i.Live() || i.Storage != rules.Local {
			continue
		}
		if r.Settings.Mode != helix.Customized || r.States[name] != nil {
			return true
		}
		local[name] = true
	}
	return len(local) > 0 && namesAny(r.Ideal.View(), local)
}

// namesAny spares a large table of Java's servers the bookkeeping, in a cluster that
// has a Go member for some other purpose.
func namesAny(placement *helix.View, instances map[string]bool) bool {
	for _, replicas := range placement.All() {
		for instance := range replicas.All() {
			if instances[instance] {
				return true
			}
		}
	}
	return false
}

// copies is a partition's entry in the making. The zero value, that of a partition which
// is not kept track of, holds no replica back.
type copies struct {
	holders.Entry // Its map and list are this plan's own.
	// recorded says that the stored record has an entry.
	recorded bool
	// hasSource says that a current copy serves, so that others can be made from it.
	hasSource bool
	// lastResort says that no instance that is free to serve reports a current copy.
	lastResort bool
	// forced says that a CUSTOMIZED placement is to be obeyed though no holder can serve.
	forced bool
}

func (c *copies) tracked() bool { return c.Marks != nil }

// makeStale takes away a mark that said that the copy was complete.
func (c *copies) makeStale(instance string) {
	delete(c.Marks, instance)
	c.Former = slices.Insert(c.Former, 0, instance)
}

func (p *planning) storage(r *replica) rules.Storage { return p.options.StorageOn(r.Storage) }

// inSync reports whether a replica's state shows that it has been loaded: it serves, or
// it stands by for a top state that has no room for it yet.
func (p *planning) inSync(part *partition, r *replica) bool {
	return r.stored && p.isLoaded(part, r.state)
}

func (p *planning) isLoaded(part *partition, state string) bool {
	standsBy := p.model.Leaders() > 0 && state != p.model.Initial() && state != helix.Error && p.nearTop(state)
	return standsBy || p.serving.Serves(part.name, state)
}

// loading reports whether a replica that is not in sync has left its initial state,
// or has been told to.
func (p *planning) loading(part *partition, r *replica) bool {
	if p.inSync(part, r) || r.state == helix.Error {
		return false
	}
	leavesInitial := func(m *Pending) bool { return m.MovesFrom(r.state) && m.To != helix.Dropped }
	return r.state != p.model.Initial() || slices.ContainsFunc(r.queued, leavesInitial)
}

// leads reports whether a replica is in a top state that only some have, or has been
// told to enter it.
func (p *planning) leads(r *replica) bool {
	top := p.model.Top().Name
	promotes := func(m *Pending) bool { return m.MovesFrom(r.state) && m.To == top }
	return p.model.Leaders() > 0 && (r.state == top || slices.ContainsFunc(r.queued, promotes))
}

// recall makes a partition's entry from the stored one and from its replicas' states.
func (p *planning) recall(part *partition) {
	if !p.remembers || part.deleted {
		return
	}
	stored, recorded := p.resource.Holders[part.name]
	part.copies = copies{recorded: recorded}
	part.Marks = make(map[string]holders.Mark, len(stored.Marks))
	maps.Copy(part.Marks, stored.Marks)
	part.Former = slices.Clone(stored.Former)
	if !recorded {
		p.seed(part)
	} else if p.resource.HoldersOutdated {
		p.correct(part)
	}
	p.forgetDropped(part)
	part.forced = part.ordered && p.lacksSource(part)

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
		if !p.firstCopiesBind() || !part.New() {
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
	maps.DeleteFunc(part.Marks, func(instance string, _ holders.Mark) bool { return dropped(instance) })
	part.Former = slices.DeleteFunc(part.Former, dropped)

	served := slices.ContainsFunc(part.replicas, func(r *replica) bool {
		return p.inSync(part, r) && part.Marks[r.Name] == ""
	})
	if hadData && part.New() && !served {
		part.Entry = part.GoOnFrom(p.bestCopyLeft(part))
	}
}

// remember adds a partition's entry to the result, once its transitions are chosen.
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
		if part.Marks[r.Name] == "" && p.loading(part, r) {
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
	if p.worthRecording(part) {
		p.Holders[part.name] = part.Entry
	}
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
