package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/strand/strand/examples/internal/broker"
	"github.com/strand/strand/examples/internal/ingest"
	"github.com/strand/strand/examples/internal/logs"
	"github.com/strand/strand/examples/internal/logserver"
	"github.com/strand/strand/federation"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

// Both clusters have servers of these ids. The secondary's oldServer starts as the
// old build.
const (
	newServer = "Server_1"
	oldServer = "Server_2"
)

// A demo is two clusters and a broker, which lives in the east.
type demo struct {
	options
	out        io.Writer
	east, west *site
	westLine   line
	router     *federation.Router
	broker     broker.Broker
}

func (d *demo) setUp(ctx context.Context) error {
	sites := []*site{d.east, d.west}
	for _, s := range sites {
		if err := d.bounded(ctx, s.connect); err != nil {
			return fmt.Errorf("%s: %w", s.alias, err)
		}
	}
	for _, s := range sites {
		if err := d.bounded(ctx, func(ctx context.Context) error { return d.startSite(ctx, s) }); err != nil {
			return fmt.Errorf("%s: %w", s.alias, err)
		}
	}
	return d.bounded(ctx, d.startBroker)
}

func (d *demo) startSite(ctx context.Context, s *site) error {
	if err := s.create(ctx, d.timeout); err != nil {
		return err
	}
	if d.noControllers {
		fmt.Fprintf(d.out, "Start a controller of cluster %s at %s\n", s.name, printable(s.zk))
	} else if err := s.startController(ctx); err != nil {
		return err
	}
	leader, err := s.awaitLeader(ctx)
	if err != nil {
		return err
	}
	for _, id := range []string{newServer, oldServer} {
		revision := logs.LatestRevision
		if s == d.west && id == oldServer {
			revision = 1
		}
		if err := s.startServer(ctx, id, revision); err != nil {
			return err
		}
	}
	if err := ingest.Table(ctx, s.admin, s.storage, table, s.records); err != nil {
		return err
	}
	if err := s.admin.WaitConverged(ctx); err != nil {
		return err
	}
	fmt.Fprintf(d.out, "%s: %d log lines on %d servers, in cluster %s at %s, led by %s.\n",
		s.alias, len(s.records), len(s.servers), s.name, printable(s.zk), printable(leader.ID()))
	return nil
}

func (d *demo) startBroker(ctx context.Context) error {
	primary, err := routing.New(spectator.New(d.east.cluster))
	if err != nil {
		return err
	}
	d.router, err = federation.New(primary,
		federation.WithRemotes(federation.Remote{Alias: d.west.alias, Cluster: d.west.name, Connect: d.west.zk}),
		federation.WithClientOptions(func(federation.Remote) ([]helix.Option, error) {
			return []helix.Option{helix.WithDialer(d.westLine.dial)}, nil
		}))
	if err != nil {
		return err
	}
	d.broker = broker.Broker{Router: d.router, Servers: logserver.NewClient(d.dialServer)}
	return d.router.Start(ctx)
}

func (d *demo) dialServer(ctx context.Context, network, address string) (net.Conn, error) {
	if d.west.hasServerAt(address) {
		return d.westLine.dial(ctx, network, address)
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}

func (d *demo) bounded(ctx context.Context, f func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, d.timeout)
	defer cancel()
	return f(ctx)
}

func (d *demo) tearDown() error {
	if d.noControllers && d.east.storage != "" {
		fmt.Fprintln(d.out, "Stop the controllers, so that the clusters can be removed.")
	}
	var err error
	if d.router != nil {
		d.broker.Servers.Close()
		err = d.router.Close()
	}
	return errors.Join(err, d.west.undo.run(), d.east.undo.run())
}
