//go:build interop

// Package interop tests Strand against real ZooKeeper and Java Helix.
// "make interop" runs it on each supported Helix release. To run one test on one:
//
//	HELIX_VERSION=2.0.1 go test -tags interop -run TestJavaHarness ./interop/
package interop
