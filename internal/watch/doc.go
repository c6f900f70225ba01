// Package watch is the one watch cache. It keeps a copy of the znodes that its subscribers
// want, and publishes that copy as a series of immutable trees.
//
// # What to watch
//
// A [Want] applies a [Rule] to a path. A rule watches either a node's data or its child
// list, and can bring in more: a rule for each child, or further wants that depend on the
// node's value. So one want can stand for "the current states of each live instance", and
// follows instances as they come and go. A [Subscription] is a set of wants.
//
// # Promises
//
//   - A node has at most one watch, and a change to it costs one read, however many want it.
//     The watch is removed when nobody does.
//   - A tree may skip states, but never goes back.
//   - A tree shows no change without the earlier changes to leading nodes, nor without the
//     earlier changes of its own group. See [Policy].
//   - Only "no such node" removes anything. After a failed read the last value stays, and
//     the path is in doubt. See [Tree.Doubt].
//   - Every tree knows whether it is stale, from the moment that its connection is lost. A
//     fresh one follows only when all that the cache holds has been compared with ZooKeeper.
//   - A change whose event was lost is found by a comparison in the background.
//
// # Mechanism
//
// One goroutine, the loop, does all the reading while the cache has a subscription. An event
// carries no data, and only says where to look.
//
//	subscriptions ── wants ──┐
//	                         ├─→ loop ⇄ graph ─→ Policy.Publish ─→ subscriptions
//	link ─→ inbox ── keys ───┘     ⇅
//	                             reader ⇄ ZooKeeper
//
// The graph (graph.go) is the loop's memory, and does no I/O. It has an entry for each data or
// child list that is wanted, and a claim on that entry for each reason to want it. Applying
// a read to an entry (apply.go) updates the next tree, and adds and drops the claims that
// follow from the new content. An entry goes with its last claim.
//
// The loop (loop.go) works in rounds. A round takes in the wants that came and went, reads
// the entries that events have made dirty, and publishes one tree. Reading takes passes,
// since one pass can call for another in two ways. It can bring in entries, such as the new
// children of a list. And it can return a change that is newer than one still unread.
// ZooKeeper sends an event before any later reply, so by the end of a pass every older
// change has made its entry dirty; order.go picks those that must be read before publishing.
//
// A new want is read a share in each round, so a large one holds up no change to the others.
// [Tree.Has] tells when it is complete.
//
// A large node that has changed is decoded on another goroutine, while the loop goes on with
// the other groups (aside.go). That is not done in a round that someone waits for.
//
// When the connection is lost, what a round has half read stays unpublished. If the session
// resumes, the loop compares the zxid of each entry with the server's (recheck.go), and reads
// those that differ. A new session has no watches and may have other zxids, so it reads all.
// The background comparison is the same one, spread out over [Policy].Recheck.
//
// # Directories
//
// A batched read cannot set watches. So a directory whose children are wanted is covered by one
// persistent recursive watch (cover.go), and they are read 64 to a request. A server older than
// ZooKeeper 3.6 has neither, and each child gets a watch and a request of its own.
//
// A recursive watch names each child that comes or goes, so a long list is patched from its
// events. It has two gaps. It replays nothing after a reconnect: a list that has changed by then
// is read in full. And newer servers withhold the events of a node that the client may not
// read, so an instance could exist that no tree shows. Each list therefore keeps a one-time watch
// as well, which does fire, and a patched list must have as many names as the server counts.
package watch
