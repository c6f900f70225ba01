// Package pinotrouting holds the test that compares package routing with
// Pinot's own routing classes, on generated tables in one ZooKeeper. It needs
// the build tag interop. PINOT_SEED chooses other tables and filters.
package pinotrouting
