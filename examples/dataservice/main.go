// Dataservice is a partitioned key-value store that keeps three copies of each
// partition, each on its own node's disk, and loses no write that it acknowledged.
//
//	dataservice -zk localhost:2181 -data /tmp/kv -listen 127.0.0.1:7001
//	dataservice -zk localhost:2181 put hello world
//	curl -L 127.0.0.1:7001/hello
//
// Strand says who holds each partition and who is its master. The store moves the
// bytes, by three rules:
//
//  1. A master answers only once each of its followers has its whole log, and only
//     under its lease (master.go).
//  2. It goes on without a follower only if Strand no longer lists that one as a
//     peer, or if the follower has no copy (master.go).
//  3. A replica comes up only if the master has made it a follower, or if Strand says
//     that its copy is current or that the partition is new (transitions.go).
//
// Strand promotes no copy that has ceased to be a peer without loading it again. So
// whichever replica is promoted has every write that was acknowledged.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/strand/strand/helix"
)

const usage = `usage: dataservice [flags] -data DIRECTORY    run a node
       dataservice [flags] get KEY
       dataservice [flags] put KEY VALUE
`

var (
	zk             = flag.String("zk", "localhost:2181", "ZooKeeper's connect `string`")
	clusterName    = flag.String("cluster", "dataservice", "the Helix cluster, which the first node creates")
	listen         = flag.String("listen", "127.0.0.1:0", "the `address` to serve on; port 0 is chosen once, and kept")
	data           = flag.String("data", "", "the `directory` in which the node makes one of its own")
	sessionTimeout = flag.Duration("session-timeout", 6*time.Second, "how long a dead node holds up its partitions")
)

var errUsage = errors.New("bad usage")

func main() {
	flag.Usage = func() {
		fmt.Fprint(os.Stderr, usage)
		flag.PrintDefaults()
	}
	flag.Parse()
	err := run(flag.Args())
	switch {
	case errors.Is(err, errUsage):
		flag.Usage()
		os.Exit(2)
	case err != nil:
		fmt.Fprintln(os.Stderr, "dataservice:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	zookeeper, err := helix.NewClient(*zk, helix.WithSessionTimeout(*sessionTimeout))
	if err != nil {
		return err
	}
	defer zookeeper.Close()
	cluster := zookeeper.Cluster(*clusterName)

	switch {
	case len(args) == 0 && *data != "":
		return runNode(ctx, cluster, *listen, *data)
	case len(args) == 2 && args[0] == "get":
		return runGet(ctx, cluster, args[1])
	case len(args) == 3 && args[0] == "put":
		return runPut(ctx, cluster, args[1], args[2])
	default:
		return errUsage
	}
}
