package instanceconfig

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/helix/rules/operation"
)

// An Operation is what an operator wants done with an instance.
type Operation string

// Helix's instance operations.
const (
	Enable   Operation = operation.Enable
	Disable  Operation = operation.Disable  // Keeps its replicas, in their initial state.
	Evacuate Operation = operation.Evacuate // Serves until its replicas have moved away.
	SwapIn   Operation = operation.SwapIn   // Mirrors an instance that it will replace.
	Unknown  Operation = operation.Unknown  // Takes no part in the cluster.
)

var operations = []Operation{Enable, Disable, Evacuate, SwapIn, Unknown}

// A Source is who asks for an operation. Each source has one operation at a
// time, and one's Enable does not lift another's Disable.
type Source string

// The sources of operations.
const (
	ByAdmin      Source = "ADMIN" // Overrules all others.
	ByUser       Source = "USER"
	ByAutomation Source = "AUTOMATION"
)

// Operation returns the operation in effect, by the rules of Helix 1.4.3 and later.
func (c *Config) Operation() Operation { return c.operation }

// Enabled reports whether the operation in effect is [Enable].
func (c *Config) Enabled() bool { return c.operation == Enable }

// Assignable reports whether a controller may place replicas on the instance.
func (c *Config) Assignable() bool { return operation.RoleOf(string(c.operation)).Assignable }

// A request is one entry of the list of operations.
type request struct {
	Operation Operation `json:"OPERATION"`
	Timestamp string    `json:"TIMESTAMP"`
	Source    Source    `json:"SOURCE"`
	Reason    string    `json:"REASON,omitempty"`

	stored string // The entry's own text, so that a rewrite keeps what we do not know.
}

func readRequests(r *helix.Record) []request {
	var requests []request
	for _, text := range r.Lists[field.Operations] {
		entry := request{Source: ByUser, stored: text}
		if json.Unmarshal([]byte(text), &entry) == nil {
			requests = append(requests, entry)
		}
	}
	return requests
}

// effectiveOperation takes the last request, and lets HELIX_ENABLED overrule it. Older
// tools write only that field, so where the two disagree it is the newer word.
func effectiveOperation(r *helix.Record) Operation {
	op := Enable
	if requests := readRequests(r); len(requests) > 0 {
		op = requests[len(requests)-1].Operation
	}
	enabled := r.Bool(field.Enabled, true)
	switch {
	case !slices.Contains(operations, op):
		return Unknown
	case !enabled && (op == Enable || op == Evacuate):
		return Disable
	case enabled && op == Disable:
		return Enable
	default:
		return op
	}
}

// SetOperation records one source's operation. It also keeps HELIX_ENABLED in
// step, which is all that Helix 1.3 and Pinot's brokers read.
func SetOperation(op Operation, source Source, reason string) Edit {
	return func(r *helix.Record) error {
		if !slices.Contains(operations, op) {
			return fmt.Errorf("%w: operation %q is none of %v", helix.ErrInvalid, op, operations)
		}
		if !slices.Contains([]Source{ByAdmin, ByUser, ByAutomation}, source) {
			return fmt.Errorf("%w: source %q of an operation", helix.ErrInvalid, source)
		}
		now := strconv.FormatInt(time.Now().UnixMilli(), 10)
		next := request{Operation: op, Timestamp: now, Source: source, Reason: reason}
		text, err := json.Marshal(next)
		if err != nil {
			return fmt.Errorf("%w: reason: %w", helix.ErrInvalid, err)
		}
		next.stored = string(text)

		before := readRequests(r)
		after := withRequest(before, next)
		if !slices.EqualFunc(before, after, request.asksSame) {
			r.Lists[field.Operations] = nil
			for _, entry := range after {
				r.Lists[field.Operations] = append(r.Lists[field.Operations], entry.stored)
			}
		}
		disabled := slices.ContainsFunc(after, func(entry request) bool { return entry.Operation == Disable })
		// As in Java, an evacuation or a swap leaves the field as it is, and one source's
		// Enable does not lift another's Disable.
		enabledByAll := op == Enable && !disabled
		if op == Disable || enabledByAll || source == ByAdmin {
			setEnabled(r, !disabled, reason, now)
		}
		return nil
	}
}

func (r request) asksSame(other request) bool {
	return r.Operation == other.Operation && r.Source == other.Source && r.Reason == other.Reason
}

// withRequest places a request as Java does. The last one wins, so an Enable
// goes before whatever else is asked.
func withRequest(requests []request, next request) []request {
	requests = slices.DeleteFunc(slices.Clone(requests), func(entry request) bool {
		return next.Source == ByAdmin || entry.Source == next.Source
	})
	at := len(requests)
	for next.Operation == Enable && at > 0 && requests[at-1].Operation != Enable {
		at--
	}
	return slices.Insert(requests, at, next)
}

func setEnabled(r *helix.Record, enabled bool, reason, now string) {
	// The timestamp starts the rebalance delay, so a repeat must not move it.
	if text := strconv.FormatBool(enabled); r.Simple[field.Enabled] != text {
		r.Simple[field.Enabled] = text
		r.Simple[field.EnabledTime] = now
	}
	if enabled {
		delete(r.Simple, field.DisabledReason)
		delete(r.Simple, field.DisabledType)
	} else if reason != "" {
		r.Simple[field.DisabledReason] = reason
	}
}
