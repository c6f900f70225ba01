package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/controller"
	"github.com/strand/strand/examples/internal/logs"
	"github.com/strand/strand/examples/internal/logserver"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/spectator"
)

const connectTimeout = 5 * time.Second

// A site is one cluster, with its ZooKeeper, controller, servers and storage.
type site struct {
	alias   string // What the broker calls it.
	name    string // What Helix calls it.
	zk      string
	records []logs.Record

	storage logs.Storage
	cluster *helix.Cluster
	admin   *admin.Admin
	undo    undo

	mu      sync.Mutex
	servers map[string]*logserver.Server
}

func newSite(alias string, o siteOptions) (*site, error) {
	records, err := readLogs(alias, o.logs)
	s := &site{alias: alias, name: alias, zk: o.zk, records: records, servers: map[string]*logserver.Server{}}
	if o.zk != "" {
		s.name = "strand-demo-" + alias + "-" + strings.ToLower(rand.Text()[:10])
	}
	return s, err
}

// connect reaches the user's ZooKeeper, or else starts one.
func (s *site) connect(ctx context.Context) error {
	if s.zk == "" {
		zk, err := helixtest.StartServer()
		if err != nil {
			return err
		}
		s.undo.add(zk.Close)
		s.zk = zk.Addr()
	}
	client, err := helix.NewClient(s.zk)
	if err != nil {
		return err
	}
	s.undo.add(client.Close)
	s.cluster = client.Cluster(s.name)
	s.admin = admin.New(s.cluster)

	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	return client.Start(ctx)
}

func (s *site) create(ctx context.Context, dropTimeout time.Duration) error {
	dir, err := os.MkdirTemp("", "strand-demo-")
	if err != nil {
		return err
	}
	s.undo.add(func() error { return os.RemoveAll(dir) })
	s.storage = logs.Storage(dir)

	err = s.admin.CreateCluster(ctx, admin.WithAutoJoin())
	// A call that was cut short may have worked. A name that is taken is not ours.
	if !errors.Is(err, helix.ErrExists) {
		s.undo.add(func() error { return s.drop(dropTimeout) })
	}
	return err
}

// drop waits for a controller of the user's to stop, since no cluster can be
// dropped while it has a leader.
func (s *site) drop(dropTimeout time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), dropTimeout)
	defer cancel()
	err := s.admin.DropCluster(ctx)
	for errors.Is(err, admin.ErrInUse) && pause(ctx) {
		err = s.admin.DropCluster(ctx)
	}
	if err != nil && !errors.Is(err, helix.ErrNoCluster) {
		return fmt.Errorf("cluster %s is left in ZooKeeper at %s: %w", s.name, s.zk, err)
	}
	return nil
}

func (s *site) startController(ctx context.Context) error {
	c, err := controller.New(s.cluster, "Controller_1")
	if err != nil {
		return err
	}
	s.undo.add(c.Close)
	return c.Start(ctx)
}

func (s *site) awaitLeader(ctx context.Context) (*helix.LiveInstance, error) {
	listener := spectator.New(s.cluster).Listen(spectator.Controller())
	defer listener.Close()
	if err := listener.Start(ctx); err != nil {
		return nil, err
	}
	for snap := range listener.Watch(ctx) {
		if leader, err := snap.Leader(); err == nil {
			return leader, nil
		}
	}
	return nil, fmt.Errorf("no controller leads cluster %s: %w", s.name, context.Cause(ctx))
}

func (s *site) startServer(ctx context.Context, id string, revision int) error {
	server, err := logserver.Start(ctx, s.cluster, logserver.Config{
		ID:       id,
		Listen:   "127.0.0.1:0",
		Storage:  s.storage,
		Revision: revision,
	})
	if err != nil {
		return err
	}
	s.undo.add(server.Close)
	s.mu.Lock()
	s.servers[id] = server
	s.mu.Unlock()
	return server.WaitServing(ctx)
}

func (s *site) restartServer(ctx context.Context, id string, revision int) error {
	if err := s.servers[id].Leave(ctx); err != nil {
		return err
	}
	if err := s.startServer(ctx, id, revision); err != nil {
		return err
	}
	return s.admin.WaitConverged(ctx)
}

func (s *site) hasServerAt(address string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, server := range s.servers {
		if server.Addr() == address {
			return true
		}
	}
	return false
}

// undo is a stack of things to close or remove.
type undo []func() error

func (u *undo) add(f func() error) { *u = append(*u, f) }

func (u undo) run() error {
	var errs []error
	for _, f := range slices.Backward(u) {
		errs = append(errs, f())
	}
	return errors.Join(errs...)
}
