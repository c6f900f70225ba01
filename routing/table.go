package routing

import (
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing/internal/prune"
	"github.com/strand/strand/routing/internal/replicas"
)

// A table is a typed table, or a plain resource in one state, and is immutable.
// As built it has no servers, partitions or byNumber: see [entry].
type table struct {
	*definition
	disabled bool
	replicas *replicas.Table
	servers  []*server   // By position in replicas.Instances.
	external *helix.View // Nil if there is none.
	reduced  error       // Nil unless external leaves something out, to fit its znode.

	// These are for a typed table, and nil for a plain resource.
	ideal       *helix.View
	pruner      *prune.Index
	groups      *replicas.Groups // Nil unless the selector is multiStageReplicaGroup.
	byPartition *partitionIndex  // Nil unless exactly one column partitions the table.
	partitions  *PartitionInfo   // Nil if byPartition is.
	boundary    *boundary        // Nil unless the table is offline, and has one.

	// These are for a plain resource.
	resource *Resource
	state    string
	byNumber replicas.Rows
}

func isOffline(t *table) bool { return t.tableType == pinot.Offline }

func isRealtime(t *table) bool { return t.tableType == pinot.Realtime }

func (t *table) segments(ids []int32) Segments { return segmentsOf(t.replicas.Names, ids) }

// numbers returns the numbers of those segments that are online in the table,
// and the rest of them.
func (t *table) numbers(segments Segments) (ids []int32, rest Segments) {
	var others []string
	for name := range segments.All() {
		id, found := slices.BinarySearch(t.replicas.Names, name)
		if found && contains(t.replicas.Online, int32(id)) {
			ids = append(ids, int32(id))
		} else {
			others = append(others, name)
		}
	}
	return ids, NewSegments(others...)
}

// candidateOn returns an instance's place among a segment's candidates.
func (t *table) candidateOn(id int32, instance string) (replicas.Candidate, bool) {
	for _, c := range t.replicas.Candidates(id) {
		if t.replicas.Instances[c.Server()] == instance {
			return c, true
		}
	}
	return 0, false
}

func contains(sorted []int32, id int32) bool {
	_, found := slices.BinarySearch(sorted, id)
	return found
}
