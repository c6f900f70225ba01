//go:build interop

// Package java runs real ZooKeeper, Java Helix and Pinot as child processes on
// loopback. It needs a Unix system with JDK 17 or later and Maven, and builds
// the Maven projects in interop/java and interop/pinot when their sources have changed.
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
