// Dataservice is a small partitioned key-value store that fails over.
//
// Start it two or three times, on one ZooKeeper and one data directory, which
// stands for a shared volume:
//
//	dataservice -zk localhost:2181 -data /tmp/kv -listen 127.0.0.1:7001
//	curl -L -X PUT -d world 127.0.0.1:7001/hello
//
// Each partition has one leader, which serves it only under its lease. Other
// nodes redirect to it. Kill a node, and once its session has timed out a
// standby takes over with every write that was acknowledged.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/controller"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/participant"
	"github.com/strand/strand/spectator"
)

const (
	resource   = "kv"
	model      = "LeaderStandby"
	partitions = 8
	// startTimeout is long enough for the session of a killed predecessor to time out.
	startTimeout = time.Minute
)

func main() {
	zk := flag.String("zk", "localhost:2181", "ZooKeeper's connect `string`")
	cluster := flag.String("cluster", "dataservice", "the Helix cluster, which is created if it is missing")
	listen := flag.String("listen", "127.0.0.1:0", "the `address` to serve on, as clients reach it")
	data := flag.String("data", "", "the `directory` that all nodes share (required)")
	timeout := flag.Duration("session-timeout", 6*time.Second, "how long a dead node keeps its partitions")
	flag.Parse()
	if *data == "" || flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(*zk, *cluster, *listen, *data, *timeout); err != nil {
		fmt.Fprintln(os.Stderr, "dataservice:", err)
		os.Exit(1)
	}
}

func run(zk, clusterName, listen, dir string, sessionTimeout time.Duration) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	starting, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()

	address, err := net.ResolveTCPAddr("tcp", listen)
	if err != nil {
		return err
	}
	if address.IP == nil || address.IP.IsUnspecified() {
		return fmt.Errorf("-listen %s has no host for other nodes to redirect clients to", listen)
	}
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return err
	}
	defer listener.Close()
	address = listener.Addr().(*net.TCPAddr)
	id := fmt.Sprintf("%s_%d", address.IP, address.Port) // Helix takes the address from the id.

	client, err := helix.NewClient(zk, helix.WithSessionTimeout(sessionTimeout))
	if err != nil {
		return err
	}
	defer client.Close()
	cluster := client.Cluster(clusterName)
	if err := setUp(starting, admin.New(cluster)); err != nil {
		return err
	}

	// Every node stands for controller, so the service needs no other process.
	candidate, err := controller.New(cluster, id)
	if err != nil {
		return err
	}
	defer candidate.Close()
	view := spectator.New(cluster).Listen(spectator.Replicas(leaders), spectator.InstanceConfigs())
	defer view.Close()
	s := &service{id: id, dir: dir, view: view}
	s.node, err = participant.New(cluster, id,
		participant.WithModel(model, s.transition),
		participant.WithReset(s.reset))
	if err != nil {
		return err
	}
	defer s.node.Close()
	for _, start := range []func(context.Context) error{candidate.Start, s.view.Start, s.node.Start} {
		if err := start(starting); err != nil {
			return err
		}
	}
	fmt.Printf("serving on http://%s\n", address)
	return serve(ctx, s, listener)
}

// setUp creates what the first node finds missing.
func setUp(ctx context.Context, a *admin.Admin) error {
	err := a.CreateCluster(ctx, admin.WithAutoJoin())
	if err == nil || errors.Is(err, helix.ErrExists) {
		err = a.AddResource(ctx, resource, model, helix.FullAuto,
			admin.WithPartitions(partitions), admin.WithReplicas(2))
	}
	if errors.Is(err, helix.ErrExists) {
		return nil
	}
	return err
}

// serve answers requests until ctx ends, and then leaves politely.
func serve(ctx context.Context, s *service, listener net.Listener) error {
	server := &http.Server{Handler: s.routes(), ReadTimeout: time.Minute}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	leaving, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	return s.node.Leave(leaving, server.Shutdown)
}
