// Package lease holds the tests of leases on a real ZooKeeper ensemble. No Java Helix
// takes part in them, so they run once and not for each of its versions.
package lease
