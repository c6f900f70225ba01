package planner

import (
	"fmt"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/placement"
)

// A placed is a placement and what it was made for. It stands while those do,
// so that a move in progress is not thought over at every step.
type placed struct {
	ideal   *helix.IdealState
	members members
	lists   map[string][]string
	// reserved holds, by partition, the awaited and unknown instances with a replica.
	reserved map[string][]string
	wanted   map[string]int // How many replicas each list should have.
}

// members sorts the instances by what they can do for a resource. The replicas
// of all others are to move away.
type members struct {
	active  []placement.Instance
	awaited []string // Lost or disabled, but within the delay.
	unknown []string // Live, with no readable config.
	// picky holds the active instances that have partitions disabled.
	picky []picky
}

type picky struct {
	name   string
	config *instanceconfig.Config
}

func (m members) equal(other members) bool {
	return slices.Equal(m.active, other.active) && slices.Equal(m.awaited, other.awaited) &&
		slices.Equal(m.unknown, other.unknown) && slices.Equal(m.picky, other.picky)
}

func (p *planning) fullAuto() (func(*partition), error) {
	p.mentioned, p.throttled = nil, true
	m := p.members()
	replicas, minimum, err := p.replicaCounts(len(m.active))
	if err != nil {
		return nil, err
	}
	if p.cluster.Maintenance || !p.resource.Ideal.Enabled() {
		return func(part *partition) { p.assignInPlace(part, minimum) }, nil
	}
	plan := p.before.placed
	if plan == nil || plan.ideal != p.resource.Ideal || !plan.members.equal(m) {
		plan = p.place(m, replicas, minimum)
	}
	p.memory.placed = plan
	return func(part *partition) {
		if part.listed {
			part.minimum = minimum
			p.assignPlaced(part, plan, replicas)
		}
	}, nil
}

func (p *planning) replicaCounts(active int) (replicas, minimum int, err error) {
	text := p.resource.Field("REPLICAS")
	if replicas = int(number(text, -1)); text == anyLiveInstance {
		replicas = max(active, 1)
	}
	// A count of 0 is how Java leaves a resource that is not set up yet. Taking it
	// at its word would drop every replica.
	if replicas <= 0 && slices.ContainsFunc(p.partitions, func(part *partition) bool { return part.listed }) {
		return 0, 0, fmt.Errorf("%w: REPLICAS is %q, and FULL_AUTO needs 1 or more", helix.ErrBadRecord, text)
	}
	replicas = min(replicas, p.model.capacity())
	if minimum = int(number(p.resource.Field("MIN_ACTIVE_REPLICAS"), -1)); minimum < 0 {
		minimum = replicas
	}
	return replicas, min(minimum, replicas), nil
}

func (p *planning) members() (m members) {
	tag := p.resource.Field("INSTANCE_GROUP_TAG")
	for _, name := range p.cluster.Names {
		switch i := p.cluster.Instances[name]; {
		case i.Config == nil:
			if i.live() {
				m.unknown = append(m.unknown, name)
			}
		case tag != "" && !i.Config.HasTag(tag):
		case i.live() && i.Config.Enabled():
			zone, err := p.cluster.Settings.Zone(i.Config)
			m.active = append(m.active, placement.Instance{Name: name, Zone: zone, Open: err == nil && p.capable(name)})
			if len(i.Config.DisabledPartitions()) > 0 {
				m.picky = append(m.picky, picky{name, i.Config})
			}
		default:
			if until, ok := p.cluster.awaited(p.resource.Ideal, i); ok {
				m.awaited = append(m.awaited, name)
				p.wakeAt(until)
			}
		}
	}
	return m
}

func (p *planning) capable(instance string) bool {
	for name, revision := range p.spec.Required {
		if p.cluster.Revision(instance, name) < revision {
			return false
		}
	}
	return true
}

