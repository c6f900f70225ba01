package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/controller"
	"github.com/strand/strand/examples/dataservice/client"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/httpguard"
	"github.com/strand/strand/participant"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

const (
	resource   = client.Resource
	model      = "MasterSlave"
	partitions = client.Partitions
	replicas   = 3

	// startTimeout is long enough for the session of a killed predecessor to time out.
	startTimeout = time.Minute
	leaveTimeout = 10 * time.Second

	longestClusterPause = 2 * time.Second
)

// A node is one process of the store.
type node struct {
	home
	shards      map[string]*shard // By partition. It has them all, and never changes.
	participant *participant.Participant
	router      *routing.ClusterRouter
	// Every node stands for controller, so the store needs no other process.
	candidate *controller.Controller
}

// runNode serves until ctx ends, and then leaves for a restart.
func runNode(ctx context.Context, cluster *helix.Cluster, listen, data string) error {
	home, err := claimHome(listen, filepath.Join(data, cluster.Name()))
	if err != nil {
		return err
	}
	defer home.listener.Close()
	n, err := newNode(cluster, home)
	if err != nil {
		return err
	}
	defer n.candidate.Close()
	defer n.router.Close()
	defer n.participant.Close()

	// Masters wait for this node for as long as it is live, so the server is the first
	// to start and the last to stop.
	routes := httpguard.Hosts{listen}.Protect(n.routes())
	server := httpguard.NewServer(httpguard.Limits{Body: maxMessage}.Protect(routes))
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		if err := server.Serve(n.listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	group.Go(func() error {
		defer server.Close()
		if err := n.start(ctx, cluster); err != nil {
			return err
		}
		fmt.Printf("serving on http://%s\n", n.listener.Addr())
		<-ctx.Done()
		leaving, cancel := context.WithTimeout(context.Background(), leaveTimeout)
		defer cancel()
		return n.participant.Leave(leaving, nil) // It hands this node's masterships on first.
	})
	return group.Wait()
}

// newNode reads the node's disk, and starts nothing.
func newNode(cluster *helix.Cluster, home home) (*node, error) {
	n := &node{home: home, shards: map[string]*shard{}}
	var err error
	n.participant, err = participant.New(cluster, n.id,
		participant.WithModel(model, n.transition),
		participant.WithInventory(n.inventory),
		participant.WithReadiness())
	if err != nil {
		return nil, err
	}
	n.router, err = routing.New(spectator.New(cluster))
	if err != nil {
		return nil, err
	}
	n.candidate, err = controller.New(cluster, n.id)
	if err != nil {
		return nil, err
	}
	for i := range partitions {
		partition := partitionName(i)
		locate := func(ctx context.Context) (participant.Location, error) {
			return n.participant.Locate(ctx, resource, partition)
		}
		n.shards[partition], err = openShard(n.dir, partition, locate)
		if err != nil {
			return nil, err
		}
	}
	return n, nil
}

func (n *node) start(ctx context.Context, cluster *helix.Cluster) error {
	hasData := len(n.copies()) > 0
	if hasData {
		if err := awaitCluster(ctx, cluster); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if !hasData {
		if err := setUp(ctx, admin.New(cluster)); err != nil {
			return err
		}
	}
	if err := n.candidate.Start(ctx); err != nil {
		return err
	}
	if err := n.router.Start(ctx); err != nil {
		return err
	}
	return n.participant.Start(ctx)
}

// awaitCluster is for a node that has data. If its cluster is missing then ZooKeeper has lost
// it, and a new one would start every partition empty.
func awaitCluster(ctx context.Context, cluster *helix.Cluster) error {
	for pause := firstPause; ; pause = min(2*pause, longestClusterPause) {
		err := cluster.Check(ctx)
		if !errors.Is(err, helix.ErrNoCluster) {
			return err
		}
		log.Printf("%v: waiting for it to be restored; to start afresh, use an empty -data directory", err)
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// setUp creates what the first node finds missing.
func setUp(ctx context.Context, a *admin.Admin) error {
	err := a.CreateCluster(ctx, admin.WithAutoJoin())
	if err != nil && !errors.Is(err, helix.ErrExists) {
		return err
	}
	err = a.AddResource(ctx, resource, model, helix.FullAuto,
		admin.WithPartitions(partitions), admin.WithReplicas(replicas))
	if errors.Is(err, helix.ErrExists) {
		return nil
	}
	return err
}

// inventory tells Strand which copy is the latest, after the cluster was restored from a dump.
func (n *node) inventory(context.Context) ([]participant.Copy, error) { return n.copies(), nil }

func (n *node) copies() []participant.Copy {
	var copies []participant.Copy
	for _, s := range n.shards {
		if c, whole := s.describe(); whole {
			copies = append(copies, c)
		}
	}
	return copies
}

func (n *node) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{key}", n.serveGet)
	mux.HandleFunc("PUT /{key}", n.servePut)
	mux.HandleFunc("POST /peer/push", n.servePush)
	mux.HandleFunc("POST /peer/join", n.serveJoin)
	return mux
}

func partitionName(number int) string { return fmt.Sprintf("%s_%d", resource, number) }

func (n *node) shard(partition string) (*shard, error) {
	s, ok := n.shards[partition]
	if !ok {
		return nil, fmt.Errorf("%q is none of the store's %d partitions", partition, partitions)
	}
	return s, nil
}
