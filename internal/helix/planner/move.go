package planner

import (
	"reflect"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/rules"
)

// A place is where one partition's replicas should be.
type place struct {
	// list is its preference list, and wanted how many of those should serve.
	list   []string
	wanted int
	// short says that the list lacks instances, so that no replacement can come.
	short bool
	// shortage, unless it is nil, says that they lack room.
	shortage *Shortage
	// reserved holds the instances that keep a replica and are not in the list: the awaited and
	// unconfigured, which count toward the resource's replicas, and those to which a move has failed.
	reserved []string
	// leadersStay has those that lead go on doing so, whatever the order of the list.
	leadersStay bool
}

func (p place) equal(other place) bool {
	sameShortage := p.shortage == other.shortage || reflect.DeepEqual(p.shortage, other.shortage)
	return slices.Equal(p.list, other.list) &&
		p.wanted == other.wanted &&
		slices.Equal(p.reserved, other.reserved) &&
		sameShortage
}

// existing returns the replicas that exist or are being made, the most advanced first.
func (p *planning) existing(part *partition) []*replica {
	found := slices.DeleteFunc(slices.Clone(part.replicas), func(r *replica) bool {
		if r.pending != nil {
			return r.beingDropped()
		}
		return !r.stored && !part.hasData(r)
	})
	slices.SortStableFunc(found, p.byProgress)
	return found
}

func (r *replica) beingDropped() bool { return r.pending != nil && r.pending.To == helix.Dropped }

// works reports whether a replica serves the partition's data, and is not about to stop.
func (p *planning) works(part *partition, r *replica) bool {
	stopping := r.pending != nil && !p.serving.Serves(part.name, r.pending.To)
	void := part.Marks[r.Name] == holders.Void
	return p.serving.Serves(part.name, r.state) && !stopping && !void && !p.disabled(part, r)
}

// servesClients reports whether a replica works where routers can find it.
func (p *planning) servesClients(part *partition, r *replica) bool {
	return p.works(part, r) && !rules.Hidden(r.Config)
}

// assignInPlace moves no replica, but still fails over.
func (p *planning) assignInPlace(part *partition) {
	var list []string
	for _, r := range p.existing(part) {
		list = append(list, r.Name)
	}
	p.assignList(part, list)
}

// assignPlaced leads a partition to its place, but makes before it breaks: a replica that
// has no place there is dropped only once another works in its stead.
func (p *planning) assignPlaced(part *partition, place place) {
	// Unfilled counts the places that no working replica fills, and working
	// the replicas that work and are certain to be kept.
	unfilled, working := place.wanted, 0
	var outgoing []*replica
	for _, r := range p.existing(part) {
		switch {
		case slices.Contains(place.reserved, r.Name):
			p.keepIdle(r)
			if p.works(part, r) {
				working++
			}
		case !slices.Contains(place.list, r.Name):
			outgoing = append(outgoing, r)
		case p.servesClients(part, r):
			unfilled--
			working++
		}
	}

	// Each unfilled place keeps one outgoing replica, the most useful first.
	slices.SortStableFunc(outgoing, func(a, b *replica) int { return p.usefulness(part, b) - p.usefulness(part, a) })
	list := slices.Clip(place.list)
	for _, r := range outgoing {
		// The replicas in the list can be made only once a holder is up, wherever that is.
		onlySource := part.hasData(r) && !part.hasSource
		if unfilled <= 0 && !onlySource && !p.stillNeeded(part, r, working) {
			continue
		}
		unfilled--
		if p.works(part, r) {
			working++
		}
		p.keepIdle(r)
		// Any other that does not serve is brought up only if no replacement can come.
		if p.serving.Serves(part.name, r.state) || onlySource || place.short {
			list = append(list, r.Name)
		}
	}
	if place.leadersStay {
		list = p.leadersFirst(p.existing(part), slices.Clone(list))
	}
	p.assignList(part, list)
}

// usefulness is greatest for a replica that clients can use, and next for one that
// at least works, and so can be copied from.
func (p *planning) usefulness(part *partition, r *replica) int {
	switch {
	case !p.works(part, r):
		return 0
	case !rules.Routable(r.Config):
		return 1
	default:
		return 2
	}
}

// stillNeeded reports whether an outgoing replica must stay although every place is
// filled. That happens where places are reserved for awaited instances: those do no
// work, so they justify no drop.
func (p *planning) stillNeeded(part *partition, r *replica, working int) bool {
	if !p.works(part, r) {
		return false
	}
	belowMinimum := working < max(part.minimum, 1)
	// An evacuation does not wait for the awaited, and goes on down to the minimum.
	// A move that nobody asked for keeps the full count.
	belowCount := working < part.count && rules.TakesNewReplicas(r.Config)
	return belowMinimum || belowCount
}
