package participant

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/lifecycle"
	"github.com/strand/strand/internal/zk/zkconn"
)

// ErrDuplicate reports that another process runs under the same instance id.
var ErrDuplicate = errors.New("instance is already live")

// A Participant is one instance of a cluster, for as long as this process runs
// it. It is safe for concurrent use.
type Participant struct {
	settings
	id      string
	cluster *core.Cluster
	log     *zap.Logger

	life *lifecycle.Life

	term    atomic.Pointer[term] // Nil unless joined.
	leaving atomic.Bool
	board   board
	asks    asks
	reports reports

	mu       sync.Mutex // Guards what follows, and each term's scheduler and jobs.
	replicas map[key]*replica
	freeze   *freeze // Nil unless frozen.
}

// New returns a participant for the instance with the given id, conventionally
// "host_port". It does no I/O.
func New(cluster *helix.Cluster, id string, opts ...Option) (*Participant, error) {
	if cluster == nil {
		return nil, fmt.Errorf("participant %q: %w: the cluster is nil", id, helix.ErrInvalid)
	}
	if strings.EqualFold(id, message.SourceController) {
		return nil, fmt.Errorf("participant %q: %w: messages to that name go to the controller", id, helix.ErrInvalid)
	}
	s, err := newSettings(id, opts)
	if err = errors.Join(helix.CheckName(cluster.Name()), helix.CheckName(id), err); err != nil {
		return nil, fmt.Errorf("participant %q: %w", id, err)
	}
	p := &Participant{settings: s, id: id, cluster: (*core.Cluster)(cluster), replicas: map[key]*replica{}}
	p.log = p.cluster.Log("participant").With(zap.String("instance", id))
	p.life = lifecycle.New()
	p.asks.prefix = message.NewID()
	p.reports.turn, p.reports.waiting = make(chan struct{}, 1), map[helix.Path]map[*report]bool{}
	return p, nil
}

// ID returns the instance's id.
func (p *Participant) ID() string { return p.id }

// Start joins the cluster, and returns once the instance is live. From then on
// the participant rejoins by itself until it is closed.
//
// The error is a [helix.ErrNoCluster] if the cluster is not set up, a
// [helix.ErrNotFound] if it neither knows the instance nor lets instances join
// by themselves, and an [ErrDuplicate] if another process keeps the id. After
// an error, Start may be called again.
func (p *Participant) Start(ctx context.Context) error {
	if err := p.life.Start(ctx, p.start); err != nil {
		return fmt.Errorf("join %s as %s: %w", p.cluster.Name(), p.id, err)
	}
	return nil
}

func (p *Participant) start(ctx context.Context) error {
	own := p.cluster.Fork()
	p.board.follow(own)

	t, err := p.join(ctx, own)
	for errors.Is(err, zkconn.ErrExpired) && ctx.Err() == nil {
		t, err = p.join(ctx, own)
	}
	if err != nil {
		_ = own.Link().Close()
		return err
	}
	p.life.Go(func(context.Context) { p.run(own, t) })
	return nil
}

// run serves one term after another.
func (p *Participant) run(own *core.Cluster, t *term) {
	defer own.Link().Close()
	for t != nil {
		<-t.ctx.Done()
		p.retire(t)
		t = p.rejoin(own)
	}
	p.reset()
}

// retire gives up a term's replicas and then its session. In that order, a
// successor is promoted only after the application has let go.
func (p *Participant) retire(t *term) {
	p.term.Store(nil)
	closing := p.life.Closed()
	p.board.update(func(s *Status) {
		s.Joined, s.Serving, s.Since = false, false, time.Now()
		if !closing {
			s.Err = context.Cause(t.ctx)
		}
	})
	// A handler that hangs must not keep its partitions from failing over.
	defer time.AfterFunc(t.session.Timeout(), t.session.Abandon).Stop()
	t.wait()
	if closing {
		p.reset()
		t.recordOffline()
		t.log.Info("left")
		return
	}
	t.log.Warn("no longer live", zap.Error(context.Cause(t.ctx)))
	if p.frozen() == nil || errors.Is(context.Cause(t.ctx), errEvicted) {
		p.reset()
	}
	t.session.Abandon()
}

// rejoin tries until it has a new term, or returns nil once closed.
func (p *Participant) rejoin(own *core.Cluster) *term {
	for pace := concur.NewBackoff(); !p.life.Closed(); _ = concur.Sleep(p.life.Context(), pace.NextBackOff()) {
		t, err := p.join(p.life.Context(), own)
		if err == nil {
			return t
		}
		if !p.life.Closed() {
			p.log.Warn("cannot rejoin", zap.Error(err))
		}
	}
	return nil
}

// Leave stops politely. It marks the instance as not serving, so that routers
// turn away from it, waits out [WithLeaveNotice], calls drain, and closes the
// participant. Transitions, messages and leases go on until then. Drain may be nil.
//
// The context is the deadline for all but the closing, which happens whatever
// else fails. The marking gets half of that time, and a session timeout at most.
// The notice gets at most half of the rest.
func (p *Participant) Leave(ctx context.Context, drain func(context.Context) error) error {
	p.leaving.Store(true)
	var marked, drained error
	if t := p.term.Load(); t != nil {
		if marked = t.stopServing(ctx); marked == nil {
			_ = concur.Sleep(ctx, leavingHalf(ctx, p.notice)) // A short notice is no failure.
		}
	}
	if drain != nil {
		drained = drain(ctx)
	}
	if err := errors.Join(marked, drained, p.Close()); err != nil {
		return fmt.Errorf("leave %s as %s: %w", p.cluster.Name(), p.id, err)
	}
	return nil
}

// leavingHalf shortens d so that half of the time to the deadline is left after it.
func leavingHalf(ctx context.Context, d time.Duration) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return min(d, time.Until(deadline)/2)
	}
	return d
}

// Close stops at once. It ends the leases, cancels running handlers and waits
// for them, resets the replicas and ends the session. It does not wait for a
// ZooKeeper that is away. A handler must not call it.
func (p *Participant) Close() error {
	return p.life.Close(func() error {
		p.board.close()
		return nil
	})
}

// joined returns the present term.
func (p *Participant) joined() (*term, error) {
	if p.life.Closed() {
		return nil, helix.ErrClosed
	}
	if t := p.term.Load(); t != nil {
		return t, nil
	}
	return nil, fmt.Errorf("%w: %s is not live", helix.ErrNotReady, p.id)
}
