package admin

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/zk/zkconn"
)

// maxLostRaces bounds the attempts that fail on a node's presence or absence,
// which unlike a changed version need not mean that another writer got ahead.
const maxLostRaces = 20

// transact lets plan read nodes and ask for writes, and commits those unless a
// node has changed meanwhile; then it starts again.
func transact(ctx context.Context, cluster *core.Cluster, plan func(*txn) error) error {
	if err := helix.CheckName(cluster.Name()); err != nil {
		return err
	}
	var unconfirmed *txn
	for pace, races := concur.NewBackoff(), 0; ; {
		err := zkconn.Retry(ctx, cluster.Link(), func(s *zkconn.Session) error {
			// This server may have yet to hear of a lost write, or of another's.
			if err := zkconn.Ignore(s.Sync(ctx, cluster.Root()), helix.ErrNotFound); err != nil {
				return err
			}
			if unconfirmed != nil {
				if applied, err := unconfirmed.applied(ctx, s); applied || err != nil {
					return err
				}
			}
			t := &txn{ctx: ctx, session: s, cluster: cluster, dirs: map[helix.Path]bool{}}
			if err := plan(t); err != nil || len(t.writes) == 0 {
				return err
			}
			err := t.commit()
			if unconfirmed = nil; errors.Is(err, zkconn.ErrDisconnected) || errors.Is(err, zkconn.ErrExpired) {
				unconfirmed = t
			}
			return err
		})
		if _, refused := errors.AsType[*zkconn.MultiError](err); !refused {
			return err
		}
		if !errors.Is(err, helix.ErrConflict) {
			raced := errors.Is(err, helix.ErrExists) || errors.Is(err, helix.ErrNotFound) || errors.Is(err, zkconn.ErrNotEmpty)
			if races++; !raced || races > maxLostRaces {
				return err
			}
		}
		if waitErr := concur.Sleep(ctx, pace.NextBackOff()); waitErr != nil {
			return errors.Join(err, waitErr)
		}
	}
}

// commit sends the writes in as few transactions as they fit in.
func (t *txn) commit() error {
	for rest := t.writes; len(rest) > 0; {
		ops := slices.Concat(t.guards, rest)
		n := max(t.session.Fits(ops...), len(t.guards)+1)
		if _, err := t.session.Multi(t.ctx, ops[:n]...); err != nil {
			return err
		}
		rest = ops[n:]
	}
	return nil
}

// applied reports whether ZooKeeper shows the last of the writes.
func (t *txn) applied(ctx context.Context, s *zkconn.Session) (bool, error) {
	data, _, err := s.Get(ctx, t.last.path)
	if errors.Is(err, helix.ErrNotFound) {
		return t.last.deleted, nil
	}
	return err == nil && !t.last.deleted && bytes.Equal(data, t.last.data), err
}
