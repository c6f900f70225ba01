//go:build interop

package java

import (
	"context"
	"time"
)

// Criteria choose a message's recipients among participants. The first four
// are SQL LIKE patterns. An empty one matches all, and is left out when Helix
// removes duplicates: Partition "%" sends a copy per replica, "" one per instance.
// Helix needs a pattern for Instance, so give "%" for all.
type Criteria struct {
	Instance  string `json:"instance"`
	Resource  string `json:"resource"`
	Partition string `json:"partition"`
	State     string `json:"state"`
	// Source is EXTERNALVIEW (the default), IDEALSTATES, LIVEINSTANCES or INSTANCES.
	Source          string `json:"source"`
	SessionSpecific bool   `json:"sessionSpecific"`
	IncludeSelf     bool   `json:"includeSelf"`
	// Controller sends the message to the leader instead.
	Controller bool `json:"controller"`
}

// A Delivery is how many copies of a message were sent, and the replies that came in time.
type Delivery struct {
	Sent    int
	Replies []Reply
}

// A Reply is one recipient's MESSAGE_RESULT.
type Reply struct {
	From   string
	Result map[string]string
}

// Send sends a USER_DEFINE_MSG with the given simple fields, and waits up to
// wait for every reply. With a wait of zero it asks for none. Helix sends
// replies to participants and controllers only.
func (m Member) Send(ctx context.Context, to Criteria, fields map[string]string, wait time.Duration) (Delivery, error) {
	a := args{"criteria": to, "fields": fields, "waitMs": wait.Milliseconds()}
	return ask[Delivery](ctx, m.peer, "send", m.scoped(a))
}
