// Package federation routes one query over several clusters: the primary, which
// the broker belongs to, and any number of secondaries.
//
//	primary, err := routing.New(spectator.New(east))
//	west, err := federation.ParseRemote("west=Pinot@zk1:2181,zk2:2181/prod")
//	f, err := federation.New(primary, federation.WithRemotes(west))
//	err = f.Start(ctx)
//	defer f.Close()
//	plan, err := f.Route(ctx, routing.Request{Table: "logs", Federate: routing.On})
//	result, err := routing.Scatter(ctx, plan, queryServer)
//
// A request that is not federated goes straight to the primary's router, and no
// secondary can slow it or fail it.
//
// # Short answers
//
// A federated plan has the status of every cluster. One that cannot be asked
// makes the plan partial, or fails a strict request, until it is back or is
// removed. It is an error if no cluster can answer, or if a required one cannot.
//
// # Disconnection
//
// Secondaries connect in the background, side by side, and retry until they are
// removed. A cluster whose ZooKeeper is away is routed from its last view, marked
// stale, for up to [WithMaxStaleness]. After one session timeout its capabilities
// are unknown, so for a request that requires any it is unavailable. A cluster with
// no usable view is presumed to hold every table.
//
// # Copies
//
// A query asks one of each set of copies, so that no row counts twice. Those are the
// clusters that say so with CopyOf, and any cluster that is reached by two addresses,
// which is recognized by what is stored in it.
//
// # Concurrency
//
// A [Router] is safe for concurrent use. Once the tables are built, planning takes
// no lock and does no I/O. Each cluster's schema check, gate and targets come from
// one snapshot of it. Changing the set of secondaries fails no running query.
package federation
