package field

// Fields of an instance config.
const (
	Host           = "HELIX_HOST"
	Port           = "HELIX_PORT"
	Tags           = "TAG_LIST" // A list.
	Domain         = "DOMAIN"
	ZoneID         = "HELIX_ZONE_ID"
	Operations     = "HELIX_INSTANCE_OPERATIONS" // A list.
	Operation      = "INSTANCE_OPERATION"        // Where Helix 1.3 keeps its one operation.
	EnabledTime    = "HELIX_ENABLED_TIMESTAMP"
	DisabledReason = "HELIX_DISABLED_REASON"
	DisabledType   = "HELIX_DISABLED_TYPE"
	// DisabledPartitions is a map from a resource to its partitions, joined by
	// commas. An older list of the same name holds partitions of any resource.
	DisabledPartitions = "HELIX_DISABLED_PARTITION"
)

// AllResources is the key of [DisabledPartitions] that disables everything on the instance.
const AllResources = "ALL_RESOURCES"

// Pinot's fields of an instance config, which keep its brokers away.
const (
	QueriesDisabled    = "queriesDisabled"
	ShutdownInProgress = "shutdownInProgress"
)

// Leaving is Strand's field of an instance config, by which a session says that it
// stops for a restart.
const Leaving = "strandLeaving"

// OperationMirror is Strand's field of an instance config. It names the entry of
// [Operations] that Strand copied to [Operation].
const OperationMirror = "strandOperation"

// Capabilities is Pinot's map of what an instance can do.
const Capabilities = "capabilities"

// PinotVersion is Pinot's field for the build that an instance runs. It is also the
// key, in a map of capabilities, of the build that wrote the map.
const PinotVersion = "pinotVersion"

// Fields of a live instance, which is also the form of the leader's record.
const (
	HelixVersion = "HELIX_VERSION"
	Process      = "LIVE_INSTANCE" // "PID@HOST"
	TaskThreads  = "CURRENT_TASK_THREAD_POOL_SIZE"
	Status       = "STATUS"
	// Placement is Strand's own. It names the rules by which the leader places.
	Placement = "STRAND_PLACEMENT"
	// Rebuildable is Strand's own too. It says that the instance keeps no local data.
	Rebuildable = "strandRebuildable"
	// Reporting is Strand's own too. It says that the session has yet to store some of its first states.
	Reporting = "strandReporting"
)

// The values of [Status]. No value means normal.
const (
	StatusNormal = "NORMAL"
	StatusFrozen = "FROZEN"
)

// Fields of an instance's history, and of the controllers'.
const (
	History            = "HISTORY"             // A list of sessions, or of terms.
	OfflineHistory     = "OFFLINE"             // A list.
	MaintenanceHistory = "MAINTENANCE_HISTORY" // A list.
	LastOfflineTime    = "LAST_OFFLINE_TIME"
)
