package zkconn

import (
	"time"

	"github.com/strand/strand/internal/zk/zkwire"
)

// State is where a link stands.
type State int

// The states of a link.
const (
	Idle       State = iota // never asked to connect
	Connecting              // no session
	Connected               // a session, and a server that answers
	Suspended               // the session is kept, but no server answers
	Closed
)

func (s State) String() string {
	return [...]string{"idle", "connecting", "connected", "suspended", "closed"}[s]
}

// Status describes a link at one moment.
type Status struct {
	State    State
	Since    time.Time // when State began
	Session  int64     // 0 without a session
	Sessions int       // how many were established so far
	Err      error     // the last failure, kept after recovery
}

// EventKind says what an Event reports.
type EventKind int

// The kinds of event. A session's events begin with SessionStarted and end with SessionEnded.
const (
	NodeCreated EventKind = iota
	NodeDeleted
	NodeChanged
	ChildrenChanged
	SessionSuspended
	SessionResumed
	SessionStarted
	SessionEnded
)

func (k EventKind) String() string {
	return [...]string{
		NodeCreated:      "node created",
		NodeDeleted:      "node deleted",
		NodeChanged:      "node changed",
		ChildrenChanged:  "children changed",
		SessionSuspended: "session suspended",
		SessionResumed:   "session resumed",
		SessionStarted:   "session started",
		SessionEnded:     "session ended",
	}[k]
}

// Event reports a fired watch or a change in a session.
// After a reconnect, a watch may fire although its node has not changed since it was read.
type Event struct {
	Kind    EventKind
	Path    string // without the chroot; empty for session events
	Session *Session
}

// Stat is a node's metadata. Zxids and versions of different sessions cannot be compared.
type Stat = zkwire.Stat

// AnyVersion makes a write unconditional.
const AnyVersion = zkwire.AnyVersion

// Mode says how long a node lives.
type Mode int32

// The modes of a node.
const (
	Persistent Mode = 0
	Ephemeral  Mode = zkwire.Ephemeral // until its session ends
)
