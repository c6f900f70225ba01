package locate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/helix/history"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/znrecord"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/internal/zk/zktxn"
	"github.com/strand/strand/participant/internal/session"
)

// read surveys a resource for some of its partitions. It sets no watch.
func read(ctx context.Context, s *session.Session, m *memory, resource string, partitions []string) (survey, error) {
	if err := s.CatchUp(ctx); err != nil {
		return survey{}, err
	}
	ideal, err := m.tables.read(ctx, s, layout.IdealStates.Child(resource))
	if err != nil {
		return survey{}, err
	}
	model, err := s.ModelOf(ctx, resource, ideal)
	if err != nil {
		return survey{}, err
	}
	table, err := readHolders(ctx, s, m, resource)
	if err != nil {
		return survey{}, err
	}
	names, allRecorded := marked(table, partitions)
	if !allRecorded {
		everyone, err := s.Store.List(ctx, layout.Instances)
		if err != nil {
			return survey{}, err
		}
		names = append(names, everyone...)
	}
	slices.Sort(names)
	names = slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == s.Instance })

	instances := make([]instance, len(names))
	err = concur.ForEach(len(names), session.InFlight, func(i int) (err error) {
		instances[i], err = readInstance(ctx, s, m, names[i], resource, !allRecorded)
		return err
	})
	if err != nil {
		return survey{}, err
	}
	others := make(map[string]instance, len(names))
	for i, name := range names {
		others[name] = instances[i]
	}
	return survey{
		model:   rules.NewModel(model),
		serving: rules.NewServing(ideal, model),
		holders: table,
		others:  others,
	}, nil
}

// marked returns the peers that a table names, and whether it has every partition.
func marked(table holders.Index, partitions []string) (instances []string, allRecorded bool) {
	allRecorded = true
	for _, partition := range partitions {
		entry, recorded := table.Get(partition)
		allRecorded = allRecorded && recorded
		instances = append(instances, entry.With(peerMarks...)...)
	}
	return instances, allRecorded
}

// readHolders returns an empty index if there is no record, or it may be out of date.
func readHolders(ctx context.Context, s *session.Session, m *memory, resource string) (holders.Index, error) {
	kept, err := recordIsKept(ctx, s)
	if err != nil || !kept {
		return holders.Index{}, err
	}
	stored, err := m.tables.read(ctx, s, holders.Path(resource))
	if stored == nil {
		return holders.Index{}, err
	}
	return m.holders.Read(stored)
}

// recordIsKept asks the leader's record. While none leads nothing is moved, so the
// record of holders stands, unless the last to lead did not keep it.
func recordIsKept(ctx context.Context, s *session.Session) (bool, error) {
	leader, err := s.Leader(ctx)
	if err != nil {
		return false, err
	}
	if leader != nil {
		return rules.GuardsData(leader.Field), nil
	}
	path := s.Abs(layout.ControllerHistory)
	var data []byte
	err = s.Retry(ctx, func() (err error) {
		data, _, err = s.ZK.Get(ctx, path)
		return zkconn.Ignore(err, helix.ErrNotFound)
	})
	if err != nil {
		return false, err
	}
	terms, err := znrecord.DecodeOrNew(ctx, s.Cluster.Codec(), path, data, "HISTORY")
	if err != nil {
		return false, err
	}
	return history.HoldersKept(terms), nil
}

var errRejoined = fmt.Errorf("%w: an instance began a session while it was being read", helix.ErrConflict)

// readInstance reads the past sessions too if withPast is set.
func readInstance(
	ctx context.Context, s *session.Session, m *memory, name, resource string, withPast bool,
) (instance, error) {
	var read instance
	config, err := s.Whole(ctx, layout.InstanceConfigs.Child(name))
	if err != nil {
		return instance{}, err
	}
	if config != nil {
		read.config = instanceconfig.Parse(config)
	}
	rejoined := func(err error) bool { return errors.Is(err, errRejoined) }
	err = zktxn.Contend(ctx, rejoined, func() error {
		if withPast {
			return read.allSessions(ctx, s, name, resource)
		}
		live, err := s.Live(ctx, name)
		if err != nil || live == nil {
			return err
		}
		read.states, err = m.states.read(ctx, s, layout.Sessions(name).Child(live.Session(), resource))
		return err
	})
	return read, err
}

func (i *instance) liveSession(
	ctx context.Context, s *session.Session, live *helix.LiveInstance, name, resource string,
) error {
	i.present = nil
	if live == nil {
		return nil
	}
	record, err := s.Whole(ctx, layout.Sessions(name).Child(live.Session(), resource))
	if record != nil {
		i.present = record.Maps
	}
	return err
}

// allSessions must not miss replicas on their way from one session to the next. A new
// session reports them before it deletes the old one's, so the live session is read last.
// One that begins meanwhile shows in the list of sessions.
func (i *instance) allSessions(ctx context.Context, s *session.Session, name, resource string) error {
	sessions, err := s.Children(ctx, layout.Sessions(name))
	if err != nil {
		return err
	}
	live, err := s.Live(ctx, name)
	if err != nil {
		return err
	}
	i.past = nil
	for _, dir := range sessions {
		if live != nil && dir == layout.Sessions(name).Child(live.Session()) {
			continue
		}
		record, err := s.Whole(ctx, dir.Child(resource))
		if err != nil {
			return err
		}
		if record != nil {
			i.past = append(i.past, record)
		}
	}
	if err := i.liveSession(ctx, s, live, name, resource); err != nil {
		return err
	}
	sessionsNow, err := s.Children(ctx, layout.Sessions(name))
	if err == nil && !slices.Equal(sessions, sessionsNow) {
		return errRejoined
	}
	return err
}
