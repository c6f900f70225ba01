package wire

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/strand/strand/broker/internal/datatable"
)

const (
	// bufferSize lets one system call read a small reply whole.
	bufferSize = 8 << 10
	// smallReply is the size up to which a reply is read before anything is asked about it.
	smallReply = 64 << 10
	// worthSkipping is the size up to which passing over a reply costs less than
	// a new connection. It also bounds the metadata of a reply that is passed over.
	worthSkipping = 4 << 20
)

// errBroken is wrapped by the error for a connection that was closed or reset.
var errBroken = errors.New("the connection broke")

func ioFailure(action string, err error) error {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return fmt.Errorf("%s: the server has stalled", action)
	}
	return fmt.Errorf("%s: %w: %w", action, errBroken, err)
}

// A reader takes frames off a connection, and hands each to its call.
type reader struct {
	*conn
	watch *watch
	in    *bufio.Reader
}

func newReader(c *conn) *reader {
	w := newWatch(c)
	return &reader{conn: c, watch: w, in: bufio.NewReaderSize(w, bufferSize)}
}

// readAll returns why no further frame can be read.
func (r *reader) readAll() error {
	for {
		if err := r.readFrame(); err != nil {
			return err
		}
	}
}

func (r *reader) readFrame() error {
	r.watch.inFrame = false
	if _, err := r.in.Peek(1); err != nil {
		return ioFailure("wait for a reply", err)
	}
	r.watch.inFrame = true
	var length [lengthSize]byte
	if err := r.fill(length[:]); err != nil {
		return err
	}
	size := int(int32(binary.BigEndian.Uint32(length[:])))
	head, err := r.in.Peek(max(min(size, datatable.HeaderSize), 0))
	if err != nil {
		return ioFailure("read a reply", err)
	}
	metadataOffset, err := datatable.MetadataOffset(head, size)
	if err != nil {
		return err
	}

	switch r.admit(size) {
	case skip:
		return r.skip(size, metadataOffset)
	case keepUnclaimed:
		if err := r.pool.unclaimed.Acquire(r.life, int64(size)); err != nil {
			return err
		}
		defer r.pool.unclaimed.Release(int64(size))
	}
	frame := make([]byte, size)
	if err := r.fill(frame); err != nil {
		return err
	}
	return r.deliver(frame[metadataOffset:], outcome{frame: frame})
}

func (r *reader) fill(b []byte) error {
	if _, err := io.ReadFull(r.in, b); err != nil {
		return ioFailure("read a reply", err)
	}
	return nil
}

// An admission is what to do with a frame of which only the size is known.
type admission int

const (
	keep admission = iota
	// keepUnclaimed is for a large reply that may be any of several calls'.
	keepUnclaimed
	skip
)

func (r *reader) admit(size int) admission {
	r.pool.mu.Lock()
	defer r.pool.mu.Unlock()
	r.heard++
	r.inBulk = size > smallReply
	alone := len(r.calls) == 1
	if alone {
		for _, call := range r.calls {
			r.claim(call, size)
		}
	}
	switch {
	case r.waiting == 0 || size > r.pool.config.MaxReply:
		if size > worthSkipping {
			r.retire()
		}
		return skip
	case r.inBulk && !alone:
		return keepUnclaimed
	default:
		return keep
	}
}

// claim fails a call if it may not have a reply of this size. The caller holds the lock.
func (r *reader) claim(call *call, size int) {
	var err error
	switch {
	case !call.left.IsZero():
	case size > r.pool.config.MaxReply:
		err = r.tooLarge(size)
	case call.reserve != nil:
		err = call.reserve(size)
		call.reserve = nil
	}
	if err != nil {
		r.finish(call, outcome{err: err})
	}
}

func (r *reader) tooLarge(size int) error {
	return fmt.Errorf("%w: it has %d bytes, and the limit is %d", ErrTooLarge, size, r.pool.config.MaxReply)
}

// skip passes over a reply, and keeps only the metadata, which says whose it was.
// If anyone still waits for it, that is because it is too large.
func (r *reader) skip(size, metadataOffset int) error {
	if size-metadataOffset > worthSkipping {
		return fmt.Errorf("a reply of %d bytes has too much metadata to be passed over", size)
	}
	if _, err := r.in.Discard(metadataOffset); err != nil {
		return ioFailure("read a reply", err)
	}
	metadata := make([]byte, size-metadataOffset)
	if err := r.fill(metadata); err != nil {
		return err
	}
	return r.deliver(metadata, outcome{err: r.tooLarge(size)})
}

// deliver gives an outcome to the call that a reply's metadata names. If it
// names none, some call will never be answered, and so all must fail.
func (r *reader) deliver(metadata []byte, o outcome) error {
	// A fault that comes after the id concerns only its call, which parses the reply again.
	m, err := datatable.ParseMetadata(metadata)
	switch {
	case m.RequestID == 0 && err != nil:
		return err
	case m.RequestID == 0:
		return reportedFailure(o.frame)
	}

	r.pool.mu.Lock()
	defer r.pool.mu.Unlock()
	r.inBulk = false
	call := r.calls[m.RequestID]
	if call == nil {
		return fmt.Errorf("the server answered request %d, which is not open", m.RequestID)
	}
	delete(r.calls, call.id)
	r.taken = max(r.taken, call.end)
	if o.err == nil {
		r.claim(call, len(o.frame))
	}
	r.finish(call, o)
	return nil
}

// reportedFailure returns the error for a reply with no id, which is about the connection itself.
func reportedFailure(frame []byte) error {
	if t, err := datatable.Parse(frame); err == nil && len(t.Exceptions) > 0 {
		return fmt.Errorf("the server reports a failure of the connection: %s", t.Exceptions[0].Message)
	}
	return errors.New("the server sent a reply that names no request")
}
