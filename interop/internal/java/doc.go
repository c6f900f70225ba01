//go:build interop

// Package java runs real ZooKeeper and Java Helix as child processes on
// loopback. It needs a Unix system with JDK 17 or later and Maven, and builds
// the Maven project in interop/java when its sources have changed.
//
//	zk := java.NewZooKeeper(t)
//	peer := java.NewPeer(t, zk.Addr())
//	east := peer.Cluster("east")
//	err := east.Create(ctx)
//	controller, err := east.StartController(ctx, "controller_0")
//
// The New functions serve tests: they fail the test on an error, stop the
// process when it ends, and log the process's standard error if it failed.
// The Start functions do the same work without a test; their caller closes
// what they return. A child also exits when its parent dies.
//
// HELIX_VERSION chooses the Helix release. INTEROP_LOG, set to a level such as
// "info", turns on Java's logging.
package java
