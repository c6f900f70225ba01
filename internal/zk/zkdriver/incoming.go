package zkdriver

import (
	"io"
	"slices"
	"time"

	"github.com/strand/strand/internal/zk/zkwire"
)

// Read gives the driver the server's packets, each with its head edited. A body
// streams through as it is.
func (s *socket) Read(p []byte) (int, error) {
	n, err := s.read(p)
	if err != nil {
		s.fail(s.explain(err))
	}
	return n, err
}

func (s *socket) read(p []byte) (int, error) {
	for len(s.unreadHead) == 0 && s.unreadBody == 0 {
		if err := s.beginPacket(); err != nil {
			return 0, err
		}
	}
	if len(s.unreadHead) > 0 {
		n := copy(p, s.unreadHead)
		s.unreadHead = s.unreadHead[n:]
		return n, nil
	}
	n, err := s.in.Read(p[:min(len(p), s.unreadBody)])
	s.unreadBody -= n
	return n, err
}

// beginPacket reads the head of the next packet and acts on it. It leaves nothing
// unread of a packet that the driver is not to see.
func (s *socket) beginPacket() error {
	head := s.head[:]
	if _, err := io.ReadFull(s.in, head); err != nil {
		return err
	}
	length := int(int32At(head, lengthAt))
	if length < zkwire.ReplyHeaderSize {
		return ErrNotZooKeeper
	}
	s.unreadHead = head
	s.unreadBody = length - zkwire.ReplyHeaderSize
	if !s.established.Load() {
		return s.finishHandshake(length)
	}

	s.noteReply()
	if int32At(head, xidAt) == zkwire.EventXid {
		return s.divertEvent()
	}
	if length > s.client.config.MaxReply {
		if err := s.skipReply(); err != nil {
			return err
		}
	}
	if isBypassXid(int32At(head, xidAt)) {
		return s.divertReply()
	}
	return nil
}

// finishHandshake learns from the connect response what the driver does not tell: the
// granted timeout, and an expiry in time to stop the next dial.
func (s *socket) finishHandshake(length int) error {
	if length > zkwire.MaxConnectResponse {
		return ErrNotZooKeeper
	}
	// With all of the response in the buffer, the driver is sure to learn what we learn.
	body, err := s.in.Peek(s.unreadBody)
	if err != nil {
		return err
	}
	response, ok := zkwire.ParseConnectResponse(slices.Concat(s.head[zkwire.LengthSize:], body))
	if !ok {
		return ErrNotZooKeeper
	}
	if response.Session == 0 {
		s.client.expired()
		return errSessionOver
	}

	s.established.Store(true)
	if s.client.config.Hooks.Identify == nil {
		s.admit()
	}
	if s.client.ctx.Err() != nil {
		return errSessionOver
	}
	_ = s.SetWriteDeadline(time.Time{})
	// Pings go out every third of the timeout. Giving up after two thirds leaves one
	// in which to resume the session elsewhere.
	s.source.limit = response.Timeout * 2 / 3
	s.client.established(response)
	return nil
}

// noteReply takes the zxid out of a reply.
//
// The driver's record of the last zxid is a data race at each reconnect. It ignores a
// zxid of 0, so blanking them all keeps it from ever writing that field. The client
// keeps the record instead, and Write fills it in where a request needs it.
func (s *socket) noteReply() {
	c := s.client
	c.noteHeard()
	head := s.head[:]
	xid := int32At(head, xidAt)
	if xid == zkwire.PingXid {
		s.contacts.pingAnswered()
	}
	if zkwire.Code(int32At(head, replyCodeAt)) == zkwire.AuthRequired {
		s.turnedAway.Store(true)
	}
	c.progress.Store(max(c.progress.Load(), int64At(head, replyZxidAt))) // An event's is -1.
	if xid == zkwire.EventXid || xid == zkwire.PingXid {
		return
	}
	zxid := max(c.zxid.Load(), int64At(head, replyZxidAt))
	c.zxid.Store(zxid)
	// Until the watches are back, a reply may be from after changes that they have yet to report.
	if s.restored.Load() {
		c.watchedZxid.Store(zxid)
	}
	putInt64(head, replyZxidAt, 0)
}

// skipReply turns a reply that is too large into an error for the call that asked for
// it. The driver's own limit would drop the connection, and again at each retry.
func (s *socket) skipReply() error {
	_, err := s.in.Discard(s.unreadBody)
	s.unreadBody = 0
	putInt32(s.head[:], lengthAt, zkwire.ReplyHeaderSize)
	putInt32(s.head[:], replyCodeAt, int32(replyTooLarge))
	return err
}

// divertReply hands the present packet to the bypassing request that it answers.
func (s *socket) divertReply() error {
	body, err := s.takeBody()
	if err != nil {
		return err
	}
	code := zkwire.Code(int32At(s.head[:], replyCodeAt))
	s.bypass.deliver(int32At(s.head[:], xidAt), bypassReply{code: code, body: body})
	return nil
}

// divertEvent hands the present packet, which is a watch event, to the client's owner.
func (s *socket) divertEvent() error {
	if s.unreadBody > s.client.config.MaxReply+zkwire.MaxPacket {
		return ErrNotZooKeeper // No path is that long.
	}
	body, err := s.takeBody()
	if err != nil {
		return err
	}
	r := zkwire.NewReader(body)
	event := r.Event()
	if r.Short() {
		return ErrNotZooKeeper
	}
	concernsNode := zkwire.NodeCreated <= event.Type && event.Type <= zkwire.ChildrenChanged
	if concernsNode {
		s.client.watches.fired(event)
		s.client.config.Hooks.Event(event)
	}
	return nil
}

// takeBody reads the rest of the present packet, and keeps all of it from the driver.
func (s *socket) takeBody() ([]byte, error) {
	body := make([]byte, s.unreadBody)
	s.unreadHead = nil
	s.unreadBody = 0
	_, err := io.ReadFull(s.in, body)
	return body, err
}
