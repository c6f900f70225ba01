package session

import (
	"context"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/offer"
	"github.com/strand/strand/internal/helix/znrecord"
	"github.com/strand/strand/internal/zk/zkconn"
)

// CatchUp has later reads see all that was written before the call. The server that the
// session is connected to may else lag behind the ensemble.
func (s *Session) CatchUp(ctx context.Context) error {
	return s.Retry(ctx, func() error { return s.ZK.Sync(ctx, s.Cluster.Root()) })
}

// Whole reads a record with its buckets, or returns nil if there is none. Unlike
// [ReadAll], it fails if any part is unreadable.
func (s *Session) Whole(ctx context.Context, path helix.Path) (*helix.Record, error) {
	head, err := s.Store.Get(ctx, path)
	if err != nil {
		return nil, zkconn.Ignore(err, helix.ErrNotFound)
	}
	listBuckets := func() ([]string, error) { return s.Store.List(ctx, path) }
	readBucket := func(name string) (*helix.Record, error) { return s.Store.Get(ctx, path.Child(name)) }
	if err := znrecord.MergeBuckets(head, listBuckets, readBucket); err != nil {
		return nil, zkconn.Ignore(err, helix.ErrNotFound)
	}
	return head, nil
}

// Live reads an instance's live node, or returns nil if it is not live.
func (s *Session) Live(ctx context.Context, instance string) (*helix.LiveInstance, error) {
	live, err := s.readLive(ctx, layout.LiveInstances.Child(instance))
	return live, zkconn.Ignore(err, helix.ErrNotFound)
}

// Leader reads the leading controller, or returns nil if there is none.
func (s *Session) Leader(ctx context.Context) (*helix.LiveInstance, error) {
	leader, err := offer.Leader(func(path helix.Path) (*helix.LiveInstance, error) { return s.readLive(ctx, path) })
	return leader, zkconn.Ignore(err, helix.ErrNotFound)
}

func (s *Session) readLive(ctx context.Context, node helix.Path) (*helix.LiveInstance, error) {
	path := s.Abs(node)
	var data []byte
	var stat zkconn.Stat
	err := s.Retry(ctx, func() (err error) {
		data, stat, err = s.ZK.Get(ctx, path)
		return err
	})
	if err != nil {
		return nil, err
	}
	var owner string
	if stat.Owner != 0 {
		owner = core.SessionName(stat.Owner)
	}
	parse := func(json []byte) (*helix.LiveInstance, error) { return helix.ParseLiveInstance(json, owner) }
	return core.Decode(ctx, s.Cluster.Codec().With(core.Kept), path, data, parse)
}

// Resource reads a resource's ideal state and state model. The error is a
// [helix.ErrNotFound] if either is missing.
func (s *Session) Resource(ctx context.Context, name string) (*helix.IdealState, *helix.StateModel, error) {
	record, err := s.Whole(ctx, layout.IdealStates.Child(name))
	if err != nil {
		return nil, nil, err
	}
	var ideal *helix.IdealState
	if record != nil {
		ideal = helix.NewIdealState(record)
	}
	model, err := s.ModelOf(ctx, name, ideal)
	return ideal, model, err
}

// ModelOf is [Session.Resource] for an ideal state that has been read, and is nil if it is missing.
func (s *Session) ModelOf(ctx context.Context, resource string, ideal *helix.IdealState) (*helix.StateModel, error) {
	if ideal == nil {
		return nil, core.ReadError(s.Abs(layout.IdealStates.Child(resource)), helix.ErrNotFound)
	}
	return helix.Get(ctx, s.Store, layout.StateModels.Child(ideal.Model()), helix.ParseStateModel)
}
