package live

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/history"
	"github.com/strand/strand/internal/helix/layout"
)

// offlineTimeout bounds the last write. The controller makes up for a missing one.
const offlineTimeout = time.Second

// RecordOnline adds the session to the instance's history. An offline time left
// standing would defeat the controller's delayed rebalance.
func (n *Node) RecordOnline(ctx context.Context) error {
	now := time.Now()
	return n.editHistory(ctx, func(r *helix.Record) { history.NoteOnline(r, hostname(), n.session.Name, now) })
}

// RecordOffline notes in the history that the instance leaves, if ZooKeeper answers
// promptly. It is for a participant that has been closed.
func (n *Node) RecordOffline() {
	ctx, cancel := context.WithTimeout(context.Background(), offlineTimeout)
	defer cancel()
	// Another process may hold the id by now, and then the history is its own.
	if held, _ := n.held(ctx); !held {
		return
	}
	now := time.Now()
	if err := n.editHistory(ctx, func(r *helix.Record) { history.NoteOffline(r, now) }); err != nil {
		n.session.Log.Warn("cannot record the time of leaving", zap.Error(err))
	}
}

func (n *Node) editHistory(ctx context.Context, edit func(*helix.Record)) error {
	return n.session.Store.Upsert(ctx, layout.History(n.session.Instance), func(r *helix.Record) error {
		r.ID = n.session.Instance
		edit(r)
		return nil
	})
}
