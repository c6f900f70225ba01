package participant

import (
	"context"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/participant/internal/live"
	"github.com/strand/strand/participant/internal/session"
)

// takeoverMargin is how much longer than a session timeout the participant waits, by
// default, for the live node of a process that died.
const takeoverMargin = 5 * time.Second

// join makes one attempt to go live, and reports how it went to the status and the
// hooks. Own is the cluster on the participant's own link.
func (p *Participant) join(ctx context.Context, own *core.Cluster) (*term, error) {
	began := time.Now()
	t, err := p.startTerm(ctx, own)
	if p.life.Closed() {
		return t, err // An attempt that Close cut short is no failure to report.
	}
	if err != nil {
		p.board.Fail(err)
	}
	p.settings.application.joinEnded(time.Since(began), err)
	return t, err
}

func (p *Participant) startTerm(ctx context.Context, own *core.Cluster) (*term, error) {
	zk, err := own.Link().Connected(ctx)
	if err != nil {
		return nil, err
	}
	s := session.New(own, zk, p.id, p.log, p.board)
	from, err := checkCluster(ctx, s)
	if err != nil {
		return nil, err
	}
	t := p.newTerm(s, from)
	if err := p.goLive(ctx, t); err != nil {
		t.stop()
		// Whatever was done by halves goes with the session.
		zk.Abandon()
		return nil, err
	}
	p.term.Store(t)
	p.board.update(func(s *Status) {
		s.Joined = true
		s.Serving = t.config.Serving()
		s.Since = time.Now()
		s.Joins++
	})
	t.session.Log.Info("joined")
	t.start()
	return t, nil
}

// checkCluster reads the origin second, since a restore stores that as it makes the cluster whole.
func checkCluster(ctx context.Context, s *session.Session) (origin, error) {
	if err := (*helix.Cluster)(s.Cluster).Check(ctx); err != nil {
		return origin{}, err
	}
	return readOrigin(ctx, s)
}

// goLive takes the steps of a join. Those before the claim only read, so a process
// that cannot get the live node changes nothing.
func (p *Participant) goLive(ctx context.Context, t *term) error {
	if err := t.live.AwaitVacancy(ctx, p.takeoverWait(t.session)); err != nil {
		return err
	}
	if t.origin.firstJoin {
		p.reset() // No freeze lasts through a restore.
	}
	conditions, err := p.confirmFreeze(ctx, t.session)
	if err != nil {
		return err
	}
	enrolment, err := p.readEnrolment(ctx, t.session)
	if err != nil {
		return err
	}
	oldSessions, err := p.carryOver(ctx, t)
	if err != nil {
		return err
	}
	p.reportReplicas(t)

	t.writer.LeaveRoom(p.unstored)
	statesDir, states := t.writer.Opening()
	stored, err := t.live.Claim(ctx, live.Claim{
		Frozen:     p.freeze.active(),
		Conditions: conditions,
		SetUp:      func(ctx context.Context) ([]zkconn.Op, error) { return t.config.SetUp(ctx, enrolment.EditConfig) },
		StatesDir:  statesDir,
		States:     states,
		// A restored partition goes on from the latest copy that is reported once all are live.
		NeedsAllStates: t.origin.firstJoin,
	})
	if err != nil {
		return err
	}
	if err := t.writer.FinishOpening(ctx, stored, t.origin.firstJoin || p.freeze.active()); err != nil {
		return err
	}
	if t.origin.firstJoin && stored < len(states) {
		if err := t.live.NoteReported(ctx, p.freeze.active()); err != nil {
			return err
		}
	}
	// This comes before tidy, whose entry in the history says that it has been done.
	if err := enrolment.TakeTables(ctx); err != nil {
		return err
	}
	return p.tidy(ctx, t, oldSessions)
}

func (p *Participant) takeoverWait(s *session.Session) time.Duration {
	if p.settings.takeoverWait != nil {
		return *p.settings.takeoverWait
	}
	return s.ZK.Timeout() + takeoverMargin
}

// confirmFreeze resets the replicas if a freeze ended while the instance was away,
// as others may have taken their states. Otherwise it returns what must still hold
// as the instance goes live with them.
func (p *Participant) confirmFreeze(ctx context.Context, s *session.Session) ([]zkconn.Op, error) {
	if !p.freeze.active() {
		return nil, nil
	}
	check, lasted, err := p.freeze.confirm(ctx, s)
	if err != nil {
		return nil, err
	}
	if !lasted {
		p.reset()
		return nil, nil
	}
	return []zkconn.Op{check}, nil
}

// tidy does what only the holder of the live node may. The instance is of use even
// if some of it fails, so it fails only with the join or the term.
func (p *Participant) tidy(ctx context.Context, t *term, oldSessions []helix.Path) error {
	var chores errgroup.Group
	chores.SetLimit(session.InFlight)
	chores.Go(func() error { return t.live.RecordOnline(ctx) })
	for _, dir := range oldSessions {
		chores.Go(func() error { return t.session.Store.Delete(ctx, dir) })
	}
	if p.settings.application.HandlesWarmUps() {
		chores.Go(func() error { return t.writer.ClearWarmUps(ctx) })
	}
	err := chores.Wait()
	interrupted := ctx.Err() != nil || t.ctx.Err() != nil
	if err != nil && !interrupted {
		t.session.Log.Warn("cannot tidy up after earlier sessions", zap.Error(err))
		return nil
	}
	return err
}
