//go:build interop

package main

import (
	"context"
	"fmt"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/zk/zkconn"
)

// A standIn is a session that writes what one of Pinot's servers would. A large table is
// then loaded by a write for each server, and no server's work shares the cores.
type standIn struct {
	*site
	number  int
	version string // Of Helix, by which a controller tells Java's members from Strand's.
}

// standIns returns a table's servers, live and empty.
func (t *trial) standIns(ctx context.Context, s *site, version string) ([]standIn, error) {
	servers := make([]standIn, tableServers)
	for i := range servers {
		if err := s.AddInstance(ctx, serverName(i), instanceconfig.Address(fmt.Sprint("host", i), 8098)); err != nil {
			return nil, err
		}
		own, err := t.connect(ctx, s.name)
		if err != nil {
			return nil, err
		}
		servers[i] = standIn{site: own, number: i, version: version}
		if err := servers[i].join(ctx); err != nil {
			return nil, err
		}
	}
	return servers, nil
}

func (s standIn) id() string          { return serverName(s.number) }
func (s standIn) sessionName() string { return core.SessionName(s.session.ID()) }
func (s standIn) livePath() string    { return s.abs(layout.LiveInstances.Child(s.id())) }

func (s standIn) statePath(t table) string {
	return s.abs(layout.Sessions(s.id()).Child(s.sessionName(), t.name()))
}

func (s standIn) join(ctx context.Context) error {
	live := newJavaRecord(s.id(),
		field.HelixVersion, s.version, field.Process, "1@localhost", field.Session, s.sessionName())
	return s.session.Create(ctx, s.livePath(), live.data(false), zkconn.Ephemeral)
}

func (s standIn) leave(ctx context.Context) error { return s.session.Delete(ctx, s.livePath(), -1) }

// report stores the server's first current state of a table.
func (s standIn) report(ctx context.Context, t table) error {
	if err := zkconn.EnsurePath(ctx, s.session, s.abs(layout.Sessions(s.id()).Child(s.sessionName()))); err != nil {
		return err
	}
	return s.session.Create(ctx, s.statePath(t), t.currentState(s.number, s.sessionName()), zkconn.Persistent)
}

// awaitLoad waits for the message to load a table's last segment, which must be the only
// one. It returns the transaction that answers it.
func (s standIn) awaitLoad(ctx context.Context, t table) ([]zkconn.Op, error) {
	store, queue := s.Cluster().Store(), layout.Messages(s.id())
	var names []string
	err := until(ctx, pollEvery, func() (_ bool, err error) {
		names, err = store.List(ctx, queue)
		return len(names) > 0, err
	})
	if err != nil {
		return nil, err
	}
	m, err := store.Get(ctx, queue.Child(names[0]))
	if err != nil {
		return nil, err
	}
	segment, to := m.Simple[message.FieldPartition], m.Simple[message.FieldTo]
	if len(names) > 1 || segment != t.segment(t.segments-1) || to != helix.Online {
		return nil, fmt.Errorf("%s has %d messages, and the first takes %s to %s", s.id(), len(names), segment, to)
	}
	return []zkconn.Op{
		zkconn.SetOp(s.statePath(t), t.currentState(s.number, s.sessionName()), -1),
		zkconn.DeleteOp(s.abs(queue.Child(names[0])), -1),
	}, nil
}
