package helixtest_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/participant"
)

// A service loses its session, and is brought back up. In a test, NewCluster(t)
// takes the place of StartCluster and Close.
func ExampleCluster() {
	ctx := context.Background()
	cluster, err := helixtest.StartCluster(ctx)
	if err != nil {
		log.Fatal(err)
	}
	service, err := participant.New(cluster.Helix(), "a_7001",
		participant.WithModel("MasterSlave", func(_ context.Context, t participant.Transition) error {
			fmt.Println(t.Partition, t.From, "to", t.To)
			return nil
		}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(errors.Join(
		service.Start(ctx),
		cluster.Admin().AddResource(ctx, "db", "MasterSlave", helix.SemiAuto, admin.WithPreference("db_0", "a_7001")),
		cluster.WaitConverged(ctx),
		cluster.ExpireSession("a_7001"),
		cluster.WaitLive(ctx, "a_7001"),
		cluster.WaitConverged(ctx),
		service.Close(),
		cluster.Close()))
	// Output:
	// db_0 OFFLINE to SLAVE
	// db_0 SLAVE to MASTER
	// db_0 OFFLINE to SLAVE
	// db_0 SLAVE to MASTER
	// <nil>
}
