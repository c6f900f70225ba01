package differential

import (
	"fmt"
	"reflect"
	"strings"
)

// A Scenario is a sequence of events, of which the first creates the cluster.
type Scenario struct {
	Seed   uint64
	Events []Event
}

// A Kind is what an event does.
type Kind string

// The kinds of event.
const (
	Create           Kind = "create"
	Add              Kind = "add instance"
	Start            Kind = "start"
	Stop             Kind = "stop"
	Operate          Kind = "set operation"
	Retag            Kind = "change tag"
	Resize           Kind = "change capacity"
	Reweigh          Kind = "change weights"
	FinishSwap       Kind = "finish swap"
	SwitchPartitions Kind = "disable or enable partitions"
	Reset            Kind = "reset errors"
	PutResource      Kind = "write resource"
	Pin              Kind = "pin lists"
	DropResource     Kind = "drop resource"
	Overload         Kind = "add a resource that passes the limit"
	SwitchDelay      Kind = "switch the delay"
	EnterMaintenance Kind = "enter maintenance"
	ExitMaintenance  Kind = "exit maintenance"
	HandOver         Kind = "hand over"
)

// A Manner is what surrounds an event.
type Manner string

// The manners.
const (
	Plainly Manner = ""
	// Paused pauses the cluster before the event, and resumes it afterwards.
	Paused Manner = "while paused"
	// MidFlight holds up the first transitions that the event causes, while the
	// two clusters exchange their kinds of controller.
	MidFlight Manner = "with a hand-over in mid-flight"
)

// An Event is one change. Its particulars are the difference between Before and After.
type Event struct {
	Kind Kind
	// Subject names the instance or resource that changes.
	Subject       string
	Manner        Manner
	Before, After Cluster
}

func (e Event) String() string {
	text := strings.Join(strings.Fields(fmt.Sprint(e.Kind, " ", e.Subject, " ", e.Manner)), " ")
	if r, ok := e.After.resource(e.Subject); ok {
		return text + ": " + r.String()
	}
	if in := e.After.instance(e.Subject); in.Name != "" {
		return text + ": " + in.String()
	}
	return text
}

// String describes the cluster as it is created, and then each event.
func (s Scenario) String() string {
	var text strings.Builder
	first := s.Events[0].After
	fmt.Fprintf(&text, "seed %d on Helix %s: %s\n", s.Seed, first.Helix, brief(first.Settings))
	for _, in := range first.Instances {
		fmt.Fprintf(&text, "    %s\n", in)
	}
	for _, r := range first.Resources {
		fmt.Fprintf(&text, "    %s\n", r)
	}
	for number, e := range s.Events {
		fmt.Fprintf(&text, "%2d. %s\n", number, e)
	}
	return text.String()
}

func (in Instance) String() string {
	type fields Instance
	return brief(fields(in))
}

func (r Resource) String() string {
	type fields Resource
	return brief(fields(r))
}

func (m Model) String() string { return m.Name }

// brief prints the fields of a struct that are set.
func brief[T any](value T) string {
	var set []string
	for field, content := range reflect.ValueOf(value).Fields() {
		if !content.IsZero() {
			set = append(set, fmt.Sprintf("%s=%v", field.Name, content))
		}
	}
	return strings.ReplaceAll(strings.Join(set, " "), "map[", "[")
}
