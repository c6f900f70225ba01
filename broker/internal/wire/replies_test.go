package wire_test

import (
	"context"
	"encoding/binary"
	"errors"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/strand/strand/broker/internal/datatable"
	"github.com/strand/strand/broker/internal/datatable/datatabletest"
	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/broker/internal/wire"
	"github.com/strand/strand/broker/internal/wire/wiretest"
	"github.com/strand/strand/internal/testkit/testenv"
)

const large = 1 << 20

// allocated returns how many bytes the process allocates while f runs.
func allocated(f func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

// askTwo puts two requests on one connection.
func (s *script) askTwo(p peer, r wire.Request) (first, second *pending, firstID, secondID int64) {
	first = s.ask(r)
	firstID = p.next()
	second = s.ask(requestFor("second"))
	return first, second, firstID, p.next()
}

// reserving returns a request whose Reserve reports each size, and returns err.
func reserving(err error) (wire.Request, chan int) {
	sizes := make(chan int, 2)
	r := requestFor("t")
	r.Reserve = func(bytes int) error {
		sizes <- bytes
		return err
	}
	return r, sizes
}

func TestRepliesComeInAnyOrder(t *testing.T) {
	s := newScript(t, wire.Config{Connections: 1})
	p := s.warm()
	first, second, firstID, secondID := s.askTwo(p, requestFor("first"))
	p.answer(secondID, "second")
	assert.Equal(t, "second", second.text())
	p.answer(firstID, "first")
	assert.Equal(t, "first", first.text())
}

func TestALateReplyIsPassedOver(t *testing.T) {
	s := newScript(t, wire.Config{Connections: 1, InFlight: 1})
	p := s.warm()
	request, sizes := reserving(nil)
	cancelled := s.ask(request)
	late := wiretest.Frame(replyOf(p.next(), filler(large)))
	cancelled.cancel()
	assert.ErrorIs(t, cancelled.failure(), context.Canceled)

	assert.Less(t, allocated(func() {
		p.send(late)
		testenv.Eventually(t, func() bool { return wire.Unanswered(s.pool) == 0 }, "the reply is gone")
	}), large/2)
	assert.Empty(t, sizes)
	next := s.ask(requestFor("t"))
	p.answer(p.next(), "next")
	assert.Equal(t, "next", next.text())
}

func TestReserveIsAskedBeforeALoneReplyIsRead(t *testing.T) {
	s := newScript(t, wire.Config{})
	p := s.warm()
	request, sizes := reserving(nil)
	allowed := s.ask(request)
	frame := wiretest.Frame(replyOf(p.next(), filler(large)))
	p.send(frame[:100])
	assert.Equal(t, len(frame)-4, <-sizes)
	p.send(frame[100:])
	assert.Len(t, allowed.text(), large)
	assert.Empty(t, sizes)

	full := errors.New("no memory")
	request, _ = reserving(full)
	refused := s.ask(request)
	p.send(wiretest.Frame(replyOf(p.next(), filler(large)))[:100])
	assert.ErrorIs(t, refused.failure(), full)
}

func TestReserveIsAskedOnlyOfTheRequestThatAReplyIsFor(t *testing.T) {
	s := newScript(t, wire.Config{Connections: 1})
	p := s.warm()
	full := errors.New("no memory")
	request, sizes := reserving(full)
	first, second, firstID, secondID := s.askTwo(p, request)
	third := s.ask(requestFor("third"))
	p.answer(p.next(), filler(large))
	assert.Len(t, third.text(), large)
	assert.Empty(t, sizes)

	p.answer(firstID, filler(large))
	assert.ErrorIs(t, first.failure(), full)
	p.answer(secondID, "second")
	assert.Equal(t, "second", second.text())
}

func TestAReplyPastTheLimitFailsOnlyItsRequest(t *testing.T) {
	s := newScript(t, wire.Config{Connections: 1, MaxReply: 1000})
	p := s.warm()
	first, second, firstID, secondID := s.askTwo(p, requestFor("first"))
	frame := wiretest.Frame(replyOf(firstID, filler(large)))
	assert.Less(t, allocated(func() {
		p.send(frame)
		assert.ErrorIs(t, first.failure(), wire.ErrTooLarge)
	}), large/2)
	p.answer(secondID, "second")
	assert.Equal(t, "second", second.text())
}

func TestAHugeReplyThatNobodyWantsIsNotDownloaded(t *testing.T) {
	s := newScript(t, wire.Config{})
	p := s.warm()
	asked := s.ask(requestFor("t"))
	frame := wiretest.Frame(replyOf(p.next(), ""))
	binary.BigEndian.PutUint32(frame, 1<<30)
	p.send(frame)
	assert.ErrorIs(t, asked.failure(), wire.ErrTooLarge)
	p.awaitClose()
}

func TestALargeReplyIsDroppedWhenItsCallerLeavesHalfway(t *testing.T) {
	s := newScript(t, wire.Config{})
	p := s.warm()
	request, sizes := reserving(nil)
	asked := s.ask(request)
	p.send(wiretest.Frame(replyOf(p.next(), filler(large)))[:100])
	<-sizes
	asked.cancel()
	p.awaitClose()
}

func TestSmallRepliesDoNotWaitBehindALargeOne(t *testing.T) {
	s := newScript(t, wire.Config{})
	p := s.warm()
	request, sizes := reserving(nil)
	s.ask(request)
	p.send(wiretest.Frame(replyOf(p.next(), filler(large)))[:100])
	<-sizes
	s.warm()
}

func TestAReplyThatNamesNoRequestFailsTheConnection(t *testing.T) {
	failure := datatabletest.Reply{Exceptions: []query.Error{{Code: 200, Message: "out of direct memory"}}}
	for want, bytes := range map[string][]byte{
		"out of direct memory":          wiretest.Frame(failure.Bytes()),
		"names no request":              wiretest.Frame(replyOf(0, "")),
		"request -1, which is not open": wiretest.Frame(replyOf(-1, "")),
		"too few for a header":          wiretest.Frame(nil),
		"only version 4":                []byte("HTTP/1.1 400 Bad Request\r\n" + filler(100)),
		"unknown metadata key 45":       wiretest.Frame(withMetadata(45, 0, 14, 0, 1)),
	} {
		s := newScript(t, wire.Config{Connections: 1})
		p := s.warm()
		first, second, _, _ := s.askTwo(p, requestFor("first"))
		p.send(bytes)
		assert.ErrorContains(t, first.failure(), want)
		assert.ErrorContains(t, second.failure(), want)
		p.awaitClose()
		s.warm()
	}
}

// withMetadata returns an empty reply whose entries are these numbers.
func withMetadata(entries ...int32) []byte {
	header := append([]int32{4}, make([]int32, 12)...)
	b, _ := binary.Append(nil, binary.BigEndian, slices.Concat(header, []int32{int32(4 + 4*len(entries)), 2}, entries))
	return b
}

func TestAnUnreadableReplyWithAnIDFailsOnlyItsRequest(t *testing.T) {
	s := newScript(t, wire.Config{Connections: 1})
	p := s.warm()
	first, second, firstID, secondID := s.askTwo(p, requestFor("first"))
	p.send(wiretest.Frame(withMetadata(14, int32(firstID>>32), int32(firstID), 45, 0)))
	assert.ErrorAs(t, first.failure(), new(*query.Unsupported))

	spoiled := replyOf(secondID, "")
	spoiled[4] = 0x7f // The count of rows.
	p.send(wiretest.Frame(spoiled))
	assert.ErrorIs(t, second.failure(), datatable.ErrMalformed)
	next := s.ask(requestFor("t"))
	p.answer(p.next(), "next")
	assert.Equal(t, "next", next.text())
}
