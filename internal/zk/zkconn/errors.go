package zkconn

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/strand/strand/internal/lifecycle"
	"github.com/strand/strand/internal/zk/zkdriver"
	"github.com/strand/strand/internal/zk/zkwire"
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
	// ErrQuota is the ErrDenied of a write that would pass a hard quota.
	ErrQuota = fmt.Errorf("%w: quota exceeded", ErrDenied)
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
	verb, path string
	err        error
}

func failedTo(verb, path string, err error) error {
	return &callError{verb: verb, path: path, err: err}
}

func (e *callError) Error() string {
	path := e.path
	if checkPath(path) != nil {
		path = strconv.Quote(path)
	}
	return e.verb + " " + path + ": " + e.err.Error()
}

func (e *callError) Unwrap() error { return e.err }

// codeErrors says what each of ZooKeeper's codes means to a caller.
var codeErrors = map[zkwire.Code]error{
	zkwire.NoNode:     ErrNotFound,
	zkwire.NodeExists: ErrExists,
	zkwire.BadVersion: ErrConflict,
	zkwire.NotEmpty:   ErrNotEmpty,

	zkwire.NoAuth:        ErrDenied,
	zkwire.AuthFailed:    fmt.Errorf("%w: authentication failed", ErrDenied),
	zkwire.AuthRequired:  fmt.Errorf("%w: the server requires authentication", ErrDenied),
	zkwire.QuotaExceeded: ErrQuota,

	zkwire.BadArguments:            ErrInvalid,
	zkwire.InvalidACL:              fmt.Errorf("%w: the server rejects the ACL", ErrInvalid),
	zkwire.NoChildrenForEphemerals: fmt.Errorf("%w: an ephemeral node cannot have children", ErrInvalid),

	zkwire.ConnectionLoss:   ErrDisconnected,
	zkwire.SessionMoved:     ErrDisconnected,
	zkwire.OperationTimeout: fmt.Errorf("%w: the server timed the request out", ErrDisconnected),
	zkwire.NotReadOnly:      fmt.Errorf("%w: the server is read-only", ErrDisconnected),
	zkwire.Throttled:        fmt.Errorf("%w: the server throttled the request", ErrDisconnected),

	zkwire.SessionExpired: ErrExpired,
	zkwire.UnknownSession: ErrExpired,

	zkwire.SystemError:      errors.New("system error in ZooKeeper"),
	zkwire.MarshallingError: errors.New("the server could not decode the request"),
	zkwire.Unimplemented:    fmt.Errorf("%w by this ZooKeeper server", errors.ErrUnsupported),
}

// errorOf returns the meaning of a code other than OK.
func errorOf(code zkwire.Code) error {
	if err, known := codeErrors[code]; known {
		return err
	}
	return code
}

// translate turns the error of a call on a connection into one of this package's.
func translate(err error) error {
	if code, ok := errors.AsType[zkwire.Code](err); ok {
		return errorOf(code)
	}
	if errors.Is(err, zkdriver.ErrTooLarge) || errors.Is(err, zkdriver.ErrReplyTooLarge) {
		return fmt.Errorf("%w: %w", ErrTooLarge, err)
	}
	return err
}

// Ignore returns err, or nil if it is the harmless one.
func Ignore(err, harmless error) error {
	if errors.Is(err, harmless) {
		return nil
	}
	return err
}
