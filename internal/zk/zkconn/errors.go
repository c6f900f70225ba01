package zkconn

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/go-zookeeper/zk"

	"github.com/strand/strand/internal/zk/zkwire"

	"github.com/strand/strand/internal/lifecycle"
)

// Calls wrap these errors with the operation and the path.
var (
	// ErrNotFound means that the node, or the parent of a new node, is missing.
	ErrNotFound = errors.New("not found")
	// ErrExists means that the node to create is already there.
	ErrExists = errors.New("already exists")
	// ErrConflict means that the node's version is not the expected one.
	ErrConflict = errors.New("changed concurrently")
	// ErrNotEmpty means that the node to delete has children.
	ErrNotEmpty = errors.New("has children")
	// ErrDenied means that an ACL forbids the call, or authentication failed.
	ErrDenied = errors.New("access denied")
	// ErrTooLarge means that a request or its reply is over the size limit.
	ErrTooLarge = errors.New("too large")
	// ErrInvalid means a bad path, argument or configuration.
	ErrInvalid = errors.New("invalid argument")
	// ErrDisconnected means that the link is down. A write may or may not have been applied.
	ErrDisconnected = errors.New("not connected to ZooKeeper")
	// ErrExpired means that the session is over.
	ErrExpired = errors.New("session expired")
	// ErrClosed means that the link was closed.
	ErrClosed = lifecycle.ErrClosed
)

// MultiError names the operation that made a transaction fail.
type MultiError struct {
	Index int
	Err   error
}

func (e *MultiError) Error() string {
	return fmt.Sprintf("transaction failed at operation %d: %v", e.Index, e.Err)
}

func (e *MultiError) Unwrap() error { return e.Err }

// callError is formatted only when read: a missing node is an everyday answer.
type callError struct {
	op, path string
	err      error
}

func (e *callError) Error() string {
	path := e.path
	if checkPath(path) != nil {
		path = strconv.Quote(path)
	}
	return e.op + " " + path + ": " + e.err.Error()
}

func (e *callError) Unwrap() error { return e.err }

var clientErrors = map[error]error{
	zk.ErrNoNode:                  ErrNotFound,
	zk.ErrNodeExists:              ErrExists,
	zk.ErrBadVersion:              ErrConflict,
	zk.ErrNotEmpty:                ErrNotEmpty,
	zk.ErrNoAuth:                  ErrDenied,
	zk.ErrAuthFailed:              fmt.Errorf("%w: authentication failed", ErrDenied),
	zk.ErrInvalidACL:              fmt.Errorf("%w: the server rejects the ACL", ErrInvalid),
	zk.ErrNoChildrenForEphemerals: fmt.Errorf("%w: an ephemeral node cannot have children", ErrInvalid),
	zk.ErrBadArguments:            ErrInvalid,
	zk.ErrInvalidPath:             ErrInvalid,
	zk.ErrShortBuffer:             ErrTooLarge,
	zk.ErrSessionExpired:          ErrExpired,
	zk.ErrSessionMoved:            ErrDisconnected,
	zk.ErrConnectionClosed:        ErrDisconnected,
	zk.ErrClosing:                 ErrDisconnected,
	zk.ErrNoServer:                ErrDisconnected,
}

// serverErrors are the codes that the client reports only as text, and those of the
// requests that we send past it.
var serverErrors = map[zkwire.Code]error{
	-1:   errors.New("system error in ZooKeeper"),
	-4:   ErrDisconnected,
	-5:   errors.New("the server could not decode the request"),
	-6:   fmt.Errorf("%w by this ZooKeeper server", errors.ErrUnsupported),
	-7:   fmt.Errorf("%w: the server timed the request out", ErrDisconnected),
	-12:  ErrExpired,
	-101: ErrNotFound,
	-102: ErrDenied,
	-112: ErrExpired,
	-118: ErrDisconnected, // The session has moved to another server.
	-119: fmt.Errorf("%w: the server is read-only", ErrDisconnected),
	-124: fmt.Errorf("%w: the server requires authentication", ErrDenied),
	-125: fmt.Errorf("%w: quota exceeded", ErrDenied),
	-127: fmt.Errorf("%w: the server throttled the request", ErrDisconnected),

	codeReplyTooLarge: fmt.Errorf("%w: the reply is over the limit", ErrTooLarge),
}

func errorOf(code zkwire.Code) error {
	if err, known := serverErrors[code]; known || code == zkwire.OK {
		return err
	}
	return fmt.Errorf("ZooKeeper error code %d", code)
}

// translate turns an error of the client into one of ours.
func translate(err error) error {
	if err == nil {
		return nil
	}
	if ours, ok := clientErrors[err]; ok {
		return ours
	}
	var code zkwire.Code
	if _, unscanned := fmt.Sscanf(err.Error(), "unknown error: %d", &code); unscanned != nil {
		return err
	}
	return errorOf(code)
}

// Ignore returns err, or nil if it is the harmless one.
func Ignore(err, harmless error) error {
	if errors.Is(err, harmless) {
		return nil
	}
	return err
}
