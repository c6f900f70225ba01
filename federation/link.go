package federation

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v4"
	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

// A link is the connection to one secondary, and the router on it.
type link struct {
	pool   *pool
	remote Remote
	opened time.Time
	life   context.Context
	end    context.CancelFunc

	router  atomic.Pointer[routing.ClusterRouter] // Nil until the cluster has been read.
	failure atomic.Pointer[error]                 // Why it has not been.
	tried   context.Context                       // Ends with the first attempt.
	settle  context.CancelFunc
	// Listener follows the cluster's vital signs. It is set before the router.
	listener *spectator.Listener

	// The pool's lock guards these.
	references int
	linger     *time.Timer
}

func newLink(p *pool, remote Remote) *link {
	l := &link{pool: p, remote: remote, opened: time.Now()}
	l.life, l.end = context.WithCancel(context.Background())
	l.tried, l.settle = context.WithCancel(l.life)
	l.fail(fmt.Errorf("%w: no answer yet from ZooKeeper at %s", helix.ErrNotReady, remote.Connect))
	return l
}

func (l *link) fail(err error) { l.failure.Store(&err) }

// run returns when the link has ended and all that it opened is closed.
func (l *link) run() {
	l.retry("cannot open secondary", func() error {
		err := l.serve()
		if err != nil && l.life.Err() == nil {
			l.fail(err)
			l.report(err)
		}
		return err
	})
}

func (l *link) report(err error) {
	for _, h := range l.pool.hooks {
		if h.Connected != nil {
			h.Connected(l.remote.Alias, err)
		}
	}
	l.settle()
}

func (l *link) retry(complaint string, attempt func() error) {
	pace := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(100*time.Millisecond), backoff.WithMaxInterval(10*time.Second), backoff.WithMaxElapsedTime(0))
	for {
		err := attempt()
		if err == nil || l.life.Err() != nil {
			return
		}
		l.pool.log.Warn(complaint, zap.String("secondary", l.remote.Alias), zap.Error(err))
		if concur.Sleep(l.life, pace.NextBackOff()) != nil {
			return
		}
	}
}

// serve fails only before the cluster is first read. From then on the client
// itself outlasts every outage.
func (l *link) serve() error {
	client, err := l.newClient()
	if err != nil {
		return err
	}
	defer client.Close()
	if err := l.connect(client); err != nil {
		return err
	}
	router, err := l.pool.primary.Sibling(l.remote.Alias, spectator.New(client.Cluster(l.remote.Cluster)))
	if err != nil {
		return err
	}
	defer router.Close()
	if l.tried.Err() == nil { // Else the last failure says more.
		l.fail(fmt.Errorf("%w: it is still being read", helix.ErrNotReady))
	}
	if err := router.Start(l.life); err != nil {
		return err
	}
	l.listener = router.Spectator().Listen(spectator.Names(vitalSigns))
	defer l.listener.Close()
	if err := l.listener.Start(l.life); err != nil {
		return err
	}
	l.router.Store(router)
	l.pool.log.Info("secondary is ready", zap.String("secondary", l.remote.Alias))
	l.report(nil)
	if l.pool.participant != nil {
		l.retry("cannot join secondary", func() error { return l.participate(router) })
	}
	<-l.life.Done()
	return nil
}

func (l *link) newClient() (*helix.Client, error) {
	opts := []helix.Option{helix.WithLogger(l.pool.clientLog.With(zap.String("secondary", l.remote.Alias)))}
	if l.pool.clientOptions != nil {
		own, err := l.pool.clientOptions(l.remote)
		if err != nil {
			return nil, fmt.Errorf("client options: %w", err)
		}
		opts = append(opts, own...)
	}
	return helix.NewClient(l.remote.Connect, opts...)
}

// connect keeps the link's failure up to date while the client goes on dialling.
func (l *link) connect(client *helix.Client) error {
	const longestAttempt = time.Minute // Then the credentials are asked for anew.
	started := time.Now()
	for patience := 100 * time.Millisecond; ; patience = min(2*patience, 5*time.Second) {
		ctx, cancel := context.WithTimeout(l.life, patience)
		err := client.Start(ctx)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
		err = fmt.Errorf("%w at %s", helix.ErrUnavailable, l.remote.Connect)
		if cause := client.Status().Err; cause != nil {
			err = fmt.Errorf("%w: %w", err, cause)
		}
		if l.tried.Err() == nil || patience > time.Second { // A slow dial does not hide the last failure.
			l.fail(err)
		}
		if time.Since(started) > longestAttempt {
			return err
		}
	}
}

func (l *link) participate(router *routing.ClusterRouter) error {
	p, err := l.pool.participant(l.remote, router)
	if p == nil || err != nil {
		return err
	}
	defer p.Close()
	if err := p.Start(l.life); err != nil {
		return err
	}
	<-l.life.Done()
	return nil
}

// pin is [routing.Member.Pin]. A plan needs nothing of a link that has closed.
func (l *link) pin() (release func()) {
	if !l.pool.retain(l) {
		return func() {}
	}
	return sync.OnceFunc(func() { l.pool.release(l) })
}
