package zktxn

import (
	"context"
	"errors"
	"slices"

	"github.com/strand/strand/internal/zk/zkconn"
)

// A Refusal says that a transaction changed nothing, because of one operation.
// After any other error, the transaction may have been applied.
type Refusal struct {
	// Guard says whether Index counts among the guards, or among the writes.
	Guard bool
	Index int
	Err   error // It names the operation and its path.
}

func (r *Refusal) Error() string { return r.Err.Error() }

func (r *Refusal) Unwrap() error { return r.Err }

// Send sends one transaction: the guards, and as many of the leading writes as fit
// behind them. It returns how many writes went with it, also with an error. The
// first write always goes, so that one which can never fit is refused as too large.
func Send(ctx context.Context, session *zkconn.Session, guards, writes []zkconn.Op) (sent int, err error) {
	return send(ctx, session, guards, writes, min(len(writes), 1))
}

// SendAlong is [Send] for guards that are worth sending for their own sake, such as
// the creation of a live node. They go alone if no write fits behind them.
func SendAlong(ctx context.Context, session *zkconn.Session, guards, writes []zkconn.Op) (sent int, err error) {
	return send(ctx, session, guards, writes, 0)
}

func send(ctx context.Context, session *zkconn.Session, guards, writes []zkconn.Op, atLeast int) (int, error) {
	ops := slices.Concat(guards, writes)
	sent := max(session.Fits(ops...)-len(guards), atLeast)
	_, err := session.Multi(ctx, ops[:len(guards)+sent]...)
	failed, refused := errors.AsType[*zkconn.MultiError](err)
	switch {
	case !refused:
		return sent, err
	case failed.Index < len(guards):
		return sent, &Refusal{Guard: true, Index: failed.Index, Err: failed.Err}
	default:
		return sent, &Refusal{Index: failed.Index - len(guards), Err: failed.Err}
	}
}

// Commit sends all the writes in order, and stops at the first transaction that
// fails. Those before it stay applied. With no writes it sends nothing.
func Commit(ctx context.Context, session *zkconn.Session, guards, writes []zkconn.Op) error {
	for done := 0; done < len(writes); {
		sent, err := Send(ctx, session, guards, writes[done:])
		if refusal, ok := errors.AsType[*Refusal](err); ok && !refusal.Guard {
			refusal.Index += done
		}
		if err != nil {
			return err
		}
		done += sent
	}
	return nil
}
