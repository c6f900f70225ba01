package planner

import (
	"maps"
	"slices"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/placement"
	"github.com/strand/strand/internal/helix/rules"
)

// A party is a resource that placement may move.
type party struct {
	ask *ask
	// planning is nil if the ask was kept from the last one.
	planning *planning
	// standing is its last result, if the layout of that still stands.
	standing *Result
}

// place lays out the resources that wait for that, together with those that are at rest. One that
// is on its way to a layout keeps it, so that a move is not thought over at every step. Blocked
// is nil unless this is a revision.
func (r *round) place(blocked blockages) {
	var parties []party
	var others []*Result
	for _, name := range slices.Sorted(maps.Keys(r.unplaced)) {
		p := r.unplaced[name]
		parties = append(parties, party{ask: p.ask(), planning: p})
	}
	for _, result := range r.jointResults() {
		if r.mayMove(result, blocked) {
			parties = append(parties, r.partyOf(result))
			continue
		}
		others = append(others, result)
		if result.layout == nil && result.unrevised && !result.moving(blocked) {
			r.own(result.Resource.Name).unrevised = false
		}
	}
	clear(r.unplaced)
	r.oneLeft = false
	if len(parties) == 0 {
		return
	}

	// The order bears on the answer, and must not depend on which of them have changed.
	slices.SortFunc(parties, func(a, b party) int { return strings.Compare(a.ask.Name, b.ask.Name) })
	request := r.request()
	for _, party := range parties {
		request.Resources = append(request.Resources, party.ask.Resource)
	}
	for _, result := range others {
		request.Resources = append(request.Resources, r.asFixed(result))
	}
	for i, placed := range placement.Place(request)[:len(parties)] {
		r.follow(parties[i], placed)
	}
}

func (r *round) mayMove(result *Result, blocked blockages) bool {
	if result.layout == nil || result.moving(blocked) || r.cluster.Postponed[result.Resource.Name] {
		return false
	}
	return len(r.unplaced) > 0 || result.layout.revisions < maxRevisions
}

// partyOf has a resource at rest ask again, unless it would ask the same.
func (r *round) partyOf(result *Result) party {
	if result.askIsCurrent() {
		return party{ask: result.ask, standing: result}
	}
	p := r.resume(result)
	return party{ask: p.ask(), planning: p, standing: result}
}

// resume begins to plan a resource again, from the inputs of a result that is not stopped.
func (r *round) resume(result *Result) *planning {
	p, _ := r.begin(result.Resource, result) // Those gave no error the last time.
	return p
}

// request has what the cluster says of placement.
func (r *round) request() placement.Request {
	c := r.cluster
	request := placement.Request{
		Capacities: map[string][]int64{},
		Scored:     c.Settings.Capacities.Scored,
		Tolerance:  c.Settings.Capacities.Tolerance(),
	}
	if len(c.Postponed) > 0 {
		// The others would else make up for what those have yet to move.
		request.Tolerance = rules.NoEvening
	}
	if limit, limited := c.Settings.ReplicaLimit(); limited {
		request.MaxPerInstance = limit
	}
	for _, name := range c.Names {
		request.Capacities[name] = c.Capacity(name)
	}
	return request
}

// follow plans a party with its new layout. One that is to stay as it is needs no plan.
func (r *round) follow(party party, placed placement.Placement) {
	l := party.ask.layout(placed, r.cluster.Settings.Capacities.Keys)
	l.provisional = l.provisional || len(r.cluster.Postponed) > 0
	p := party.planning
	if party.standing != nil {
		last := party.standing.layout
		same := slices.EqualFunc(l.places, last.places, place.equal)
		if same && p == nil && l.provisional == last.provisional && last.revisions == 0 {
			return
		}
		if !same {
			l.revisions = last.revisions + 1
		}
	}
	if p == nil {
		p = r.resume(party.standing)
	}
	p.layout = l
	p.include(l.changes(p.base.layout))
	r.results[party.ask.Name] = p.finish()
}

// asFixed describes a resource that placement may not move, for the load that it adds.
func (r *round) asFixed(result *Result) placement.Resource {
	resource := result.Resource
	fixed := placement.Resource{Name: resource.Name, Measure: measureOf(resource), Underway: result.layout != nil}
	if len(result.held) > 0 {
		fixed.Measure = placement.ByWeight
	}
	if result.basis != nil {
		fixed.Instances = result.basis.usable
	} else {
		fixed.Instances = r.usable(resource, rules.Options{})
	}
	if result.Stopped {
		reported := reportedPartitions(resource)
		fixed.Partitions = slices.Concat(reported, unreported(result.held, reported))
		return fixed
	}

	model := rules.NewModel(resource.Model)
	for name, part := range result.partitions.All() {
		var holders []string
		leaders := model.Leaders()
		if result.layout != nil && part.listed && part.awaiting == nil {
			holders = result.layout.placeOf(name).list
		} else {
			holders, leaders = part.heading(model)
		}
		asked := fixedPlacement(name, holders, leaders)
		for _, r := range part.replicas {
			if r.state == helix.Error && r.target == helix.Error && !slices.Contains(holders, r.Name) {
				asked.Failed = append(asked.Failed, r.Name)
				asked.Pinned = true
			}
		}
		if fixed.Measure == placement.ByWeight {
			asked.Weight = part.weight
			asked.Present = part.present()
		}
		fixed.Partitions = append(fixed.Partitions, asked)
	}
	return fixed
}

// heading returns the instances that are to have a replica, those with the highest state first,
// and how many of them are to lead.
func (part *partition) heading(model rules.Model) (names []string, leaders int) {
	replicas := slices.DeleteFunc(slices.Clone(part.replicas), func(r *replica) bool {
		neverMade := !r.stored && r.target == model.Initial()
		return r.target == helix.Dropped || neverMade
	})
	slices.SortStableFunc(replicas, func(a, b *replica) int { return model.Rank(a.target) - model.Rank(b.target) })
	for _, r := range replicas {
		names = append(names, r.Name)
		if r.target == model.Top().Name {
			leaders++
		}
	}
	return names, min(leaders, model.Leaders())
}

// reportedPartitions fixes a resource that cannot be planned where its instances say that it is.
func reportedPartitions(r *Resource) []placement.Partition {
	holders := map[string][]string{}
	for instance, states := range r.States {
		for partition := range states.All() {
			holders[partition] = append(holders[partition], instance)
		}
	}
	var partitions []placement.Partition
	for _, name := range slices.Sorted(maps.Keys(holders)) {
		asked := fixedPlacement(name, holders[name], 0)
		if r.Weights != nil {
			asked.Weight = r.Weights.Of(name)
			asked.Present = holders[name]
		}
		partitions = append(partitions, asked)
	}
	return partitions
}

// unreported stands for the room that a stopped resource takes beyond the replicas that are reported.
func unreported(held Use, reported []placement.Partition) []placement.Partition {
	rest := Use{}
	rest.Add(held)
	for _, asked := range reported {
		for _, instance := range asked.Present {
			rest.add(instance, asked.Weight, -1)
		}
	}
	var partitions []placement.Partition
	for _, instance := range slices.Sorted(maps.Keys(rest)) {
		if !weighs(rest[instance]) {
			continue
		}
		asked := fixedPlacement(instance, []string{instance}, 0)
		asked.Weight = rest[instance]
		asked.Present = asked.Holders
		partitions = append(partitions, asked)
	}
	return partitions
}
