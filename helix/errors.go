package helix

import (
	"errors"

	"github.com/strand/strand/internal/callback"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/zk/zkconn"
)

// Every package of Strand wraps these errors with the operation and the path.
// Test for them with [errors.Is].
var (
	// ErrNotFound reports a record that does not exist.
	ErrNotFound = zkconn.ErrNotFound
	// ErrNoCluster reports a cluster that does not exist or is not fully set up.
	ErrNoCluster = errors.New("no such cluster")
	// ErrExists reports that what was to be created is already there.
	ErrExists = zkconn.ErrExists
	// ErrConflict reports a record that changed after it was read.
	ErrConflict = zkconn.ErrConflict
	// ErrBadRecord reports a znode that is empty, corrupt or not of its kind.
	ErrBadRecord = core.ErrBadRecord
	// ErrTooLarge reports a record past a size limit. Nothing was sent.
	ErrTooLarge = zkconn.ErrTooLarge
	// ErrInvalid reports a bad name, argument or option.
	ErrInvalid = zkconn.ErrInvalid
	// ErrDenied reports that an ACL forbids a call, or that a login was refused or is
	// missing. A call that waited in vain for a login is an [ErrUnavailable] too.
	ErrDenied = zkconn.ErrDenied
	// ErrUnavailable reports that ZooKeeper stayed out of reach until the context
	// ended, or that the fate of a lost write could not be learned. A write may or
	// may not have been applied. From a router it reports a cluster that cannot be
	// asked, or none of whose servers answered.
	ErrUnavailable = zkconn.ErrDisconnected
	// ErrNotReady reports something that has not been read yet, and so may or
	// may not exist.
	ErrNotReady = errors.New("not ready")
	// ErrStuck reports a handler, hook or other callback that has not returned in its
	// time, and names it. Only a restart can end one, so liveness fails while it lasts.
	ErrStuck = callback.ErrStuck
	// ErrClosed reports the use of something after its Close.
	ErrClosed = zkconn.ErrClosed
)
