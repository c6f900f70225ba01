package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/cmd/strand/internal/console"
	"github.com/strand/strand/cmd/strand/internal/sample"
	"github.com/strand/strand/controller"
	"github.com/strand/strand/federation"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/helix/layout"
)

// secondAlias names the second cluster of a sandbox.
const secondAlias = "west"

// A sandbox is the flags of dev, and all that it has started.
type sandbox struct {
	listen, load             string
	samples, second, control bool

	options []helix.Option
	open    []io.Closer
}

func (a *app) dev() *cobra.Command {
	var s sandbox
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Run a ZooKeeper and a controller on this machine, to try things out",
		Long: `Run an in-memory ZooKeeper with one cluster and its controller, until SIGINT or SIGTERM, and print what
to try next. The cluster is "demo" unless --cluster names it. Nothing is kept, and --zk is not used.

With --load the cluster is one that "strand dump" saved. It stays as it was, live instances and leader
included, unless --controller is given.`,
		Example: examples("dev\ndev --samples --second-cluster\ndev --load east.jsonl"),
	}
	flags := cmd.Flags()
	listenFlag(cmd, &s.listen, "127.0.0.1:2181")
	flags.BoolVar(&s.samples, "samples", false, "add three stand-in servers in mid-upgrade, and Pinot tables on them")
	flags.BoolVar(&s.second, "second-cluster", false,
		`add a second ZooKeeper and cluster, stored as the secondary "`+secondAlias+`"`)
	flags.StringVar(&s.load, "load", "", "load the cluster from this `FILE` of 'strand dump'; - is standard input")
	flags.BoolVar(&s.control, "controller", false, "with --load, let a controller take over from the saved leader")
	cmd.MarkFlagsMutuallyExclusive("load", "samples")
	return a.daemon(cmd, "error", func(ctx context.Context) error {
		s.options = []helix.Option{helix.WithLogger(a.log), helix.WithSessionTimeout(a.sessionTimeout)}
		name := ""
		if cmd.Flags().Changed("cluster") { // STRAND_CLUSTER is about some other ZooKeeper.
			name = a.cluster
		}
		addr, name, err := s.start(ctx, name)
		if err == nil {
			a.out.Linef("ready: cluster %s at %s", name, addr)
			s.suggest(a.out, addr, name)
			<-ctx.Done()
		}
		s.close(a.log)
		return err
	})
}

// start returns the primary's address and name.
func (s *sandbox) start(ctx context.Context, name string) (addr, cluster string, err error) {
	server, err := helixtest.StartServer(helixtest.WithListenAddress(s.listen))
	if err != nil {
		return "", "", cannotListen(err)
	}
	s.open = append(s.open, server)
	var primary *helix.Cluster
	if s.load != "" {
		primary, err = s.restore(ctx, server, name)
	} else {
		primary, err = s.create(ctx, cmp.Or(name, "demo"), helixtest.WithServer(server))
	}
	if err == nil && s.second {
		err = s.addSecond(ctx, primary)
	}
	if err != nil {
		return "", "", err
	}
	return server.Addr(), primary.Name(), nil
}

func (s *sandbox) create(ctx context.Context, name string, opts ...helixtest.ClusterOption) (*helix.Cluster, error) {
	opts = append(opts, helixtest.WithClusterName(name), helixtest.WithClientOptions(s.options...))
	cluster, err := helixtest.StartCluster(ctx, opts...)
	if err != nil {
		return nil, err
	}
	s.open = append(s.open, cluster)
	if s.samples {
		servers, err := sample.Start(ctx, cluster.Helix())
		if err != nil {
			return nil, err
		}
		s.open = append(s.open, servers)
	}
	return cluster.Helix(), nil
}

func (s *sandbox) addSecond(ctx context.Context, primary *helix.Cluster) error {
	server, err := helixtest.StartServer()
	if err != nil {
		return err
	}
	s.open = append(s.open, server)
	if _, err := s.create(ctx, secondAlias, helixtest.WithServer(server)); err != nil {
		return err
	}
	remote := federation.Remote{Alias: secondAlias, Cluster: secondAlias, Connect: server.Addr()}
	return federation.AddRemote(ctx, primary, remote)
}

// restore loads the dump, and returns the named cluster in it, or else its first.
func (s *sandbox) restore(ctx context.Context, server *helixtest.Server, name string) (*helix.Cluster, error) {
	dump, err := readFileOrStdin(ctx, s.load)
	if err != nil {
		return nil, usagef("--load: %w", err)
	}
	if err := server.Load(bytes.NewReader(dump)); err != nil {
		return nil, fmt.Errorf("%s: %w: %w", s.load, helix.ErrInvalid, err)
	}
	client, err := helix.NewClient(server.Addr(), s.options...)
	if err != nil {
		return nil, err
	}
	s.open = append(s.open, client)
	found, err := admin.Clusters(ctx, client)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("%w in %s; 'strand dump' with no path saves a whole one", helix.ErrNoCluster, s.load)
	}
	if name == "" {
		name = found[0]
	}
	if !slices.Contains(found, name) {
		whole := listOr(found, "none")
		return nil, fmt.Errorf("%w; the whole clusters in %s are: %s", helix.ErrNoCluster, s.load, whole)
	}
	if !s.control {
		return client.Cluster(name), nil
	}
	server.Delete("/" + name + "/" + string(layout.Leader))
	server.Delete("/" + name + "/" + string(layout.Offer))
	c, err := controller.New(client.Cluster(name), "controller")
	if err != nil {
		return nil, err
	}
	s.open = append(s.open, c)
	return client.Cluster(name), c.Start(ctx)
}

func readFileOrStdin(ctx context.Context, path string) ([]byte, error) {
	if path != "-" {
		return os.ReadFile(path)
	}
	return fromStdin(ctx, io.ReadAll)
}

func (s *sandbox) close(log *zap.Logger) {
	var err error
	for _, c := range slices.Backward(s.open) {
		err = errors.Join(err, c.Close())
	}
	if err != nil {
		log.Error("cannot stop cleanly", zap.Error(err))
	}
}

func (s *sandbox) suggest(out *console.Console, addr, name string) {
	steps := []string{"status", "replicas", "capabilities"}
	switch {
	case s.samples:
		steps = append(steps, "route logs --from 20453 --eq service=checkout --explain", "can-stop Server_a_8098")
	case s.load == "":
		steps = []string{
			"participant --instance a_7001 &",
			"participant --instance b_7001 &",
			"participant --instance c_7001 &",
			"resource add orders --partitions 6 --replicas 2",
			"wait --live a_7001,b_7001,c_7001",
			"status",
			"replicas",
		}
	}
	serve := "serve"
	if s.second {
		steps = append(steps, "remote list")
		serve = "serve --federate"
	}
	if s.second && s.samples {
		steps = append(steps, "route logs --federate")
	}
	out.Blank()
	out.Linef("In another terminal, try:")
	out.Linef("  export STRAND_ZK=%s STRAND_CLUSTER=%s", shellWord(addr), shellWord(name))
	for _, step := range append(steps, serve) {
		out.Linef("  strand %s", step)
	}
	out.Blank()
	out.Linef("Ctrl-C stops it all. Nothing is kept.")
}
