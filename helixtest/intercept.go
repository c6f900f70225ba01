package helixtest

import (
	"errors"

	"github.com/strand/strand/internal/zk/zkserver"
	"github.com/strand/strand/internal/zk/zkwire"
)

// An Op is the kind of a [Request].
type Op string

// The kinds of request.
const (
	OpGet      Op = "get"
	OpExists   Op = "exists"
	OpChildren Op = "children"
	OpGetACL   Op = "getACL"
	OpSync     Op = "sync"
	OpCreate   Op = "create"
	OpSet      Op = "set"
	OpDelete   Op = "delete"
	OpSetACL   Op = "setACL"
	OpCheck    Op = "check"
)

var requestOps = map[zkwire.Op]Op{
	zkwire.OpGetData:      OpGet,
	zkwire.OpExists:       OpExists,
	zkwire.OpGetChildren:  OpChildren,
	zkwire.OpGetChildren2: OpChildren,
	zkwire.OpGetACL:       OpGetACL,
	zkwire.OpSync:         OpSync,
	zkwire.OpCreate:       OpCreate,
	zkwire.OpCreate2:      OpCreate,
	zkwire.OpSetData:      OpSet,
	zkwire.OpDelete:       OpDelete,
	zkwire.OpSetACL:       OpSetACL,
	zkwire.OpCheck:        OpCheck,
}

// A Request is a client's read or write of one node, alone or as part of a multi.
type Request struct {
	Op      Op
	Path    string // with the client's chroot, if it has one
	Session int64
}

// Errors that have a meaning when an interceptor returns them.
var (
	// ErrDeny refuses the request as an ACL would.
	ErrDeny = errors.New("deny the request")
	// ErrLoseReply runs the request, then cuts its connection instead of answering.
	ErrLoseReply = errors.New("lose the reply")
)

// Intercept has f see each request before it runs, until remove is called. If f returns nil the
// request runs. Any error but [ErrDeny] and [ErrLoseReply] fails it with ZooKeeper's "system error".
// Failing one operation of a transaction fails all of it. Interceptors are asked in the order added,
// until one returns an error.
//
// Calls for one connection come in order, and calls for several come concurrently. The function may
// use the server, and may block: that holds up the later requests of its connection, though not its
// pings or watch events. If the server cuts the connection meanwhile, the request never runs.
func (s *Server) Intercept(f func(Request) error) (remove func()) {
	return s.zk.Intercept(func(session int64, op zkwire.Op, path string) zkserver.Verdict {
		err := f(Request{Op: requestOps[op], Path: path, Session: session})
		switch {
		case err == nil:
			return zkserver.Verdict{}
		case errors.Is(err, ErrLoseReply):
			return zkserver.Verdict{LoseReply: true}
		case errors.Is(err, ErrDeny):
			return zkserver.Verdict{Refusal: zkwire.NoAuth}
		default:
			return zkserver.Verdict{Refusal: zkwire.SystemError}
		}
	})
}

// DropEvents swallows each watch event whose path f accepts, until remove is called. A one-time watch
// is used up, and its client is not told. The function must not block or use the server.
func (s *Server) DropEvents(f func(path string) bool) (remove func()) { return s.zk.DropEvents(f) }
