package instanceconfig

import (
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules/field"
)

const (
	// The mark holds a format version and the session that set the flag.
	notServingMark = "strandNotServing"
	markFormat     = "1:"
	// Pinot reads the flag in any case and writes it in lower case. A Java server
	// that takes over the id keeps our mark, so the case tells its flag from ours.
	ourTrue = "TRUE"
)

// NotServing reports whether the instance has asked for no queries, because it
// is loading or leaving. Live is its live instance, or nil. A flag that a Strand
// participant left behind does not count against another session.
func (c *Config) NotServing(live *helix.LiveInstance) bool {
	if session, ours := flagOwner(c.record); ours && live != nil {
		return session == live.Session()
	}
	return c.record.Bool(field.ShutdownInProgress, false)
}

func flagOwner(r *helix.Record) (session string, ours bool) {
	session, marked := strings.CutPrefix(r.Simple[notServingMark], markFormat)
	return session, marked && r.Simple[field.ShutdownInProgress] == ourTrue
}

// MarkNotServing sets the flag that keeps Pinot's brokers and Strand's routers
// away, on behalf of a session. A participant with readiness does so by itself.
func MarkNotServing(session string) Edit {
	return func(r *helix.Record) error {
		r.Simple[field.ShutdownInProgress] = ourTrue
		r.Simple[notServingMark] = markFormat + session
		return nil
	}
}

// ClearNotServing undoes [MarkNotServing]. It leaves a flag that anyone else set.
func ClearNotServing() Edit {
	return func(r *helix.Record) error {
		if _, ours := flagOwner(r); ours {
			r.Simple[field.ShutdownInProgress] = "false"
		}
		delete(r.Simple, notServingMark)
		return nil
	}
}
