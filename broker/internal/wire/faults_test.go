package wire_test

import (
	"context"
	"encoding/binary"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/broker/internal/wire"
	"github.com/strand/strand/broker/internal/wire/wiretest"
	"github.com/strand/strand/internal/testkit/testenv"
)

func TestARequestOnAConnectionThatHadDiedIsSentOnceMore(t *testing.T) {
	s := newScript(t, wire.Config{})
	old := s.warm()
	asked := s.ask(requestFor("t"))
	old.next()
	old.Close()
	fresh := s.accept()
	fresh.answer(fresh.next(), "again")
	assert.Equal(t, "again", asked.text())

	asked = s.ask(requestFor("t"))
	fresh.next()
	fresh.Close()
	last := s.accept()
	last.next()
	last.Close()
	assert.ErrorContains(t, asked.failure(), "the connection broke")
}

func TestAServerThatIsGoneFailsAtOnce(t *testing.T) {
	server := wiretest.NewServer(t, echo)
	pool := newPool(t, wire.Config{})
	ctx := testenv.Context(t)
	_, err := pool.Query(ctx, server.Addr(), requestFor("t"))
	require.NoError(t, err)
	server.Close()
	_, err = pool.Query(ctx, server.Addr(), requestFor("t"))
	assert.Error(t, err)
	assert.NoError(t, ctx.Err())
	assert.Zero(t, wire.Servers(pool))
}

// expiring is a context whose deadline passes when its parent is cancelled.
type expiring struct{ context.Context }

func (c expiring) Value(any) any { return nil }

func (c expiring) Err() error {
	if c.Context.Err() != nil {
		return context.DeadlineExceeded
	}
	return nil
}

func TestASilentConnectionIsLeftToThoseWhoStillWait(t *testing.T) {
	s := newScript(t, wire.Config{Connections: 1})
	p := s.warm()
	patient := s.ask(requestFor("patient"))
	patientID := p.next()
	ctx, expire := context.WithCancel(t.Context())
	hasty := s.askWithin(expiring{ctx}, requestFor("hasty"))
	p.next()
	expire()
	assert.ErrorIs(t, hasty.failure(), context.DeadlineExceeded)

	s.warm()
	p.answer(patientID, "patient")
	assert.Equal(t, "patient", patient.text())
	p.awaitClose()
}

func TestARequestThatIsNeverAnsweredIsForgotten(t *testing.T) {
	s := newScript(t, wire.Config{StallTimeout: 200 * time.Millisecond})
	p := s.warm()
	asked := s.ask(requestFor("t"))
	p.next()
	asked.cancel()
	p.awaitClose()
}

func TestAReplyThatStopsHalfwayFails(t *testing.T) {
	s := newScript(t, wire.Config{StallTimeout: 200 * time.Millisecond})
	p := s.warm()
	asked := s.ask(requestFor("t"))
	p.send(wiretest.Frame(replyOf(p.next(), ""))[:60])
	assert.ErrorContains(t, asked.failure(), "read a reply: the server has stalled")
}

// beyondBuffers is more than the two ends of a connection hold.
const beyondBuffers = 16 << 20

func TestACallerLeavesABlockedWriteAndItsRequestStaysWhole(t *testing.T) {
	s := newScript(t, wire.Config{Connections: 1})
	p := s.warm()
	blocked := s.ask(requestFor(filler(beyondBuffers)))
	var size int32
	require.NoError(t, binary.Read(p, binary.BigEndian, &size))
	blocked.cancel()
	assert.ErrorIs(t, blocked.failure(), context.Canceled)

	next := s.ask(requestFor("next"))
	_, err := io.CopyN(io.Discard, p, int64(size))
	require.NoError(t, err)
	p.answer(p.next(), "next")
	assert.Equal(t, "next", next.text())
}

func TestAServerThatStopsReadingFails(t *testing.T) {
	s := newScript(t, wire.Config{StallTimeout: 200 * time.Millisecond})
	s.warm()
	err := s.ask(requestFor(filler(beyondBuffers))).failure()
	assert.ErrorContains(t, err, "send a request: the server has stalled")
}
