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
	"github.com/strand/strand/internal/callback"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/lifecycle"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/participant/internal/calls"
	"github.com/strand/strand/participant/internal/config"
	"github.com/strand/strand/participant/internal/live"
	"github.com/strand/strand/participant/internal/replica"
	"github.com/strand/strand/participant/internal/session"
)

// ErrDuplicate reports that another process runs under the same instance id.
var ErrDuplicate = live.ErrDuplicate

// A Participant is one instance of a cluster, for as long as this process runs
// it. It is safe for concurrent use.
type Participant struct {
	id       string
	cluster  *core.Cluster // On the application's link. The participant forks its own.
	settings *settings
	log      *zap.Logger
	life     *lifecycle.Life
	monitor  *callback.Monitor // It runs all of the application's code.

	// term is the present term. It is nil unless the instance is joined.
	term atomic.Pointer[term]

	// These outlive terms, whose parts share them. Each guards itself.
	replicas  *replica.Table
	calls     *calls.Runner
	resets    *calls.Resets
	freeze    *freeze
	board     *board
	asks      *asks
	departure *config.Departure

	customized *customizedStates
	// unstored is what the last term's writer could not store. Only the goroutine that joins uses it.
	unstored map[string]error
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
	settings, settingsErr := newSettings(id, opts)
	if err := errors.Join(helix.CheckName(cluster.Name()), helix.CheckName(id), settingsErr); err != nil {
		return nil, fmt.Errorf("participant %q: %w", id, err)
	}
	shared := (*core.Cluster)(cluster)
	log := shared.Log("participant").With(zap.String("instance", id))
	monitor := callback.NewMonitor(log)
	settings.application.monitor = monitor
	status := newBoard(monitor)
	replicas := new(replica.Table)
	runner := calls.NewRunner(monitor, settings.stopTimeout)
	status.broker = settings.broker
	return &Participant{
		id:         id,
		cluster:    shared,
		settings:   settings,
		log:        log,
		monitor:    monitor,
		life:       lifecycle.New(status.outage),
		replicas:   replicas,
		calls:      runner,
		resets:     calls.NewResets(runner, replicas, settings.limits.Workers, settings.application.reset),
		freeze:     &freeze{board: status},
		board:      status,
		asks:       newAsks(),
		departure:  new(config.Departure),
		customized: newCustomizedStates(),
	}, nil
}

// ID returns the instance's id.
func (p *Participant) ID() string { return p.id }

// Start joins the cluster, and returns once the instance is live. From then on
// the participant rejoins by itself until it is closed, or meets [ErrKilled].
//
// The error is a [helix.ErrNoCluster] if the cluster is not set up, a
// [helix.ErrNotFound] if it neither knows the instance nor lets instances join
// by themselves, an [ErrDuplicate] if another process keeps the id, and a
// [helix.ErrInvalid] if its domain or operation would clash with a twin's. After
// an error, Start may be called again. After a success it does nothing. Calls that
// overlap take turns, and each waits no longer than its own context allows.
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
	p.life.Go(func(ctx context.Context) { p.run(ctx, own, t) })
	return nil
}

// run serves one term after another, until the participant is closed.
func (p *Participant) run(ctx context.Context, own *core.Cluster, t *term) {
	defer own.Link().Close()
	for t != nil {
		<-t.ctx.Done()
		// The config is read meanwhile, since handlers may be slow to let go, and an operator
		// who has killed an instance may be quick to drop it.
		var killed bool
		var inquiry sync.WaitGroup
		inquiry.Go(func() { killed = p.wasKilled(ctx, own, t) })
		p.retire(t)
		inquiry.Wait()
		if killed {
			p.stayOut(ctx)
		}
		t = p.rejoin(ctx, own)
	}
	p.reset() // Frozen replicas may have been kept for a term that never came.
}

// retire gives up a term's replicas and then its session. In that order, a
// successor is promoted only after the application has let go.
func (p *Participant) retire(t *term) {
	p.term.Store(nil)
	closing := p.life.Closed()
	cause := context.Cause(t.ctx)
	p.board.update(func(s *Status) {
		s.Joined = false
		s.Serving = false
		s.Since = time.Now()
		if !closing {
			s.Err = cause
		}
	})
	// A handler that hangs must not keep its partitions from failing over.
	zk := t.session.ZK
	overdue := time.AfterFunc(zk.Timeout(), zk.Abandon)
	defer overdue.Stop()

	lastSeen := t.origin.tokenOffset + zk.LastZxid()
	t.loops.Wait() // The intake is among them, and may change the freeze.
	keepStates := !closing && p.freeze.active() && !errors.Is(cause, session.ErrEvicted)
	p.letGo(t, lastSeen, keepStates)
	t.stop()
	p.unstored = t.writer.Unstored()
	if closing {
		p.reset()
		t.live.RecordOffline()
		t.releaseConfig()
		t.session.Log.Info("left")
		return // The session ends as the link is closed.
	}
	t.session.Log.Warn("no longer live", zap.Error(cause))
	if !keepStates {
		p.reset()
	}
	zk.Abandon()
}

// rejoin tries until it has a new term, or returns nil once ctx has ended.
func (p *Participant) rejoin(ctx context.Context, own *core.Cluster) *term {
	pace := concur.NewBackoff()
	for ctx.Err() == nil {
		t, err := p.join(ctx, own)
		if err == nil {
			return t
		}
		if ctx.Err() == nil {
			p.log.Warn("cannot rejoin", zap.Error(err))
		}
		_ = concur.Sleep(ctx, pace.NextBackOff())
	}
	return nil
}

// Close stops at once. It ends the leases, cancels running handlers and waits
// for them, resets the replicas and ends the session. It does not wait for a
// ZooKeeper that is away. A handler must not call it.
//
// It gives up on a callback that is stuck, as [WithStopTimeout] tells. The error is then a
// [helix.ErrStuck] that names it, and its replica is never reset.
func (p *Participant) Close() error {
	return p.life.Close(func() error {
		defer p.board.close()
		return p.finishCalls()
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
	if err := p.Status().Err; errors.Is(err, ErrKilled) {
		return nil, fmt.Errorf("%w: %w", helix.ErrNotReady, err)
	}
	return nil, fmt.Errorf("%w: %s is not live", helix.ErrNotReady, p.id)
}
