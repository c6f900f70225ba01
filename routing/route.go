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
	table *table
	req   *Request
	match prune.Match
	// bound is nil unless the table is half of a hybrid one. Within is the times
	// that pass it, as far as the pruner can use them.
	bound  *TimeBound
	within prune.Range

	assigned *replicas.Assignment // Nil until its segments are shared out.
	pinned   bool                 // Its targets must not move, since their partners in a join stay.
}

// Route is [Router.Route] on the view. A table that is not built is an
// [helix.ErrNotReady]: see [View.Load].
func (v View) Route(req Request) (*Plan, error) {
	if req.DescribeOnly {
		plan, err := v.describedPlan(&req)
		return plan, v.routeError(req.Table, err)
	}
	return v.targetedPlan(req)
}

// targetedPlan has its own copy of the request, which the plan keeps on the heap.
func (v View) targetedPlan(req Request) (*Plan, error) {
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
	// Retries read these, when the caller may have reused them.
	req.Require = slices.Clone(req.Require)
	req.PreferredPools = slices.Clone(req.PreferredPools)
	tables, boundary, err := r.halves()
	if err != nil {
		return nil, nil, err
	}
	plan := &Plan{members: []*Member{v.member}, strict: req.Strict}
	plan.Clusters = []ClusterStatus{v.Status()}
	var scans []*scan
	for _, t := range tables {
		if t.disabled {
			plan.Disabled = append(plan.Disabled, TableName{Cluster: v.member.Name, Table: t.name})
			continue
		}
		plan.Clusters[0].noteStale(v.whyStale(t))
		s := &scan{View: v, table: t, req: req}
		s.bound, s.within = boundary.cut(t)
		if t.pruner != nil {
			s.match, err = t.pruner.Match(&req.Filter.tree, v.state.catalog.exactCase)
			if err != nil {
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

// finish sorts a plan's lists, and refuses a partial plan if the request is strict.
func (p *Plan) finish() error {
	if len(p.Unavailable) > 1 || len(p.Loading) > 1 {
		p.sort()
	}
	if p.strict {
		return p.Check()
	}
	return nil
}

// addTo assigns the scan's segments, and enters in the plan what that leaves out.
func (s *scan) addTo(plan *Plan) error {
	a, err := s.assign(s.mask(nil))
	if err != nil {
		return err
	}
	s.add(plan, a)
	return nil
}

func (s *scan) add(plan *Plan, a *replicas.Assignment) {
	s.account(plan, a)
	s.assigned = a
}

// account enters in the plan the segments that no target has to answer for.
func (s *scan) account(plan *Plan, a *replicas.Assignment) {
	plan.Pruned += len(s.table.replicas.Online) - a.Considered
	plan.Unavailable = s.appendNames(plan.Unavailable, a.Unavailable)
	plan.Loading = s.appendNames(plan.Loading, a.Loading)
}

// assign prunes the table, and shares out what is left. Where many requests keep
// the same segments and choose by their ids alone, they share the assignment.
func (s *scan) assign(mask replicas.Mask) (*replicas.Assignment, error) {
	t := s.table
	choice := t.choice(s.req)
	choice.Mask = mask
	pick := t.pick(s.req, s.router.settings.score)
	shareable := pick == nil && t.groups == nil
	unfiltered := !s.match.Narrows() && !s.req.choosesPartitions()
	if shareable && unfiltered {
		return s.gated(t.replicas.Shared(s.scope(), choice, s.pruned))
	}

	ids, err := s.kept()
	if err != nil {
		return nil, err
	}
	keepsAll := t.pruner != nil && len(ids) == len(t.pruner.All)
	switch {
	case t.groups != nil:
		return s.assignGroups(ids, choice)
	case shareable && keepsAll:
		return s.gated(t.replicas.Shared(wholeTable, choice, func() []int32 { return ids }))
	default:
		return s.gated(t.replicas.Assign(ids, choice, pick))
	}
}

// wholeTable is the scope of the requests that no filter and no boundary narrows.
const wholeTable = 0

// scope tells apart the sets of segments that unfiltered requests can keep. Those
// differ by where a boundary cuts the table, since logical tables have their own.
func (s *scan) scope() int64 {
	if s.within == prune.Always {
		return wholeTable
	}
	cut := s.within.From
	if isOffline(s.table) {
		cut = s.within.To
	}
	return 2*cut + 1 // Odd, so never wholeTable.
}

// pruned returns the segments that the pruners leave.
func (s *scan) pruned() []int32 {
	if s.table.pruner == nil {
		return s.table.replicas.Online
	}
	return s.table.pruner.Keep(&s.match, s.within)
}

// kept returns the segments that the request needs.
func (s *scan) kept() ([]int32, error) {
	if s.req.choosesPartitions() {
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
		coverage := Coverage{Unavailable: s.appendNames(nil, lost)}
		return a, coverage.Check()
	}
	if len(s.req.Require) > 0 {
		// If a group would do without the mask, it is the gate that refuses.
		if ungated, _ := t.replicas.AssignGroups(ids, t.groups, replicas.Choice{}); ungated != nil {
			return nil, s.incapable(uncovered)
		}
	}
	return nil, fmt.Errorf("%w: no one replica group of %s has all %d segments of the partition of %s",
		ErrSegmentUnavailable, t.name, len(uncovered), t.replicas.Names[uncovered[0]])
}

func (s *scan) segmentName(id int32) SegmentName {
	return SegmentName{Cluster: s.member.Name, Table: s.table.name, Segment: s.table.replicas.Names[id]}
}

func (s *scan) appendNames(names []SegmentName, ids []int32) []SegmentName {
	names = slices.Grow(names, len(ids))
	for _, id := range ids {
		names = append(names, s.segmentName(id))
	}
	return names
}
