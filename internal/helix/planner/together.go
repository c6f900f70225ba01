package planner

import (
	"slices"
	"strings"

	"github.com/strand/strand/helix"
)

// PlanAll plans the resources that have changed. Previous holds the last result of each of the
// cluster's resources, and is empty for a new leader. It returns a result for each changed
// resource, and for any other whose plan that alters. It changes none of its arguments.
//
// What a previous result says of a partition is taken over, unless something has changed that
// it rests on.
func PlanAll(c *Cluster, changed []*Resource, previous map[string]*Result) map[string]*Result {
	r := round{
		survey:   &survey{cluster: c, sites: map[string]*site{}},
		previous: previous,
		results:  map[string]*Result{},
		unplaced: map[string]*planning{},
	}
	anyJoint := false
	for _, resource := range changed {
		r.plan(resource)
		wasJoint := previous[resource.Name].joint()
		isJoint := r.unplaced[resource.Name] != nil || r.results[resource.Name].joint()
		anyJoint = anyJoint || wasJoint || isJoint
		r.oneLeft = r.oneLeft || (wasJoint && !isJoint)
	}
	if !anyJoint {
		return r.results
	}

	for _, result := range r.jointResults() {
		if len(result.waiting) > 0 && r.results[result.Resource.Name] == nil {
			r.plan(result.Resource) // Any change may have made room.
		}
	}
	if len(r.unplaced) > 0 {
		r.place(nil)
	}
	blocked := r.lackingRoom()
	if r.revisionIsDue(blocked) {
		r.place(blocked)
		blocked = r.lackingRoom()
	}
	if r.unmark(blocked) {
		blocked = r.lackingRoom() // The same transitions, in the lanes of the new results.
	}
	r.withhold(blocked)
	return r.results
}

// Plan is [PlanAll] for a resource that is alone in its cluster. Previous may be nil.
func Plan(c *Cluster, r *Resource, previous *Result) *Result {
	return PlanAll(c, []*Resource{r}, map[string]*Result{r.Name: previous})[r.Name]
}

// Joint reports whether a resource's plan may rest on other resources, and theirs on it. To
// plan one such resource as a controller does, all of them must be given to [PlanAll].
func (r *Resource) Joint() bool { return r.Settings.Mode == helix.FullAuto || r.Weights != nil }

// joint reports whether a result, which may be nil, has a bearing on others. That of a dropped
// resource does for as long as its replicas take up room.
func (r *Result) joint() bool {
	if r == nil || r.Resource == nil {
		return false
	}
	return (r.Resource.Ideal != nil && r.Resource.Joint()) || len(r.held) > 0
}

// A round is one call of PlanAll.
type round struct {
	*survey
	previous, results map[string]*Result
	// unplaced holds the plannings that wait for a layout.
	unplaced map[string]*planning
	// oneLeft says that a resource no longer has a bearing on the others, since the last placement.
	oneLeft bool
}

// latest returns a resource's newest result, or nil.
func (r *round) latest(name string) *Result {
	if result := r.results[name]; result != nil {
		return result
	}
	return r.previous[name]
}

// jointResults returns the newest results that bear on one another, in the order of their
// names. It leaves out the resources that wait for a layout.
func (r *round) jointResults() []*Result {
	var results []*Result
	for name := range eitherKeys(r.results, r.previous) {
		if result := r.latest(name); result.joint() && r.unplaced[name] == nil {
			results = append(results, result)
		}
	}
	slices.SortFunc(results, func(a, b *Result) int { return strings.Compare(a.Resource.Name, b.Resource.Name) })
	return results
}

// plan plans a resource with its last layout, or else sets it aside to be placed.
func (r *round) plan(resource *Resource) {
	previous := r.latest(resource.Name)
	p, err := r.begin(resource, previous)
	switch {
	case p == nil:
		r.results[resource.Name] = stopped(r.cluster, resource, previous, err)
	case p.lacksLayout():
		r.unplaced[resource.Name] = p
	default:
		r.results[resource.Name] = p.finish()
	}
}

// own returns a resource's newest result in a form that may be changed.
func (r *round) own(name string) *Result {
	if r.results[name] == nil {
		copied := *r.previous[name]
		r.results[name] = &copied
	}
	return r.results[name]
}

// revisionIsDue reports whether some resource has come to rest in a layout that was made when
// things stood otherwise. Placement is a heuristic, and counts on no room that has yet to be
// freed, so from here it may see a further move. A new leader would make that move, and admin
// would wait for it. So a resource comes to rest only where a fresh placement leaves it.
func (r *round) revisionIsDue(blocked blockages) bool {
	if len(r.cluster.Postponed) > 0 {
		return false
	}
	return r.oneLeft || slices.ContainsFunc(r.jointResults(), func(result *Result) bool {
		return result.unrevised && !result.moving(blocked)
	})
}

// maxRevisions bounds how many layouts of a resource follow one another with nothing else changed.
// They could go round in a circle if placement counted on a move that is never made.
const maxRevisions = 16

// isUnrevised reports whether placement should look at the resource again once it is at rest.
func (p *planning) isUnrevised() bool {
	l := p.layout
	if l == nil {
		return p.previous.unrevised || p.resource != p.previous.Resource
	}
	isFresh := !l.provisional && l.start.equal(p.outset())
	return !isFresh && l.revisions < maxRevisions
}

// moving reports whether a transition is under way, or is wanted and does not wait for room.
func (r *Result) moving(blocked blockages) bool {
	wanted := 0
	for _, sends := range r.wanted {
		wanted += sends.Len()
	}
	return len(r.running) > 0 || wanted > len(blocked[r.Resource.Name])
}
