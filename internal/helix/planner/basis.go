package planner

import (
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/placement"
	"github.com/strand/strand/internal/helix/rules"
)

// A layoutBasis is all that a layout is made from, but for where the replicas are.
// It sorts the instances by what they can do for the resource. The replicas of any
// instance that it does not name are to move away.
type layoutBasis struct {
	*listing
	replicas, minimum int
	minimumIsSet      bool // Whether a record gives the minimum.
	leaders           int
	maxPerInstance    int
	// everywhere counts the usable instances if each is to have every partition, and is else 0.
	everywhere int

	measure    placement.Measure
	weights    *rules.Weights
	settings   rules.Capacities
	capacities []rules.Amounts // For each usable instance.
	// replicaLimit is the cluster's. Only the placement of weighed resources steers by it.
	replicaLimit int

	usable       []placement.Instance // Live, enabled and tagged.
	awaited      []string             // Lost or disabled, but within the delay.
	unconfigured []string             // Live, with no readable config.
	// someAreLost bears only on what is remembered, and so is not compared.
	someAreLost bool
	// restricted holds the usable instances that have some partitions disabled.
	restricted []restrictedInstance
}

// A listing is the part of a basis that grows with the resource. An amended result shares its base's.
type listing struct {
	partitions []string
	position   map[string]int      // Of each of those.
	pinned     map[string][]string // The lists of the resource config, by partition.
}

func (l *listing) equal(other *listing) bool {
	if l == other {
		return true
	}
	return slices.Equal(l.partitions, other.partitions) && maps.EqualFunc(l.pinned, other.pinned, slices.Equal)
}

func (p *planning) listing() *listing {
	if p.amends() {
		return p.base.basis.listing
	}
	l := &listing{position: make(map[string]int, p.result.listed), pinned: map[string][]string{}}
	for _, part := range p.partitions {
		if !part.listed {
			continue
		}
		l.position[part.name] = len(l.partitions)
		l.partitions = append(l.partitions, part.name)
		if list := p.resource.Settings.PinnedList(part.name); len(list) > 0 {
			l.pinned[part.name] = p.expand(list)
		}
	}
	return l
}

type restrictedInstance struct {
	name   string
	config *instanceconfig.Config
}

// treatsPartitionsAs reports whether two bases differ at most in what only placement reads. A
// partition then asks for the same under both, and with the same place has the same plan.
func (b *layoutBasis) treatsPartitionsAs(other *layoutBasis) bool {
	return b.listing.equal(other.listing) &&
		b.replicas == other.replicas &&
		b.minimum == other.minimum &&
		b.minimumIsSet == other.minimumIsSet &&
		b.leaders == other.leaders &&
		b.measure == other.measure &&
		reflect.DeepEqual(b.weights, other.weights) &&
		slices.Equal(b.awaited, other.awaited) &&
		slices.Equal(b.unconfigured, other.unconfigured) &&
		slices.Equal(b.restricted, other.restricted) &&
		b.everywhere == other.everywhere
}

func (b *layoutBasis) equal(other *layoutBasis) bool {
	return b.treatsPartitionsAs(other) &&
		b.maxPerInstance == other.maxPerInstance &&
		b.replicaLimit == other.replicaLimit &&
		reflect.DeepEqual(b.settings, other.settings) &&
		slices.EqualFunc(b.capacities, other.capacities, slices.Equal) &&
		slices.Equal(b.usable, other.usable)
}

// Missed returns the lost instances whose last current states a plan needs. Those are
// the awaited ones, and all of them while some partition's holders are not on record.
// Unvouched says that: the resource [Remembers], and the record does not vouch for all that it lists.
func Missed(c *Cluster, r *Resource, unvouched bool) []string {
	isLive := func(name string) bool { return c.Instances[name].Live() }
	lost := slices.DeleteFunc(slices.Clone(c.Names), isLive)
	if len(lost) == 0 {
		return nil
	}
	if unvouched {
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

func (p *planning) layoutBasis() (*layoutBasis, error) {
	b := &layoutBasis{
		minimumIsSet:   p.resource.Settings.MinActive(rules.Unset) != rules.Unset,
		leaders:        p.model.Leaders(),
		maxPerInstance: max(p.resource.Settings.MaxPerInstance, 0),
		measure:        measureOf(p.resource),
		weights:        p.resource.Weights,
		settings:       p.cluster.Settings.Capacities,
		listing:        p.listing(),
		usable:         p.survey.usable(p.resource, p.options),
		awaited:        awaited(p.cluster, p.resource),
	}
	if p.resource.Settings.FillsEveryInstance(p.model) {
		b.everywhere = len(b.usable)
	}
	if b.measure == placement.ByWeight {
		b.replicaLimit, _ = p.cluster.Settings.ReplicaLimit()
	}
	for _, name := range p.cluster.Names {
		i := p.cluster.Instances[name]
		b.someAreLost = b.someAreLost || !i.Live()
		if i.Live() && i.Config == nil {
			b.unconfigured = append(b.unconfigured, name)
		}
	}
	for n, usable := range b.usable {
		site := p.survey.site(usable.Name)
		if site.restricted {
			config := p.cluster.Instances[usable.Name].Config
			b.restricted = append(b.restricted, restrictedInstance{name: usable.Name, config: config})
		}
		if site.capacity == nil {
			continue
		}
		b.capacities = append(b.capacities, site.capacity)
		if b.weights != nil && slices.Max(site.capacity) == rules.Unset {
			b.usable[n].Unsized = usable.Open
			b.usable[n].Open = false // Or its zone would pass for one that can take a replica.
		}
	}
	var err error
	b.replicas, b.minimum, err = p.replicaCounts(len(b.usable))
	return b, err
}

// measureOf weighs a WAGED resource even if it has no weights. Java evens those out only in
// their sum, so to make each even by itself would move replicas when Strand takes the lead.
func measureOf(r *Resource) placement.Measure {
	switch {
	case r.Weights != nil || r.Settings.IsWAGED():
		return placement.ByWeight
	case r.Settings.TakesShares():
		return placement.ByShare
	default:
		return placement.BySize
	}
}
