package participant

import (
	"context"
	"sync/atomic"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/participant/internal/session"
)

// A freeze is whether the controller has frozen the instance. It outlives sessions,
// and lets replicas keep their state through the loss of one, since the controller
// moves nothing while the cluster's pause lasts.
type freeze struct {
	board *board
	// pauseCreated is nil unless the instance is frozen. It is then the zxid that
	// created the pause signal, by which that is told from a later one. It is 0 if
	// the signal was gone by the time that the instance froze.
	pauseCreated atomic.Pointer[int64]
}

func (f *freeze) active() bool { return f.pauseCreated.Load() != nil }

// begin freezes the instance. It fails only when ctx ends.
func (f *freeze) begin(ctx context.Context, s *session.Session) error {
	var pause zkconn.Stat
	err := s.RetryUntilDone(ctx, "read the pause signal", func() (err error) {
		pause, err = statPause(ctx, s)
		return err
	})
	if err != nil {
		return err
	}
	f.pauseCreated.Store(&pause.Czxid)
	f.board.update(func(s *Status) { s.Frozen = true })
	return nil
}

func (f *freeze) end() {
	f.pauseCreated.Store(nil)
	f.board.update(func(s *Status) { s.Frozen = false })
}

// confirm reports whether the pause that an active freeze began in has lasted
// without a break. If so, it returns the check that the pause is still there.
func (f *freeze) confirm(ctx context.Context, s *session.Session) (check zkconn.Op, lasted bool, err error) {
	pause, err := statPause(ctx, s)
	if err != nil {
		return zkconn.Op{}, false, err
	}
	if pause.Czxid == 0 || pause.Czxid != *f.pauseCreated.Load() {
		return zkconn.Op{}, false, nil
	}
	return zkconn.CheckOp(s.Abs(layout.Pause), pause.Version), true, nil
}

// statPause returns the stat of the cluster's pause signal, or zero if there is none.
func statPause(ctx context.Context, s *session.Session) (stat zkconn.Stat, err error) {
	err = s.Retry(ctx, func() error {
		stat, err = s.ZK.Stat(ctx, s.Abs(layout.Pause))
		return zkconn.Ignore(err, helix.ErrNotFound)
	})
	return stat, err
}
