//go:build interop

package livepinot

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/strand/strand/interop/internal/java"
	"github.com/strand/strand/interop/internal/pinotdata"
)

// A Cluster is one Pinot cluster. Its addresses stay the same across restarts.
type Cluster struct {
	Name       string
	ZooKeeper  string
	Controller string   // A base URL.
	Broker     string   // The base URL of the Java broker.
	Servers    []string // The host and Netty port of each.
	BrokerPID  int      // Set once the broker has been restarted.
	Dir        string   // It holds the streams, and the JVMs' data.

	jvm []java.Option
	// The main JVM runs the controller, the first server, and any role that has no JVM of its own.
	main, broker, secondServer java.PinotNode
}

type layout struct {
	replicas int
	apart    bool // The broker and the second server have their own JVMs.
}

var (
	eastLayout = layout{replicas: 2, apart: true}
	westLayout = layout{replicas: 1}
)

func newCluster(name, zooKeeper, dir string) (*Cluster, error) {
	var addresses [4]string
	for i := range addresses {
		var err error
		if addresses[i], err = java.FreeAddress(); err != nil {
			return nil, err
		}
	}
	return &Cluster{
		Name:       name,
		ZooKeeper:  zooKeeper,
		Controller: "http://" + addresses[0],
		Broker:     "http://" + addresses[1],
		Servers:    addresses[2:],
		Dir:        filepath.Join(dir, name),
	}, nil
}

func port(address string) string { return address[strings.LastIndex(address, ":")+1:] }

func (c *Cluster) start(ctx context.Context, l layout, tables []pinotdata.Table) error {
	if err := c.startRoles(ctx, l); err != nil {
		return err
	}
	return c.load(ctx, tables, l.replicas)
}

func (c *Cluster) startRoles(ctx context.Context, l layout) error {
	launches, launchCtx := errgroup.WithContext(ctx)
	launches.Go(func() error {
		if err := c.launch(launchCtx, &c.main, "main", c.jvm); err != nil {
			return err
		}
		return c.main.StartController(launchCtx, port(c.Controller))
	})
	if l.apart {
		launches.Go(func() error { return c.launch(launchCtx, &c.broker, "broker", killable) })
		launches.Go(func() error { return c.launchSecondServer(launchCtx) })
	}
	if err := launches.Wait(); err != nil {
		return err
	}

	// The others can join only once the controller has created the cluster.
	roles, ctx := errgroup.WithContext(ctx)
	roles.Go(func() error { return c.main.StartServer(ctx, port(c.Servers[0])) })
	roles.Go(func() error { return cmp.Or(c.secondServer, c.main).StartServer(ctx, port(c.Servers[1])) })
	roles.Go(func() error { return cmp.Or(c.broker, c.main).StartBroker(ctx, port(c.Broker)) })
	return roles.Wait()
}

func (c *Cluster) launch(ctx context.Context, node *java.PinotNode, folder string, jvm []java.Option) error {
	var err error
	*node, err = java.StartPinotNode(ctx, c.ZooKeeper, c.Name, filepath.Join(c.Dir, folder), jvm...)
	return err
}

func (c *Cluster) launchSecondServer(ctx context.Context) error {
	return c.launch(ctx, &c.secondServer, "server", slices.Concat(c.jvm, killable))
}

func (c *Cluster) nodes() []java.PinotNode {
	all := []java.PinotNode{c.main, c.broker, c.secondServer}
	return slices.DeleteFunc(all, func(n java.PinotNode) bool { return n.Peer == nil })
}
