package zkconn

import (
	"time"

	"github.com/go-zookeeper/zk"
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
		"node created", "node deleted", "node changed", "children changed",
		"session suspended", "session resumed", "session started", "session ended",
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
type Stat struct {
	Czxid, Mzxid, Pzxid              int64
	Ctime, Mtime                     int64 // Unix milliseconds
	Version, NumChildren, DataLength int32
	Owner                            int64 // the session of an ephemeral node, else 0
}

func statOf(s *zk.Stat) Stat {
	if s == nil {
		return Stat{}
	}
	return Stat{
		Czxid: s.Czxid, Mzxid: s.Mzxid, Pzxid: s.Pzxid,
		Ctime: s.Ctime, Mtime: s.Mtime,
		Version: s.Version, NumChildren: s.NumChildren, DataLength: s.DataLength,
		Owner: s.EphemeralOwner,
	}
}

// AnyVersion makes a write unconditional.
const AnyVersion = -1

// Mode says how long a node lives.
type Mode int32

// The modes of a node.
const (
	Persistent Mode = zk.FlagPersistent
	Ephemeral  Mode = zk.FlagEphemeral // until its session ends
)