// place starts from the replicas that exist, never from an earlier plan, so a
// new leader comes to keep what it finds.
func (p *planning) place(m members, replicas, minimum int) *placed {
	plan := &placed{
		ideal: p.resource.Ideal, members: m,
		lists: map[string][]string{}, reserved: map[string][]string{}, wanted: map[string]int{},
	}
	req := placement.Request{
		Resource: p.resource.Name, Instances: m.active,
		MaxPerInstance: int(number(p.resource.Field("MAX_PARTITIONS_PER_INSTANCE"), 0)),
	}
	for _, part := range p.partitions {
		if !part.listed {
			continue
		}
		awaited, unknown := p.holdersAmong(m.awaited, part), p.holdersAmong(m.unknown, part)
		next := placement.Partition{
			Name: part.name, Replicas: max(max(replicas-len(awaited), minimum)-len(unknown), 0), Tops: p.model.tops(),
			Pinned: len(awaited)+len(unknown) > 0,
		}
		for _, i := range m.picky {
			if i.config.PartitionDisabled(p.resource.Name, part.name) {
				next.Barred = append(next.Barred, i.name)
			}
		}
		for _, r := range p.holders(part) {
			next.Holders = append(next.Holders, r.Name)
			if p.standing(r) > risingToTop {
				continue
			}
			if next.AtTop++; r.Config == nil {
				next.Tops = max(next.Tops-1, 0) // It cannot be told to let go.
			}
		}
		req.Partitions = append(req.Partitions, next)
		plan.reserved[part.name], plan.wanted[part.name] = append(awaited, unknown...), next.Replicas
	}
	for i, list := range placement.Place(req) {
		plan.lists[req.Partitions[i].Name] = list
	}
	return plan
}

func (p *planning) holdersAmong(instances []string, part *partition) (holders []string) {
	for _, name := range instances {
		if p.resource.States[name].State(part.name) != "" || !p.cluster.Instances[name].live() && p.resource.Held(name, part.name) {
			holders = append(holders, name)
		}
	}
	return holders
}

// holders returns the replicas that exist or are being made, the best first.
func (p *planning) holders(part *partition) []*replica {
	holders := slices.DeleteFunc(slices.Clone(part.replicas), func(r *replica) bool {
		if r.pending != nil {
			return r.pending.To == helix.Dropped
		}
		return !r.stored
	})
	slices.SortStableFunc(holders, p.byState)
	return holders
}

// assignInPlace moves no replica, but still fails over.
func (p *planning) assignInPlace(part *partition, minimum int) {
	if !part.listed {
		return
	}
	var list []string
	for _, r := range p.holders(part) {
		list = append(list, r.Name)
	}
	part.minimum = minimum
	p.assignList(part, list)
}

// assignPlaced follows the placement, but lets a replica go only once another
// is up in its stead.
func (p *planning) assignPlaced(part *partition, plan *placed, replicas int) {
	list, reserved, wanted := plan.lists[part.name], plan.reserved[part.name], plan.wanted[part.name]
	short := len(list) < wanted
	if short && p.Err == nil {
		p.Err = fmt.Errorf("partition %s has a place for %d of %d replicas: too few instances are live, enabled, tagged and capable",
			part.name, len(list), wanted)
	}
	missing, working := wanted, 0
	var leaving, failing []*replica
	for _, r := range p.holders(part) {
		switch works := p.works(part, r); {
		case slices.Contains(reserved, r.Name):
			if p.rest(r); works {
				working++
			}
		case slices.Contains(list, r.Name):
			if works {
				missing, working = missing-1, working+1
			}
		case works:
			leaving = append(leaving, r)
		default:
			failing = append(failing, r)
		}
	}
	list = slices.Clip(list)
	for _, r := range append(leaving, failing...) {
		// A place that is only reserved does no work, so it justifies no drop. An
		// evacuation still goes ahead, down to the minimum.
		needed := p.works(part, r) && (working < max(part.minimum, 1) || working < replicas && r.managed() && r.Config.Enabled())
		if missing <= 0 && !needed {
			continue
		}
		if missing--; p.works(part, r) {
			working++
		}
		if p.rest(r); short || p.model.serves(r.state) {
			list = append(list, r.Name)
		}
	}
	p.assignList(part, list)
}

// works reports whether a replica serves, and is not about to stop.
func (p *planning) works(part *partition, r *replica) bool {
	return p.model.serves(r.state) && !p.disabled(part, r) && (r.pending == nil || p.model.serves(r.pending.To))
}
