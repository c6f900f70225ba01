package participant_test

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

func Example() {
	ctx := context.Background()
	cluster, err := helixtest.StartCluster(ctx) // In production: helix.NewClient(zk), then client.Cluster(name).
	if err != nil {
		log.Fatal(err)
	}
	defer cluster.Close()

	p, err := participant.New(cluster.Helix(), "db1_7000",
		participant.WithModel("MasterSlave", func(_ context.Context, t participant.Transition) error {
			fmt.Println(t.Partition, "goes from", t.From, "to", t.To)
			return nil
		}),
		participant.WithReset(func(r participant.Replica) { fmt.Println(r.Partition, "is no longer", r.State) }))
	if err != nil {
		log.Fatal(err)
	}
	if err := p.Start(ctx); err != nil {
		log.Fatal(err)
	}
	defer p.Close()

	err = cluster.Admin().AddResource(ctx, "users", "MasterSlave", helix.FullAuto,
		admin.WithPartitions(1), admin.WithReplicas(1))
	if err == nil {
		err = cluster.WaitConverged(ctx)
	}
	_, leased := p.Lease("users", "users_0")
	fmt.Println("may write:", leased, err)
	// Output:
	// users_0 goes from OFFLINE to SLAVE
	// users_0 goes from SLAVE to MASTER
	// may write: true <nil>
	// users_0 is no longer MASTER
}

func ExampleParticipant_Lease() {
	client, err := helix.NewClient("127.0.0.1:2181")
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	p, err := participant.New(client.Cluster("east"), "db1_7000") // Not started, so master of nothing.
	if err != nil {
		log.Fatal(err)
	}
	defer p.Close()

	errNotMaster := errors.New("not the master")
	write := func(token int64, key, value string) error {
		_, err := fmt.Println("stored", key, value, "under token", token)
		return err
	}
	put := func(partition, key, value string) error {
		lease, ok := p.Lease("users", partition)
		if !ok {
			return errNotMaster
		}
		return write(lease.Token(), key, value)
	}
	fmt.Println(put("users_0", "name", "Ada"))
	// Output: not the master
}
