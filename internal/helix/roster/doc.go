// Package roster is who takes part in a cluster, and in what role: how an instance's
// operation is stored, and the reads and guards that a change to it needs.
//
// Read and change configs through package instanceconfig. This one lies beneath it, so
// that it, admin and the participant all write under the same guards.
package roster
