package operation

import (
	"errors"
	"fmt"
	"slices"
)

// A Twin is another instance in the same [Topology.Place], as a host is to its replacement.
// Java's controller fails to place anything while two twins are both assignable.
type Twin struct {
	ID        string
	Operation string
}

func (t Twin) assignable() bool { return RoleOf(t.Operation).Assignable }

// DependsOnTwins reports whether [CheckChange] looks at the twins for a change.
func DependsOnTwins(from, to string) bool {
	return BecomesAssignable(from, to) || to == SwapIn && from != SwapIn
}

// BecomesAssignable reports whether a change gives an instance a share in the placement.
func BecomesAssignable(from, to string) bool {
	return RoleOf(to).Assignable && !RoleOf(from).Assignable
}

// CheckChange says why an instance's operation may not change, by the rules of Helix
// 1.4 and later. Helix 1.3 has none, but its cluster may be upgraded at any time.
func CheckChange(from, to string, twins []Twin) error {
	switch {
	case from == to || to == Unknown:
		return nil
	case from == SwapIn:
		return errors.New("it is being swapped in: complete the swap, or cancel it with UNKNOWN")
	case to == SwapIn:
		return checkSwapIn(from, twins)
	case to == Evacuate && from == Unknown:
		return errors.New("it takes no part in the cluster, and so has nothing to evacuate")
	case !DependsOnTwins(from, to):
		return nil
	default:
		return CheckWayIsFree(from, twins)
	}
}

// CheckWayIsFree says which twin keeps an instance from becoming assignable.
func CheckWayIsFree(from string, twins []Twin) error {
	for _, twin := range twins {
		// A new host may take the place of one that is being emptied.
		makesWay := twin.Operation == Unknown || twin.Operation == Evacuate && from == Unknown
		if !makesWay {
			return fmt.Errorf("%s has the same place in the topology, and its operation is %s", twin.ID, twin.Operation)
		}
	}
	return nil
}

func checkSwapIn(from string, twins []Twin) error {
	if from != Unknown {
		return errors.New("only an instance whose operation is UNKNOWN can be swapped in")
	}
	if !slices.ContainsFunc(twins, Twin.assignable) {
		return errors.New("no enabled or disabled instance has the same place in the topology, for it to replace")
	}
	return nil
}

// CheckRoom says why a place cannot take one more instance, whatever its operation.
func CheckRoom(twins []Twin) error {
	if len(twins) > 1 {
		return fmt.Errorf("%s and %s already share that place in the topology", twins[0].ID, twins[1].ID)
	}
	return nil
}

// CheckArrival says why a new instance must start as [Unknown], and not as it asks to.
func CheckArrival(op string, twins []Twin) error {
	if op == Evacuate { // That is the same as to add it enabled, and then to evacuate it.
		op = Enable
	}
	return CheckChange(Unknown, op, twins)
}

// CheckMove says why an instance may not take its operation to another place.
func CheckMove(op string, twins []Twin) error {
	if err := CheckRoom(twins); err != nil {
		return err
	}
	if op == Evacuate { // It gives way to any twin.
		return nil
	}
	return CheckChange(Unknown, op, twins)
}

// Helix13 reports whether a HELIX_VERSION is older than 1.4. Such a controller knows
// neither [Unknown] nor a swap. It counts every instance in its topology, whatever the
// operation, and so cannot place around twins.
func Helix13(version string) bool {
	var major, minor int
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err != nil {
		return false
	}
	return major < 1 || major == 1 && minor < 4
}

// Helix13Follows reports whether a [Helix13] controller acts on a change of operation.
func Helix13Follows(from, to string) bool {
	// Under either of these it keeps the instance empty, so a swap can be cancelled.
	if from == to || from == SwapIn && to == Unknown {
		return true
	}
	return to != SwapIn && to != Unknown
}
