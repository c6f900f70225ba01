//go:build interop

package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/capability"
	"github.com/strand/strand/controller"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/interop/chaos/history"
	"github.com/strand/strand/interop/chaos/node"
	"github.com/strand/strand/interop/internal/java"
	"github.com/strand/strand/participant"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

// A household is every role in this process, on three sessions: the controller's,
// the participant's, and the one that the router and the tracker share.
type household struct {
	sessions node.Sessions
	server   *participant.Participant
	router   *routing.ClusterRouter
	tracker  *capability.Tracker
}

type component interface {
	Start(context.Context) error
	Close() error
}

// households run side by side, since a client pauses between sessions that die young.
const households = 16

// expireRepeatedly ends n of the households' sessions in all, lets them recover
// each time, and returns what they used near the start and at the end.
func expireRepeatedly(ctx context.Context, zookeeper *java.ZooKeeper, n int) (before, after history.Usage, err error) {
	all := make([]household, households)
	for i := range all {
		h := &all[i]
		client, err := helix.NewClient(zookeeper.Addr(),
			helix.WithDialer(h.sessions.Dial), helix.WithSessionTimeout(node.SessionTimeout))
		if err != nil {
			return before, after, err
		}
		defer client.Close()
		components, err := h.build(ctx, client.Cluster(fmt.Sprint("leaks-", i)))
		if err != nil {
			return before, after, err
		}
		for _, c := range components {
			if err := c.Start(ctx); err != nil {
				return before, after, err
			}
			defer c.Close()
		}
	}
	usageAfter := func(each int) (history.Usage, error) {
		var rounds errgroup.Group
		for i := range all {
			rounds.Go(func() error { return all[i].expire(ctx, each) })
		}
		if err := rounds.Wait(); err != nil {
			return history.Usage{}, err
		}
		return usage(ctx, zookeeper)
	}
	// Two rounds first, so that whatever is made once has been.
	before, err = usageAfter(6)
	if err != nil {
		return before, after, err
	}
	after, err = usageAfter((n + households - 1) / households)
	return before, after, err
}

var need = capability.Capability{Name: node.Capability, Revision: 1}

func (h *household) build(ctx context.Context, cluster *helix.Cluster) ([]component, error) {
	a := admin.New(cluster)
	err := errors.Join(a.CreateCluster(ctx), a.AddInstance(ctx, "a_1"),
		a.AddResource(ctx, node.Locks, "MasterSlave", helix.SemiAuto, admin.WithPartitions(1), admin.WithReplicas(1)))
	registry, registryErr := capability.NewRegistry([]capability.Capability{need}, capability.WithBuildVersion("1"))
	leader, leaderErr := controller.New(cluster, "controller")
	if err := errors.Join(err, registryErr, leaderErr); err != nil {
		return nil, err
	}
	var errs [3]error
	s := spectator.New(cluster)
	h.server, errs[0] = participant.New(cluster, "a_1",
		participant.WithCapabilities(registry),
		participant.WithReadiness(),
		participant.WithModel("MasterSlave", func(context.Context, participant.Transition) error { return nil }))
	h.router, errs[1] = routing.New(s)
	h.tracker, errs[2] = capability.NewTracker(s)
	return []component{leader, h.server, h.router, h.tracker}, errors.Join(errs[:]...)
}

func (h *household) expire(ctx context.Context, expiries int) error {
	if err := h.awaitRecovery(ctx, 0); err != nil {
		return fmt.Errorf("before any expiry: %w", err)
	}
	for ended := 0; ended < expiries; {
		joins := h.server.Status().Joins
		ended += h.sessions.Expire(ctx)
		if err := h.awaitRecovery(ctx, joins); err != nil {
			return fmt.Errorf("after %d expiries: %w", ended, err)
		}
	}
	return nil
}

// awaitRecovery waits until every role works, and the participant has joined more than so many times.
func (h *household) awaitRecovery(ctx context.Context, joins int) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		_, leased := h.server.Lease(node.Locks, node.Locks+"_0")
		plan, err := h.router.Route(ctx, routing.Request{Table: node.Locks, State: helix.Master, Strict: true})
		routed := err == nil && plan.Clusters[0].Status == routing.StatusOK
		rejoined := leased && h.server.Status().Joins > joins
		if routed && rejoined && h.tracker.Check(need) == nil {
			return nil
		}
		if concur.Sleep(ctx, 10*time.Millisecond) != nil {
			return errors.Join(err, fmt.Errorf("no recovery: leased %t, %+v", leased, h.server.Status()))
		}
	}
}

// usage takes the least of several looks, since work in flight is no leak.
func usage(ctx context.Context, zookeeper *java.ZooKeeper) (least history.Usage, err error) {
	for look := range 8 {
		if err := concur.Sleep(ctx, 200*time.Millisecond); err != nil {
			return least, err
		}
		metrics, err := zookeeper.Metrics(ctx)
		connections, connectionsErr := strconv.Atoi(metrics["zk_num_alive_connections"])
		watches, watchesErr := strconv.Atoi(metrics["zk_watch_count"])
		if err := errors.Join(err, connectionsErr, watchesErr); err != nil {
			return least, err
		}
		runtime.GC()
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		now := history.Usage{
			Goroutines:  runtime.NumGoroutine(),
			Connections: connections,
			Watches:     watches,
			HeapKiB:     int(memory.HeapAlloc >> 10),
		}
		if look == 0 {
			least = now
		}
		least = history.Usage{
			Goroutines:  min(least.Goroutines, now.Goroutines),
			Connections: min(least.Connections, now.Connections),
			Watches:     now.Watches,
			HeapKiB:     min(least.HeapKiB, now.HeapKiB),
		}
	}
	return least, nil
}
