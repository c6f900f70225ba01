package inputs

import (
	"iter"
	"maps"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/spectator"
)

// A Reader reads resources from one snapshot after another, at the cost of what has changed.
type Reader struct {
	byResource map[string]*reading
	// last is the snapshot that the kept resource configs are from.
	last *spectator.Snapshot
}

// A reading is what is kept of one resource.
type reading struct {
	holders holders.Reader
	gaps    gaps
	config  keptConfig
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
	listed gap            // Among the partitions of the ideal state.
	idle   map[string]gap // By instance, among its idle replicas.

	// What those were found in.
	ideal    *helix.IdealState
	states   map[string]*helix.CurrentState
	holders  holders.Index
	outdated bool
	model    *helix.StateModel
}

// A gap is one such partition, if any was found.
type gap struct {
	found     bool
	partition string
}

// next returns a resource's present gaps. It looks at what has changed, and at everything
// only when the gap that it knew of has closed.
func (g gaps) next(r *planner.Resource) gaps {
	if g.model != r.Model || g.outdated != r.HoldersOutdated || !sameMode(g.ideal, r.Ideal) {
		g = gaps{}
	}
	noLongerVouched := slices.DeleteFunc(slices.Collect(r.Holders.Changes(g.holders)), r.Vouches)
	next := gaps{
		idle:     map[string]gap{},
		ideal:    r.Ideal,
		states:   maps.Clone(r.States),
		holders:  r.Holders,
		outdated: r.HoldersOutdated,
		model:    r.Model,
	}

	if r.Ideal != nil {
		isGap := func(partition string) bool { return r.Ideal.Has(partition) && !r.Vouches(partition) }
		next.listed = findGap(g.listed, noLongerVouched, r.Ideal.Changes, g.ideal, isGap)
	}
	for instance, states := range r.States {
		isGap := func(partition string) bool {
			state := states.State(partition)
			return (state == r.Model.Initial() || state == helix.Error) && !r.Vouches(partition)
		}
		next.idle[instance] = findGap(g.idle[instance], noLongerVouched, states.Changes, g.states[instance], isGap)
	}
	return next
}

// sameMode reports whether two ideal states, which may be nil, list their partitions in the same way.
func sameMode(a, b *helix.IdealState) bool {
	return a == b || (a != nil && b != nil && a.Mode() == b.Mode())
}

// findGap returns a gap among a record's partitions. Known is what it returned for
// the record's last version, and changes is the present one's method.
func findGap[R any](
	known gap,
	noLongerVouched []string,
	changes func(since *R) iter.Seq[string],
	last *R,
	isGap func(partition string) bool,
) gap {
	if known.found {
		if isGap(known.partition) {
			return known
		}
		last = nil // Others may be left, which were not kept track of.
	}
	if i := slices.IndexFunc(noLongerVouched, isGap); i >= 0 {
		return gap{found: true, partition: noLongerVouched[i]}
	}
	// Transitions go in the order of the names, so the last gap is the last to close.
	var result gap
	for partition := range changes(last) {
		if isGap(partition) {
			result = gap{found: true, partition: partition}
		}
	}
	return result
}
