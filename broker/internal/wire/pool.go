// Package wire sends queries to Pinot servers on their Netty port.
//
// A [Pool] keeps a few connections to each server. A request takes one that is
// free if it can, and otherwise shares the least busy. Its caller encodes it,
// writes it and parses the reply, so the only hand-off is from the goroutine
// that reads the connection.
package wire

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/strand/strand/broker/internal/datatable"
)

// The errors that say nothing against a server's health.
var (
	// ErrTooLarge is wrapped by the error for a reply past [Config.MaxReply].
	ErrTooLarge = errors.New("the reply is too large")
	// ErrClosed is the error of a pool that was closed.
	ErrClosed = errors.New("the broker is closed")
)

// ErrBusy is the error for a server that has too many unanswered requests.
var ErrBusy = errors.New("the server has too many unanswered requests")

// A Config sets up a [Pool]. A zero stands for the default.
type Config struct {
	// TLS, if not nil, is used toward every server.
	TLS *tls.Config
	// MaxReply is the size of the largest reply that is read, 256 MiB by default.
	// Large replies that no request's Reserve has allowed yet take up at most
	// twice this much in all.
	MaxReply int
	// Connections is the most that take requests to one server, 8 by default.
	Connections int
	// InFlight is the most requests that are unanswered on one connection, 128 by default.
	InFlight int
	// StallTimeout, 5 seconds by default, is how long a server may take to accept
	// a connection, to take a request off it, or to go on with a reply that it
	// has begun. It does not limit the time that a query runs.
	StallTimeout time.Duration
	// IdleTimeout is how long an unused connection is kept, 5 minutes by default.
	IdleTimeout time.Duration
}

// A Pool carries requests to servers. It is safe for concurrent use.
type Pool struct {
	config Config
	lastID atomic.Int64
	// unclaimed counts the bytes of large replies whose request is not known yet.
	unclaimed *semaphore.Weighted
	// life ends when the pool is closed, and every connection with it.
	life       context.Context
	end        context.CancelCauseFunc
	goroutines sync.WaitGroup

	// mu guards the servers, their connections and their calls. It is never held during I/O.
	mu      sync.Mutex
	servers map[string]*server
}

// NewPool returns a pool, which connects to a server when it is first asked to query it.
func NewPool(config Config) *Pool {
	config.MaxReply = cmp.Or(config.MaxReply, 256<<20)
	config.Connections = cmp.Or(config.Connections, 8)
	config.InFlight = cmp.Or(config.InFlight, 128)
	config.StallTimeout = cmp.Or(config.StallTimeout, 5*time.Second)
	config.IdleTimeout = cmp.Or(config.IdleTimeout, 5*time.Minute)
	p := &Pool{
		config:    config,
		unclaimed: semaphore.NewWeighted(2 * int64(min(config.MaxReply, math.MaxInt32))),
		servers:   map[string]*server{},
	}
	p.life, p.end = context.WithCancelCause(context.Background())
	// A server tells running queries apart by the broker's id and this number,
	// so a broker that restarts must not count from the same one again.
	p.lastID.Store(rand.Int64N(1 << 60))
	return p
}

// Query sends a request to the server at address, and waits for its reply. The
// server's exceptions are in the table, and are no error. A server does not
// answer a request that it cannot make sense of, so ctx should have a deadline.
//
// Once ctx ends the error is ctx.Err(). It is a [*query.Unsupported], perhaps
// wrapped, if the request cannot be written or the server is too new to be read.
func (p *Pool) Query(ctx context.Context, address string, r Request) (*datatable.Table, error) {
	id := p.lastID.Add(1)
	reply := p.exchange(ctx, address, id, &r)
	if reply.stale {
		reply = p.exchange(ctx, address, id, &r)
	}
	if reply.err != nil {
		return nil, reply.err
	}
	return datatable.Parse(reply.frame)
}

func (p *Pool) exchange(ctx context.Context, address string, id int64, r *Request) outcome {
	c := &call{id: id, reserve: r.Reserve, done: make(chan outcome, 1)}
	conn, err := p.send(ctx, address, c, r)
	if err != nil {
		return outcome{err: err}
	}
	select {
	case reply := <-c.done:
		return reply
	case <-ctx.Done():
		conn.abandon(c, ctx.Err())
		return outcome{err: ctx.Err()}
	}
}

// send returns the connection that has taken the call on.
func (p *Pool) send(ctx context.Context, address string, c *call, r *Request) (*conn, error) {
	e := encoders.Get().(*encoder)
	defer encoders.Put(e)
	frame, err := e.frame(c.id, r)
	if err != nil {
		return nil, err
	}
	conn, err := p.assign(ctx, address, c)
	if err != nil {
		return nil, err
	}
	conn.write(ctx, c, frame)
	return conn, nil
}

// Close fails the requests that are under way, and returns when the pool's
// goroutines are gone. It is safe to repeat.
func (p *Pool) Close() {
	// Goroutines start only under the lock and while the pool lives, so none starts after this.
	p.mu.Lock()
	p.end(ErrClosed)
	p.mu.Unlock()
	p.goroutines.Wait()
}
