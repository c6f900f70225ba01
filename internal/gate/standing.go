package gate

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/spectator"
)

// The reasons why a revision is lower than needed. Package capability explains them.
const (
	Older       = "older revision"
	RolledBack  = "rolled back"
	Offline     = "offline"
	Malformed   = "malformed"
	Unread      = "unread"
	Held        = "held"
	NoInstances = "no instances"
)

// A standing is what one instance can be trusted with.
type standing struct {
	instanceType string
	live         bool
	version      string
	// revisions has the capabilities that are above 0. It is empty if doubtAll is set.
	revisions map[string]int
	// doubts has every other capability that is advertised. The doubt is zero if
	// there is none about that capability alone.
	doubts map[string]doubt
	// doubtAll is why nothing that the instance advertises counts, or else zero.
	doubtAll doubt
}

// A doubt is why an advertised revision is not believed.
type doubt struct {
	reason string
	detail string
}

// standingOf returns nil for an instance that has no config.
func standingOf(snap *spectator.Snapshot, instance string) *standing {
	config, configErr := snap.InstanceConfigs().Get(instance)
	live, liveErr := snap.LiveInstances().Get(instance)
	unreadChange := cmp.Or(snap.InstanceConfigs().Doubt(instance), snap.LiveInstances().Doubt(instance))
	if errors.Is(configErr, helix.ErrNotFound) && unreadChange == nil {
		return nil
	}
	if errors.Is(liveErr, helix.ErrNotFound) {
		liveErr = nil
	}
	err := cmp.Or(unreadChange, configErr, liveErr)
	if err == nil {
		return judge(config, live)
	}

	// An instance that may be live counts as live, also in a minimum of live ones only.
	mayBeLive := live != nil || liveErr != nil || unreadChange != nil
	s := &standing{live: mayBeLive, doubtAll: doubt{reason: Unread, detail: err.Error()}}
	if errors.Is(err, helix.ErrBadRecord) {
		s.doubtAll.reason = Malformed
	}
	if config != nil {
		s.version = config.Field(field.PinotVersion)
	}
	return s
}

// judge holds the map in an instance's config to its version, and to the copy of
// the map in its live instance. That is nil if the instance is not live.
func judge(config *instanceconfig.Config, live *helix.LiveInstance) *standing {
	s := &standing{
		live:      live != nil,
		version:   config.Field(field.PinotVersion),
		revisions: map[string]int{},
		doubts:    map[string]doubt{},
	}
	advertised := config.Map(field.Capabilities)
	stamp := advertised[field.PinotVersion]
	delete(advertised, field.PinotVersion)
	if len(advertised) == 0 {
		return s
	}
	s.doubtAll = doubtOfMap(stamp, config, live)

	var confirmed map[string]string
	if confirms(live) {
		confirmed = live.Map(field.Capabilities)
	}
	for name, text := range advertised {
		revision, wellFormed := parseRevision(text)
		limit := rules.MaxRevision
		if confirms(live) {
			limit, _ = parseRevision(confirmed[name])
		}
		switch {
		case !wellFormed:
			s.doubts[name] = doubt{reason: Malformed, detail: fmt.Sprintf("%q is not a revision", text)}
		case revision > 0 && limit == 0:
			s.doubts[name] = rolledBack(stamp, confirmed[field.PinotVersion])
		case revision > 0 && s.doubtAll == (doubt{}):
			s.revisions[name] = min(revision, limit)
		default:
			s.doubts[name] = doubt{}
		}
	}
	return s
}

// confirms reports whether a live instance says what its running build can do, as a
// Strand participant's does.
func confirms(live *helix.LiveInstance) bool {
	return live != nil && live.Field(layout.ClaimField) != ""
}

// doubtOfMap returns why the whole of a map, stamped with a build's version, is not
// believed. It is zero if there is no reason.
func doubtOfMap(stamp string, config *instanceconfig.Config, live *helix.LiveInstance) doubt {
	running := config.Field(field.PinotVersion)
	writtenByStrand := config.Field(layout.ClaimField) == layout.Claim(stamp)
	switch {
	case stamp == "":
		return doubt{reason: Malformed, detail: "the map has no " + field.PinotVersion}
	case stamp != running:
		return rolledBack(stamp, running)
	case writtenByStrand && live != nil && !confirms(live):
		detail := fmt.Sprintf("written by %s, and the running build does not confirm it", stamp)
		return doubt{reason: RolledBack, detail: detail}
	}
	return doubt{}
}

func rolledBack(writer, running string) doubt {
	running = cmp.Or(running, "a build with no version")
	return doubt{reason: RolledBack, detail: fmt.Sprintf("written by %s, running %s", writer, running)}
}

// explain says why the instance's revision is no higher.
func (s *standing) explain(name string) doubt {
	if d := cmp.Or(s.doubtAll, s.doubts[name]); d != (doubt{}) {
		return d
	}
	d := doubt{reason: Older, detail: "not advertised"}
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
	if digits == "" {
		return 0, false
	}
	var n int64
	for _, r := range digits {
		value, isDigit := digitValue(r)
		n = n*10 + value
		if !isDigit || n > rules.MaxRevision {
			return 0, false
		}
	}
	if negative && n > 0 {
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
