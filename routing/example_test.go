package routing_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"sync/atomic"
	"time"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/participant"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

func Example() {
	ctx := context.Background()
	cluster, stop := startLogsCluster(ctx)
	defer stop()

	router, err := routing.New(spectator.New(cluster.Helix()))
	check(err)
	check(router.Start(ctx))
	defer router.Close()

	var queries atomic.Uint64
	req := routing.Request{Table: "logs", ID: queries.Add(1), Filter: routing.AtLeast("day", "2")}
	plan, err := router.Route(ctx, req)
	check(err)
	for t := range plan.Targets.All() {
		fmt.Println("ask", t.Address(), "for", t.Segments.Names())
	}

	result, err := routing.Scatter(ctx, plan, func(_ context.Context, t routing.Target) (rows int, err error) {
		if t.Host == "a" {
			return 0, errors.New("connection refused")
		}
		return 100 * t.Segments.Len(), nil
	})
	check(err)
	for _, answer := range result.Answers {
		fmt.Println(answer.Value, "rows from", answer.Target.Host, "in", answer.Target.Segments.Names())
	}
	fmt.Println("pruned:", result.Pruned, "partial:", result.Partial())
	// Output:
	// ask a:8098 for [logs_3]
	// ask b:8098 for [logs_2]
	// 100 rows from b in [logs_3]
	// 100 rows from b in [logs_2]
	// pruned: 1 partial: false
}

func ExampleResource() {
	ctx := context.Background()
	cluster, stop := startLogsCluster(ctx)
	defer stop()
	check(cluster.Admin().AddResource(ctx, "orders", pinot.SegmentModel().Name(), helix.Customized,
		admin.WithPlacement("orders_0", map[string]string{"Server_a_8098": helix.Online}),
		admin.WithPlacement("orders_1", map[string]string{"Server_b_8098": helix.Online})))
	check(cluster.WaitConverged(ctx))
	router, err := routing.New(spectator.New(cluster.Helix()))
	check(err)
	check(router.Start(ctx))
	defer router.Close()

	orders, err := router.Resource(ctx, "orders")
	check(err)
	for server := range orders.Lookup("customer 7", helix.Online).All() { // Allocates nothing.
		fmt.Println(orders.Partition("customer 7"), "is on", server.Address())
	}
	// Output: orders_1 is on b:8098
}

func ExampleCall() {
	ctx := context.Background()
	cluster, stop := startLogsCluster(ctx)
	defer stop()
	router, err := routing.New(spectator.New(cluster.Helix()))
	check(err)
	check(router.Start(ctx))
	defer router.Close()
	// Call waits for the replica to come up.
	check(cluster.Admin().AddResource(ctx, "orders", pinot.SegmentModel().Name(), helix.Customized,
		admin.WithPlacement("orders_0", map[string]string{"Server_a_8098": helix.Online})))

	attempts := 0
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	reply, err := routing.Call(ctx, router, "orders", "customer 7", helix.Online,
		func(_ context.Context, server routing.Server) (string, error) {
			attempts++
			if attempts == 1 {
				return "", errors.New("connection reset")
			}
			return "3 orders, says " + server.Address(), nil
		})
	check(err)
	fmt.Println(reply, "at attempt", attempts)
	// Output: 3 orders, says a:8098 at attempt 2
}

func ExampleView_Describe() {
	ctx := context.Background()
	cluster, stop := startLogsCluster(ctx)
	defer stop()
	router, err := routing.New(spectator.New(cluster.Helix()))
	check(err)
	check(router.Start(ctx))
	defer router.Close()

	req := routing.Request{Table: "logs"}
	view, err := router.View().Load(ctx, req)
	check(err)
	logs, err := view.Describe(req)
	check(err)
	fmt.Println(view.Status().Status, logs.Tables[0].Name, logs.Schema.Columns[0].Name)
	// Output: ok logs_OFFLINE day
}

func ExampleCoverage() {
	coverage := routing.Coverage{
		Unavailable: []routing.SegmentName{{Cluster: "east", Table: "logs_OFFLINE", Segment: "logs_1"}},
		Clusters: []routing.ClusterStatus{
			{Name: "east", Status: routing.StatusOK},
			{Name: "west", Status: routing.StatusStale, Age: 1500 * time.Millisecond, Err: errors.New("timed out")},
		},
	}
	text, err := json.MarshalIndent(coverage, "", "  ")
	check(err)
	fmt.Println(coverage.Check())
	fmt.Println(string(text))
	// Output:
	// segment unavailable: logs_1 of logs_OFFLINE in cluster east
	// {
	//   "unavailable": [
	//     {
	//       "cluster": "east",
	//       "table": "logs_OFFLINE",
	//       "segment": "logs_1"
	//     }
	//   ],
	//   "pruned": 0,
	//   "clusters": [
	//     {
	//       "name": "east",
	//       "status": "ok"
	//     },
	//     {
	//       "name": "west",
	//       "status": "stale",
	//       "ageSeconds": 1.5,
	//       "reason": "timed out"
	//     }
	//   ]
	// }
}

// startLogsCluster has three days of logs on each of two servers.
func startLogsCluster(ctx context.Context) (cluster *helixtest.Cluster, stop func()) {
	cluster, err := helixtest.StartCluster(ctx)
	check(err)
	day := pinot.Column{Name: "day", DataType: "INT", Format: "1:DAYS:EPOCH", Granularity: "1:DAYS"}
	check(cluster.Admin().AddTable(ctx,
		pinot.TableConfig{Name: "logs_OFFLINE", TimeColumn: "day", Pruners: []pinot.Pruner{pinot.PruneTime}},
		pinot.Schema{Columns: []pinot.Column{day}}))

	ids := []string{"Server_a_8098", "Server_b_8098"}
	var servers []*participant.Participant
	for _, id := range ids {
		load := func(context.Context, participant.Transition) error { return nil }
		server, err := participant.New(cluster.Helix(), id, participant.WithModel(pinot.SegmentModel().Name(), load))
		check(err)
		check(server.Start(ctx))
		servers = append(servers, server)
	}
	for n := int64(1); n <= 3; n++ {
		metadata := pinot.Segment{Name: fmt.Sprint("logs_", n), Start: n * 86_400_000, End: n * 86_400_000}
		check(cluster.Admin().AddSegments(ctx, "logs_OFFLINE", admin.Segment{Metadata: metadata, Servers: ids}))
	}
	check(cluster.WaitConverged(ctx))
	return cluster, func() {
		for _, server := range servers {
			check(server.Close())
		}
		check(cluster.Close())
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
