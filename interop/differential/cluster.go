package differential

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// A Cluster is all that an operator has set up, and which instances run.
type Cluster struct {
	Helix string // The release of the participants and of Java's controller.
	Settings
	Instances []Instance
	Resources []Resource
}

// Settings are those of the whole cluster. A zero value leaves one unset.
type Settings struct {
	Zoned        bool
	Delay        bool // An hour, so that no delay runs out during a scenario.
	DelayOff     bool
	Cancellation bool
	Relay        bool   // P2P_MESSAGE_ENABLED
	Persist      string // The field that asks for persisted assignments.
	Throttle     Throttle
	Constraint   int // The most transitions at once on an instance.
	// ErrorThreshold is how many partitions of a resource may be in ERROR
	// before balancing halts.
	ErrorThreshold int
	// MaxOffline instances may be out of service before maintenance begins. With
	// AutoExit it ends when one fewer than that are.
	MaxOffline int
	AutoExit   bool
	// Limit is MAX_PARTITIONS_PER_INSTANCE, over all resources.
	Limit int
	// Keys is how many kinds of capacity there are.
	Keys int
}

// A Throttle is an entry of STATE_TRANSITION_THROTTLE_CONFIGS.
type Throttle struct {
	Type, Scope string
	Max         int
}

// An Operation is what an operator has asked of an instance.
type Operation string

// The operations. SwitchedOff is HELIX_ENABLED=false, which came before DISABLE.
const (
	Enabled     Operation = "ENABLE"
	Disabled    Operation = "DISABLE"
	SwitchedOff Operation = "HELIX_ENABLED=false"
	Evacuating  Operation = "EVACUATE"
	Unknown     Operation = "UNKNOWN"
	SwappingIn  Operation = "SWAP_IN"
)

func (o Operation) disables() bool { return o == Disabled || o == SwitchedOff }

// assignable reports whether FULL_AUTO may keep a place for an instance with this operation.
func (o Operation) assignable() bool { return o == Enabled || o.disables() }

// An Instance is a participant's config, and whether it runs.
type Instance struct {
	Name string
	// Zone and Host make up its DOMAIN. The two instances of a swap share them.
	Zone, Host string
	Tagged     bool
	Live       bool
	Operation  Operation
	// Off lists its disabled partitions, and Failing those that it fails to load.
	Off, Failing []string
	// Capacity is zero if it has the cluster's default.
	Capacity Amounts
}

// A Mode is a REBALANCE_MODE.
type Mode string

// The modes.
const (
	Customized Mode = "CUSTOMIZED"
	SemiAuto   Mode = "SEMI_AUTO"
	FullAuto   Mode = "FULL_AUTO"
)

// A Resource is an ideal state and a resource config.
type Resource struct {
	Name       string
	Mode       Mode
	Model      Model
	Partitions int
	Replicas   int
	Disabled   bool
	Batch      bool
	Buckets    bool
	// Maps is the placement in CUSTOMIZED. Lists is that in SEMI_AUTO, and in
	// FULL_AUTO the lists that the resource config pins.
	Maps  View
	Lists map[string][]string

	// The rest bears on FULL_AUTO alone. A zero value leaves a setting unset.
	Tagged          bool
	Delay           bool
	MinActive       int
	ConfigMinActive int
	Limit           int // MAX_PARTITIONS_PER_INSTANCE
	Crush           bool
	WAGED           bool
	Weights         map[string]Amounts // By partition. Any other has the default.
}

func (c Cluster) clone() Cluster {
	c.Instances = slices.Clone(c.Instances)
	c.Resources = slices.Clone(c.Resources)
	for i := range c.Resources {
		r := &c.Resources[i]
		r.Maps = maps.Clone(r.Maps)
		r.Lists = maps.Clone(r.Lists)
	}
	return c
}

// oldHelix reports whether the release is the one that has no DISABLE, UNKNOWN or
// SWAP_IN, and applies EVACUATE to FULL_AUTO's lists alone.
func (c Cluster) oldHelix() bool { return c.Helix == "1.3.2" }

// instance returns the zero Instance if there is none of that name.
func (c Cluster) instance(name string) Instance {
	for _, in := range c.Instances {
		if in.Name == name {
			return in
		}
	}
	return Instance{}
}

func (c Cluster) resource(name string) (Resource, bool) {
	for _, r := range c.Resources {
		if r.Name == name {
			return r, true
		}
	}
	return Resource{}, false
}

// twin returns the instance that shares a host's place with in, if any does.
func (c Cluster) twin(in Instance) (Instance, bool) {
	for _, other := range c.Instances {
		if other.Host == in.Host && other.Name != in.Name {
			return other, true
		}
	}
	return Instance{}, false
}

// eligible returns the instances on which FULL_AUTO may run replicas of r.
func (c Cluster) eligible(r Resource) []Instance {
	return filter(c.Instances, r.mayRunOn)
}

// delays reports whether r waits for an instance that goes out of service.
func (c Cluster) delays(r Resource) bool { return (c.Delay || r.Delay) && !c.DelayOff }

// waiting reports whether r is keeping places for some instance.
func (c Cluster) waiting(r Resource) bool {
	awaited := func(in Instance) bool { return r.fits(in) && in.Operation.assignable() && !in.inService() }
	return c.delays(r) && slices.ContainsFunc(c.Instances, awaited)
}

// wanted is the number of replicas that a FULL_AUTO partition of r can have.
func (c Cluster) wanted(r Resource) int {
	if r.Model.Everywhere {
		return len(c.eligible(r))
	}
	return min(r.copies(), len(c.eligible(r)))
}

func (in Instance) inService() bool { return in.Live && in.Operation == Enabled }

func (in Instance) leaving() bool { return in.Operation == Evacuating || in.Operation == Unknown }

func (r Resource) fits(in Instance) bool { return in.Tagged || !r.Tagged }

func (r Resource) mayRunOn(in Instance) bool { return in.inService() && r.fits(in) }

func (r Resource) partition(number int) string { return fmt.Sprint(r.Name, "_", number) }

func (r Resource) partitions() []string {
	names := make([]string, r.Partitions)
	for number := range names {
		names[number] = r.partition(number)
	}
	return names
}

func (r Resource) has(partition string) bool { return slices.Contains(r.partitions(), partition) }

// copies is how many replicas a FULL_AUTO partition asks for. A model's fixed count overrules a smaller REPLICAS.
func (r Resource) copies() int { return max(r.Replicas, r.Model.Leaders) }

func (r Resource) minActive() int { return cmp.Or(r.ConfigMinActive, r.MinActive, r.Replicas) }

func filter[T any](all []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range all {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// keysOf returns the keys that any of the maps has, sorted.
func keysOf[M ~map[string]V, V any](all ...M) []string {
	var keys []string
	for _, m := range all {
		keys = slices.AppendSeq(keys, maps.Keys(m))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
