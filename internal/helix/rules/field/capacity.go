package field

import (
	"strconv"
	"strings"
)

// The fields by which replicas are placed by weight.
const (
	CapacityKeys        = "INSTANCE_CAPACITY_KEYS"        // A list in a cluster config.
	DefaultCapacity     = "DEFAULT_INSTANCE_CAPACITY_MAP" // A map in a cluster config.
	DefaultWeight       = "DEFAULT_PARTITION_WEIGHT_MAP"  // A map in a cluster config.
	RebalancePreference = "REBALANCE_PREFERENCE"          // A map in a cluster config.
	ScoringKeys         = "PREFERRED_SCORING_KEYS"        // A list in a cluster config.
	Capacity            = "INSTANCE_CAPACITY_MAP"         // A map in an instance config.
	InstanceWeight      = "INSTANCE_WEIGHT"               // A simple field of an instance config.
	PartitionWeights    = "PARTITION_CAPACITY_MAP"        // A map in a resource config.
	// OtherPartitions is the entry in PartitionWeights for the partitions that have none of their own.
	OtherPartitions = "DEFAULT"
)

// Amount reads a capacity, a weight or a share. It keeps to Java's int, so that no sum of them
// overflows an int64.
func Amount(text string) (amount int64, ok bool) {
	amount, err := strconv.ParseInt(strings.TrimSpace(text), 10, 32)
	return amount, err == nil && amount >= 0
}
