// Package routing chooses the servers that answer a query, as Apache Pinot's
// broker does and from the same records, and runs the query on them over the
// caller's own transport.
//
//	router, err := routing.New(spectator.New(cluster))
//	err = router.Start(ctx)
//	defer router.Close()
//	plan, err := router.Route(ctx, routing.Request{Table: "logs", ID: id, Filter: routing.Eq("app", "web")})
//	result, err := routing.Scatter(ctx, plan, queryServer)
//
// Plain Helix resources are routed too: see [Request.State] and [Resource]. [Call]
// sends one keyed request to the holder of a state, and follows it through a hand-off.
//
// # Promises
//
// A plan has each segment of its table once: in a target, counted as pruned, or
// named as unavailable. The exception is a new segment that a live server is
// loading for the first time, which is listed in [Coverage.Loading]. Only the
// offline half of a hybrid table that has no time boundary is left out in silence.
// A [Result] names whatever no server answered for.
//
// A plan's servers and its capability check come from one snapshot. Routing takes
// no lock and does no I/O once a table is built. A changed record updates its own
// table, from the segments that differ, and other tables do not wait for that. The halves
// of a hybrid table change together. A change to a server reaches every table at once.
// A broken record spoils only its own table.
//
// While ZooKeeper is away a router goes on from its last view, and its plans say
// that the cluster is stale, and for how long. Requests that require a capability
// are refused once that has lasted a session timeout. A router outlives any
// number of sessions.
//
// # Looking inside
//
// [ClusterRouter.View] is the router at one moment: its status, its capabilities,
// its tables, and each table's schema and partitions.
//
// # A router of routers
//
// For several clusters, use package federation. Only a program that combines
// clusters by rules of its own needs what that package is built on:
//
//   - [ClusterRouter.Sibling] makes each further cluster's router.
//   - [View.As] gives a cluster its alias, deadline and fail-over, as a [Member].
//   - [View.Define] lends it a logical table that another cluster stores.
//   - [Merge] and [MergeStages] join the clusters' plans.
package routing
