package zktxn

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/zk/zkconn"
)

// maxPresenceRaces bounds the attempts that fail on a node's presence or absence,
// which unlike a changed version need not mean that another writer got ahead.
const maxPresenceRaces = 20

// Run lets prepare read nodes and ask for writes, and commits those. If a node has
// changed meanwhile, it has prepare start again. It waits through disconnections,
// and through expiries if src has a next session, until ctx ends.
//
// After a lost reply it acts on the transaction's [Fate]:
//
//   - Applied: it goes on with the writes that are left, if any.
//   - NotApplied: it has prepare start again, since what that read may be old by now.
//     But if earlier transactions of the plan are stored, it sends this one again:
//     prepare would find half of its own work, and take it for another's.
//   - Unknown: it has prepare start again. An error from then on also matches
//     [zkconn.ErrDisconnected], which says that the change may have been made.
func Run(ctx context.Context, src zkconn.Source, prepare func(*Plan) error) error {
	c := change{prepare: prepare}
	err := Contend(ctx, c.lostRace, func() error {
		return zkconn.Retry(ctx, src, func(session *zkconn.Session) error { return c.attempt(ctx, session) })
	})
	if err == nil {
		err = c.aborted
	}
	if err != nil && c.inDoubt {
		return doubtError{err}
	}
	return err
}

// Contend runs attempt again, after a short pause that grows, for as long as
// lostRace says of its error that another writer got ahead.
func Contend(ctx context.Context, lostRace func(error) bool, attempt func() error) error {
	var pace backoff.BackOff
	for {
		err := attempt()
		if err == nil || !lostRace(err) {
			return err
		}
		if pace == nil {
			pace = backoff.NewExponentialBackOff(
				backoff.WithInitialInterval(time.Millisecond),
				backoff.WithMaxInterval(100*time.Millisecond),
				backoff.WithMaxElapsedTime(0),
			)
		}
		if stop := concur.Sleep(ctx, pace.NextBackOff()); stop != nil {
			return errors.Join(err, stop)
		}
	}
}

// A change is the state of one [Run].
type change struct {
	prepare func(*Plan) error

	// plan is being committed, or is nil if the next attempt must prepare one. Of its
	// writes, the first stored are known to be applied, and the next unconfirmed went
	// with a transaction whose reply was lost.
	plan        *Plan
	writes      []Write
	stored      int
	unconfirmed int

	inDoubt       bool  // The fate of some transaction has stayed unknown.
	aborted       error // See [Plan.Abort].
	presenceRaces int
}

func (c *change) attempt(ctx context.Context, session *zkconn.Session) error {
	if c.unconfirmed > 0 {
		if err := c.settle(ctx, session); err != nil {
			return err
		}
	}
	if c.plan == nil {
		plan := newPlan(session)
		err := c.prepare(plan)
		if err != nil && plan.aborted {
			c.aborted = err
			return nil
		}
		if err != nil {
			return err
		}
		if err := plan.checkSize(); err != nil {
			return err
		}
		c.plan = plan
		c.writes = plan.allWrites()
		c.stored = 0
	}
	return c.commit(ctx, session)
}

// settle deals with the transaction whose reply was lost.
func (c *change) settle(ctx context.Context, session *zkconn.Session) error {
	fate, err := Check(ctx, session, c.writes[c.stored:c.stored+c.unconfirmed]...)
	if err != nil {
		return err
	}
	switch {
	case fate == Applied:
		c.stored += c.unconfirmed
	case fate == Unknown:
		c.inDoubt = true
		c.plan = nil
	case c.stored == 0:
		c.plan = nil
	}
	c.unconfirmed = 0
	return nil
}

// commit sends the writes of the plan that are not yet stored.
func (c *change) commit(ctx context.Context, session *zkconn.Session) error {
	guards := c.plan.allGuards()
	ops := appendOps(nil, c.writes)
	for c.stored < len(ops) {
		sent, err := Send(ctx, session, guards, ops[c.stored:])
		switch {
		case err == nil:
			c.stored += sent
		case errors.Is(err, zkconn.ErrDisconnected), errors.Is(err, zkconn.ErrExpired):
			c.unconfirmed = sent
			return err
		default:
			c.plan = nil
			return err
		}
	}
	return nil
}

// lostRace reports whether a commit was refused because of another writer.
func (c *change) lostRace(err error) bool {
	if _, refused := errors.AsType[*Refusal](err); !refused {
		return false
	}
	switch {
	case errors.Is(err, zkconn.ErrConflict):
		return true
	case errors.Is(err, zkconn.ErrExists), errors.Is(err, zkconn.ErrNotFound), errors.Is(err, zkconn.ErrNotEmpty):
		c.presenceRaces++
		return c.presenceRaces <= maxPresenceRaces
	default:
		return false
	}
}

// A doubtError is the failure of a change that an earlier attempt may have made.
type doubtError struct{ err error }

func (e doubtError) Error() string {
	return e.err.Error() + " (an earlier attempt lost its connection, and may have been applied)"
}

func (e doubtError) Unwrap() []error { return []error{e.err, zkconn.ErrDisconnected} }
