package spectator

import (
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
)

// Sessions is the topic of what instances leave behind when they stop: the record
// INSTANCES/{instance}/HISTORY, and the current states of each stored session in
// INSTANCES/{instance}/CURRENTSTATES. Read them with [Snapshot.Records]. It is for the
// named instances, or else for all that have a config, and then includes the configs.
func Sessions(instances ...string) Topic {
	if len(instances) == 0 {
		return topic(layout.InstanceConfigs, everyInstancesSessionsRule)
	}
	var t Topic
	for _, instance := range instances {
		t.wants = append(t.wants, sessionsOf(instance)...)
	}
	return t
}

var (
	sessionsRule               = &rule{Name: "sessions", List: true, Child: recordsRule}
	everyInstancesSessionsRule = &rule{Name: "every instance's sessions", List: true, Child: configuredRule}

	configuredRule = &rule{Name: "configured", Then: func(path, _ string, _ value) []want {
		_, instance := core.Split(path)
		return sessionsOf(instance)
	}}
)

func sessionsOf(instance string) []want {
	return []want{
		{Path: string(layout.History(instance)), Rule: recordRule},
		{Path: string(layout.Sessions(instance)), Rule: sessionsRule},
	}
}
