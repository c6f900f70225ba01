package participant

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/zk/zkconn"
)

// inFlight is how many nodes a bulk job reads or writes at once.
const inFlight = 200

// errEvicted ends a term whose session may well live on.
var errEvicted = errors.New("another client deleted the instance's live node or current states")

// A term is one stay in the cluster: one session, one live node, and all the
// work that ends with them.
type term struct {
	p       *Participant
	own     *core.Cluster
	session *zkconn.Session
	name    string // The session's id, as Helix writes it.
	store   *helix.Store
	log     *zap.Logger
	began   time.Time

	ctx     context.Context
	end     context.CancelCauseFunc
	release []func()
	tasks   sync.WaitGroup
	claimed atomic.Bool // The live node is ours.

	live, config, queue watched
	models              map[string]*helix.StateModel // For the join, then for the intake.
	seen                seen
	headers             map[headerID]header
	lastSync            time.Time
	scheduler           scheduler[*job]
	writer              *writer
	leases              *leases

	loading    atomic.Bool
	progress   concur.Signal // A replica's state has changed.
	configTurn chan struct{}
}

// A watched is a node that one of the term's goroutines follows.
type watched struct {
	path    string
	changed concur.Signal
	read    atomic.Int64 // The node's last change, when last read.
}

func lastChange(stat zkconn.Stat) int64 { return max(stat.Mzxid, stat.Pzxid) }

func newTerm(p *Participant, own *core.Cluster, session *zkconn.Session) *term {
	t := &term{
		p: p, own: own, session: session, name: core.SessionName(session.ID()), began: time.Now(),
		store:  (*helix.Store)(own.Store(session, "")),
		models: map[string]*helix.StateModel{}, headers: map[headerID]header{},
		progress: concur.NewSignal(), configTurn: make(chan struct{}, 1),
	}
	t.log = p.log.With(zap.String("session", t.name))
	t.ctx, t.end = context.WithCancelCause(session.Context())
	t.live.path, t.live.changed = t.abs(layout.LiveInstances.Child(p.id)), concur.NewSignal()
	t.config.path, t.config.changed = t.abs(layout.InstanceConfigs.Child(p.id)), concur.NewSignal()
	t.queue.path, t.queue.changed = t.abs(layout.Messages(p.id)), concur.NewSignal()
	t.scheduler.limits = p.limits
	t.writer = newWriter(t)
	t.leases = newLeases(t.ctx, session.Timeout()/2, t.live.changed)
	t.loading.Store(p.readiness)
	stop := context.AfterFunc(p.life.Context(), func() { t.end(helix.ErrClosed) })
	t.release = []func(){own.Link().Subscribe(t.onEvent), func() { stop() }}
	return t
}

func (t *term) abs(path helix.Path) string { return layout.Abs(t.own, path) }

func (t *term) watches() []*watched { return []*watched{&t.live, &t.config, &t.queue} }

func (t *term) onEvent(e zkconn.Event) {
	if e.Session != t.session {
		return
	}
	if e.Kind == zkconn.NodeDeleted && e.Path == t.live.path && t.claimed.Load() {
		t.end(errEvicted)
	}
	for _, w := range t.watches() {
		if e.Path == w.path || e.Kind == zkconn.SessionResumed {
			w.changed.Fire()
		}
	}
}

func (t *term) start() {
	t.tasks.Go(t.writer.run)
	t.tasks.Go(t.guard)
	t.tasks.Go(t.intake)
	t.tasks.Go(t.keepConfig)
	t.tasks.Go(t.audit)
	if t.p.readiness {
		t.tasks.Go(t.awaitReadiness)
	}
}

// wait ends the term, and returns when its goroutines and handlers have.
func (t *term) wait() {
	t.end(nil)
	t.tasks.Wait()
	for _, release := range t.release {
		release()
	}
	t.p.mu.Lock()
	defer t.p.mu.Unlock()
	for k, r := range t.p.replicas {
		r.transition, r.warmUp = nil, nil
		t.p.forgetIfUnused(k, r)
	}
}

// retry runs f again after each disconnection, within this session.
func (t *term) retry(ctx context.Context, f func() error) error {
	return zkconn.Retry(ctx, t.session, func(*zkconn.Session) error { return f() })
}

// persist runs f until it succeeds, and reports false if the term ends first.
func (t *term) persist(what string, f func() error) bool {
	for pace := concur.NewBackoff(); t.ctx.Err() == nil; _ = concur.Sleep(t.ctx, pace.NextBackOff()) {
		err := t.retry(t.ctx, f)
		switch {
		case err == nil:
			return true
		case errors.Is(err, errEvicted):
			t.end(errEvicted)
		case t.ctx.Err() == nil:
			t.trouble(what, err)
		}
	}
	return false
}

func (t *term) trouble(what string, err error) {
	t.log.Warn("will try again", zap.String("operation", what), zap.Error(err))
	t.p.board.fail(err)
}

// audit makes up for watch events that never came.
func (t *term) audit() {
	for concur.Sleep(t.ctx, t.session.Timeout()) == nil {
		for _, w := range t.watches() {
			stat, err := t.session.Stat(t.ctx, w.path)
			if (err == nil || errors.Is(err, helix.ErrNotFound)) && lastChange(stat) != w.read.Load() {
				t.session.Disarm(w.path)
				w.changed.Fire()
			}
		}
	}
}

// model returns a state model's definition, or nil if the cluster has no usable
// one of that name.
func (t *term) model(ctx context.Context, name string) (*helix.StateModel, error) {
	if m := t.models[name]; m != nil {
		return m, nil
	}
	m, err := helix.Get(ctx, t.store, layout.StateModels.Child(name), helix.ParseStateModel)
	if unusable(err) || errors.Is(err, helix.ErrDenied) {
		t.log.Warn("state model is missing or unreadable", zap.String("model", name), zap.Error(err))
		return nil, nil
	}
	t.models[name] = m
	return m, err
}

// unusable reports whether a read failed for a reason of that one node's, which
// trying again cannot mend.
func unusable(err error) bool {
	return isAny(err, helix.ErrNotFound, helix.ErrBadRecord, helix.ErrInvalid, helix.ErrTooLarge)
}

func isAny(err error, targets ...error) bool {
	for _, target := range targets {
		if errors.Is(err, target) {
			return true
		}
	}
	return false
}

func (t *term) decode(path string, data []byte) (r *helix.Record, err error) {
	if data, err = t.own.Codec().Unpack(data); err == nil {
		r, err = helix.ParseRecord(data)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	return r, nil
}
