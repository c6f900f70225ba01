package inputs

import (
	"slices"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/spectator"
)

// Topic is what [ReadCluster] and [PlansAsWeDo] read, and [Resource] for the named resources or else for all.
// To plan a named one of which [AnyJoint] is true takes the topic of all.
func Topic(resources ...string) spectator.Topic {
	return spectator.Topics(
		spectator.IdealStates(resources...),
		recordsOf(layout.ResourceConfigs, resources),
		recordsOf(holders.Dir, resources),
		spectator.StateModels(),
		spectator.CurrentStates(),
		spectator.Messages(),
		spectator.InstanceConfigs(),
		spectator.Sessions(),
		spectator.ClusterConfig(),
		spectator.Controller(),
		spectator.Record(layout.ControllerHistory),
		capability.Topic(),
	)
}

// TopicWithViews is [Topic] and the same resources' external views.
func TopicWithViews(resources ...string) spectator.Topic {
	return spectator.Topics(Topic(resources...), spectator.ExternalViews(resources...))
}

// recordsOf is the topic of the named resources' records in a directory, or else of all.
func recordsOf(dir helix.Path, resources []string) spectator.Topic {
	if len(resources) == 0 {
		return spectator.Records(dir)
	}
	var topics []spectator.Topic
	for _, name := range resources {
		topics = append(topics, spectator.Record(dir.Child(name)))
	}
	return spectator.Topics(topics...)
}

// AnyJoint reports whether one of some resources is [planner.Resource.Joint].
func AnyJoint(snap *spectator.Snapshot, resources []string) bool {
	bare := &planner.Cluster{Settings: Settings(snap)}
	return slices.ContainsFunc(resources, func(name string) bool {
		r, _ := Resource(snap, bare, NewQueues(), name)
		return r.Joint()
	})
}

// ResourceNames returns the sorted resources that have an ideal state or a live replica.
func ResourceNames(snap *spectator.Snapshot) []string {
	names := slices.Concat(snap.IdealStates().Names(), snap.Reported())
	slices.Sort(names)
	return slices.Compact(names)
}
