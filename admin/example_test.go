package admin_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
)

func Example() {
	server, err := helixtest.StartServer()
	if err != nil {
		log.Fatal(err)
	}
	client, err := helix.NewClient(server.Addr())
	if err != nil {
		log.Fatal(err)
	}
	ctx, a := context.Background(), admin.New(client.Cluster("east"))
	if err := errors.Join(
		a.CreateCluster(ctx),
		a.AddInstance(ctx, "a_7001"),
		a.AddInstance(ctx, "b_7001"),
		a.AddResource(ctx, "orders", "MasterSlave", helix.SemiAuto, admin.WithPartitions(2), admin.WithReplicas(2)),
	); err != nil {
		log.Fatal(err)
	}

	progress, err := a.Progress(ctx)
	if err := errors.Join(err, client.Close(), server.Close()); err != nil {
		log.Fatal(err)
	}
	fmt.Println(progress.Hindrance)
	for _, problem := range progress.Problems {
		fmt.Println(problem)
	}
	// Output:
	// no controller leads
	// "orders_0" of "orders" has no live instance
	// "orders_1" of "orders" has no live instance
}
