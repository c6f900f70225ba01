// Package gate works out, from a snapshot, which revision of each capability an
// instance can be trusted with, and the minimum over a cluster.
//
// It lies behind package capability, whose Reading is defined as the one here. So a
// sibling package reaches the methods that only a router needs by a conversion,
// which users cannot write.
package gate
