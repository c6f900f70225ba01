package participant

import (
	"context"
	"sync"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/participant/internal/config"
	"github.com/strand/strand/participant/internal/executor"
	"github.com/strand/strand/participant/internal/lease"
	"github.com/strand/strand/participant/internal/live"
	"github.com/strand/strand/participant/internal/locate"
	"github.com/strand/strand/participant/internal/mailbox"
	"github.com/strand/strand/participant/internal/readiness"
	"github.com/strand/strand/participant/internal/session"
	"github.com/strand/strand/participant/internal/writer"
)

// A term is one stay in the cluster: one session, one live node, and the parts that
// end with them. It only wires those parts together, and runs their loops.
//
// A message takes this way through them:
//
//	inbox → intake → executor → leases, replicas, writer, outbox
//	                            outbox → writer → ZooKeeper, inbox
//
// No part knows the term or the Participant. One that finds the instance evicted
// returns that from its loop, and the term then ends the context of all.
//
// Each part owns its lock. Only the executor calls other parts with its lock held,
// so the order is the executor's lock, and then one of those of the leases, the
// replicas, the calls and the writer. The resets take those of the replicas and the
// calls under their own. No other two are ever held together.
type term struct {
	// ctx ends with the session, on eviction and with Close. The leases and the
	// handlers' contexts derive from it, so they end in the same instant.
	ctx   context.Context
	end   context.CancelCauseFunc
	loops sync.WaitGroup
	// detach undoes the subscriptions by which the term hears that it must end.
	detach func()

	origin   origin
	session  *session.Session
	models   *session.Models
	live     *live.Node
	config   *config.Keeper
	inbox    *mailbox.Inbox
	outbox   *mailbox.Outbox
	writer   *writer.Writer
	leases   *lease.Table
	locator  *locate.Locator
	executor *executor.Executor
	intake   *intake
	gate     *readinessGate // Nil without WithReadiness.
}

// newTerm makes the parts for a session, and gives each what it needs of the parts
// that outlive sessions. Nothing runs before start, and the caller calls stop.
func (p *Participant) newTerm(s *session.Session, from origin) *term {
	app := p.settings.application
	t := &term{origin: from, session: s}
	t.ctx, t.end = context.WithCancelCause(s.ZK.Context())

	t.models = session.NewModels(s)
	t.live = live.NewNode(s, p.settings.liveFields, p.settings.ownConfig.Maps[field.Capabilities])
	t.config = config.NewKeeper(s, config.Settings{
		Edits:        []instanceconfig.Edit{p.editConfig},
		Own:          p.settings.ownConfig,
		WaitsForLoad: p.settings.readiness,
		Departure:    p.departure,
		OnRepair:     app.configRepaired,
	})
	t.inbox = mailbox.NewInbox(s, t.models, app, app.queueChanged)
	t.writer = writer.New(s, t.inbox)
	t.outbox = mailbox.NewOutbox(s, t.writer)
	t.leases = lease.NewTable(t.ctx)
	t.locator = locate.New(s, p.replicas)
	t.executor = executor.New(t.ctx, executor.Config{
		Application: termApplication{application: app, locator: t.locator},
		Calls:       p.calls,
		Resets:      p.resets,
		Replicas:    p.replicas,
		Leases:      t.leases,
		States:      t.writer,
		Outbox:      t.outbox,
		Limits:      p.settings.limits,
		TokenOffset: from.tokenOffset,
		Session:     s.Name,
		Log:         s.Log,
	})
	t.intake = &intake{
		session:  s,
		began:    time.Now(),
		app:      app,
		models:   t.models,
		inbox:    t.inbox,
		outbox:   t.outbox,
		executor: t.executor,
		live:     t.live,
		freeze:   p.freeze,
		asks:     p.asks,
		board:    p.board,
	}
	if p.settings.readiness {
		check := readiness.Check{
			Cluster:  p.cluster,
			Storage:  p.settings.storage,
			Instance: p.id,
			Handlers: app,
			Replicas: p.replicas,
			Progress: t.executor,
			Log:      s.Log,
		}
		t.gate = &readinessGate{session: s, check: check, writer: t.writer, config: t.config, board: p.board}
	}
	t.attach(p.life.Context())
	return t
}

// attach has the term follow its session's events, and end with the participant's life.
func (t *term) attach(life context.Context) {
	unsubscribe := t.session.Cluster.Link().Subscribe(t.onEvent)
	stop := context.AfterFunc(life, func() { t.end(helix.ErrClosed) })
	t.detach = func() {
		unsubscribe()
		stop()
	}
}

func (t *term) watches() []*session.Watch {
	return []*session.Watch{t.live.Watch(), t.config.Watch(), t.inbox.Watch()}
}

// onEvent runs on the link's goroutine, and must not wait.
func (t *term) onEvent(e zkconn.Event) {
	if e.Session != t.session.ZK {
		return
	}
	// The controller may promote another at once, so the leases do not wait for a read.
	if t.live.DeletedBy(e) {
		t.end(session.ErrEvicted)
	}
	for _, w := range t.watches() {
		w.Notify(e)
	}
	t.inbox.Notify(e)
	if t.models.Notify(e) {
		t.inbox.Wake() // The intake reads the model, whether or not a message needs it.
	}
}

// start runs the parts' loops, once the instance is live.
func (t *term) start() {
	t.run(t.writer.Run)
	t.run(func(ctx context.Context) error { return t.live.Guard(ctx, t.leases) })
	t.run(t.intake.run)
	t.run(t.executor.Recover)
	t.run(t.config.Run)
	if t.gate != nil {
		t.run(t.gate.run)
	}
	audited := func() []*session.Watch { return append(t.watches(), t.models.Watches()...) }
	t.loops.Go(func() { t.session.Audit(t.ctx, audited) })
	t.loops.Go(func() { followUnstored(t.ctx, t.writer, t.intake.board) })
}

// run starts a loop whose error ends the term.
func (t *term) run(loop func(context.Context) error) {
	t.loops.Go(func() {
		if err := loop(t.ctx); err != nil {
			t.end(err)
		}
	})
}

// stop ends the term, and returns when its loops have ended, and its handlers have or are stuck.
func (t *term) stop() {
	t.end(nil)
	t.loops.Wait() // The intake is among them, so no more work is dispatched.
	t.executor.Wait()
	t.detach()
}
