package participant

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/zk/zkconn"
)

// join makes one attempt to go live, and starts the term if it succeeds.
func (p *Participant) join(ctx context.Context, own *core.Cluster) (_ *term, err error) {
	defer func(began time.Time) {
		if p.life.Closed() {
			return
		}
		if err != nil {
			p.board.fail(err)
		}
		for _, h := range p.hooks {
			if h.Join != nil {
				h.Join(time.Since(began), err)
			}
		}
	}(time.Now())

	session, err := own.Link().Connected(ctx)
	if err != nil {
		return nil, err
	}
	t := newTerm(p, own, session)
	if err := t.enter(ctx); err != nil {
		t.wait()
		// Whatever was done by halves goes with the session.
		session.Abandon()
		return nil, err
	}
	p.term.Store(t)
	p.board.update(func(s *Status) {
		s.Joined, s.Serving, s.Since = true, t.serving(), time.Now()
		s.Joins++
	})
	t.log.Info("joined")
	t.start()
	return t, nil
}

func (t *term) enter(ctx context.Context) error {
	if err := (*helix.Cluster)(t.own).Check(ctx); err != nil {
		return err
	}
	if err := t.awaitVacancy(ctx); err != nil {
		return err
	}
	stillFrozen, err := t.confirmFreeze(ctx)
	if err != nil {
		return err
	}
	oldSessions, carried, err := t.carryOver(ctx)
	if err != nil {
		return err
	}
	rest, err := t.claim(ctx, stillFrozen, carried)
	if err != nil {
		return err
	}
	t.claimed.Store(true)
	for len(rest) > 0 {
		if err := t.retry(ctx, func() error { return t.writer.commit(ctx, &rest) }); err != nil {
			return err
		}
	}
	return t.tidy(ctx, oldSessions)
}

// awaitVacancy waits out the live node of a process that died.
func (t *term) awaitVacancy(ctx context.Context) error {
	limit := t.session.Timeout() + 5*time.Second
	if t.p.takeover != nil {
		limit = *t.p.takeover
	}
	timeout := time.After(limit)
	for overdue := false; ; {
		var stat zkconn.Stat
		err := t.retry(ctx, func() (err error) {
			stat, err = t.session.StatW(ctx, t.live.path)
			return err
		})
		if err != nil {
			return zkconn.Ignore(err, helix.ErrNotFound)
		}
		holder := core.SessionName(stat.Owner)
		duplicate := fmt.Errorf("%w: session %s holds %s", ErrDuplicate, holder, t.live.path)
		if overdue {
			return duplicate
		}
		t.log.Info("waiting for another session's live node to go", zap.String("holder", holder), zap.Duration("limit", limit))
		select {
		case <-t.live.changed:
		case <-t.session.Context().Done():
		case <-timeout:
			overdue = true
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", duplicate, ctx.Err())
		}
	}
}

// claim goes live in one transaction, along with the config and as many carried
// states as fit. It returns the other states.
func (t *term) claim(ctx context.Context, conditions []zkconn.Op, carried []*write) (rest []*write, err error) {
	live, err := t.own.Codec().Encode(t.live.path, t.liveRecord(t.p.frozen() != nil))
	if err != nil {
		return nil, err
	}
	var sent bool
	attempt := func() error {
		if sent { // The last attempt may have succeeded without our hearing so.
			stat, err := t.session.Stat(ctx, t.live.path)
			if stat.Owner == t.session.ID() || zkconn.Ignore(err, helix.ErrNotFound) != nil {
				return err
			}
		}
		setUp, err := t.setUp(ctx)
		if err != nil {
			return err
		}
		head := slices.Concat(
			[]zkconn.Op{zkconn.CreateOp(t.live.path, live, zkconn.Ephemeral)}, conditions, setUp,
			[]zkconn.Op{zkconn.CreateOp(t.writer.dir, nil, zkconn.Persistent)})
		ops := appendOps(head, carried)
		n := max(t.session.Fits(ops...), len(head))
		rest, sent = carried[n-len(head):], true
		_, err = t.session.Multi(ctx, ops[:n]...)
		if failed, ok := errors.AsType[*zkconn.MultiError](err); ok {
			switch i := failed.Index - 1 - len(conditions); {
			case failed.Index == 0 && errors.Is(err, helix.ErrExists):
				return fmt.Errorf("%w: another session has just created %s", ErrDuplicate, t.live.path)
			case i >= 0 && i < len(setUp) && isAny(err, helix.ErrConflict, helix.ErrExists):
				return errRaced
			}
		}
		return err
	}
	err = t.contend(ctx, attempt)
	return rest, err
}

// errRaced reports that someone changed the config between our read and write.
var errRaced = fmt.Errorf("instance config %w", helix.ErrConflict)

// contend runs attempt until it no longer loses a race.
func (t *term) contend(ctx context.Context, attempt func() error) error {
	for pause := time.Duration(0); ; pause = min(2*pause+time.Millisecond, 100*time.Millisecond) {
		err := t.retry(ctx, attempt)
		if !errors.Is(err, errRaced) {
			return err
		}
		if stop := concur.Sleep(ctx, pause); stop != nil {
			return errors.Join(err, stop)
		}
	}
}

var ownLiveFields = []string{"SESSION_ID", "HELIX_VERSION", "LIVE_INSTANCE", "CURRENT_TASK_THREAD_POOL_SIZE", statusField, layout.ClaimField}

func (t *term) liveRecord(frozen bool) *helix.Record {
	r := helix.NewRecord(t.p.id)
	maps.Copy(r.Simple, t.p.liveFields)
	r.Simple["SESSION_ID"] = t.name
	r.Simple["HELIX_VERSION"] = layout.HelixVersion
	r.Simple["LIVE_INSTANCE"] = fmt.Sprintf("%d@%s", os.Getpid(), hostname())
	// Without this a Java controller assumes 40, and sends tasks that would never run.
	r.Simple["CURRENT_TASK_THREAD_POOL_SIZE"] = "0"
	if frozen {
		r.Simple[statusField] = statusFrozen
	}
	layout.Confirm(r, t.p.advertised.Maps[layout.CapabilitiesField])
	return r
}

func hostname() string {
	name, err := os.Hostname()
	if err != nil {
		return "UnknownHostname" // As in Java.
	}
	return name
}

// tidy does what only the holder of the live node may. The instance is of use
// even if some of it fails.
func (t *term) tidy(ctx context.Context, oldSessions []helix.Path) error {
	var chores errgroup.Group
	chores.SetLimit(inFlight)
	chores.Go(func() error { return t.recordOnline(ctx) })
	for _, dir := range oldSessions {
		chores.Go(func() error { return t.store.Delete(ctx, dir) })
	}
	if t.p.onWarmUp != nil {
		chores.Go(func() error { return t.clearWarmUps(ctx) })
	}
	err := chores.Wait()
	if err != nil && ctx.Err() == nil && t.ctx.Err() == nil {
		t.log.Warn("cannot tidy up after earlier sessions", zap.Error(err))
		return nil
	}
	return err
}
