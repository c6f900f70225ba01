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
	"github.com/strand/strand/participant"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

// longestAttempt bounds each step of opening a secondary. The next attempt asks for the
// credentials anew.
const longestAttempt = time.Minute

// A link is the connection to one secondary, and the router on it.
type link struct {
	pool   *pool
	remote Remote
	source *source
	opened time.Time
	life   context.Context
	end    context.CancelFunc

	// router is nil until the cluster has been read, and compared with the others.
	router atomic.Pointer[routing.ClusterRouter]
	// failure is why there is no router yet. It is never nil.
	failure atomic.Pointer[error]
	// tried ends when the first attempt does, or with the link.
	tried     context.Context
	markTried context.CancelFunc

	// The pool's lock guards these.
	references int
	linger     *time.Timer // Set while the link is idle.
}

func newLink(p *pool, remote Remote) *link {
	l := &link{pool: p, remote: remote, source: newSource(remote), opened: time.Now()}
	l.life, l.end = context.WithCancel(context.Background())
	l.tried, l.markTried = context.WithCancel(l.life)
	l.fail(fmt.Errorf("%w: no answer yet from ZooKeeper at %s", helix.ErrNotReady, remote.Connect))
	return l
}

func (l *link) ended() bool    { return l.life.Err() != nil }
func (l *link) hasTried() bool { return l.tried.Err() != nil }

func (l *link) fail(err error) { l.failure.Store(&err) }

// run returns when the link has ended and all that it opened is closed.
func (l *link) run() {
	l.pool.reportFollowed(l.remote.Alias, true)
	defer l.pool.reportFollowed(l.remote.Alias, false)
	defer l.pool.linkEnded()
	l.retry("cannot open secondary", func() error {
		err := l.serve()
		if err != nil && !l.ended() {
			l.fail(err)
			l.report(err)
		}
		return err
	})
}

// report tells the hooks, and the requests that wait, how an attempt has ended.
func (l *link) report(err error) {
	l.pool.connected(l.remote.Alias, err)
	l.markTried()
}

// retry repeats an attempt until it succeeds or the link ends.
func (l *link) retry(complaint string, attempt func() error) {
	pace := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(100*time.Millisecond),
		backoff.WithMaxInterval(10*time.Second),
		backoff.WithMaxElapsedTime(0),
	)
	for {
		err := attempt()
		if err == nil || l.ended() {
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
	if !l.hasTried() { // Else the last failure says more.
		l.fail(fmt.Errorf("%w: it is still being read", helix.ErrNotReady))
	}
	if err := router.Start(l.life); err != nil {
		return err
	}
	listener := router.Spectator().Listen(identityTopic())
	defer listener.Close()
	if err := listener.Start(l.life); err != nil {
		return err
	}
	l.source.cluster = router.Spectator().Cluster()
	l.source.listener = listener
	l.offer(router)
	return nil
}

// offer lets requests use a running router, until the link ends.
func (l *link) offer(router *routing.ClusterRouter) {
	identifier := l.pool.identifier
	identifier.add(l.life, l.source)
	defer identifier.remove(l.source)

	l.router.Store(router)
	l.pool.log.Info("secondary is ready", zap.String("secondary", l.remote.Alias))
	l.report(nil)

	var joined sync.WaitGroup
	defer joined.Wait()
	if l.pool.participant != nil {
		joined.Go(func() {
			l.retry("cannot join secondary", func() error { return l.participate(router) })
		})
	}
	identifier.follow(l.life, l.source)
}

func (l *link) newClient() (*helix.Client, error) {
	opts := []helix.Option{helix.WithLogger(l.pool.clientLog.With(zap.String("secondary", l.remote.Alias)))}
	if l.pool.clientOptions != nil {
		var own []helix.Option
		err := l.setUp("WithClientOptions", func() (err error) {
			own, err = l.pool.clientOptions(l.remote)
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("client options: %w", err)
		}
		opts = append(opts, own...)
	}
	return helix.NewClient(l.remote.Connect, opts...)
}

// setUp calls the function that the application gave to an option. That takes no context, so
// it is left behind if it outlasts the attempt or the link.
func (l *link) setUp(option string, f func() error) error {
	const grace = time.Second
	ctx, cancel := context.WithTimeout(l.life, longestAttempt)
	defer cancel()
	name := fmt.Sprintf("the function of %s for %s", option, l.remote.Alias)
	err := l.pool.setupCalls.Call(ctx, grace, name, f)
	if errors.Is(err, helix.ErrStuck) {
		return fmt.Errorf("%s has not returned", name)
	}
	return err
}

// connect waits for the client's session. It waits in ever longer spells, and notes
// after each why there is none yet, while the client goes on dialling.
func (l *link) connect(client *helix.Client) error {
	const (
		firstSpell   = 100 * time.Millisecond
		longestSpell = 5 * time.Second
	)
	started := time.Now()
	for spell := firstSpell; ; spell = min(2*spell, longestSpell) {
		ctx, cancel := context.WithTimeout(l.life, spell)
		err := client.Start(ctx)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
		err = fmt.Errorf("%w at %s", helix.ErrUnavailable, l.remote.Connect)
		if cause := client.Status().Err; cause != nil {
			err = fmt.Errorf("%w: %w", err, cause)
		}
		// A dial that is merely slow must not hide why the last attempt failed.
		if !l.hasTried() || spell > time.Second {
			l.fail(err)
		}
		if time.Since(started) > longestAttempt {
			return err
		}
	}
}

// participate keeps the broker a participant of the secondary until the link ends.
func (l *link) participate(router *routing.ClusterRouter) error {
	var p *participant.Participant
	err := l.setUp("WithParticipant", func() (err error) {
		p, err = l.pool.participant(l.remote, router)
		return err
	})
	if err != nil || p == nil {
		return err
	}
	defer p.Close()
	if err := p.Start(l.life); err != nil {
		return err
	}
	<-l.life.Done()
	return nil
}

// pin keeps the link open while a plan is run. A plan needs nothing of a link that has closed.
func (l *link) pin() (release func()) {
	if !l.pool.retain(l) {
		return func() {}
	}
	return sync.OnceFunc(func() { l.pool.release(l) })
}
