package participant

import (
	"context"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/zk/zkconn"
)

const (
	statusField  = "STATUS"
	statusFrozen = "FROZEN"
	statusNormal = "NORMAL"
)

// A freeze lets replicas keep their state through the loss of a session, since
// the controller moves nothing while it lasts.
type freeze struct {
	pause int64 // When the cluster's pause signal was created, as a zxid, or 0 if it was gone already.
}

func (p *Participant) frozen() *freeze {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.freeze
}

func (p *Participant) setFreeze(f *freeze) {
	p.mu.Lock()
	p.freeze = f
	p.mu.Unlock()
	p.board.update(func(s *Status) { s.Frozen = f != nil })
}

// pauseSignal returns the stat of the cluster's pause signal, which is zero if
// there is none.
func (t *term) pauseSignal(ctx context.Context) (stat zkconn.Stat, err error) {
	err = t.retry(ctx, func() error {
		stat, err = t.session.Stat(ctx, t.abs(layout.Pause))
		return zkconn.Ignore(err, helix.ErrNotFound)
	})
	return stat, err
}

// changeStatus freezes or thaws the instance, and then deletes the request.
func (t *term) changeStatus(m *incoming) {
	var f *freeze
	if m.To == statusFrozen {
		f = new(freeze)
		if !t.persist("read the pause signal", func() error {
			stat, err := t.pauseSignal(t.ctx)
			f.pause = stat.Czxid
			return err
		}) {
			return
		}
	}
	t.p.setFreeze(f)
	live := t.encode(overwrite, t.live.path, t.liveRecord(f != nil))
	t.writer.submit(&change{writes: append(live, t.removal(m))})
}

// confirmFreeze resets the replicas if the freeze ended while the instance was
// away, as others may have taken its states. Otherwise it returns what must
// still hold as the instance goes live with them.
func (t *term) confirmFreeze(ctx context.Context) ([]zkconn.Op, error) {
	f := t.p.frozen()
	if f == nil {
		return nil, nil
	}
	stat, err := t.pauseSignal(ctx)
	switch {
	case err != nil:
		return nil, err
	case stat.Czxid == 0 || stat.Czxid != f.pause:
		t.p.reset()
		return nil, nil
	}
	return []zkconn.Op{zkconn.CheckOp(t.abs(layout.Pause), stat.Version)}, nil
}
