// Package broker runs Apache Pinot's SQL on Pinot's servers, in one cluster or
// several, and serves Pinot's HTTP interface.
//
//	b, err := broker.New(router) // Any routing.Router, once it has started.
//	defer b.Close()
//	reply, err := b.Query(ctx, broker.Request{SQL: "SELECT app, count(*) FROM logs GROUP BY app"})
//	err = httpguard.NewServer(b).Serve(listener)
//
// # Promises
//
// An answer that lacks a cluster, a segment or a group says so: [Broker.Query]
// returns [ErrPartial] beside it, and over HTTP it has "partialResult". A server
// that fails or lacks a segment costs nothing while another replica answers.
//
// A query that this package cannot run goes to one of its table's Java brokers.
// If it is federated it is refused, since they would answer for one cluster only.
//
// Servers run whatever they are sent, so the broker guards them. It refuses
// Groovy unless the table allows it, and keeps to each table's timeout, size limits
// and quota. Over HTTP it answers only on loopback, until it is given
// [WithAuthenticator] or [WithoutCredentials].
//
// While ZooKeeper is away a broker answers from its router's last view, and
// names the stale clusters in [Reply.Clusters]. It is safe for concurrent use.
package broker
