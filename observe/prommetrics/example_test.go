package prommetrics_test

import (
	"context"
	"fmt"
	"log"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/observe/prommetrics"
	"github.com/strand/strand/participant"
)

func Example() {
	ctx, registry, id := context.Background(), prometheus.NewRegistry(), "a_7001"
	cluster, err := helixtest.StartCluster(ctx, helixtest.WithClusterName("east"))
	check(err)
	defer cluster.Close()
	connect := cluster.Server().Addr()

	m, err := prommetrics.New(registry, "main")
	check(err)
	client, err := helix.NewClient(connect, helix.WithHooks(m.ClientHooks()))
	check(err)
	defer client.Close()
	p, err := participant.New(client.Cluster("east"), id, participant.WithHooks(m.ParticipantHooks("east", id)))
	check(err)
	stop := m.ObserveParticipant("east", p)
	defer stop()
	check(p.Start(ctx))
	defer p.Close()

	families, err := registry.Gather()
	check(err)
	for _, family := range families {
		if family.GetName() == "strand_participant_joined" {
			fmt.Println(family.GetName(), family.GetMetric()[0].GetGauge().GetValue())
		}
	}
	// Output: strand_participant_joined 1
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}
