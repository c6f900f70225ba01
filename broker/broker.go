package broker

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/strand/strand/broker/internal/wire"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/callback"
	"github.com/strand/strand/routing"
)

// A Broker runs queries on a router's tables. It is an [http.Handler].
type Broker struct {
	settings
	router  routing.Router
	servers *wire.Pool
	// java carries forwarded queries.
	java    *http.Transport
	handler http.Handler

	lastID  atomic.Int64
	memory  memoryPool
	meter   meter
	running registry
}

// A Request is one query.
type Request struct {
	SQL string
	// Database qualifies the query's table names, like Pinot's header of that name.
	Database string
	// Options are Pinot's query options, such as "enableMultiClusterRouting" and
	// "timeoutMs". A SET statement in SQL outranks them.
	Options map[string]string
	// User is what the function of [WithAuthorizer] is told.
	User string

	// authorization is the header that an HTTP client meant for Pinot's brokers.
	authorization string
}

// New returns a broker on a router, which the caller starts and closes. The broker
// needs no start: it connects to each server when it first has a query for it.
func New(router routing.Router, opts ...Option) (*Broker, error) {
	s, err := newSettings(opts)
	if router == nil {
		err = errors.New("the router is nil")
	}
	if err != nil {
		return nil, fmt.Errorf("new broker: %w: %w", helix.ErrInvalid, err)
	}
	s.log = s.log.Named("broker")
	b := &Broker{
		settings: s,
		router:   router,
		servers:  wire.NewPool(wire.Config{TLS: s.tls, MaxReply: int(min(s.queryMemory, math.MaxInt32))}),
		java:     newJavaTransport(s.tls),
	}
	b.memory.limit = s.totalMemory
	b.handler = b.routes()
	// Brokers then differ in their ids, by which servers' logs are searched.
	b.lastID.Store(rand.Int64N(1e9) * 1e9)
	return b, nil
}

// Query runs a query. The reply is never nil, and the error is nil only if it has
// the whole answer. Beside an answer that lacks something, the error wraps
// [ErrPartial]. If the reply has exceptions, it wraps the first as an [*Error].
func (b *Broker) Query(ctx context.Context, req Request) (*Reply, error) {
	memory := b.memory.open(b.queryMemory)
	defer memory.release()
	return newReply(ctx, b.answer(ctx, req, memory), memory)
}

// Close cancels the running queries, waits for them, and closes the connections.
// Later queries fail. To let the running ones finish, shut the HTTP server down first.
func (b *Broker) Close() error {
	b.running.close()
	b.servers.Close()
	b.java.CloseIdleConnections()
	return nil
}

// answer is the way of every query, from Go and over HTTP.
func (b *Broker) answer(ctx context.Context, req Request, memory *allowance) *answer {
	r := &run{
		broker:  b,
		request: req,
		memory:  memory,
		id:      b.lastID.Add(1),
		began:   time.Now(),
	}
	r.answer.brokerID = b.id
	r.answer.requestID = r.id

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	err := b.running.enter(r.id, runningQuery{sql: req.SQL, user: req.User, cancel: cancel})
	if err == nil {
		defer b.running.leave(r.id)
		err = r.execute(ctx)
	}
	if err != nil {
		r.answer.fail(exceptionOf(ctx, err))
	}
	r.answer.took = time.Since(r.began)
	b.report(&r.answer)
	return &r.answer
}

func (b *Broker) report(a *answer) {
	outcome := Outcome{
		Table:     a.tableName,
		Code:      a.firstCode(),
		Partial:   a.hasTable() && a.partial(),
		Forwarded: a.forwarded != nil,
		Took:      a.took,
	}
	for _, hooks := range b.hooks {
		if hooks.Answered != nil {
			callback.Notify(b.log, "the broker's Answered hook", func() { hooks.Answered(outcome) })
		}
	}
	if entry := b.log.Check(zap.DebugLevel, "answered a query"); entry != nil {
		entry.Write(
			zap.Int64("request", a.requestID),
			zap.String("table", outcome.Table),
			zap.Int("code", outcome.Code),
			zap.Bool("forwarded", outcome.Forwarded),
			zap.Duration("took", outcome.Took),
		)
	}
}
