package helix_test

import (
	"context"
	"fmt"
	"log"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
)

func Example() {
	zookeeper, err := helixtest.StartServer()
	if err != nil {
		log.Fatal(err)
	}
	defer zookeeper.Close()
	zookeeper.Put("/east/PROPERTYSTORE", nil)

	client, err := helix.NewClient(zookeeper.Addr())
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	store, ctx := client.Cluster("east").PropertyStore(), context.Background()

	err = store.Upsert(ctx, "quotas/search", func(r *helix.Record) error {
		r.Simple["perSecond"] = "100"
		return nil
	})
	fmt.Println(err)

	quota, err := store.Get(ctx, "quotas/search")
	fmt.Println(quota.Int("perSecond", 0), err)
	// Output:
	// <nil>
	// 100 <nil>
}
