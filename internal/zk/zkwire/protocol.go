// Package zkwire is the vocabulary and byte encoding of ZooKeeper's client protocol.
package zkwire

import "strconv"

// MaxPacket is the largest packet that a server accepts by default (jute.maxbuffer).
const MaxPacket = 1<<20 - 1

// An Op is the type of a request.
type Op int32

// Request types. OpError marks a failed operation, or the end, of a multi.
const (
	OpCreate        Op = 1
	OpDelete        Op = 2
	OpExists        Op = 3
	OpGetData       Op = 4
	OpSetData       Op = 5
	OpGetACL        Op = 6
	OpSetACL        Op = 7
	OpGetChildren   Op = 8
	OpSync          Op = 9
	OpPing          Op = 11
	OpGetChildren2  Op = 12
	OpCheck         Op = 13
	OpMulti         Op = 14
	OpCreate2       Op = 15
	OpRemoveWatches Op = 18
	OpMultiRead     Op = 22
	OpAuth          Op = 100
	OpSetWatches    Op = 101
	OpSASL          Op = 102
	OpAddWatch      Op = 106
	OpClose         Op = -11
	OpError         Op = -1
)

// A Code is the outcome of a request. Any but OK can be used as an error.
type Code int32

func (c Code) Error() string { return "ZooKeeper error code " + strconv.Itoa(int(c)) }

// Outcomes. NotTried is given to the operations of a multi after the one that failed.
const (
	OK                      Code = 0
	SystemError             Code = -1
	NotTried                Code = -2
	ConnectionLoss          Code = -4
	MarshallingError        Code = -5
	Unimplemented           Code = -6
	OperationTimeout        Code = -7
	BadArguments            Code = -8
	UnknownSession          Code = -12
	NoNode                  Code = -101
	NoAuth                  Code = -102
	BadVersion              Code = -103
	NoChildrenForEphemerals Code = -108
	NodeExists              Code = -110
	NotEmpty                Code = -111
	SessionExpired          Code = -112
	InvalidACL              Code = -114
	AuthFailed              Code = -115
	SessionMoved            Code = -118
	NotReadOnly             Code = -119
	NoWatcher               Code = -121
	AuthRequired            Code = -124
	QuotaExceeded           Code = -125
	Throttled               Code = -127
)

// An EventType says what happened to a watched node.
type EventType int32

// Event types.
const (
	NodeCreated EventType = iota + 1
	NodeDeleted
	DataChanged
	ChildrenChanged
)

// An Event is a watch notification.
type Event struct {
	Type EventType
	Path string
}

// Encode returns the body of the event's packet.
func (e Event) Encode() Buffer { return Buffer{}.Int(int32(e.Type)).Int(StateConnected).Text(e.Path) }

// Event reads the body of an event's packet.
func (r *Reader) Event() Event {
	eventType := EventType(r.Int())
	r.Int() // the session's state
	return Event{Type: eventType, Path: r.Text()}
}

// Reserved values of the request id and version fields, and the session state that events carry.
const (
	EventXid       = -1
	PingXid        = -2
	AnyVersion     = -1
	StateConnected = 3
)

// Flags of a create request.
const (
	Ephemeral  = 1
	Sequential = 2
)

// Permissions in an ACL entry.
const (
	PermRead = 1 << iota
	PermWrite
	PermCreate
	PermDelete
	PermAdmin
	PermAll = 1<<iota - 1
)

// An ACL entry grants permissions to one identity.
type ACL struct {
	Perms      int32
	Scheme, ID string
}

// OpenACL lets anyone do anything.
func OpenACL() []ACL { return []ACL{{Perms: PermAll, Scheme: "world", ID: "anyone"}} }

// Stat is a node's metadata, in wire order.
type Stat struct {
	Czxid, Mzxid                int64 // the transactions that created the node and last set its data
	Ctime, Mtime                int64 // their times, in Unix milliseconds
	Version, Cversion, Aversion int32 // changes so far to the data, the children and the ACL
	Owner                       int64 // the session of an ephemeral node, else 0
	DataLength, NumChildren     int32
	Pzxid                       int64 // the transaction that last added or removed a child
}
