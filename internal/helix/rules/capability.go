package rules

import (
	"fmt"
	"math"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules/field"
)

// MaxRevision is the highest revision of a capability. Java reads one as an int.
const MaxRevision = math.MaxInt32

// CheckCapability returns a [helix.ErrInvalid] unless a capability can be declared,
// and so can be required.
func CheckCapability(name string, revision int) error { return checkCapability(name, revision, 1) }

// CheckHold is [CheckCapability] for a hold, which may also be at revision 0.
func CheckHold(name string, revision int) error { return checkCapability(name, revision, 0) }

func checkCapability(name string, revision, lowest int) error {
	trimmed := strings.TrimSpace(name)
	switch {
	case trimmed == "":
		return fmt.Errorf("%w: a capability's name is empty", helix.ErrInvalid)
	case trimmed != name:
		// Flags and stored lists are trimmed, so they could never name it.
		return fmt.Errorf("%w: capability name %q begins or ends with white space", helix.ErrInvalid, name)
	case name == field.PinotVersion:
		// The map of capabilities has the build's version under that key.
		return fmt.Errorf("%w: capability name %s is reserved", helix.ErrInvalid, name)
	case revision < lowest || revision > MaxRevision:
		return fmt.Errorf("%w: revision %d of capability %s is not from %d to %d",
			helix.ErrInvalid, revision, name, lowest, MaxRevision)
	}
	return nil
}
