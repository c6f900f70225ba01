// Package inputs reads what the planner needs out of a spectator's snapshot. A
// snapshot is a value, so this does no I/O either.
//
// The controller keeps its inputs, and reads again only the instances and resources
// that a change touches. Admin reads them all at once, with [ReadCluster]. Both go
// through the same functions, so they agree on which message is pending, which
// record is in doubt, and what a resource's settings are.
package inputs
