package zkdriver

import (
	"errors"
	"fmt"

	"github.com/go-zookeeper/zk"

	"github.com/strand/strand/internal/zk/zkwire"
)

// Errors of calls, beside the codes of ZooKeeper.
var (
	// ErrTooLarge means that a request is over Config.MaxPacket, and was not sent.
	ErrTooLarge = errors.New("the request is over the limit")
	// ErrReplyTooLarge means that a reply is over Config.MaxReply, and was skipped.
	ErrReplyTooLarge = errors.New("the reply is over the limit")
)

// Why connections end.
var (
	// ErrRefused means that the server hung up without answering the handshake.
	ErrRefused = errors.New("hung up during the handshake")
	// ErrNotZooKeeper means that the peer sent what no ZooKeeper server would.
	ErrNotZooKeeper = errors.New("the answer is not ZooKeeper's")
	// ErrHungUp means that the server hung up after the handshake.
	ErrHungUp = errors.New("closed the connection")

	errSilent = errors.New("no answer in time")
)

// replyTooLarge is the code that the socket puts in a reply that it skips. ZooKeeper has no such code.
const replyTooLarge zkwire.Code = -9001

// namedErrors are the errors that the driver has variables for.
var namedErrors = []struct{ driver, ours error }{
	{zk.ErrNoNode, zkwire.NoNode},
	{zk.ErrNodeExists, zkwire.NodeExists},
	{zk.ErrBadVersion, zkwire.BadVersion},
	{zk.ErrNotEmpty, zkwire.NotEmpty},
	{zk.ErrNoAuth, zkwire.NoAuth},
	{zk.ErrAuthFailed, zkwire.AuthFailed},
	{zk.ErrInvalidACL, zkwire.InvalidACL},
	{zk.ErrNoChildrenForEphemerals, zkwire.NoChildrenForEphemerals},
	{zk.ErrBadArguments, zkwire.BadArguments},
	{zk.ErrInvalidPath, zkwire.BadArguments},
	{zk.ErrSessionExpired, zkwire.SessionExpired},
	{zk.ErrSessionMoved, zkwire.SessionMoved},
	{zk.ErrConnectionClosed, zkwire.ConnectionLoss},
	{zk.ErrClosing, zkwire.ConnectionLoss},
	{zk.ErrNoServer, zkwire.ConnectionLoss},
	{zk.ErrShortBuffer, ErrTooLarge},
}

// translate turns an error of the driver into the code that caused it. The driver
// reports the codes that it has no variable for only as text.
func translate(err error) error {
	if err == nil {
		return nil
	}
	for _, named := range namedErrors {
		if errors.Is(err, named.driver) {
			return named.ours
		}
	}
	var code zkwire.Code
	if _, mismatch := fmt.Sscanf(err.Error(), "unknown error: %d", &code); mismatch != nil {
		return err
	}
	return errorOf(code)
}

// errorOf returns the error of a reply that came through the socket.
func errorOf(code zkwire.Code) error {
	switch code {
	case zkwire.OK:
		return nil
	case replyTooLarge:
		return ErrReplyTooLarge
	default:
		return code
	}
}
