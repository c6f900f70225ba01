// Package spectator follows a cluster without writing to it, and shows it as
// immutable snapshots.
//
//	source := spectator.FromExternalViews()
//	l := spectator.New(cluster).Listen(spectator.Replicas(source))
//	err := l.Start(ctx)
//	defer l.Close()
//	for snap := range l.Watch(ctx) {
//		for master := range snap.Replicas(source).Instances("db", "db_0", helix.Master) {
//			...
//		}
//	}
//
// Only the topics that some listener names are watched. The listeners of one
// spectator share its watches and reads, and the spectators of one client share its
// session. From ZooKeeper 3.6 on, a whole directory takes two watches and is read in
// batches; before, each znode takes a watch and a request.
//
// # Order
//
// Snapshots may skip states, but never go back. None shows a change without the
// earlier changes to instance configs, live instances, current states, the
// controller's nodes and Strand's own records. None shows a change to a resource
// or Pinot table without the earlier changes to its other records, unless several
// of those are being rewritten without pause, faster than they can be read. A large
// table's changes may be shown after later changes to others, which do not wait for it.
//
// # Faults
//
// While ZooKeeper is away the last snapshot stays, marked stale with its age. It
// is fresh again only after all of it has been compared with ZooKeeper, on the
// old session or a new one. Only "no such node" removes a record: after a failed
// read the last good value stays. A corrupt record spoils only itself, as does one that
// [helix.WithMaxInflatedSize] refuses. A slow background comparison repairs a change whose
// event was lost.
package spectator
