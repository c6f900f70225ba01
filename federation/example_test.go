package federation_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/capability"
	"github.com/strand/strand/federation"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/participant"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

func Example() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	east, stopEast := startLogCluster(ctx, "east", 2)
	defer stopEast()
	west, stopWest := startLogCluster(ctx, "Pinot", 1)
	defer stopWest()

	primary, err := routing.New(spectator.New(east.Helix()))
	check(err)
	remote, err := federation.ParseRemote("west=Pinot@" + west.Server().Addr()) // ALIAS=CLUSTER@CONNECT
	check(err)
	f, err := federation.New(primary, federation.WithRemotes(remote), federation.WithFederateByDefault())
	check(err)
	check(f.Start(ctx)) // Waits for the primary only.
	defer f.Close()

	req := routing.Request{Table: "logs"}
	check(f.Wait(ctx, req))
	plan, err := f.Route(ctx, req)
	check(err)
	result, err := routing.Scatter(ctx, plan, func(_ context.Context, t routing.Target) (string, error) {
		return fmt.Sprint("rows of ", t.Segments.Names(), " from ", t.Address()), nil
	})
	check(err)
	for _, answer := range result.Answers {
		fmt.Println(answer.Target.Cluster+":", answer.Value)
	}
	fmt.Println("missing:", result.Check()) // Names the cluster, table or segments, if result.Partial().

	req.Require = []capability.Capability{{Name: "REGEX", Revision: 2}}
	_, err = f.Route(ctx, req)
	if unmet, ok := errors.AsType[*capability.UnmetError](err); ok {
		fmt.Println(unmet)
	}
	// Output:
	// east: rows of [logs_0] from server.east:8098
	// west: rows of [logs_0] from server.Pinot:8098
	// missing: <nil>
	// capability unmet: REGEX=2 is blocked by Server_a_8098 in west (older revision: has 1)
}

// startLogCluster runs a cluster whose one server has a segment of the table "logs".
func startLogCluster(ctx context.Context, name string, revision int) (cluster *helixtest.Cluster, stop func()) {
	cluster, err := helixtest.StartCluster(ctx, helixtest.WithClusterName(name))
	check(err)
	declared := []capability.Capability{{Name: "REGEX", Revision: revision}}
	caps, err := capability.NewRegistry(declared, capability.WithBuildVersion("1.0"))
	check(err)
	succeed := func(context.Context, participant.Transition) error { return nil }
	server, err := participant.New(cluster.Helix(), "Server_a_8098",
		participant.WithModel(pinot.SegmentModel().Name(), succeed),
		participant.WithConfig(instanceconfig.Address("server."+name, 8098)),
		participant.WithCapabilities(caps))
	check(err)
	check(server.Start(ctx))
	schema := pinot.Schema{Columns: []pinot.Column{{Name: "message", DataType: "STRING"}}}
	check(cluster.Admin().AddTable(ctx, pinot.TableConfig{Name: "logs_OFFLINE"}, schema))
	check(cluster.Admin().AddSegments(ctx, "logs_OFFLINE", admin.Segment{Metadata: pinot.Segment{Name: "logs_0"}}))
	check(cluster.WaitConverged(ctx))
	return cluster, func() {
		check(server.Close())
		check(cluster.Close())
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
