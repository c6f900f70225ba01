// Package waged reads and writes the two assignments that Java's weight-aware rebalancer
// keeps in ZooKeeper: its baseline, and its best possible assignment.
//
// A newly elected Java controller trusts them over the current states. It first sends every
// replica to where the best possible assignment has it, and then works out a new baseline that
// favours the stored one. So a Strand leader keeps both equal to its own placement. It never
// places by them.
//
// Each assignment is one gzipped record, cut into buckets and stored under a version:
//
//	ASSIGNMENT_METADATA/BASELINE/LAST_WRITE              the last version that was begun
//	ASSIGNMENT_METADATA/BASELINE/LAST_SUCCESSFUL_WRITE   the version to read
//	ASSIGNMENT_METADATA/BASELINE/7/0, 1, ...             the buckets
//	ASSIGNMENT_METADATA/BASELINE/7/METADATA              their sizes
package waged
