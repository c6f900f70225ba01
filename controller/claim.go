package controller

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/history"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/offer"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/internal/zk/zktxn"
)

// A claim looks at the leader's node, and returns what a transaction that raises the fence
// is to do with it. The error is errDeposed if another has the lead. LastTerm is the newest
// entry of the history that the transaction replaces.
type claim func(ctx context.Context, lastTerm string) ([]zkconn.Op, error)

// win begins a term by creating the leader's node, unless that exists or is on offer.
func (f *fence) win(ctx context.Context) error {
	noteTerm := func(r *helix.Record) {
		kept := history.HoldersKept(r)
		history.NoteTerm(r, f.cluster.Name(), f.leader.ID, time.Now())
		if kept {
			history.NoteHoldersKept(r)
		}
	}
	return f.raise(ctx, noteTerm, func(ctx context.Context, _ string) ([]zkconn.Op, error) {
		for _, path := range []helix.Path{layout.Leader, layout.Offer} {
			_, err := f.session.Stat(ctx, layout.Abs(f.cluster, path))
			if err == nil {
				return nil, errDeposed
			}
			if !isMissing(err) {
				return nil, err
			}
		}
		return f.createLeader()
	})
}

// renew raises the fence again if we still lead: operators write the history too,
// for maintenance. Edit is as for raise.
func (f *fence) renew(ctx context.Context, edit func(*helix.Record)) error {
	return zktxn.Contend(ctx, isConflict, func() error { return f.raise(ctx, edit, f.stillLeading()) })
}

// stillLeading returns the claim that leaves the leader's node as it is, and applies ops.
func (f *fence) stillLeading(ops ...zkconn.Op) claim {
	return func(ctx context.Context, _ string) ([]zkconn.Op, error) {
		if _, err := f.ownLeader(ctx); err != nil {
			return nil, err
		}
		return slices.Concat([]zkconn.Op{f.checkLeader()}, ops), nil
	}
}

// resign deletes the leader's node, and keeps the session.
func (f *fence) resign(ctx context.Context) error {
	return zktxn.Contend(ctx, isConflict, func() error {
		return f.raise(ctx, nil, f.stillLeading(f.remove(layout.Leader)))
	})
}

// vacate begins an offer: it deletes the leader's node, and stores the record that tells
// Strand's members that we lead even so.
func (f *fence) vacate(ctx context.Context) error {
	return zktxn.Contend(ctx, isConflict, func() error {
		return f.raise(ctx, nil, func(ctx context.Context, _ string) ([]zkconn.Op, error) {
			leader, err := f.ownLeader(ctx)
			if err != nil {
				return nil, err
			}
			if f.elected.IsZero() {
				f.elected = time.UnixMilli(leader.Ctime)
			}
			ops, err := f.storeOffer(ctx)
			return append(ops, zkconn.DeleteOp(layout.Abs(f.cluster, layout.Leader), leader.Version)), err
		})
	})
}

// storeOffer returns the operations that write the record of offers. Each offer writes
// it, which is how other candidates tell one offer from the next.
func (f *fence) storeOffer(ctx context.Context) ([]zkconn.Op, error) {
	path := layout.Abs(f.cluster, layout.Offer)
	data, err := f.cluster.Codec().Encode(path, offer.Record(f.leader, f.elected))
	if err != nil {
		return nil, err
	}
	create := zkconn.CreateOp(path, data, zkconn.Ephemeral)
	stored, err := f.session.Stat(ctx, path)
	switch {
	case isMissing(err):
		return []zkconn.Op{create}, nil
	case err != nil:
		return nil, err
	case stored.Owner != f.session.ID():
		return []zkconn.Op{f.remove(layout.Offer), create}, nil
	default:
		return []zkconn.Op{zkconn.SetOp(path, data, stored.Version)}, nil
	}
}

// reclaim ends an offer, or an attempt at one, by making the leader's node ours again.
func (f *fence) reclaim(ctx context.Context) error {
	lostRace := func(err error) bool { return isConflict(err) || errors.Is(err, helix.ErrExists) }
	return zktxn.Contend(ctx, lostRace, func() error {
		return f.raise(ctx, nil, func(ctx context.Context, lastTerm string) ([]zkconn.Op, error) {
			if lastTerm != f.term {
				// Another has led. Even if it is gone again, what this term knows is out of date.
				return nil, errDeposed
			}
			_, err := f.ownLeader(ctx)
			if errors.Is(err, errVacant) {
				return f.createLeader()
			}
			return []zkconn.Op{f.checkLeader()}, err
		})
	})
}

// createLeader returns the operations that make the leader's node, at a version that
// Java's never has.
func (f *fence) createLeader() ([]zkconn.Op, error) {
	path := layout.Abs(f.cluster, layout.Leader)
	data, err := f.cluster.Codec().Encode(path, f.leader)
	f.leaderVersion = 1
	return []zkconn.Op{zkconn.CreateOp(path, data, zkconn.Ephemeral), zkconn.SetOp(path, data, 0)}, err
}

// ownLeader returns errDeposed unless the leader's node is ours. If there is none, that is
// also an errVacant.
func (f *fence) ownLeader(ctx context.Context) (zkconn.Stat, error) {
	leader, err := f.session.Stat(ctx, layout.Abs(f.cluster, layout.Leader))
	switch {
	case isMissing(err):
		return leader, errVacant
	case err != nil:
		return leader, err
	case leader.Owner != f.session.ID():
		return leader, errDeposed
	default:
		f.leaderVersion = leader.Version // An operator may have edited it.
		return leader, nil
	}
}

func isConflict(err error) bool { return errors.Is(err, helix.ErrConflict) }
