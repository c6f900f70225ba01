package field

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
