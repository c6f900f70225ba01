package capability

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/layout"
)

// A Reason is why a revision is lower than needed.
type Reason string

// The reasons.
const (
	Older       Reason = "older revision" // It advertises a lower one, or none.
	RolledBack  Reason = "rolled back"    // The map was written by another build than the one running.
	Offline     Reason = "offline"        // It is not live, and its config is of an older build.
	Malformed   Reason = "malformed"      // A record or a revision does not parse.
	Unread      Reason = "unread"         // A record could not be read, or the view is too stale.
	Held        Reason = "held"           // An operator has capped the capability.
	NoInstances Reason = "no instances"   // There are none of the type to take a minimum over.
)

// A Member is one instance's standing in one capability. With no Instance, it
// is something about the whole cluster, such as a hold.
type Member struct {
	Cluster  string
	Instance string
	Revision int
	// Version is the build version in the instance's config.
	Version string
	Live    bool
	// Reason is set where the revision is 0, and in a blocker. Detail says more.
	Reason Reason
	Detail string
}

// Why returns the reason with its detail, such as "rolled back: written by
// 1.6.0, running 1.5.0".
func (m Member) Why() string {
	if m.Detail == "" {
		return string(m.Reason)
	}
	return string(m.Reason) + ": " + m.Detail
}

// String names the member and says why it is a blocker.
func (m Member) String() string {
	if m.Instance == "" {
		return fmt.Sprintf("cluster %s (%s)", m.Cluster, m.Why())
	}
	return fmt.Sprintf("%s in %s (%s)", m.Instance, m.Cluster, m.Why())
}

// A standing is what one instance can be trusted with.
type standing struct {
	kind    Type
	live    bool
	version string
	// revisions holds those above 0, and doubts why some other advertised one is
	// not. If whole is set, it applies to all.
	revisions map[string]int
	doubts    map[string]doubt
	whole     doubt
}

type doubt struct {
	reason Reason
	detail string
}

// judge applies the contract to an instance's config, and to its live instance
// if it has one.
func judge(config *instanceconfig.Config, live *helix.LiveInstance) standing {
	s := standing{live: live != nil, version: config.Field(layout.StampField), revisions: map[string]int{}, doubts: map[string]doubt{}}
	advertised := config.Map(layout.CapabilitiesField)
	stamp, stamped := advertised[layout.StampField]
	delete(advertised, layout.StampField)

	confirming := live != nil && live.Field(layout.ClaimField) != ""
	switch {
	case len(advertised) == 0:
	case !stamped || stamp == "":
		s.whole = doubt{Malformed, "the map has no " + layout.StampField}
	case stamp != s.version:
		s.whole = doubt{RolledBack, fmt.Sprintf("written by %s, running %s", stamp, orNone(s.version))}
	case live != nil && !confirming && config.Field(layout.ClaimField) == layout.Claim(stamp):
		s.whole = doubt{RolledBack, fmt.Sprintf("written by %s, and the running build does not confirm it", stamp)}
	}

	var confirmed map[string]string
	if confirming {
		confirmed = live.Map(layout.CapabilitiesField)
	}
	for name, text := range advertised {
		revision, wellFormed := parseRevision(text)
		if confirming {
			limit, _ := parseRevision(confirmed[name])
			if revision > 0 && limit == 0 {
				s.doubts[name] = doubt{RolledBack, fmt.Sprintf("written by %s, running %s", stamp, orNone(confirmed[layout.StampField]))}
			}
			revision = min(revision, limit)
		}
		if !wellFormed {
			s.doubts[name] = doubt{Malformed, fmt.Sprintf("%q is not a revision", text)}
		}
		if revision > 0 && s.whole == (doubt{}) {
			s.revisions[name] = revision
		} else if _, explained := s.doubts[name]; !explained {
			s.doubts[name] = doubt{}
		}
	}
	return s
}

func orNone(version string) string {
	if version == "" {
		return "a build with no version"
	}
	return version
}

// explain says why the instance's revision is no higher.
func (s *standing) explain(name string) doubt {
	if s.whole.reason != "" {
		return s.whole
	}
	if d := s.doubts[name]; d.reason != "" {
		return d
	}
	d := doubt{Older, "not advertised"}
	if revision := s.revisions[name]; revision > 0 {
		d.detail = "has " + strconv.Itoa(revision)
	}
	if !s.live {
		d.reason = Offline
	}
	return d
}

// parseRevision follows Java's Integer.parseInt, which takes a sign and the
// decimal digits of any script within 16 bits. What it rejects, and anything
// negative, is revision 0.
func parseRevision(text string) (revision int, wellFormed bool) {
	digits, negative := strings.CutPrefix(text, "-")
	if !negative {
		digits = strings.TrimPrefix(text, "+")
	}
	var n int64
	for _, r := range digits {
		value, ok := digitValue(r)
		if n = n*10 + value; !ok || n > math.MaxInt32 {
			return 0, false
		}
	}
	if digits == "" || negative && n > 0 {
		return 0, false
	}
	return int(n), true
}

func digitValue(r rune) (int64, bool) {
	// Each range of this table is one script's zero to nine.
	for _, digits := range unicode.Digit.R16 {
		if r >= rune(digits.Lo) && r <= rune(digits.Hi) {
			return int64(r - rune(digits.Lo)), true
		}
	}
	return 0, false
}
