package planner

import (
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/placement"
	"github.com/strand/strand/internal/helix/rules"
)

// placementOf says what a partition needs placed, and for which instances it has
// places reserved.
func (p *planning) placementOf(part *partition, basis *layoutBasis) (placement.Partition, []string) {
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
	for _, r := range existing {
		if r.state == helix.Error {
			request.Barred = append(request.Barred, r.Name) // Or it might be given the place of one that serves.
		}
	}
	request.Failed = p.failedMoves(part, request)
	request.Holders = slices.DeleteFunc(request.Holders, func(name string) bool {
		return slices.Contains(request.Failed, name)
	})
	return request, append(reserved, request.Failed...)
}

// failedMoves returns the instances that have a replica in ERROR beyond a partition's count. Each
// waits for an operator's reset. If it were dropped, the next layout would make the same move again.
func (p *planning) failedMoves(part *partition, asked placement.Partition) []string {
	var failed []string
	places := asked.Replicas
	for _, name := range asked.Holders {
		r := part.replicaOn(name)
		if !r.Usable(p.resource) {
			continue
		}
		if places <= 0 && r.state == helix.Error {
			failed = append(failed, name)
		}
		places--
	}
	return failed
}

// placesOnEveryInstance counts the instances that have a replica or may get one.
func (p *planning) placesOnEveryInstance(part *partition, basis *layoutBasis, barred []string) int {
	return basis.everywhere - len(barred) + len(p.holdersAmong(barred, part))
}

// minimumWithout returns how many replicas a partition must have while some holders are
// awaited. Helix's default is all of them, which would copy everything at each restart.
// So unless a record says otherwise, a holder that left for a restart is done without.
func (p *planning) minimumWithout(awaited []string, basis *layoutBasis) int {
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
