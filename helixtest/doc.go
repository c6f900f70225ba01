// Package helixtest runs ZooKeeper, or a whole Helix cluster, inside a test, and breaks it on request.
//
// A [Cluster] has a server, a controller and an admin, so a test adds only its own service:
//
//	cluster := helixtest.NewCluster(t)
//	service, err := participant.New(cluster.Helix(), "a_7001", ...)
//	...
//	err = cluster.WaitConverged(ctx)
//
// A [Server] keeps its data in memory and speaks ZooKeeper's wire protocol on loopback, so real
// clients, Go or Java, run against it unchanged:
//
//	server := helixtest.NewServer(t)
//	client, err := helix.NewClient(server.Addr())
//	...
//	server.ExpireSessions()
//
// Faults of the server are its methods: [Server.Disconnect], [Server.ExpireSession], [Server.Stop],
// [Server.Intercept] and [Server.DropEvents]. Faults of one client's network are the methods of a
// [Proxy], which can stand before a real ZooKeeper too.
//
// # Promises
//
// Every method is safe for concurrent use. A session's requests run in the order sent, and a watch
// event arrives before any reply that shows its change. A session survives a disconnect or a
// restart if its client returns within the timeout; when it ends, its ephemeral nodes go in one step.
//
// The server is for tests and trials: it is one node and writes nothing to disk. It has no
// container or TTL nodes, quotas or Kerberos, and of persistent watches only recursive ones.
//
// The package does not import testing, so programs can use it through [StartCluster],
// [StartServer] and [StartProxy].
package helixtest
