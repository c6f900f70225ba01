package rules

import (
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules/field"
)

// DeclaredPartitions returns how many partitions an ideal state says it has, or Unset.
func DeclaredPartitions(ideal *helix.IdealState) int { return count(ideal.Field(field.Partitions)) }

// An Omission is a partition that an ideal state does not list.
type Omission struct {
	Partition string
	// Listed is how many partitions the ideal state does list.
	Listed int
	// Local says that the partition has data on some instance's own disk.
	Local bool
	// Persisted says that the cluster [Cluster.Persists] assignments.
	Persisted bool
}

// Persists reports whether the controller writes the maps of SEMI_AUTO and FULL_AUTO ideal states.
func (c Cluster) Persists() bool { return c.PersistsBest || c.PersistsNext }

// Deleted reports whether a partition was taken out of an ideal state on purpose. Ideal
// is nil if it was dropped itself.
//
// Each mode lists its partitions in one kind of field, so a change of mode, or a record
// that was written in part, leaves some out too. Those are told by what else the record
// says: it has them in the other kind of field, or still counts them in NUM_PARTITIONS.
// A map that the controller writes says nothing of what the operator wants. It counts only
// where no list is left, as after a change from CUSTOMIZED.
func Deleted(ideal *helix.IdealState, o Omission) bool {
	if ideal == nil {
		return true
	}
	declared := DeclaredPartitions(ideal)
	mapsAreOutput := o.Persisted && o.Listed > 0 && ideal.Mode() != helix.Customized
	switch {
	case ideal.Preference(o.Partition) != nil:
		return false
	case ideal.View().Has(o.Partition) && !mapsAreOutput:
		return false
	case o.Listed == 0:
		return declared == 0
	case ideal.Mode() == helix.Customized && !o.Local:
		return true // Java's programs need not keep the count of a map that they edit.
	default:
		return o.Listed >= declared
	}
}

// Places reports whether an ideal state says where a partition that it lists goes. An
// empty list or map does not, and is what a change of mode leaves. Only for Pinot's
// brokers, which hold no data, is it the way to say that none is to route a table.
func Places(ideal *helix.IdealState, partition string) bool {
	switch ideal.Mode() {
	case helix.Customized:
		return ideal.View().Replicas(partition).Len() > 0 || HoldsNoData(ideal)
	case helix.SemiAuto:
		return len(ideal.Preference(partition)) > 0
	default:
		return true
	}
}
