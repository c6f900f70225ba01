package capability

import (
	"errors"
	"fmt"
	"strings"

	"github.com/strand/strand/internal/gate"
)

// ErrUnmet reports a minimum that is lower than needed. The error is an
// [*UnmetError].
var ErrUnmet = errors.New("capability unmet")

// An UnmetError says which need is not met, and what holds it down.
type UnmetError struct {
	Need     Capability
	Blockers []Member
}

// Error names the first few blockers.
func (e *UnmetError) Error() string {
	if len(e.Blockers) == 0 {
		return fmt.Sprintf("%v: %v", ErrUnmet, e.Need)
	}
	const most = 5
	var names []string
	for _, blocker := range e.Blockers[:min(len(e.Blockers), most)] {
		names = append(names, blocker.String())
	}
	if more := len(e.Blockers) - most; more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return fmt.Sprintf("%v: %v is blocked by %s", ErrUnmet, e.Need, strings.Join(names, ", "))
}

// Unwrap returns [ErrUnmet].
func (e *UnmetError) Unwrap() error { return ErrUnmet }

// A Reason is why a revision is lower than needed.
type Reason string

// The reasons.
const (
	Older       Reason = gate.Older       // It advertises a lower one, or none.
	RolledBack  Reason = gate.RolledBack  // The map was written by another build than the one running.
	Offline     Reason = gate.Offline     // It is not live, and its config is of an older build.
	Malformed   Reason = gate.Malformed   // A record or a revision does not parse, or the need is invalid.
	Unread      Reason = gate.Unread      // A record could not be read, or the view is too stale.
	Held        Reason = gate.Held        // An operator has capped the capability.
	NoInstances Reason = gate.NoInstances // There are none of the type to take a minimum over.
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

func appendMembers(members []Member, more []gate.Member) []Member {
	for _, m := range more {
		members = append(members, Member{
			Cluster:  m.Cluster,
			Instance: m.Instance,
			Revision: m.Revision,
			Version:  m.Version,
			Live:     m.Live,
			Reason:   Reason(m.Reason),
			Detail:   m.Detail,
		})
	}
	return members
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
