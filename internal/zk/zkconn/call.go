package zkconn

import (
	"context"
	"errors"
	"fmt"

	"github.com/strand/strand/internal/zk/zkdriver"
)

// call runs request on the session's present connection, and fails at once if there is none.
func (s *Session) call(ctx context.Context, request func(*zkdriver.Conn) error) error {
	v := s.link.view.Load()
	if !v.serves(s) || ctx.Err() != nil {
		return s.whyUnanswered(ctx, ErrDisconnected)
	}
	err := translate(request(v.conn))
	switch {
	case errors.Is(err, ErrExpired):
		s.end(ErrExpired)
	case errors.Is(err, ErrDisconnected):
		return s.whyUnanswered(ctx, err)
	}
	return err
}

// whyUnanswered returns the end of the session or of ctx if either has come, and else
// lost. The session comes first, as ctx is often its child.
func (s *Session) whyUnanswered(ctx context.Context, lost error) error {
	switch {
	case s.ctx.Err() != nil:
		return context.Cause(s.ctx)
	case ctx.Err() != nil:
		return ctx.Err()
	default:
		return lost
	}
}

// A nodeRequest makes a request on one node, given the node's path on the server.
type nodeRequest func(conn *zkdriver.Conn, serverPath string) error

// callOn checks and runs a request of some size on one node. Its error names the verb and the path.
func (s *Session) callOn(ctx context.Context, verb, path string, size int, request nodeRequest) error {
	if err := checkPath(path); err != nil {
		return failedTo(verb, path, err)
	}
	if err := s.link.checkSize(size); err != nil {
		return failedTo(verb, path, err)
	}
	err := s.call(ctx, func(conn *zkdriver.Conn) error { return request(conn, s.link.root.add(path)) })
	if err != nil {
		return failedTo(verb, path, err)
	}
	return nil
}

// checkSize refuses a request for which the server would drop the connection.
func (e *ensemble) checkSize(size int) error {
	if size > e.cfg.MaxPacket {
		return fmt.Errorf("%w: the request has %d bytes, the limit is %d", ErrTooLarge, size, e.cfg.MaxPacket)
	}
	return nil
}
