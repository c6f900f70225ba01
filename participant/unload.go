package participant

import (
	"context"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/participant/internal/executor"
	"github.com/strand/strand/participant/internal/mailbox"
	"github.com/strand/strand/participant/internal/replica"
	"github.com/strand/strand/participant/internal/session"
)

// An unloader drops the replicas of a resource that has been deleted while its states cannot be
// stored. A controller orders each step only when it sees the last one stored, and knows nothing
// of a replica that never was. So it would leave them loaded, and their messages queued, for good.
type unloader struct {
	session  *session.Session
	executor *executor.Executor
	replicas *replica.Table
}

// look takes each such replica one step down, unless it is busy.
func (u *unloader) look(ctx context.Context, unstored map[string]error) error {
	deleted, err := u.deletedAmong(ctx, unstored)
	if err != nil || len(deleted) == 0 {
		return err
	}
	if acts, err := u.controllerActs(ctx); err != nil || !acts {
		return err
	}
	for _, r := range u.replicas.All() {
		isTask := rules.Resource{Model: r.Model.Name()}.IsTask() // A job has no ideal state.
		next := r.Model.Next(r.State, helix.Dropped)
		if deleted[r.Resource] && !isTask && next != "" {
			u.executor.QueueTransition(u.order(r, next))
		}
	}
	u.executor.Dispatch()
	return nil
}

func (u *unloader) deletedAmong(ctx context.Context, resources map[string]error) (map[string]bool, error) {
	// This fails if the directory itself is gone, which is no deletion of a resource.
	defined, err := u.session.Store.List(ctx, layout.IdealStates)
	if err != nil {
		return nil, err
	}
	deleted := map[string]bool{}
	for resource := range resources {
		if _, found := slices.BinarySearch(defined, resource); !found {
			deleted[resource] = true
		}
	}
	return deleted, nil
}

// controllerActs reports whether a controller would drop those replicas now, if it could see them.
func (u *unloader) controllerActs(ctx context.Context) (bool, error) {
	for path, wanted := range map[helix.Path]bool{layout.Leader: true, layout.Pause: false, layout.Maintenance: false} {
		_, err := u.session.ZK.Stat(ctx, u.session.Abs(path))
		if zkconn.Ignore(err, helix.ErrNotFound) != nil {
			return false, err
		}
		if exists := err == nil; exists != wanted {
			return false, nil
		}
	}
	return true, nil
}

// order returns a transition as a controller would send it. It is in no queue, so deleting it does nothing.
func (u *unloader) order(r replica.Entry, to string) *mailbox.Message {
	record := message.Transition(message.Message{
		Source:        u.session.Instance,
		Target:        u.session.Instance,
		TargetSession: u.session.Name,
		Model:         r.Model.Name(),
		Factory:       r.Header[field.Factory],
		Resource:      r.Resource,
		Partition:     r.Partition,
		From:          r.State,
		To:            to,
	})
	m := mailbox.Parse(record.ID, u.session.ZK.LastZxid(), record)
	m.Definition = r.Model
	return m
}
