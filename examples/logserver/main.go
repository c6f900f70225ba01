// Logserver joins a Helix cluster, loads the log segments that it is assigned,
// and answers brokers over HTTP. It leaves politely on SIGINT or SIGTERM.
//
//	logserver -zk 127.0.0.1:2181 -cluster east -storage data/east -listen 127.0.0.1:8098
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"go.uber.org/zap"

	"github.com/strand/strand/examples/internal/logs"
	"github.com/strand/strand/examples/internal/logserver"
	"github.com/strand/strand/helix"
)

var (
	zk       = flag.String("zk", "127.0.0.1:2181", "ZooKeeper's connect `string`")
	cluster  = flag.String("cluster", "", "the Helix cluster's `name` (required)")
	storage  = flag.String("storage", "", "the `directory` with the files TABLE/SEGMENT.jsonl (required)")
	listen   = flag.String("listen", "127.0.0.1:8098", "the `address` to serve on and advertise")
	id       = flag.String("id", "", "the instance `id` (default Server_HOST_PORT)")
	revision = flag.Int("revision", logs.LatestRevision, "the query language to run; 1 acts as the old build")
	notice   = flag.Duration("notice", time.Second,
		"how long to go on serving after telling brokers to turn away")
	sessionTimeout = flag.Duration("session-timeout", 30*time.Second, "the ZooKeeper session timeout")
)

func main() {
	flag.Parse()
	if *cluster == "" || *storage == "" || flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "logserver: want -cluster and -storage, and no arguments; see -help")
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal kills the process.
	if err := run(ctx, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "logserver:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out io.Writer) error {
	if _, err := os.Stat(*storage); err != nil {
		return err
	}
	log, err := zap.NewProduction()
	if err != nil {
		return err
	}
	client, err := helix.NewClient(*zk, helix.WithLogger(log), helix.WithSessionTimeout(*sessionTimeout))
	if err != nil {
		return err
	}
	defer client.Close()

	// After a crash, the old process's session has to time out before this one can join.
	starting, cancel := context.WithTimeout(ctx, *sessionTimeout+10*time.Second)
	defer cancel()
	server, err := logserver.Start(starting, client.Cluster(*cluster), logserver.Config{
		ID:       *id,
		Listen:   *listen,
		Storage:  logs.Storage(*storage),
		Revision: *revision,
		Notice:   *notice,
	})
	if errors.Is(err, helix.ErrUnavailable) {
		return fmt.Errorf("ZooKeeper at %s: %w", *zk, err)
	}
	if err != nil {
		return err
	}
	if server.WaitServing(ctx) == nil {
		fmt.Fprintln(out, "ready:", server.ID(), "on", server.Addr())
	}

	<-ctx.Done()
	leaving, cancel := context.WithTimeout(context.Background(), 2*(*notice+5*time.Second))
	defer cancel()
	return server.Leave(leaving)
}
