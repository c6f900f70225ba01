package zkconn

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

const (
	unpinned   = -1
	readBuffer = 32 << 10
)

var (
	errRefused      = errors.New("hung up during the handshake")
	errSilent       = errors.New("no answer in time")
	errHungUp       = errors.New("closed the connection")
	errNotZooKeeper = errors.New("the answer is not ZooKeeper's")
	errNoRestore    = errors.New("refused to restore the watches")
)

// A wire is one connection as the client sees it. It edits packets in both
// directions, and relies on each Write being one whole packet.
//
// The client's record of the last zxid is a data race at each reconnect. So the
// wire blanks the zxid in every reply, which keeps the client from ever writing
// that field, and fills in the session's own record where a request needs it.
type wire struct {
	net.Conn
	session *Session
	server  string
	ctx     context.Context // ends with the connection, and tells why
	cancel  context.CancelCauseFunc
	disown  func() bool // stops the session's end from closing the socket

	welcomed  atomic.Bool  // the handshake succeeded
	proven    atomic.Bool  // and a request was answered
	restoring atomic.Int32 // the xid of the last setWatches request
	greeted   bool
	asks      asks
	writing   sync.Mutex // a dialer's connection need not keep concurrent writes apart

	socket patientReader
	in     *bufio.Reader
	header [headerSize]byte
	unread []byte // of header
	body   int    // bytes of the present packet after header, still in the stream
}

func newWire(s *Session, server string, conn net.Conn) *wire {
	w := &wire{Conn: conn, session: s, server: server, socket: patientReader{conn: conn}}
	w.in = bufio.NewReaderSize(&w.socket, readBuffer)
	w.ctx, w.cancel = context.WithCancelCause(context.Background())
	w.disown = context.AfterFunc(s.ctx, func() { w.fail(ErrClosed) })
	return w
}

// open reports whether a request would be sent now.
func (w *wire) open() bool { return w.welcomed.Load() && w.ctx.Err() == nil }

// fail closes the socket. The first cause counts.
func (w *wire) fail(cause error) {
	w.cancel(cause)
	_ = w.Conn.Close()
}

func (w *wire) Close() error {
	w.disown()
	w.fail(net.ErrClosed)
	return nil
}

// SetReadDeadline keeps the dialer's deadline over the whole handshake.
// Afterwards the client calls it before each packet.
func (w *wire) SetReadDeadline(t time.Time) error {
	if !t.IsZero() && w.welcomed.Load() {
		w.socket.patience = time.Until(t)
	}
	return nil
}

// A patientReader limits each silence, where the client would limit the wait for
// its next packet. Replies that it never sees may come first, and slowly.
type patientReader struct {
	conn     net.Conn
	patience time.Duration
}

func (r *patientReader) Read(p []byte) (int, error) {
	if r.patience != 0 {
		_ = r.conn.SetReadDeadline(time.Now().Add(r.patience)) // A tunnel may have no deadlines.
	}
	return r.conn.Read(p)
}

// Write never fails: after a write error in re-sending credentials, the client
// deadlocks. Closing the socket makes its reading side fail instead.
func (w *wire) Write(packet []byte) (int, error) {
	s := w.session
	switch {
	case !w.greeted:
		w.greeted = true
		putInt64(packet, helloZxidAt, s.zxid.Load())
		if s.started.Load() {
			s.pinnedZxid.CompareAndSwap(unpinned, s.zxid.Load())
		}
	case int32At(packet, requestOpAt) == opSetWatches:
		// The server replays the changes after this zxid. Any reply moves the
		// newest zxid past changes that are not replayed yet, so a later one
		// would lose events for good. The old one costs only needless events.
		putInt64(packet, setWatchesZxidAt, max(s.pinnedZxid.Load(), 0))
		w.restoring.Store(int32At(packet, xidAt))
	}
	w.send(packet)
	return len(packet), nil
}

func (w *wire) send(packet []byte) {
	w.writing.Lock()
	defer w.writing.Unlock()
	if _, err := w.Conn.Write(packet); err != nil {
		w.fail(w.explain(err))
	}
}

func (w *wire) Read(p []byte) (int, error) {
	n, err := w.read(p)
	if err != nil {
		w.fail(w.explain(err))
	}
	return n, err
}

func (w *wire) read(p []byte) (int, error) {
	for len(w.unread) == 0 && w.body == 0 {
		if err := w.nextPacket(); err != nil {
			return 0, err
		}
	}
	if len(w.unread) > 0 {
		n := copy(p, w.unread)
		w.unread = w.unread[n:]
		return n, nil
	}
	n, err := w.in.Read(p[:min(len(p), w.body)])
	w.body -= n
	return n, err
}

func (w *wire) nextPacket() error {
	header := w.header[:]
	if _, err := io.ReadFull(w.in, header); err != nil {
		return err
	}
	w.unread, w.body = header, int(int32At(header, 0))+lengthSize-headerSize
	if !w.welcomed.Load() {
		return w.onWelcome(header)
	}
	if err := w.onReply(header); err != nil {
		return err
	}
	return w.takeOwn(header)
}

func (w *wire) onWelcome(header []byte) error {
	if !isWelcome(header) {
		return errNotZooKeeper
	}
	// With all of it at hand, the client is sure to learn what we learn.
	if _, err := w.in.Peek(w.body); err != nil {
		return err
	}
	id := int64At(header, welcomeSessionAt)
	if id == 0 {
		return nil // expired
	}
	// From here on the socket must outlast the session, to carry its close request.
	w.welcomed.Store(true)
	w.disown()
	if w.session.ctx.Err() != nil {
		return ErrClosed
	}
	w.heard()
	w.session.onAccepted(w, id, time.Duration(int32At(header, welcomeTimeoutAt))*time.Millisecond)
	return nil
}

func (w *wire) onReply(header []byte) error {
	if w.body < 0 {
		return errNotZooKeeper
	}
	s := w.session
	w.heard()
	if xid := int32At(header, xidAt); xid >= 0 || isOwn(xid) { // neither an event nor a ping
		if xid == w.restoring.Load() && int32At(header, replyCodeAt) != 0 {
			return errNoRestore // the client would carry on without its watches
		}
		if zxid := int64At(header, replyZxidAt); zxid > s.zxid.Load() {
			s.zxid.Store(zxid)
		}
		putInt64(header, replyZxidAt, 0)
	}
	if int(int32At(header, 0)) <= s.link.cfg.MaxReply {
		return nil
	}
	// The client's own limit would drop the connection, again at each retry.
	// Skipping the reply fails just the call that asked for it.
	_, err := w.in.Discard(w.body)
	w.body = 0
	putInt32(header, 0, headerSize-lengthSize)
	putInt32(header, replyCodeAt, codeReplyTooLarge)
	return err
}

func (w *wire) heard() { w.session.heard.Store(int64(time.Since(w.session.born))) }

// explain words a socket error for the link's status.
func (w *wire) explain(err error) error {
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return errSilent
	case errors.Is(err, errNotZooKeeper):
		return err
	case !w.welcomed.Load():
		return fmt.Errorf("%w: %w", errRefused, err)
	case errors.Is(err, io.EOF):
		return errHungUp
	}
	return err
}
