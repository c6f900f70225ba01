package planner

import (
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/placement"
	"github.com/strand/strand/internal/helix/rules"
)

// A layout says where a FULL_AUTO resource's replicas should be. It is immutable, and
// stands while its basis does, so that a move is not thought over at every step.
type layout struct {
	basis  layoutBasis
	places map[string]place // By partition.
	// start is the current states that it started from.
	start map[string]*helix.CurrentState
	// revisions counts the layouts before it that were reached, and then found wanting.
	revisions int
	// recalled says that it rests on remembered homes too, which a new leader lacks.
	recalled bool
}

// stands reports whether a layout still holds. Java's participants go live first, and only
// then report the replicas of their last session, so a layout made in between has missed those.
//
// Such a report touches its partition, so it is enough to look at those that are being planned.
func (p *planning) stands(l *layout, basis layoutBasis) bool {
	if l == nil || !l.basis.equal(basis) {
		return false
	}
	missed := func(r *replica) bool {
		return r.stored && r.state == p.model.Initial() && l.start[r.Name].Len() == 0 && r.Usable(p.resource)
	}
	return !slices.ContainsFunc(p.partitions, func(part *partition) bool {
		return slices.ContainsFunc(part.replicas, missed)
	})
}

// place starts from the replicas that exist, never from an earlier layout, so a new
// leader comes to keep what it finds.
func (p *planning) place(basis layoutBasis) *layout {
	request := placement.Request{
		Resource:       p.resource.Name,
		Instances:      basis.usable,
		MaxPerInstance: basis.maxPerInstance,
	}
	l := &layout{basis: basis, start: p.resource.States, places: make(map[string]place, p.result.listed)}
	p.result.homes = map[string]home{}
	listed := p.listedPartitions()
	reserved := make([][]string, len(listed))
	for i, part := range listed {
		var asked placement.Partition
		if pinned := basis.pinned[part.name]; pinned != nil {
			asked = p.pinnedPlacement(part, pinned)
		} else {
			asked, reserved[i] = p.placementOf(part, basis)
			asked.StandIns = p.standIns(part, asked, basis)
		}
		l.recalled = l.recalled || len(asked.StandIns) > 0
		request.Partitions = append(request.Partitions, asked)
	}
	lists := placement.Place(request)
	for i, asked := range request.Partitions {
		short := len(lists[i]) < asked.Replicas
		l.places[asked.Name] = place{list: lists[i], wanted: asked.Replicas, short: short, reserved: reserved[i]}
	}
	for partition, pinned := range basis.pinned {
		l.places[partition] = place{list: pinned}
	}
	return l
}

// listedPartitions returns those of the ideal state, while all are being planned.
func (p *planning) listedPartitions() []*partition {
	return slices.DeleteFunc(slices.Clone(p.partitions), func(part *partition) bool { return !part.listed })
}

// pinnedPlacement has the others placed around a partition that has a list of its own.
func (p *planning) pinnedPlacement(part *partition, list []string) placement.Partition {
	return placement.Partition{
		Name:     part.name,
		Replicas: len(list),
		Tops:     p.model.Leaders(),
		Holders:  list,
		AtTop:    p.model.Leaders(),
		Fixed:    true,
	}
}

// placementOf says what a partition needs placed, and for which instances it has
// places reserved.
func (p *planning) placementOf(part *partition, basis layoutBasis) (placement.Partition, []string) {
	awaited := p.holdersAmong(basis.awaited, part)
	unconfigured := p.holdersAmong(basis.unconfigured, part)
	reserved := slices.Concat(awaited, unconfigured)

	request := placement.Partition{Name: part.name, Tops: p.model.Leaders()}
	request.Pinned = len(reserved) > 0
	for _, i := range basis.restricted {
		if rules.Disabled(i.config, p.resource.Name, part.name) {
			request.Barred = append(request.Barred, i.name)
		}
	}
	working := 0
	existing := p.existing(part)
	for _, r := range existing {
		if r.Usable(p.resource) && p.works(part, r) {
			working++
		}
		if r.state == helix.Error {
			request.Pinned = true // To move that replica would be to delete what an operator must look at.
		}
		if p.distance(r) > beingPromoted {
			continue
		}
		request.AtTop++
		if r.Config == nil {
			request.Tops = max(request.Tops-1, 0) // It cannot be told to let go.
		}
	}

	// An awaited replica is not replaced unless the minimum demands it, but one that has
	// been replaced already stays so. That of an unconfigured instance goes on working,
	// and so takes one of the places.
	minimum := p.minimumWithout(awaited, basis)
	active := max(basis.replicas-len(awaited), minimum, min(working+len(unconfigured), basis.replicas))
	request.Replicas = max(active-len(unconfigured), 0)
	if p.resource.Settings.FillsEveryInstance(p.model) {
		request.Replicas = p.placesOnEveryInstance(part, basis, request.Barred)
	}
	request.Holders = p.holdersToKeep(part, existing, request.Replicas)
	return request, reserved
}

// placesOnEveryInstance counts the instances that have a replica or may get one.
func (p *planning) placesOnEveryInstance(part *partition, basis layoutBasis, barred []string) int {
	return len(basis.usable) - len(barred) + len(p.holdersAmong(barred, part))
}

// minimumWithout returns how many replicas a partition must have while some holders are
// awaited. Helix's default is all of them, which would copy everything at each restart.
// So unless a record says otherwise, a holder that left for a restart is done without.
func (p *planning) minimumWithout(awaited []string, basis layoutBasis) int {
	if basis.minimumIsSet {
		return basis.minimum
	}
	minimum := basis.minimum
	for _, name := range awaited {
		if i := p.cluster.Instances[name]; !i.Live() && rules.LeftForRestart(i.Config) {
			minimum--
		}
	}
	return max(minimum, 1)
}

// holdersToKeep returns the instances that placement starts from, the most advanced
// first. A holder that has returned has most of the data already, so a copy that is still
// being made counts only if there is a place left for it.
func (p *planning) holdersToKeep(part *partition, existing []*replica, places int) []string {
	var kept, unfinished, failed []string
	for _, r := range existing {
		switch {
		case r.state == helix.Error:
			failed = append(failed, r.Name)
		case p.beingMade(part, r):
			unfinished = append(unfinished, r.Name)
		default:
			kept = append(kept, r.Name)
			if r.Usable(p.resource) {
				places--
			}
		}
	}
	if places <= 0 {
		unfinished = nil
	}
	return slices.Concat(kept, unfinished, failed)
}

// beingMade reports whether a replica is loading for the first time.
func (p *planning) beingMade(part *partition, r *replica) bool {
	returned := r.state == p.model.Initial() || slices.Contains(part.Former, r.Name)
	hadData := part.hasData(r) || (r.stored && returned)
	return !hadData && !p.inSync(part, r)
}

// holdersAmong returns the instances that have a replica of a partition, or had one
// when they were lost.
func (p *planning) holdersAmong(instances []string, part *partition) []string {
	var holders []string
	for _, name := range instances {
		holds := p.resource.Pasts[name].LastHeld.State(part.name) != ""
		if p.cluster.Instances[name].Live() {
			holds = p.resource.States[name].State(part.name) != ""
		}
		if holds {
			holders = append(holders, name)
		}
	}
	return holders
}
