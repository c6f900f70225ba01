// Package helix connects to Apache Helix clusters on ZooKeeper, and defines the
// records, state models and errors that the rest of Strand shares.
//
//	client, err := helix.NewClient("zk1:2181,zk2:2181/prod")
//	defer client.Close()
//	east := client.Cluster("east")
//
// A [Cluster] is what a participant, spectator, admin or controller is built on.
//
// # Sessions
//
// A client connects when first used. It keeps its session through any outage,
// until ZooKeeper says that it has expired, and then makes a new one. Whatever
// was built on the client goes on working. Calls wait for ZooKeeper until their
// context ends, and then fail with [ErrUnavailable].
//
// # Records
//
// Java's bytes are the format. A [Record] keeps the fields that Strand does not
// know, and [Store.Update] never overwrites another writer. [View], [IdealState],
// [CurrentState], [LiveInstance] and [StateModel] are immutable readings of
// Helix's own records. A spectator reads each version of the first three with
// ParseNext, so that it shares with the one before whatever has not changed, and
// Changes then names the partitions that differ without a walk over the others.
//
// # Lost replies
//
// When a connection is cut during a write, the node is read again. The write counts
// as made only if the node has both the version and the data that it would have
// given it; otherwise it is tried again. ZooKeeper does not record who wrote a node,
// so two cases stay open. Another client's write of the very same data to the same
// version passes for ours. And if later writes have covered the traces, the call
// starts again, and an error that it then returns is also an [ErrUnavailable].
package helix
