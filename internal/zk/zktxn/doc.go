// Package zktxn is the one way to write several znodes, at the level of bytes.
// Each layer is built on the one before:
//
//   - [Send] and [Commit] put writes in as few transactions as will hold them, each
//     behind the same guards.
//   - [Check] finds out what became of a transaction whose reply was lost.
//   - [Run] is a whole read-modify-write, through races, lost replies and sessions.
//     [Rehearse] prepares one and commits nothing.
//
// A writer that keeps its own picture of ZooKeeper, as a participant and a leading
// controller do, uses the lower layers. All others use Run.
package zktxn
