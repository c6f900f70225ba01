package controller_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/controller"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/participant"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	ctx := context.Background()
	server, err := helixtest.StartServer()
	check(err)
	defer server.Close()
	client, err := helix.NewClient(server.Addr())
	check(err)
	defer client.Close()
	cluster := client.Cluster("east")
	operator := admin.New(cluster)
	check(operator.CreateCluster(ctx, admin.WithAutoJoin()))

	c, err := controller.New(cluster, "controller-1")
	check(err)
	check(c.Start(ctx)) // Returns once it has stood for election.
	defer c.Close()     // A leader resigns at once.
	fmt.Println("leader:", c.Status().Leader)

	handle := func(_ context.Context, t participant.Transition) error {
		fmt.Println(t.Partition, t.From, "to", t.To)
		return nil
	}
	p, err := participant.New(cluster, "db1_7000", participant.WithModel("MasterSlave", handle))
	check(err)
	check(p.Start(ctx))
	defer p.Close()

	check(operator.AddResource(ctx, "db", "MasterSlave", helix.FullAuto,
		admin.WithPartitions(1), admin.WithReplicas(1)))
	check(operator.WaitConverged(ctx))
	// Output:
	// leader: controller-1
	// db_0 OFFLINE to SLAVE
	// db_0 SLAVE to MASTER
}

// Replicas spread over zones, and stay put if their instance is back in ten minutes.
func Example_zones() {
	ctx := context.Background()
	server, err := helixtest.StartServer()
	check(err)
	defer server.Close()
	client, err := helix.NewClient(server.Addr())
	check(err)
	defer client.Close()
	cluster := client.Cluster("east")

	operator := admin.New(cluster)
	check(operator.CreateCluster(ctx, admin.WithAutoJoin(),
		admin.WithClusterField("TOPOLOGY_AWARE_ENABLED", "true"),
		admin.WithClusterField("TOPOLOGY", "/zone/host"),
		admin.WithClusterField("FAULT_ZONE_TYPE", "zone")))
	check(operator.AddResource(ctx, "db", "MasterSlave", helix.FullAuto,
		admin.WithPartitions(64), admin.WithReplicas(3),
		admin.WithRebalanceDelay(10*time.Minute), admin.WithMinActiveReplicas(2)))

	ideal, err := operator.IdealState(ctx, "db")
	check(err)
	fmt.Println(len(ideal.Partitions()), "partitions wait", ideal.Field("REBALANCE_DELAY"), "ms")
	// Output: 64 partitions wait 600000 ms
}
