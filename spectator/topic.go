package spectator

import (
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/watch"
	"github.com/strand/strand/pinot"
)

// A Topic is a part of a cluster to watch. What is missing is watched for.
type Topic struct{ wants []want }

type (
	want = watch.Want[value]
	rule = watch.Rule[value]
)

// Topics returns one topic made of several.
func Topics(topics ...Topic) Topic { return Topic{wants: wantsOf(topics)} }

// LiveInstances is the topic of [Snapshot.LiveInstances].
func LiveInstances() Topic { return Records(layout.LiveInstances) }

// InstanceConfigs is the topic of [Snapshot.InstanceConfigs].
func InstanceConfigs() Topic { return Records(layout.InstanceConfigs) }

// ResourceConfigs is the topic of [Snapshot.ResourceConfigs].
func ResourceConfigs() Topic { return Records(layout.ResourceConfigs) }

// ClusterConfig is the topic of [Snapshot.ClusterConfig].
func ClusterConfig() Topic { return Records(layout.ClusterConfigs) }

// StateModels is the topic of [Snapshot.StateModels].
func StateModels() Topic { return Records(layout.StateModels) }

// IdealStates is the topic of [Snapshot.IdealStates], for the named resources or
// else for all.
func IdealStates(resources ...string) Topic { return someOrAll(layout.IdealStates, resources) }

// ExternalViews is the topic of [Snapshot.ExternalViews], for the named
// resources or else for all.
func ExternalViews(resources ...string) Topic { return someOrAll(layout.ExternalViews, resources) }

// TargetViews is the topic of [Snapshot.TargetViews].
func TargetViews() Topic { return Records(layout.TargetViews) }

// CustomizedViews is the topic of [Snapshot.CustomizedViews].
func CustomizedViews(stateType string) Topic { return Records(layout.CustomizedViews.Child(stateType)) }

// Controller is the topic of [Snapshot.Leader], and of the records
// CONTROLLER/PAUSE and CONTROLLER/MAINTENANCE.
func Controller() Topic {
	return Topics(Record(layout.Leader), Record(layout.Offer), Record(layout.Pause), Record(layout.Maintenance))
}

// CurrentStates is the topic of [Snapshot.CurrentStates] and [Snapshot.Holders].
// It includes the live instances.
func CurrentStates() Topic { return topic(layout.LiveInstances, currentStatesRule) }

// TaskStates is the topic of [Snapshot.TaskStates]. It includes the live instances.
func TaskStates() Topic { return topic(layout.LiveInstances, taskStatesRule) }

// CustomizedStates is the topic of [Snapshot.CustomizedStates], for live
// instances. It includes those.
func CustomizedStates(stateType string) Topic {
	return Topic{wants: []want{{Path: string(layout.LiveInstances), Rule: customizedStatesRule, Arg: stateType}}}
}

// Messages is the topic of [Snapshot.Messages], for the named instances or else
// for the live ones. As in Java, each message is read once.
func Messages(instances ...string) Topic {
	if len(instances) == 0 {
		return topic(layout.LiveInstances, liveQueuesRule)
	}
	var t Topic
	for _, instance := range instances {
		t.wants = append(t.wants, want{Path: string(layout.Messages(instance)), Rule: queueRule})
	}
	return t
}

// Property is the topic of one record of the property store.
func Property(path helix.Path) Topic { return Record(property(path)) }

// Properties is the topic of the records in a directory of the property store.
func Properties(dir helix.Path) Topic { return Records(property(dir)) }

// PropertyNames is the topic of the names alone in a directory of the property
// store.
func PropertyNames(dir helix.Path) Topic { return Names(property(dir)) }

// Segments is the topic of [Snapshot.Segments], for one Pinot table with its type. It takes
// far less memory than [Properties] of the same directory, since only what is parsed is kept.
func Segments(table string) Topic { return topic(property(pinot.SegmentsDir(table)), segmentsRule) }

// Record is the topic of any one record, by its path within the cluster.
func Record(path helix.Path) Topic { return topic(path, recordRule) }

// Records is the topic of the records in any directory of the cluster.
func Records(dir helix.Path) Topic { return topic(dir, recordsRule) }

// Names is the topic of the names alone in any directory of the cluster.
func Names(dir helix.Path) Topic { return topic(dir, namesRule) }

func topic(path helix.Path, r *rule) Topic {
	return Topic{wants: []want{{Path: string(path), Rule: r}}}
}

func property(path helix.Path) helix.Path {
	return helix.Path(core.Join(string(layout.PropertyStore), string(path)))
}

func someOrAll(dir helix.Path, names []string) Topic {
	if len(names) == 0 {
		return Records(dir)
	}
	var t Topic
	for _, name := range names {
		t.wants = append(t.wants, want{Path: string(dir.Child(name)), Rule: recordRule})
	}
	return t
}

func wantsOf(topics []Topic) []want {
	var wants []want
	for _, t := range topics {
		wants = append(wants, t.wants...)
	}
	return wants
}

// The rules by which the cache goes from a topic's path to the nodes that it watches.
// A message is read once and not watched. Any other record that turns out to be in
// buckets has those watched too.
var (
	namesRule    = &rule{Name: "names", List: true}
	bucketsRule  = &rule{Name: "buckets", List: true, Child: &rule{Name: "bucket"}}
	recordsRule  = &rule{Name: "records", List: true, Child: recordRule}
	segmentsRule = &rule{Name: "segments", List: true, Child: &rule{Name: "segment", Abridged: true}}
	queueRule    = &rule{Name: "queue", List: true, Child: &rule{Name: "message", Once: true}}
	recordRule   = &rule{Name: "record", Then: func(path, _ string, v value) []want {
		if !v.bucketed() {
			return nil
		}
		return []want{{Path: path, Rule: bucketsRule}}
	}}

	currentStatesRule    = forEachLive("current states", recordsRule, currentStatesDir)
	taskStatesRule       = forEachLive("task states", recordsRule, taskStatesDir)
	customizedStatesRule = forEachLive("customized states", recordsRule, customizedStatesDir)
	liveQueuesRule       = forEachLive("queues", queueRule, queueDir)
)

func currentStatesDir(instance, session, _ string) helix.Path {
	return layout.Sessions(instance).Child(session)
}

func taskStatesDir(instance, session, _ string) helix.Path {
	return layout.TaskSessions(instance).Child(session)
}

func customizedStatesDir(instance, _, stateType string) helix.Path {
	return layout.CustomizedStates(instance).Child(stateType)
}

func queueDir(instance, _, _ string) helix.Path { return layout.Messages(instance) }

// forEachLive applies a rule to one directory of each live instance.
func forEachLive(name string, r *rule, dir func(instance, session, arg string) helix.Path) *rule {
	follow := func(path, arg string, v value) []want {
		_, instance := core.Split(path)
		return []want{{Path: string(dir(instance, pickLive(&v).Session(), arg)), Rule: r}}
	}
	return &rule{Name: name, List: true, Child: &rule{Name: "live", Then: follow}}
}
