package handoff

import (
	"context"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/participant/internal/session"
)

// readLeader returns the leader's fields, or nil if none leads or the cluster is paused.
func readLeader(ctx context.Context, s *session.Session) (rules.Fields, error) {
	err := s.Retry(ctx, func() error {
		_, err := s.ZK.Stat(ctx, s.Abs(layout.Pause))
		return err
	})
	paused := err == nil
	if paused || zkconn.Ignore(err, helix.ErrNotFound) != nil {
		return nil, err
	}
	leader, err := s.Leader(ctx)
	if leader == nil {
		return nil, err
	}
	return leader.Field, nil
}

// skipUnusable drops the error of a record that is missing or unreadable. A controller
// can do nothing with its instance or resource either, so there is nothing to wait for.
func skipUnusable(err error) error {
	if session.Unusable(err) {
		return nil
	}
	return err
}

func readPeers(ctx context.Context, s *session.Session) (map[string]peer, error) {
	names, err := s.Store.List(ctx, layout.LiveInstances)
	if err != nil {
		return nil, err
	}
	read := make([]peer, len(names))
	err = concur.ForEach(len(names), session.InFlight, func(i int) error {
		live, err := s.Live(ctx, names[i])
		if live == nil {
			return skipUnusable(err)
		}
		config, err := s.Store.Get(ctx, layout.InstanceConfigs.Child(names[i]))
		if err != nil {
			return skipUnusable(err)
		}
		read[i] = peer{config: instanceconfig.Parse(config), live: live}
		return nil
	})
	peers := map[string]peer{}
	for i, name := range names {
		if name != s.Instance && read[i].live != nil {
			peers[name] = read[i]
		}
	}
	return peers, err
}

// readResource returns nil for a resource whose top states stay where they are.
func readResource(
	ctx context.Context, s *session.Session, name string, leader rules.Fields, peers map[string]peer,
) (*resource, error) {
	ideal, model, err := s.Resource(ctx, name)
	if err != nil || !movable(ideal, leader) {
		return nil, skipUnusable(err)
	}
	var view *helix.Record
	if rules.PublishesView(ideal.Field) {
		view, err = s.Whole(ctx, layout.ExternalViews.Child(name))
	}
	whole := view != nil && rules.Reduced(rules.FieldsOf(view.Simple)) == nil
	if !whole && skipUnusable(err) == nil {
		view, err = gatherView(ctx, s, name, peers)
	}
	if err != nil {
		return nil, err
	}
	return &resource{
		name:  name,
		ideal: ideal,
		model: rules.NewModel(model),
		view:  helix.NewView(view),
		peers: peers,
	}, nil
}

// gatherView stands in for an external view, from the peers' current states.
func gatherView(ctx context.Context, s *session.Session, name string, peers map[string]peer) (*helix.Record, error) {
	view := helix.NewRecord(name)
	for instance, other := range peers {
		current, err := s.Whole(ctx, layout.Sessions(instance).Child(other.live.Session(), name))
		if skipUnusable(err) != nil {
			return nil, err
		}
		if current == nil {
			continue
		}
		for partition, entry := range current.Maps {
			view.SetEntry(partition, instance, entry[field.CurrentState])
		}
	}
	return view, nil
}
