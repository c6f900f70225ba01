package inputs

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/spectator"
)

// A JavaNeed is one reason why a cluster needs Java's controller.
type JavaNeed struct {
	// Resource is empty unless the reason lies in a resource's records.
	Resource string
	// Reason names its subject, and has no capital or full stop.
	Reason string
}

// JavaNeeds follows why a cluster needs Java's controller, from one snapshot to the next.
// The zero value has seen none.
type JavaNeeds struct {
	last    *spectator.Snapshot
	reasons map[javaSource]JavaNeed
}

// A javaSource is where one reason lies.
type javaSource struct {
	kind javaSourceKind
	name string
}

type javaSourceKind int

// The kinds of source, in the order in which their reasons are listed.
const (
	inIdealState javaSourceKind = iota
	inResourceConfig
	inClusterConfig
	inInstanceConfig
	inLiveInstance
)

// NeedsJava returns why a cluster needs Java's controller, or nil if it does not. The
// snapshot must have the ideal states, the live instances and all configs.
func NeedsJava(snap *spectator.Snapshot) []JavaNeed {
	var needs JavaNeeds
	needs.Update(snap)
	return needs.All()
}

// Any reports whether the cluster needs Java's controller.
func (n *JavaNeeds) Any() bool { return len(n.reasons) > 0 }

// All returns the reasons, in a stable order.
func (n *JavaNeeds) All() []JavaNeed {
	sources := slices.SortedFunc(maps.Keys(n.reasons), func(a, b javaSource) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.name, b.name))
	})
	var all []JavaNeed
	for _, source := range sources {
		all = append(all, n.reasons[source])
	}
	return all
}

// Update takes in a newer snapshot, at the cost of what has changed. It reports whether
// the reasons have. A record that cannot be read gives none.
func (n *JavaNeeds) Update(snap *spectator.Snapshot) (changed bool) {
	if n.reasons == nil {
		n.reasons = map[javaSource]JavaNeed{}
	}
	for _, source := range n.changedSources(snap) {
		need := JavaNeed{Reason: reasonIn(snap, source)}
		if need.Reason == n.reasons[source].Reason {
			continue
		}
		changed = true
		if source.kind == inIdealState || source.kind == inResourceConfig {
			need.Resource = source.name
		}
		if need.Reason == "" {
			delete(n.reasons, source)
		} else {
			n.reasons[source] = need
		}
	}
	n.last = snap
	return changed
}

// changedSources returns the sources that may give another reason than they last did.
func (n *JavaNeeds) changedSources(snap *spectator.Snapshot) []javaSource {
	var sources []javaSource
	add := func(kind javaSourceKind, names []string) {
		for _, name := range names {
			sources = append(sources, javaSource{kind: kind, name: name})
		}
	}
	ideals := changedNames(n.last, snap, (*spectator.Snapshot).IdealStates)
	add(inIdealState, ideals)
	add(inResourceConfig, changedNames(n.last, snap, (*spectator.Snapshot).ResourceConfigs))
	add(inClusterConfig, changedNames(n.last, snap, clusterConfigs))
	add(inInstanceConfig, changedNames(n.last, snap, (*spectator.Snapshot).InstanceConfigs))

	add(inLiveInstance, changedNames(n.last, snap, (*spectator.Snapshot).LiveInstances))
	if slices.Contains(ideals, rules.PinotLeadResource) {
		add(inLiveInstance, snap.LiveInstances().Names())
	}
	return sources
}

func clusterConfigs(snap *spectator.Snapshot) spectator.Set[*helix.Record] {
	return snap.Records(layout.ClusterConfigs)
}

// changedNames returns the names that differ in one set of two snapshots. Before may be nil.
func changedNames[T any](before, after *spectator.Snapshot, set func(*spectator.Snapshot) spectator.Set[T]) []string {
	var since spectator.Set[T]
	if before != nil {
		since = set(before)
	}
	return slices.Collect(set(after).Changes(since))
}

// reasonIn returns the reason that a source gives, or "".
func reasonIn(snap *spectator.Snapshot, source javaSource) string {
	switch source.kind {
	case inIdealState:
		return reasonInIdealState(snap, source.name)
	case inResourceConfig:
		return reasonInResourceConfig(snap, source.name)
	case inClusterConfig:
		config, err := snap.ClusterConfig()
		if err != nil || source.name != snap.Cluster() {
			return ""
		}
		return sets("the cluster config", rules.JavaSettings(rules.ClusterConfig, config))
	case inInstanceConfig:
		config, err := snap.InstanceConfigs().Get(source.name)
		if err != nil {
			return ""
		}
		return sets("the config of instance "+source.name, rules.JavaSettings(rules.InstanceConfig, config.Record()))
	default:
		if !isPinotController(snap, source.name) {
			return ""
		}
		return "Pinot's controller " + source.name + " may submit a task at any time"
	}
}

func reasonInIdealState(snap *spectator.Snapshot, name string) string {
	ideal, err := snap.IdealStates().Get(name)
	if err != nil {
		return ""
	}
	resource := rules.NewResource(ideal, nil, rules.Cluster{})
	if err := resource.NeedsJava(); err != nil {
		return name + ": " + strings.TrimPrefix(err.Error(), errors.ErrUnsupported.Error()+": ")
	}
	// Its lists and maps are partitions, of which there may be very many.
	settings := &helix.Record{ID: name, Simple: ideal.View().Fields()}
	return sets("the ideal state of "+name, rules.JavaSettings(rules.IdealState, settings))
}

func reasonInResourceConfig(snap *spectator.Snapshot, name string) string {
	config, err := snap.ResourceConfigs().Get(name)
	if err != nil {
		return ""
	}
	if rules.IsTaskConfig(config) {
		return name + " is a workflow or job of the Task framework"
	}
	return sets("the config of resource "+name, rules.JavaSettings(rules.ResourceConfig, config))
}

// sets says that a record has some settings, or is "" if there are none.
func sets(record string, settings []string) string {
	if len(settings) == 0 {
		return ""
	}
	return record + " sets " + strings.Join(settings, ", ")
}

// isPinotController reports whether an instance is live, and is Pinot's own controller. Pinot
// demands the prefix of its controllers, but any other member may have it too.
func isPinotController(snap *spectator.Snapshot, instance string) bool {
	live, err := snap.LiveInstances().Get(instance)
	if err != nil || rules.IsStrandMember(live) || capability.PinotType(instance) != capability.Controller {
		return false
	}
	return !isMissing(snap.IdealStates().Err(rules.PinotLeadResource))
}
