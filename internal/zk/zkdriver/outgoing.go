package zkdriver

import (
	"fmt"

	"github.com/strand/strand/internal/zk/zkwire"
)

// Write edits one packet of the driver's and sends it. It never reports a failure. The
// socket is closed instead, which makes the driver's reader fail, so a connection has one way to end.
func (s *socket) Write(packet []byte) (int, error) {
	if s.ctx.Err() != nil {
		return len(packet), nil
	}
	if s.established.Load() && !s.awaitAdmission() {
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
		return s.noteRequest(packet)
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
	putInt64(packet, connectZxidAt, c.zxid.Load())
	return nil
}

func (s *socket) noteRequest(packet []byte) error {
	xid := int32At(packet, xidAt)
	if isBypassXid(xid) {
		return s.client.broken(leavesLowXidsFree, fmt.Errorf("it used the id %d", xid))
	}
	if xid == zkwire.PingXid {
		s.contacts.pingSent()
	}
	return nil
}

func (s *socket) send(packet []byte) {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.sendLocked(packet)
}

func (s *socket) sendLocked(packet []byte) {
	if _, err := s.Conn.Write(packet); err != nil {
		s.fail(s.explain(err))
	}
}
