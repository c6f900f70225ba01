// Package controller runs a Helix cluster: it turns ideal states into state
// transitions, and current states into external views.
//
//	c, err := controller.New(cluster, "controller-1")
//	err = c.Start(ctx)
//	defer c.Close()
//
// Run two or three. They take part in the same election as Java's controllers,
// and lead Go and Java participants alike. A candidate watches one znode; only
// the leader watches the cluster.
//
// # Promises
//
// No state ever has more replicas than its model allows, counting those that
// messages under way would make, and those that an unreadable record may hide. A
// bad record stops only the resources that it bears on. They are named in
// [Status], as are those that need a Java controller.
//
// A fail-over is sent before any other message of its pass, and a pass sends only so
// many others. The external view of a large resource may show a new replica up to a
// second late. It shows a change of leader, or a replica that has stopped, at once.
//
// # Yielding to Java
//
// Some clusters need Java's controller: those with Task workflows, a rebalancer
// class, a setting that only Java honours, or Pinot's own controller. There a leader offers
// its lead to Java's candidates before it does anything else, and again at least once a
// minute. While none takes it, the leader runs what it can, and has a problem in [Status].
// An offer that is not taken does not end the term.
//
// # Faults
//
// A controller has a ZooKeeper session of its own. While ZooKeeper is out of
// reach it does nothing, and afterwards it acts only once it has caught up, its
// own earlier writes included. If the session expires it stands for election
// again. Every write is a transaction that fails once another has been elected.
package controller
