// Service is the shortest data service. It joins a cluster, advertises a
// capability, takes the partitions that it is given, and leaves politely.
//
//	service 127.0.0.1:2181 east localhost_7001
package main

import (
	"context"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/participant"
)

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: service ZOOKEEPER CLUSTER HOST_PORT")
	}
	if err := run(os.Args[1], os.Args[2], os.Args[3]); err != nil {
		log.Fatal(err)
	}
}

func run(zookeeper, cluster, id string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	client, err := helix.NewClient(zookeeper)
	if err != nil {
		return err
	}
	defer client.Close()
	service, err := join(ctx, client.Cluster(cluster), id)
	if err != nil {
		return err
	}
	log.Println(id, "has joined", cluster)
	<-ctx.Done()
	return service.Leave(context.Background(), nil)
}

func join(ctx context.Context, cluster *helix.Cluster, id string) (*participant.Participant, error) {
	capabilities, err := capability.NewRegistry([]capability.Capability{{Name: "REGEX", Revision: 2}})
	if err != nil {
		return nil, err
	}
	service, err := participant.New(cluster, id,
		participant.WithModel("OnlineOffline", func(_ context.Context, t participant.Transition) error {
			log.Println(t.Partition, "goes from", t.From, "to", t.To) // Load or release the partition here.
			return nil
		}),
		participant.WithCapabilities(capabilities),
		participant.WithRebuildable(),            // It keeps no data that only its own disk has.
		participant.WithReadiness(),              // No queries until the partitions are loaded.
		participant.WithLeaveNotice(time.Second)) // Brokers turn away before the service goes.
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute) // Bounds the start, not the service's life.
	defer cancel()
	return service, service.Start(ctx)
}
