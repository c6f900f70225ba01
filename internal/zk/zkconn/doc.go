// Package zkconn provides ZooKeeper sessions that can be trusted.
//
// A [Link] keeps one [Session] up and replaces it when it ends:
//
//	link, err := zkconn.NewLink(zkconn.Config{Connect: "zk1,zk2/prod"})
//	defer link.Close()
//	err = zkconn.Retry(ctx, link, func(s *zkconn.Session) (err error) {
//		data, _, err = s.Get(ctx, "/a")
//		return err
//	})
//
// Everything here is safe for concurrent use, and promises this:
//
//   - Nothing sent through a session runs under another.
//   - A session is kept through any outage, until the server says that it
//     expired, or refuses it while accepting a new one.
//   - A session is connected only once it is authenticated and its server has
//     caught up with the leader. By then every call from before the outage is
//     settled, so reading back tells whether a lost write was applied.
//   - Each connection logs in before any other request. A session that cannot is
//     not renewed, so it fares as in an outage: see lockout.go.
//   - A watch event reaches subscribers before any later reply reaches its
//     caller. Every watch is back before SessionResumed. By then each one-time
//     watch has fired for what it missed, though a node that came and went
//     leaves no event. A tree watch ([Session.WatchTree]) replays nothing.
//   - Users share a session's watches, and none loses an event through another's
//     calls: trees are counted, and a one-time watch that is removed fires.
//
// This package decides: how fast to dial, when a connection is fit for use, when to
// give a session up, and what an error means. Package zkdriver carries the requests.
package zkconn
