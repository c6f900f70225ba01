package roster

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

// The sources of operations, as they are stored.
const (
	ByAdmin      = "ADMIN"
	ByUser       = "USER"
	ByAutomation = "AUTOMATION"
)

var operations = []string{operation.Enable, operation.Disable, operation.Evacuate, operation.SwapIn, operation.Unknown}

// A request is one entry of a config's list of operations.
type request struct {
	Operation string `json:"OPERATION"`
	Timestamp string `json:"TIMESTAMP"`
	Source    string `json:"SOURCE"`
	Reason    string `json:"REASON,omitempty"`

	// stored is the entry's own text, so that a rewrite keeps what we do not know. It is
	// empty for a request that is not in the list yet.
	stored string
}

func readRequests(config *helix.Record) []request {
	var requests []request
	for _, text := range config.Lists[field.Operations] {
		entry := request{Operation: operation.Enable, Source: ByUser, stored: text}
		if json.Unmarshal([]byte(text), &entry) == nil {
			requests = append(requests, entry)
		}
	}
	return requests
}

// storeRequests writes the list, and gives its new entries the time now.
func storeRequests(config *helix.Record, requests []request, now string) error {
	texts := make([]string, len(requests))
	for i, entry := range requests {
		texts[i] = entry.stored
		if entry.stored != "" {
			continue
		}
		entry.Timestamp = now
		text, err := json.Marshal(entry)
		if err != nil {
			return fmt.Errorf("%w: reason: %w", helix.ErrInvalid, err)
		}
		texts[i] = string(text)
	}
	config.Lists[field.Operations] = texts
	return nil
}

// lastOf returns the request that wins. With none, an instance is enabled.
func lastOf(requests []request) request {
	if len(requests) == 0 {
		return request{Operation: operation.Enable}
	}
	return requests[len(requests)-1]
}

// Operation returns the operation in effect on an instance. That is the last request,
// unless HELIX_ENABLED overrules it. Older tools write only that field, so where the
// two disagree it is the newer word.
func Operation(config *helix.Record) string {
	return inEffect(config, withHelix13(config, readRequests(config)))
}

// listedOperation returns the operation that Helix 1.4 and later read.
func listedOperation(config *helix.Record) string { return inEffect(config, readRequests(config)) }

// asTwin returns the operation by which an instance counts against its twins. One that only
// Helix 1.3's field keeps empty is still at work for a controller of a later version.
func asTwin(config *helix.Record) string {
	if listed := listedOperation(config); operation.RoleOf(listed).Assignable {
		return listed
	}
	return Operation(config)
}

func inEffect(config *helix.Record, requests []request) string {
	op := lastOf(requests).Operation
	enabled := config.Bool(field.Enabled, true)
	switch {
	case !slices.Contains(operations, op):
		return operation.Unknown
	case !enabled && (op == operation.Enable || op == operation.Evacuate):
		return operation.Disable
	case enabled && op == operation.Disable:
		return operation.Enable
	default:
		return op
	}
}

// SetOperation records one source's operation, in the fields of every version of Helix.
func SetOperation(config *helix.Record, op, source, reason string) error {
	if !slices.Contains(operations, op) {
		return fmt.Errorf("%w: operation %q is none of %v", helix.ErrInvalid, op, operations)
	}
	if !slices.Contains([]string{ByAdmin, ByUser, ByAutomation}, source) {
		return fmt.Errorf("%w: source %q of an operation", helix.ErrInvalid, source)
	}
	now := strconv.FormatInt(time.Now().UnixMilli(), 10)
	before := readRequests(config)
	after := withRequest(withHelix13(config, before), request{Operation: op, Source: source, Reason: reason})
	if !slices.EqualFunc(before, after, request.asksSame) {
		if err := storeRequests(config, after, now); err != nil {
			return err
		}
	}
	mirrorForHelix13(config)

	disabled := slices.ContainsFunc(after, func(entry request) bool { return entry.Operation == operation.Disable })
	// As in Java, an evacuation or a swap leaves the field as it is, and one source's
	// Enable does not lift another's Disable.
	enabledByAll := op == operation.Enable && !disabled
	if op == operation.Disable || enabledByAll || source == ByAdmin {
		setEnabled(config, !disabled, reason, now)
	}
	return nil
}

// KeepOperation undoes what edits have done to a config's operation since it was stored.
func KeepOperation(stored, edited *helix.Record) {
	for _, name := range []string{
		field.Operation, field.OperationMirror,
		field.Enabled, field.EnabledTime, field.DisabledReason, field.DisabledType,
	} {
		copyField(edited.Simple, stored.Simple, name)
	}
	copyField(edited.Lists, stored.Lists, field.Operations)
}

func copyField[V any](to, from map[string]V, name string) {
	delete(to, name)
	if value, present := from[name]; present {
		to[name] = value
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
	for next.Operation == operation.Enable && at > 0 && requests[at-1].Operation != operation.Enable {
		at--
	}
	return slices.Insert(requests, at, next)
}

func setEnabled(config *helix.Record, enabled bool, reason, now string) {
	// The timestamp starts the rebalance delay, so a repeat must not move it.
	if text := strconv.FormatBool(enabled); config.Simple[field.Enabled] != text {
		config.Simple[field.Enabled] = text
		config.Simple[field.EnabledTime] = now
	}
	if enabled {
		delete(config.Simple, field.DisabledReason)
		delete(config.Simple, field.DisabledType)
	} else if reason != "" {
		config.Simple[field.DisabledReason] = reason
	}
}
