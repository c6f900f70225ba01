// Broker is the shortest federated broker. It plans a query of the resource
// "logs" over its own cluster and another, unless a server is too old to run it.
//
//	broker 127.0.0.1:2181 east west=west@127.0.0.1:2182
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"time"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/federation"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: broker ZOOKEEPER CLUSTER ALIAS=CLUSTER@ZOOKEEPER")
	}
	if err := run(os.Args[1], os.Args[2], os.Args[3], os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(zookeeper, cluster, secondary string, out io.Writer) error {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	client, err := helix.NewClient(zookeeper)
	if err != nil {
		return err
	}
	defer client.Close()
	primary, err := routing.New(spectator.New(client.Cluster(cluster)))
	if err != nil {
		return err
	}
	remote, err := federation.ParseRemote(secondary)
	if err != nil {
		return err
	}
	router, err := federation.New(primary, federation.WithRemotes(remote), federation.WithFederateByDefault(),
		federation.WithWait(10*time.Second)) // The first query waits for the secondary to connect.
	if err != nil {
		return err
	}
	if err := router.Start(ctx); err != nil {
		return err
	}
	defer router.Close()

	plan, err := router.Route(ctx, routing.Request{
		Table:   "logs",
		State:   helix.Online,  // Leave this out for a Pinot table.
		ID:      rand.Uint64(), // Spreads queries over the replicas.
		Require: []capability.Capability{{Name: "REGEX", Revision: 2}},
	})
	if err != nil {
		return err // A refusal names the servers that are too old.
	}
	for t := range plan.Targets.All() { // routing.Scatter asks them, and retries on other replicas.
		fmt.Fprintln(out, "ask", t.Address(), "in", t.Cluster, "for", t.Segments)
	}
	return plan.Check() // Names any cluster or partition that is missing.
}
