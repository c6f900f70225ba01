package planner

import (
	"cmp"
	"errors"
	"maps"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
)

// Plan decides the next step of each replica of a resource. Previous is the resource's last
// result, or nil. What that says of a partition is taken over, unless something has changed
// that it rests on. Plan changes none of its arguments.
func Plan(c *Cluster, r *Resource, previous *Result) *Result {
	if err := r.Settings.Untouchable(); err != nil {
		return Stop(err)
	}
	previous = cmp.Or(previous, &Result{})
	result := plan(c, r, previous)
	reached := result.layout
	if reached == nil || !result.atRest() {
		return result
	}
	isFresh := maps.Equal(reached.start, r.States) && !reached.recalled
	if isFresh || reached.revisions >= maxRevisions {
		return result
	}

	// The replicas have reached a layout that was made when they stood otherwise. Placement
	// is a heuristic, and from here it may see a further move. A new leader would make that
	// move, and admin would wait for it. So a resource comes to rest only where a fresh
	// layout leaves it.
	revised := plan(c, r, &Result{partitions: previous.partitions, sent: previous.sent})
	revised.homes = result.homes
	if revised.Busy() {
		revised.layout.revisions = reached.revisions + 1
	}
	return revised
}

// maxRevisions bounds how many layouts follow one another with nothing else changed. No
// case is known in which they would go round in a circle, but one would move replicas for ever.
const maxRevisions = 3

// errBroadChange ends the amending of a result, for a change that may bear on any partition.
var errBroadChange = errors.New("every partition has to be planned")

// plan amends the previous result if it can, and else plans afresh.
func plan(c *Cluster, r *Resource, previous *Result) *Result {
	base := previous
	if previous.premises == nil {
		base = &Result{} // It has only memory to give.
	}
	result, err := planOn(base, c, r, previous)
	if errors.Is(err, errBroadChange) {
		result, err = planOn(&Result{}, c, r, previous)
	}
	if err != nil {
		return Stop(err)
	}
	return result
}

// A planning is the making of one Result.
type planning struct {
	cluster   *Cluster
	resource  *Resource
	model     rules.Model
	serving   rules.Serving
	options   rules.Options
	remembers bool // Whether it keeps track of the holders.

	// previous has the memory. Base has the partitions that are not planned again: it is
	// the same result, or an empty one. Both are only read.
	previous, base *Result
	result         *Result
	partitions     []*partition // Those that are being planned, sorted.
}

func planOn(base *Result, c *Cluster, r *Resource, previous *Result) (*Result, error) {
	options, err := r.Settings.Options()
	if err != nil {
		return nil, err
	}
	p := &planning{
		cluster:   c,
		resource:  r,
		model:     rules.NewModel(r.Model),
		serving:   rules.NewServing(r.Ideal, r.Model),
		options:   options,
		remembers: Remembers(c, r),
		previous:  previous,
		base:      base,
		result:    &Result{priority: r.Settings.Priority},
	}
	p.result.premises = p.premises()
	if err := p.gather(); err != nil {
		return nil, err
	}
	for _, part := range p.partitions {
		p.classify(part)
		p.recall(part)
	}
	byMode, err := p.assigner()
	if err != nil {
		return nil, err
	}
	for _, part := range p.partitions {
		p.assign(part, byMode)
		p.holdTop(part)
		p.step(part)
		p.remember(part)
		p.noteAwaiting(part)
	}
	p.compile()
	return p.result, nil
}

// amends reports whether only some partitions are planned, and the others taken from the base.
func (p *planning) amends() bool { return p.base.premises != nil }

// classify says what the ideal state has in mind for a partition.
func (p *planning) classify(part *partition) {
	if !part.listed {
		_, recorded := p.resource.Holders.Get(part.name)
		omission := rules.Omission{Partition: part.name, Listed: p.result.listed, Local: recorded}
		omission.Persisted = p.cluster.Settings.Persists()
		part.deleted = rules.Deleted(p.resource.Ideal, omission)
		part.unplaced = !part.deleted
		return
	}
	part.unplaced = !rules.Places(p.resource.Ideal, part.name)
	part.ordered = !part.unplaced && p.resource.Settings.Mode == helix.Customized
}

// assigner returns the function that leads a partition to its placement, by the
// resource's mode. The replicas that it passes over have no place.
func (p *planning) assigner() (func(*partition), error) {
	switch p.resource.Settings.Mode {
	case helix.Customized:
		return p.assignCustomized, nil
	case helix.FullAuto:
		return p.fullAutoAssigner()
	default:
		return p.assignSemiAuto, nil
	}
}

// assign sets the targets of a partition's replicas. Each begins as DROPPED.
func (p *planning) assign(part *partition, byMode func(*partition)) {
	switch {
	case part.deleted:
		p.keepUnlisted(part)
		return
	case part.unplaced:
		p.assignUnplaced(part)
	case part.ordered:
		byMode(part)
	default:
		byMode(part)
		p.keepUntilReplaced(part)
	}
	p.assignMirrors(part)
	p.holdBack(part)
}
