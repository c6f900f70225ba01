package instanceconfig

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/strand/strand/helix"
)

// An Operation is what an operator wants done with an instance.
type Operation string

// Helix's instance operations.
const (
	Enable   Operation = "ENABLE"
	Disable  Operation = "DISABLE"  // Keeps its replicas, in their initial state.
	Evacuate Operation = "EVACUATE" // Serves until its replicas have moved away.
	SwapIn   Operation = "SWAP_IN"  // Mirrors an instance that it will replace.
	Unknown  Operation = "UNKNOWN"  // Takes no part in the cluster.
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

const (
	operationsField     = "HELIX_INSTANCE_OPERATIONS"
	enabledField        = "HELIX_ENABLED"
	enabledTimeField    = "HELIX_ENABLED_TIMESTAMP"
	disabledReasonField = "HELIX_DISABLED_REASON"
	disabledTypeField   = "HELIX_DISABLED_TYPE"
)

// Operation returns the operation in effect, by the rules of Helix 1.4.3 and later.
func (c *Config) Operation() Operation { return c.operation }

// Enabled reports whether the operation in effect is [Enable].
func (c *Config) Enabled() bool { return c.operation == Enable }

// Assignable reports whether a controller may place replicas on the instance.
func (c *Config) Assignable() bool { return c.operation == Enable || c.operation == Disable }

// Routable reports whether Helix's routing tables list the instance.
func (c *Config) Routable() bool { return c.operation != SwapIn && c.operation != Unknown }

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
	for _, text := range r.Lists[operationsField] {
		entry := request{Source: ByUser, stored: text}
		if json.Unmarshal([]byte(text), &entry) == nil {
			requests = append(requests, entry)
		}
	}
	return requests
}

func effectiveOperation(r *helix.Record) Operation {
	op := Enable
	if requests := readRequests(r); len(requests) > 0 {
		op = requests[len(requests)-1].Operation
	}
	switch enabled := r.Bool(enabledField, true); {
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
			r.Lists[operationsField] = nil
			for _, entry := range after {
				r.Lists[operationsField] = append(r.Lists[operationsField], entry.stored)
			}
		}
		disabled := slices.ContainsFunc(after, func(entry request) bool { return entry.Operation == Disable })
		if op == Disable || op == Enable && !disabled || source == ByAdmin {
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
	if text := strconv.FormatBool(enabled); r.Simple[enabledField] != text {
		r.Simple[enabledField], r.Simple[enabledTimeField] = text, now
	}
	if enabled {
		delete(r.Simple, disabledReasonField)
		delete(r.Simple, disabledTypeField)
	} else if reason != "" {
		r.Simple[disabledReasonField] = reason
	}
}
