package routing

import (
	"fmt"
	"slices"

	"github.com/strand/strand/routing/internal/prune"
	"github.com/strand/strand/routing/internal/replicas"
)

// A scan is one request's use of one table. Its targets point back to it, so
// that their segments can be planned again.
type scan struct {
	View
	table  *table
	req    *Request
	bound  *TimeBound
	within prune.Range
	match  prune.Match

	assigned *replicas.Assignment
	pinned   bool // Its targets must not move, since their partners in a join stay.
}

// Route is [Router.Route] on the view. A table that is not built is an
// [helix.ErrNotReady]: see [View.Load].
func (v View) Route(req Request) (*Plan, error) {
	plan, err := v.route(&req)
	if err != nil {
		err = v.routeError(req.Table, err)
		v.planned(nil, err)
		return nil, err
	}
	v.planned(&plan.Coverage, nil)
	return plan, nil
}

func (v View) route(req *Request) (*Plan, error) {
	plan, scans, err := v.begin(req)
	if err != nil {
		return nil, err
	}
	if err := v.checkGate(req); err != nil {
		return nil, err
	}
	for _, s := range scans {
		if err := s.addTo(plan); err != nil {
			return nil, err
		}
	}
	plan.Targets = targetsOf(scans)
	return plan, plan.finish()
}

// begin returns a plan with no targets, and the scans that are to fill it.
func (v View) begin(req *Request) (*Plan, []*scan, error) {
	if err := req.Check(); err != nil {
		return nil, nil, err
	}
	r, err := v.state.resolve(req, v.defined)
	if err != nil {
		return nil, nil, err
	}
	req.Require, req.PreferredPools = slices.Clone(req.Require), slices.Clone(req.PreferredPools) // Retries read them later.
	tables, boundary, err := r.halves()
	if err != nil {
		return nil, nil, err
	}
	plan := &Plan{members: []*Member{v.member}, strict: req.Strict}
	plan.Clusters = []ClusterStatus{v.Status()}
	var scans []*scan
	for _, t := range tables {
		if t.disabled {
			plan.Disabled = append(plan.Disabled, TableName{v.member.Name, t.name})
			continue
		}
		s := &scan{View: v, table: t, req: req}
		s.bound, s.within = boundary.cut(t)
		if t.pruner != nil {
			if s.match, err = t.pruner.Match(&req.Filter.tree, v.state.catalog.exactCase); err != nil {
				return nil, nil, err
			}
		}
		scans = append(scans, s)
	}
	if scans == nil {
		return nil, nil, plan.Check()
	}
	return plan, scans, nil
}

func (p *Plan) finish() error {
	if len(p.Unavailable) > 1 {
		p.sort()
	}
	if p.strict {
		return p.Check()
	}
	return nil
}

func (s *scan) addTo(plan *Plan) error {
	a, err := s.assign(s.mask(nil))
	if err == nil {
		s.add(plan, a)
	}
	return err
}

func (s *scan) add(plan *Plan, a *replicas.Assignment) {
	plan.Pruned += len(s.table.replicas.Online) - a.Considered
	plan.Unavailable = s.appendNames(plan.Unavailable, a.Unavailable)
	s.assigned = a
}

// assign prunes the table, and shares out what is left.
func (s *scan) assign(mask replicas.Mask) (*replicas.Assignment, error) {
	t := s.table
	choice, pick := t.choice(s.req), t.pick(s.req, s.router.settings.score)
	choice.Mask = mask
	shareable := pick == nil && t.groups == nil
	if shareable && !s.match.Narrows() && len(s.req.Partitions)+len(s.req.Keys) == 0 {
		return s.gated(t.replicas.Shared(s.scope(), choice, s.pruned))
	}
	switch ids, err := s.kept(); {
	case err != nil:
		return nil, err
	case t.groups != nil:
		return s.assignGroups(ids, choice)
	case shareable && t.pruner != nil && len(ids) == len(t.pruner.All):
		return s.gated(t.replicas.Shared(0, choice, func() []int32 { return ids }))
	default:
		return s.gated(t.replicas.Assign(ids, choice, pick))
	}
}

// scope tells apart the sets of segments that unfiltered requests can keep.
func (s *scan) scope() int64 {
	switch {
	case s.within == prune.Always:
		return 0
	case isOffline(s.table):
		return s.within.To<<1 | 1 // Odd, so never 0.
	}
	return s.within.From<<1 | 1
}

func (s *scan) pruned() []int32 {
	if s.table.pruner == nil {
		return s.table.replicas.Online
	}
	return s.table.pruner.Keep(&s.match, s.within)
}

func (s *scan) kept() ([]int32, error) {
	if len(s.req.Partitions)+len(s.req.Keys) > 0 {
		return s.table.resource.wanted(s.req)
	}
	return s.pruned(), nil
}

// assignGroups fails where other selectors answer partially, as Pinot's does.
func (s *scan) assignGroups(ids []int32, choice replicas.Choice) (*replicas.Assignment, error) {
	t := s.table
	a, uncovered := t.replicas.AssignGroups(ids, t.groups, choice)
	if a != nil {
		lost := where(a.Unavailable, func(id int32) bool { return len(t.replicas.Candidates(id)) == 0 })
		return a, (&Coverage{Unavailable: s.appendNames(nil, lost)}).Check()
	}
	if len(s.req.Require) > 0 {
		if ungated, _ := t.replicas.AssignGroups(ids, t.groups, replicas.Choice{}); ungated != nil {
			return nil, s.incapable(uncovered)
		}
	}
	return nil, fmt.Errorf("%w: no one replica group of %s has all %d segments of the partition of %s",
		ErrSegmentUnavailable, t.name, len(uncovered), t.replicas.Names[uncovered[0]])
}

func (s *scan) appendNames(names []SegmentName, ids []int32) []SegmentName {
	for _, id := range ids {
		names = append(names, SegmentName{s.member.Name, s.table.name, s.table.replicas.Names[id]})
	}
	return names
}
