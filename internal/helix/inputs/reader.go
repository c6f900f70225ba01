package inputs

import (
	"iter"
	"maps"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/planner"
)

// A Reader reads resources from one snapshot after another, at the cost of what has changed.
type Reader struct{ byResource map[string]*reading }

// A reading is what is kept of one resource.
type reading struct {
	holders holders.Reader
	gaps    gaps
}

// NewReader returns a reader that has read nothing.
func NewReader() *Reader { return &Reader{byResource: map[string]*reading{}} }

func (rd *Reader) of(resource string) *reading {
	if rd.byResource[resource] == nil {
		rd.byResource[resource] = &reading{}
	}
	return rd.byResource[resource]
}

// Forget drops what is kept of a resource.
func (rd *Reader) Forget(resource string) { delete(rd.byResource, resource) }

// gaps says where the record of holders does not vouch for a partition, so that a plan has
// to go by the instances' pasts. The zero value has yet to look.
type gaps struct {
	listed bool            // Whether a partition of the ideal state is such.
	idle   map[string]bool // By instance, whether it has an idle replica of one.

	// What those were found in.
	ideal    *helix.IdealState
	states   map[string]*helix.CurrentState
	holders  holders.Index
	outdated bool
	model    *helix.StateModel
}

// next returns a resource's present gaps. Where there was none, it looks only at what has changed.
func (g gaps) next(r *planner.Resource) gaps {
	if g.model != r.Model || g.outdated != r.HoldersOutdated || !sameMode(g.ideal, r.Ideal) {
		g = gaps{}
	}
	noLongerVouched := slices.DeleteFunc(slices.Collect(r.Holders.Changes(g.holders)), r.Vouches)
	next := gaps{
		idle:     map[string]bool{},
		ideal:    r.Ideal,
		states:   maps.Clone(r.States),
		holders:  r.Holders,
		outdated: r.HoldersOutdated,
		model:    r.Model,
	}

	if r.Ideal != nil {
		isGap := func(partition string) bool { return r.Ideal.Has(partition) && !r.Vouches(partition) }
		cleared := g.ideal
		if g.listed {
			cleared = nil
		}
		next.listed = slices.ContainsFunc(noLongerVouched, isGap) || anyIs(r.Ideal.Changes(cleared), isGap)
	}
	for instance, states := range r.States {
		isGap := func(partition string) bool {
			state := states.State(partition)
			return (state == r.Model.Initial() || state == helix.Error) && !r.Vouches(partition)
		}
		cleared := g.states[instance]
		if g.idle[instance] {
			cleared = nil
		}
		next.idle[instance] = slices.ContainsFunc(noLongerVouched, isGap) || anyIs(states.Changes(cleared), isGap)
	}
	return next
}

// sameMode reports whether two ideal states, which may be nil, list their partitions in the same way.
func sameMode(a, b *helix.IdealState) bool {
	return a == b || (a != nil && b != nil && a.Mode() == b.Mode())
}

func anyIs(partitions iter.Seq[string], such func(string) bool) bool {
	for partition := range partitions {
		if such(partition) {
			return true
		}
	}
	return false
}
