package planner

import (
	"cmp"
	"errors"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
)

// errBroadChange ends the amending of a result, for a change that may bear on any partition.
var errBroadChange = errors.New("every partition has to be planned")

// begin starts to plan a resource, by amending the previous result if it can, and else afresh.
// Previous may be nil. The planning is nil if the resource cannot be planned, and so is the
// error if it has nothing left to run.
func (s *survey) begin(r *Resource, previous *Result) (*planning, error) {
	if err := cmp.Or(r.Settings.Untouchable(), r.Problem); err != nil || r.Model == nil {
		return nil, err
	}
	previous = cmp.Or(previous, &Result{})
	base := previous
	if previous.premises == nil {
		base = &Result{} // It has only memory to give.
	}
	p, err := s.beginOn(base, r, previous)
	if errors.Is(err, errBroadChange) {
		return s.beginOn(&Result{}, r, previous)
	}
	return p, err
}

// A planning is the making of one Result.
type planning struct {
	cluster   *Cluster
	survey    *survey
	resource  *Resource
	model     rules.Model
	serving   rules.Serving
	options   rules.Options
	remembers bool // Whether it keeps track of the holders.
	// layout is nil unless the resource is placed, and the layout stands.
	layout *layout
	// asked is what it has asked to have placed, if this planning has.
	asked *ask

	// previous has the memory. Base has the partitions that are not planned again: it is
	// the same result, or an empty one. Both are only read.
	previous, base *Result
	result         *Result
	partitions     []*partition // Those that are being planned, sorted.
}

// beginOn takes the partitions as far as it can without knowing where they are to be.
func (s *survey) beginOn(base *Result, r *Resource, previous *Result) (*planning, error) {
	options, err := r.Settings.Options()
	if err != nil {
		return nil, err
	}
	p := &planning{
		cluster:   s.cluster,
		survey:    s,
		resource:  r,
		model:     rules.NewModel(r.Model),
		serving:   rules.NewServing(r.Ideal, r.Model),
		options:   options,
		remembers: Remembers(s.cluster, r),
		layout:    previous.layout,
		previous:  previous,
		base:      base,
		result:    &Result{Resource: r, priority: r.Settings.Priority},
	}
	p.result.premises = p.premises()
	if err := p.gather(); err != nil {
		return nil, err
	}
	if err := p.checkLayout(); err != nil {
		return nil, err
	}
	return p, nil
}

// finish makes the result. The planning must not lack a layout.
func (p *planning) finish() *Result {
	byMode := p.assigner()
	for _, part := range p.partitions {
		p.assign(part, byMode)
		p.holdTop(part)
		p.step(part)
		p.remember(part)
		p.noteAwaiting(part)
	}
	p.compile()
	return p.result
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
func (p *planning) assigner() func(*partition) {
	switch p.resource.Settings.Mode {
	case helix.Customized:
		return p.assignCustomized
	case helix.FullAuto:
		return p.fullAutoAssigner()
	default:
		return p.assignSemiAuto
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
