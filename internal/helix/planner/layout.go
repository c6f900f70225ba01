package planner

import (
	"slices"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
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
}

// A layoutBasis is all that a layout is made from, but for where the replicas are.
// It sorts the instances by what they can do for the resource. The replicas of any
// instance that it does not name are to move away.
type layoutBasis struct {
	partitions        []string
	replicas, minimum int
	minimumIsSet      bool // Whether a record gives the minimum.
	leaders           int
	maxPerInstance    int

	usable       []placement.Instance // Live, enabled and tagged.
	awaited      []string             // Lost or disabled, but within the delay.
	unconfigured []string             // Live, with no readable config.
	// restricted holds the usable instances that have some partitions disabled.
	restricted []restrictedInstance
}

type restrictedInstance struct {
	name   string
	config *instanceconfig.Config
}

func (b layoutBasis) equal(other layoutBasis) bool {
	return slices.Equal(b.partitions, other.partitions) &&
		b.replicas == other.replicas &&
		b.minimum == other.minimum &&
		b.minimumIsSet == other.minimumIsSet &&
		b.leaders == other.leaders &&
		b.maxPerInstance == other.maxPerInstance &&
		slices.Equal(b.usable, other.usable) &&
		slices.Equal(b.awaited, other.awaited) &&
		slices.Equal(b.unconfigured, other.unconfigured) &&
		slices.Equal(b.restricted, other.restricted)
}

// Missed returns the lost instances whose last current states a plan needs. Those are
// the awaited ones, and all of them while some partition's holders are not on record.
func Missed(c *Cluster, r *Resource) []string {
	isLive := func(name string) bool { return c.Instances[name].Live() }
	lost := slices.DeleteFunc(slices.Clone(c.Names), isLive)
	if len(lost) == 0 {
		return nil
	}
	unvouched := func(partition string) bool { return !r.Vouches(partition) }
	if Remembers(c, r) && slices.ContainsFunc(r.Ideal.Partitions(), unvouched) {
		return lost
	}
	return slices.DeleteFunc(awaited(c, r), isLive)
}

// awaited returns the instances that are lost or disabled, and still keep their place
// in a resource. Only a FULL_AUTO resource has any.
func awaited(c *Cluster, r *Resource) []string {
	if r.Settings.Mode != helix.FullAuto {
		return nil
	}
	var names []string
	for _, name := range c.Names {
		if awaitedUntil(r, c.Instances[name]).After(c.Now) {
			names = append(names, name)
		}
	}
	return names
}

// awaitedUntil returns when an instance loses its place, or the zero time if it is
// not out or never had one.
func awaitedUntil(r *Resource, i *Instance) time.Time {
	if i.Config == nil || !rules.MayUse(r.Settings.Tag, i.Config) {
		return time.Time{}
	}
	if i.Live() {
		return r.Settings.AwaitedUntil(i.Config, time.Time{})
	}
	return r.Settings.AwaitedUntil(i.Config, i.OfflineSince)
}

// Usable reports whether FULL_AUTO placement keeps a resource's replicas on the
// instance, which may be nil.
func (i *Instance) Usable(r *Resource) bool {
	return i.Live() && rules.TakesNewReplicas(i.Config) && rules.MayUse(r.Settings.Tag, i.Config)
}

func (p *planning) layoutBasis() (layoutBasis, error) {
	b := layoutBasis{
		minimumIsSet:   p.resource.Settings.MinActive(rules.Unset) != rules.Unset,
		leaders:        p.model.Leaders(),
		maxPerInstance: max(p.resource.Settings.MaxPerInstance, 0),
		awaited:        awaited(p.cluster, p.resource),
	}
	for _, part := range p.partitions[:p.listed] {
		b.partitions = append(b.partitions, part.name)
	}
	for _, name := range b.awaited {
		p.wakeAt(awaitedUntil(p.resource, p.cluster.Instances[name]))
	}
	for _, name := range p.cluster.Names {
		i := p.cluster.Instances[name]
		if i.Live() && i.Config == nil {
			b.unconfigured = append(b.unconfigured, name)
		}
		if !i.Usable(p.resource) {
			continue
		}
		// One that is in no zone, or is not capable, keeps what it has and gets no more.
		zone, err := p.cluster.Settings.Topology.Zone(i.Config)
		open := err == nil && p.options.Capable(name, p.cluster.Capabilities)
		b.usable = append(b.usable, placement.Instance{Name: name, Zone: zone, Open: open})
		if len(i.Config.DisabledPartitions()) > 0 {
			b.restricted = append(b.restricted, restrictedInstance{name: name, config: i.Config})
		}
	}
	var err error
	b.replicas, b.minimum, err = p.replicaCounts(len(b.usable))
	return b, err
}

// place starts from the replicas that exist, never from an earlier layout, so a new
// leader comes to keep what it finds.
func (p *planning) place(basis layoutBasis) *layout {
	request := placement.Request{
		Resource:       p.resource.Name,
		Instances:      basis.usable,
		MaxPerInstance: basis.maxPerInstance,
	}
	var reserved [][]string
	for _, part := range p.partitions {
		if part.listed {
			next, reservedFor := p.placementOf(part, basis)
			request.Partitions = append(request.Partitions, next)
			reserved = append(reserved, reservedFor)
		}
	}
	l := &layout{basis: basis, start: p.resource.States, places: make(map[string]place, len(request.Partitions))}
	for i, list := range placement.Place(request) {
		asked := request.Partitions[i]
		short := len(list) < asked.Replicas
		l.places[asked.Name] = place{list: list, wanted: asked.Replicas, short: short, reserved: reserved[i]}
	}
	return l
}

// placementOf says what a partition needs placed, and for which instances it has
// places reserved.
func (p *planning) placementOf(part *partition, basis layoutBasis) (placement.Partition, []string) {
	awaited := p.holdersAmong(basis.awaited, part)
	unconfigured := p.holdersAmong(basis.unconfigured, part)
	reserved := slices.Concat(awaited, unconfigured)

	request := placement.Partition{Name: part.name, Tops: p.model.Leaders(), Pinned: len(reserved) > 0}
	for _, i := range basis.restricted {
		if rules.Disabled(i.config, p.resource.Name, part.name) {
			request.Barred = append(request.Barred, i.name)
		}
	}
	working := 0
	for _, r := range p.existing(part) {
		if r.Usable(p.resource) && p.works(part, r) {
			working++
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
	request.Holders = p.holdersToKeep(part, request.Replicas)
	return request, reserved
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
func (p *planning) holdersToKeep(part *partition, places int) []string {
	var kept, unfinished, failed []string
	for _, r := range p.existing(part) {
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
