// Sandbox gives the example programs a cluster to try things on: an in-memory
// ZooKeeper, a controller, and the table "logs" made from a log file.
//
//	sandbox -cluster east -logs east.jsonl -storage data/east -servers Server_1,Server_2
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/strand/strand/examples/internal/ingest"
	"github.com/strand/strand/examples/internal/logs"
	"github.com/strand/strand/helixtest"
)

var (
	listen  = flag.String("listen", "127.0.0.1:2181", "ZooKeeper's `address`")
	name    = flag.String("cluster", "", "the Helix cluster's `name` (required)")
	file    = flag.String("logs", "", "the log `file` (required)")
	storage = flag.String("storage", "", "the `directory` to write segments to (required)")
	servers = flag.String("servers", "Server_1,Server_2", "the `ids` of the log servers that will hold the segments")
)

func main() {
	flag.Usage = func() {
		flag.PrintDefaults()
		fmt.Fprint(os.Stderr, "\n", logs.Format)
	}
	flag.Parse()
	if *name == "" || *file == "" || *storage == "" || flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "sandbox: want -cluster, -logs and -storage, and no arguments; see -help")
		os.Exit(2)
	}
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "sandbox:", err)
		os.Exit(1)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	records, err := logs.ReadFile(*file)
	if err != nil {
		return err
	}
	zk, err := helixtest.StartServer(helixtest.WithListenAddress(*listen))
	if err != nil {
		return err
	}
	defer zk.Close()
	cluster, err := helixtest.StartCluster(ctx, helixtest.WithServer(zk), helixtest.WithClusterName(*name))
	if err != nil {
		return err
	}
	defer cluster.Close()

	for id := range strings.SplitSeq(*servers, ",") {
		if err := cluster.Admin().AddInstance(ctx, strings.TrimSpace(id)); err != nil {
			return err
		}
	}
	if err := ingest.Table(ctx, cluster.Admin(), logs.Storage(*storage), "logs", records); err != nil {
		return err
	}
	fmt.Printf("ready: cluster %s with %d records on %s\n", *name, len(records), zk.Addr())
	<-ctx.Done()
	return nil
}
