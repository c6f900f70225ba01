// Package restore tests that examples/dataservice loses no key when its ZooKeeper is wiped
// and restored. The drill runs on the embedded server, and with the tag interop on a real one.
package restore
