package zkdriver

import (
	"fmt"

	"github.com/strand/strand/internal/zk/zkwire"
)

// Write edits one packet of the driver's and sends it. It never reports a failure,
// because the driver deadlocks after one while it is sending credentials again. The
// socket is closed instead, which makes the driver's reader fail.
func (s *socket) Write(packet []byte) (int, error) {
	if s.ctx.Err() != nil {
		return len(packet), nil
	}
	if err := s.edit(packet); err != nil {
		s.fail(err)
		return len(packet), nil
	}
	s.send(packet)
	return len(packet), nil
}

// edit fails if the packet breaks an assumption, since editing it would then do harm.
func (s *socket) edit(packet []byte) error {
	if !isWholeRequest(packet) {
		return s.client.broken(writesWholePackets, fmt.Errorf("a write of %d bytes is not one", len(packet)))
	}
	if s.sentConnect {
		return s.editRequest(packet)
	}
	s.sentConnect = true
	return s.editConnect(packet)
}

func isWholeRequest(packet []byte) bool {
	if len(packet) < zkwire.LengthSize+zkwire.RequestHeaderSize {
		return false
	}
	return int(int32At(packet, lengthAt)) == len(packet)-zkwire.LengthSize
}

// editConnect fills in the last zxid, which the driver does not know: see noteReply.
func (s *socket) editConnect(packet []byte) error {
	c := s.client
	request, ok := zkwire.ParseConnectRequest(packet[zkwire.LengthSize:])
	if !ok {
		return c.broken(resumesItsSession, fmt.Errorf("its first packet, of %d bytes, is no handshake", len(packet)))
	}
	if request.Session != c.ID() {
		return c.broken(resumesItsSession, fmt.Errorf("it asked for session %x, not %x", request.Session, c.ID()))
	}
	zxid := c.zxid.Load()
	putInt64(packet, connectZxidAt, zxid)
	c.pinnedZxid.CompareAndSwap(0, zxid)
	return nil
}

// editRequest pins the zxid in a request to restore watches.
//
// The server replays the changes made after that zxid. The driver would give the
// newest that it has seen, but any reply moves that past changes which have not been
// replayed yet, and their events would be lost for good. The zxid of the session's
// first reconnect is never too new, and costs only needless events.
func (s *socket) editRequest(packet []byte) error {
	xid := int32At(packet, xidAt)
	if isBypassXid(xid) {
		return s.client.broken(leavesLowXidsFree, fmt.Errorf("it used the id %d", xid))
	}
	if xid == zkwire.PingXid {
		s.contacts.pingSent()
	}
	op := zkwire.Op(int32At(packet, requestOpAt))
	if op != zkwire.OpSetWatches && op != zkwire.OpSetWatches2 {
		return nil
	}
	const zxidSize = 8
	if len(packet) < restoreZxidAt+zxidSize {
		return s.client.broken(restoresWatches, fmt.Errorf("its request has only %d bytes", len(packet)))
	}
	putInt64(packet, restoreZxidAt, s.client.pinnedZxid.Load())
	s.restoreXid.Store(xid)
	return nil
}

func (s *socket) send(packet []byte) {
	s.writing.Lock()
	defer s.writing.Unlock()
	if _, err := s.Conn.Write(packet); err != nil {
		s.fail(s.explain(err))
	}
}
