package field

// Fields of any record, which say how it is stored.
const (
	Compression = "enableCompression"
	ListBound   = "listField.bound" // The most entries of each list that are written.
	// BucketSize says, when positive, that the record holds only simple fields,
	// and that its partitions lie in child nodes, so many to each.
	BucketSize = "BUCKET_SIZE"
)

// Fields that mean the same in several kinds of record.
const (
	Enabled          = "HELIX_ENABLED"
	DelayEnabled     = "DELAY_REBALANCE_ENABLED"
	BatchMessageMode = "BATCH_MESSAGE_MODE"
	Relays           = "P2P_MESSAGE_ENABLED"
	Factory          = "STATE_MODEL_FACTORY_NAME"
	Session          = "SESSION_ID"
	Timeouts         = "TIMEOUT" // A map, from "FROM.TO" to milliseconds.
)
