// Package session is one ZooKeeper session, as the parts of a participant use it:
// where its instance's nodes are, and how to keep trying within it.
package session

import (
	"context"
	"errors"
	"fmt"

	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/internal/zk/zktxn"
)

// InFlight is how many nodes a bulk job reads or writes at once.
const InFlight = 200

// ErrEvicted reports that the instance is no longer live, though its session may
// well live on. Nothing more may be done in its name under this session.
var ErrEvicted = errors.New("another client deleted the instance's live node or current states")

// Failures is told of errors that are retried, and so reach no caller.
type Failures interface {
	Fail(error)
}

// A Session is one instance under one ZooKeeper session. It does not change once
// it is made, so the parts share it without a lock.
type Session struct {
	ZK      *zkconn.Session
	Cluster *core.Cluster
	// Store reaches the cluster's records through ZK alone, so it writes nothing
	// once that has ended.
	Store *helix.Store
	Log   *zap.Logger

	Instance string
	// Name is the session's id, as Helix writes it.
	Name string
	// LivePath is the absolute path of the instance's live node.
	LivePath string

	failures Failures
}

// New binds an instance to zk, which is a session of the cluster's link.
func New(cluster *core.Cluster, zk *zkconn.Session, instance string, log *zap.Logger, failures Failures) *Session {
	name := core.SessionName(zk.ID())
	return &Session{
		ZK:       zk,
		Cluster:  cluster,
		Store:    (*helix.Store)(cluster.Store(zk, "")),
		Log:      log.With(zap.String("session", name)),
		Instance: instance,
		Name:     name,
		LivePath: layout.Abs(cluster, layout.LiveInstances.Child(instance)),
		failures: failures,
	}
}

// Abs returns the absolute form of a path within the cluster.
func (s *Session) Abs(path helix.Path) string { return layout.Abs(s.Cluster, path) }

// CheckLive returns the operation that fails a transaction once the live node is gone.
func (s *Session) CheckLive() zkconn.Op { return zkconn.CheckOp(s.LivePath, zkconn.AnyVersion) }

// Retry runs f again after each disconnection, within this session.
func (s *Session) Retry(ctx context.Context, f func() error) error {
	return zkconn.Retry(ctx, s.ZK, func(*zkconn.Session) error { return f() })
}

// RetryUntilDone runs f until it succeeds, pausing longer after each failure. It is
// for work that has no caller to hand an error to. It gives up only with an
// [ErrEvicted] of f's, or with the cause of ctx, which must end with the session.
func (s *Session) RetryUntilDone(ctx context.Context, operation string, f func() error) error {
	pace := concur.NewBackoff()
	for ctx.Err() == nil {
		err := s.Retry(ctx, f)
		if err == nil || errors.Is(err, ErrEvicted) {
			return err
		}
		if ctx.Err() == nil {
			s.WillRetry(operation, err)
		}
		_ = concur.Sleep(ctx, pace.NextBackOff())
	}
	return context.Cause(ctx)
}

// WillRetry makes known that an operation has failed and will be tried again.
func (s *Session) WillRetry(operation string, err error) {
	s.Log.Warn("will try again", zap.String("operation", operation), zap.Error(err))
	s.failures.Fail(err)
}

// ErrConfigChanged reports that someone wrote the instance's config between our
// reading and writing it.
var ErrConfigChanged = fmt.Errorf("instance config %w", helix.ErrConflict)

// RetryConfigWrite is [Session.Retry] that also runs f again after an
// [ErrConfigChanged].
func (s *Session) RetryConfigWrite(ctx context.Context, f func() error) error {
	lostRace := func(err error) bool { return errors.Is(err, ErrConfigChanged) }
	return zktxn.Contend(ctx, lostRace, func() error { return s.Retry(ctx, f) })
}
