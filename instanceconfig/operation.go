package instanceconfig

import (
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/roster"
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

// A Source is who asks for an operation. Each source has one operation at a
// time, and one's Enable does not lift another's Disable.
type Source string

// The sources of operations.
const (
	ByAdmin      Source = roster.ByAdmin // Overrules all others.
	ByUser       Source = roster.ByUser
	ByAutomation Source = roster.ByAutomation
)

// Operation returns the operation in effect, by the rules of Helix 1.4.3 and later.
// An instance that Helix 1.3's tools have told to stay empty reads as [Evacuate].
func (c *Config) Operation() Operation { return c.operation }

// Enabled reports whether the operation in effect is [Enable].
func (c *Config) Enabled() bool { return c.operation == Enable }

// Assignable reports whether a controller may place replicas on the instance.
func (c *Config) Assignable() bool { return operation.RoleOf(string(c.operation)).Assignable }

// SetOperation records one source's operation. It also keeps in step the fields that
// Helix 1.3 and Pinot's brokers read: HELIX_ENABLED and INSTANCE_OPERATION.
func SetOperation(op Operation, source Source, reason string) Edit {
	return func(r *helix.Record) error { return roster.SetOperation(r, string(op), string(source), reason) }
}
