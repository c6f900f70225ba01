package layout

import (
	"fmt"
	"maps"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules/field"
)

// The mark by which a map of capabilities is known to be Strand's.
const (
	// ClaimField holds it. In a config it is a simple field, beside the map so that
	// the map stays as Java would write it: the format, a colon, and the version in
	// the map that we wrote. In a live instance it is the format alone, and comes
	// with a copy of the map.
	ClaimField  = "strandCapabilities"
	claimFormat = "1"
)

// Claim returns the [ClaimField] of a config whose map we wrote.
func Claim(stamp string) string { return claimFormat + ":" + stamp }

// Confirm copies an advertised map into the record of a live instance. While that
// is live, readers believe the config's map only so far as it is confirmed. A nil
// map confirms nothing, so that a build with no capabilities is not credited with
// those that its predecessor left in the config.
func Confirm(live *helix.Record, advertised map[string]string) {
	live.Simple[ClaimField] = claimFormat
	if advertised != nil {
		live.Maps[field.Capabilities] = maps.Clone(advertised)
	}
}

// The holds are one record of the property store, with a map field for each.
const (
	HoldsName = "CAPABILITY_HOLDS"
	Holds     = Own + "/" + HoldsName

	HoldsFormatField = "FORMAT_VERSION"
	HoldsFormat      = "1"

	HoldRevision = "REVISION"
	HoldSince    = "SINCE"
	HoldReason   = "REASON"
)

// CheckHolds refuses a record of holds in a format that this build does not know.
func CheckHolds(r *helix.Record) error {
	if format := r.Simple[HoldsFormatField]; format != HoldsFormat {
		return fmt.Errorf("%w: %s has format %q, and this build knows %s",
			helix.ErrBadRecord, Holds, format, HoldsFormat)
	}
	return nil
}
