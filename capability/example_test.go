package capability_test

import (
	"context"
	"fmt"
	"log"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/participant"
	"github.com/strand/strand/spectator"
)

func Example() {
	ctx := context.Background()
	cluster, err := helixtest.StartCluster(ctx)
	check(err)
	defer cluster.Close()
	start := func(id, version string, revision int) *participant.Participant {
		caps, err := capability.NewRegistry(
			[]capability.Capability{{Name: "MV_AGGREGATE", Revision: revision}}, capability.WithBuildVersion(version))
		check(err)
		p, err := participant.New(cluster.Helix(), id, participant.WithCapabilities(caps))
		check(err)
		check(p.Start(ctx))
		return p
	}
	defer start("Server_a_8098", "1.6.0", 2).Close()
	old := start("Server_b_8098", "1.5.0", 1)

	tracker, err := capability.NewTracker(spectator.New(cluster.Helix()))
	check(err)
	check(tracker.Start(ctx))
	defer tracker.Close()
	need := capability.Capability{Name: "MV_AGGREGATE", Revision: 2}
	fmt.Println(tracker.Check(need))

	check(old.Close())
	defer start("Server_b_8098", "1.6.0", 2).Close()
	check(tracker.Wait(ctx, need))
	fmt.Println("minimum:", tracker.Minimum(capability.Server, "MV_AGGREGATE"))
	// Output:
	// capability unmet: MV_AGGREGATE=2 is blocked by Server_b_8098 in test (older revision: has 1)
	// minimum: 2
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
