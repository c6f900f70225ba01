package planner

import (
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/rules"
)

// A plan keeps each partition's entry in the record of holders. Before a partition is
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
	if options.Storage == rules.Local || r.Holders.Len() > 0 {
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
