// Broker takes queries at POST /query, and answers them from the log servers of a
// primary cluster and its secondaries: those of -remote, and those stored in the
// primary. It writes nothing to ZooKeeper, so Pinot's clients never find it and send
// it SQL, which it does not answer.
//
//	broker -zk 127.0.0.1:2181 -cluster east -remote west=west@127.0.0.1:2182
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/strand/strand/examples/internal/broker"
	"github.com/strand/strand/examples/internal/logserver"
	"github.com/strand/strand/federation"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/httpguard"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

var (
	zk      = flag.String("zk", "127.0.0.1:2181", "the connect `string` of the primary's ZooKeeper")
	cluster = flag.String("cluster", "", "the primary's Helix `name` (required)")
	listen  = flag.String("listen", "127.0.0.1:8099", "the `address` to serve on")
	timeout = flag.Duration("timeout", 10*time.Second,
		"how long a query may take; later answers count as missing")
	sessionTimeout = flag.Duration("session-timeout", 30*time.Second, "the ZooKeeper session timeout")
	remotes        []federation.Remote
	hosts          httpguard.Hosts
)

func addRemote(text string) error {
	remote, err := federation.ParseRemote(text)
	remotes = append(remotes, remote)
	return err
}

func addHost(name string) error {
	hosts = append(hosts, name)
	return hosts.Check()
}

func main() {
	flag.Func("allow-host", "a further host `name` by which clients call the broker; repeatable", addHost)
	flag.Func("remote", "a secondary cluster, as `ALIAS=CLUSTER@CONNECT`; repeatable", addRemote)
	flag.Parse()
	if *cluster == "" || *timeout <= 0 || flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "broker: want -cluster, a positive -timeout and no arguments; see -help")
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal kills the process.
	if err := run(ctx, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "broker:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out io.Writer) error {
	log, err := zap.NewProduction()
	if err != nil {
		return err
	}
	clientOptions := []helix.Option{helix.WithLogger(log), helix.WithSessionTimeout(*sessionTimeout)}
	client, err := helix.NewClient(*zk, clientOptions...)
	if err != nil {
		return err
	}
	defer client.Close()
	primary, err := routing.New(spectator.New(client.Cluster(*cluster)))
	if err != nil {
		return err
	}
	router, err := federation.New(primary,
		federation.WithRemotes(remotes...),
		federation.WithStoredRemotes(),
		federation.WithClientOptions(func(federation.Remote) ([]helix.Option, error) { return clientOptions, nil }))
	if err != nil {
		return err
	}
	defer router.Close()

	// Only the primary has to be there. Secondaries connect in the background.
	starting, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if err := router.Start(starting); err != nil {
		return fmt.Errorf("cluster %s at %s: %w", *cluster, *zk, err)
	}
	b := broker.Broker{Router: router, Servers: logserver.NewClient(nil)}
	defer b.Servers.Close()
	return serve(ctx, b.Handler(*timeout), out)
}

// serve runs until ctx ends, and then finishes the queries that it has.
func serve(ctx context.Context, handler http.Handler, out io.Writer) error {
	listener, err := net.Listen("tcp", *listen)
	if err != nil {
		return err
	}
	server := httpguard.NewServer(append(hosts, *listen).Protect(handler))
	fmt.Fprintf(out, "ready: http://%s/query\n", listener.Addr())

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		<-ctx.Done()
		draining, cancel := context.WithTimeout(context.Background(), *timeout)
		defer cancel()
		return server.Shutdown(draining)
	})
	group.Go(func() error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	return group.Wait()
}
