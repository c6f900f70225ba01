// Package operation is the table of Helix's instance operations: what each leaves an
// instance free to do, which changes between them are allowed, and what Java's controller
// needs of its place in the topology. Ask it through packages rules and roster. It stands
// apart, and imports nothing of Strand's, only so that package instanceconfig can ask it too.
package operation

// The operations, as they are stored.
const (
	Enable   = "ENABLE"
	Disable  = "DISABLE"
	Evacuate = "EVACUATE"
	SwapIn   = "SWAP_IN"
	Unknown  = "UNKNOWN"
)

// A Role is what an instance may do. The functions of the same names in package
// rules explain each field. The zero Role allows nothing.
type Role struct {
	TakesNewReplicas bool
	Assignable       bool
	Routable         bool
	Disabled         bool
}

// RoleOf returns the role of an instance under an operation.
func RoleOf(operation string) Role {
	switch operation {
	case Enable:
		return Role{TakesNewReplicas: true, Assignable: true, Routable: true}
	case Disable:
		return Role{Assignable: true, Routable: true, Disabled: true}
	case Evacuate:
		return Role{Routable: true}
	default: // SwapIn and Unknown.
		return Role{}
	}
}
