package diagnose

import (
	"errors"
	"fmt"

	"github.com/strand/strand/helix"
)

// A Severity says how much a problem matters. Worse ones are greater.
type Severity int

// The severities.
const (
	OK       Severity = iota
	Notice            // Someone meant it, or it is part of a rollout.
	Warning           // Everything is served, with less margin than it should be.
	Critical          // Something is not served, or may not be and nobody would know.
)

func (s Severity) String() string {
	return [...]string{"ok", "notice", "warning", "critical"}[s]
}

// MarshalText returns the severity's name.
func (s Severity) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// A Kind is a problem's name for scripts.
type Kind string

// The kinds of problem.
const (
	Unread           Kind = "unread"
	StaleView        Kind = "stale_view"
	NoLeader         Kind = "no_leader"
	NeedsJava        Kind = "needs_java"
	QuotaExceeded    Kind = "quota_exceeded"
	WriteFailed      Kind = "write_failed"
	Oversized        Kind = "oversized"
	AwaitingHolder   Kind = "awaiting_holder"
	NoReplica        Kind = "no_replica"
	NoTopState       Kind = "no_top_state"
	Paused           Kind = "paused"
	InMaintenance    Kind = "maintenance"
	ErrorReplicas    Kind = "error_replicas"
	Unreadable       Kind = "unreadable_records"
	BadSetting       Kind = "bad_setting"
	StuckMessages    Kind = "stuck_messages"
	InstanceOffline  Kind = "instance_offline"
	NoCapacity       Kind = "no_capacity"
	OverCapacity     Kind = "over_capacity"
	NoRoom           Kind = "no_room"
	NotConverged     Kind = "not_converged"
	InstanceDisabled Kind = "instance_disabled"
	ResourceDisabled Kind = "resource_disabled"
	GateBlocked      Kind = "capability_blocked"
	GateHeld         Kind = "capability_held"
)

// kinds orders the problems of one severity, causes before their effects.
var kinds = []Kind{
	Unread, StaleView, QuotaExceeded, NoLeader, NeedsJava, WriteFailed, Oversized,
	AwaitingHolder, NoReplica, NoTopState, Paused, InMaintenance,
	BadSetting, ErrorReplicas, Unreadable, StuckMessages, InstanceOffline, NoCapacity, OverCapacity, NoRoom,
	NotConverged, InstanceDisabled, ResourceDisabled, GateBlocked, GateHeld,
}

// A Problem is all that is wrong in one way with a cluster, or with one of its
// resources, instances or capabilities.
type Problem struct {
	Severity   Severity `json:"severity"`
	Kind       Kind     `json:"kind"`
	Resource   string   `json:"resource,omitempty"`
	Instance   string   `json:"instance,omitempty"`
	Capability string   `json:"capability,omitempty"`
	// Holders is all the instances that an awaiting_holder problem waits for, sorted.
	Holders []string `json:"holders,omitempty"`
	// Summary is a sentence that names its subject, with no capital or full stop.
	Summary string `json:"summary"`
	Cases
}

// Cases counts the partitions, replicas, messages or records that a problem
// touches, and describes the first few.
type Cases struct {
	Count    int      `json:"count,omitempty"`
	Examples []string `json:"examples,omitempty"`
}

const maxExamples = 5

// More returns how many cases have no example.
func (c Cases) More() int { return c.Count - len(c.Examples) }

func (c *Cases) note(example string) {
	c.Count++
	if len(c.Examples) < maxExamples {
		c.Examples = append(c.Examples, example)
	}
}

// of counts the cases in words, as in "3 replicas".
func (c Cases) of(noun string) string {
	if c.Count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", c.Count, noun)
}

func because(summary, reason string) string {
	if reason == "" {
		return summary
	}
	return summary + ": " + reason
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

func absent(err error) bool { return errors.Is(err, helix.ErrNotFound) }
