package spectator_test

import (
	"context"
	"fmt"
	"log"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/participant"
	"github.com/strand/strand/spectator"
)

func Example() {
	ctx := context.Background()
	cluster, err := helixtest.StartCluster(ctx)
	check(err)
	defer cluster.Close()
	node, err := participant.New(cluster.Helix(), "a_7000",
		participant.WithModel("MasterSlave", func(context.Context, participant.Transition) error { return nil }))
	check(err)
	check(node.Start(ctx))
	defer node.Close()
	check(cluster.Admin().AddResource(ctx, "db", "MasterSlave", helix.FullAuto,
		admin.WithPartitions(1), admin.WithReplicas(1)))

	source := spectator.FromExternalViews("db")
	l := spectator.New(cluster.Helix()).Listen(spectator.Replicas(source))
	check(l.Start(ctx))
	defer l.Close()
	for snap := range l.Watch(ctx) {
		for master := range snap.Replicas(source).Instances("db", "db_0", helix.Master) {
			fmt.Println("db_0 is led by", master)
			return
		}
	}
	// Output: db_0 is led by a_7000
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
