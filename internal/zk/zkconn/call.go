package zkconn

import (
	"context"
	"errors"
	"fmt"
)

// errAbandoned ends the wait for a request that may still be running.
var errAbandoned = fmt.Errorf("%w: no reply", ErrDisconnected)

// call runs request on the client. After an error, request may still be
// running, so the caller must not touch what it writes to.
func (s *Session) call(ctx context.Context, request func() error) error {
	v := s.link.view.Load()
	if !v.serves(s) || ctx.Err() != nil || !s.slots.take(ctx.Done(), v.replaced) {
		return s.interrupted(ctx)
	}
	if s.link.view.Load() != v { // a reconnect may have drained the slots before we took ours
		s.slots.release()
		return s.interrupted(ctx)
	}
	err := s.slots.run(ctx.Done(), v.replaced, request)
	if errors.Is(err, ErrExpired) {
		s.end(ErrExpired)
	}
	if errors.Is(err, errAbandoned) || (errors.Is(err, ErrDisconnected) && s.ctx.Err() != nil) {
		return s.interrupted(ctx)
	}
	return err
}

// interrupted says why a call got no answer. The session's end comes first, as ctx is often its child.
func (s *Session) interrupted(ctx context.Context) error {
	switch {
	case s.ctx.Err() != nil:
		return context.Cause(s.ctx)
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return ErrDisconnected
}

// check refuses a bad path, and a packet for which the server would drop the connection.
func (s *Session) check(path string, packet int) error {
	if err := checkPath(path); err != nil {
		return err
	}
	return s.checkSize(packet)
}

func (s *Session) checkSize(packet int) error {
	if limit := s.link.cfg.MaxPacket; packet > limit {
		return fmt.Errorf("%w: the request has %d bytes, the limit is %d", ErrTooLarge, packet, limit)
	}
	return nil
}

// send checks and runs a request on one node. request is given the path on the server.
func (s *Session) send(ctx context.Context, op, path string, packet int, request func(path string) error) error {
	err := s.check(path, packet)
	if err == nil {
		err = s.call(ctx, func() error { return request(s.link.root.add(path)) })
	}
	if err != nil {
		return &callError{op, path, err}
	}
	return nil
}
