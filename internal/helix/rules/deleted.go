package rules

import (
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules/field"
)

// Deleted reports whether a partition that an ideal state does not list was taken out on
// purpose. Listed is how many it does list, and ideal is nil if it was dropped itself.
//
// Each mode lists its partitions in one kind of field, so a change of mode, or a record
// that was written in part, leaves some out too. Those are told by what else the record
// says: it still counts them in NUM_PARTITIONS, or has them in the other kind of field.
func Deleted(ideal *helix.IdealState, listed int, partition string) bool {
	if ideal == nil {
		return true
	}
	declared := count(ideal.Field(field.Partitions))
	if ideal.Mode() == helix.Customized {
		// Whoever edits such a map need not keep the count, which no controller reads.
		hasList := ideal.Preference(partition) != nil
		return !hasList && (listed > 0 || declared == 0)
	}
	if listed > 0 {
		return listed >= declared
	}
	return declared == 0 && ideal.View().Len() == 0
}
