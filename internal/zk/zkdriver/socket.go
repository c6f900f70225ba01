package zkdriver

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/strand/strand/internal/zk/zkwire"
)

const readBufferSize = 32 << 10

// The fields of ZooKeeper's packets that a socket reads or edits. Offsets count from
// the start of the length prefix.
const (
	lengthAt = 0
	xidAt    = 4 // in requests and replies

	connectZxidAt = 8 // in a connect request
	replyZxidAt   = 8
	replyCodeAt   = 16

	// headSize is the prefix and the header of a reply. A connect response is longer too.
	headSize = zkwire.LengthSize + zkwire.ReplyHeaderSize
)

func int32At(p []byte, at int) int32 { return int32(binary.BigEndian.Uint32(p[at:])) }
func int64At(p []byte, at int) int64 { return int64(binary.BigEndian.Uint64(p[at:])) }

func putInt32(p []byte, at int, v int32) { binary.BigEndian.PutUint32(p[at:], uint32(v)) }
func putInt64(p []byte, at int, v int64) { binary.BigEndian.PutUint64(p[at:], uint64(v)) }

// A socket is one connection as the driver sees it. It edits the packets that pass
// through: outgoing.go has the driver's requests, and incoming.go the server's replies.
type socket struct {
	net.Conn
	client *Client
	ctx    context.Context // ends with the connection, and tells why
	cancel context.CancelCauseFunc
	// outliveSession keeps the end of the session from closing the socket.
	outliveSession func() bool

	// admitted ends once the driver's requests may go out.
	admitted     context.Context
	noteAdmitted context.CancelFunc

	turnedAway  atomic.Bool // the server has demanded a login, which it follows by hanging up
	established atomic.Bool // the handshake has succeeded
	restored    atomic.Bool // the session's watches are set on this connection
	bypass      bypassTable
	contacts    contactLog
	writing     sync.Mutex // a dialer's connection need not keep concurrent writes apart

	// This belongs to whichever of the driver's goroutines is writing.
	sentConnect bool

	// These belong to whichever is reading.
	source     silenceReader
	in         *bufio.Reader
	head       [headSize]byte
	unreadHead []byte // the part of head that the driver has yet to get
	unreadBody int    // how much of the present packet is still in the stream
}

// newSocket wraps raw, whose handshake must be over by the deadline.
func newSocket(client *Client, raw net.Conn, deadline time.Time) *socket {
	_ = raw.SetDeadline(deadline) // A broken socket fails the first read too.
	s := &socket{Conn: raw, client: client, source: silenceReader{conn: raw}}
	s.contacts.contact.Opened = time.Now()
	s.in = bufio.NewReaderSize(&s.source, readBufferSize)
	s.ctx, s.cancel = context.WithCancelCause(context.Background())
	s.admitted, s.noteAdmitted = context.WithCancel(context.Background())
	s.outliveSession = context.AfterFunc(client.ctx, func() { s.shut(errSessionOver) })
	return s
}

// isOpen reports whether a request would be sent now.
func (s *socket) isOpen() bool { return s.admitted.Err() != nil && s.ctx.Err() == nil }

// fail closes the socket. The first cause counts.
func (s *socket) fail(cause error) {
	s.outliveSession()
	s.shut(cause)
}

func (s *socket) shut(cause error) {
	if s.turnedAway.Load() {
		cause = zkwire.AuthRequired
	}
	s.cancel(cause)
	_ = s.Conn.Close()
}

func (s *socket) Close() error {
	s.fail(net.ErrClosed)
	return nil
}

// SetReadDeadline does nothing, since the socket times its reads itself. The driver
// would allow a handshake over six session timeouts. Later it would limit the wait for
// each of its own packets, though a long reply that it never sees may come first.
func (s *socket) SetReadDeadline(time.Time) error { return nil }

// SetDeadline sets only the deadline of writes, for the reason that SetReadDeadline gives.
func (s *socket) SetDeadline(t time.Time) error { return s.SetWriteDeadline(t) }

// A silenceReader fails when nothing at all has arrived for some time.
type silenceReader struct {
	conn  net.Conn
	limit time.Duration // 0 leaves the connection's deadline as it is
}

func (r *silenceReader) Read(p []byte) (int, error) {
	if r.limit != 0 {
		_ = r.conn.SetReadDeadline(time.Now().Add(r.limit)) // A tunnel may have no deadlines.
	}
	return r.conn.Read(p)
}

// explain words an error of the network for someone who reads the link's status.
func (s *socket) explain(err error) error {
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return errSilent
	case errors.Is(err, ErrNotZooKeeper):
		return err
	case !s.established.Load():
		return fmt.Errorf("%w: %w", ErrRefused, err)
	case errors.Is(err, io.EOF):
		return ErrHungUp
	default:
		return err
	}
}
