package field

// Fields of a cluster config.
const (
	AutoJoin             = "allowParticipantAutoJoin"
	TopologyAware        = "TOPOLOGY_AWARE_ENABLED"
	Topology             = "TOPOLOGY"
	FaultZoneType        = "FAULT_ZONE_TYPE"
	DelayTime            = "DELAY_REBALANCE_TIME"
	DelayDisabled        = "DELAY_REBALANCE_DISABLED" // The older opposite of DelayEnabled.
	Cancellation         = "STATE_TRANSITION_CANCELLATION_ENABLED"
	TargetViews          = "TARGET_EXTERNALVIEW_ENABLED"
	MaxOfflineInstances  = "MAX_OFFLINE_INSTANCES_ALLOWED"
	ExitOfflineInstances = "NUM_OFFLINE_INSTANCES_FOR_AUTO_EXIT"
	Throttles            = "STATE_TRANSITION_THROTTLE_CONFIGS" // A list.

	PersistBestPossible       = "PERSIST_BEST_POSSIBLE_ASSIGNMENT"
	PersistIntermediate       = "PERSIST_INTERMEDIATE_ASSIGNMENT"
	MaintenanceTimeout        = "OFFLINE_NODE_TIME_OUT_FOR_MAINTENANCE_MODE"
	DeregistrationTimeout     = "PARTICIPANT_DEREGISTRATION_TIMEOUT"
	ErrorThreshold            = "ERROR_OR_RECOVERY_PARTITION_THRESHOLD_FOR_LOAD_BALANCE"
	OldErrorThreshold         = "ERROR_PARTITION_THRESHOLD_FOR_LOAD_BALANCE"
	PriorityField             = "RESOURCE_PRIORITY_FIELD"
	OnDemandRebalance         = "LAST_ON_DEMAND_REBALANCE_TIMESTAMP"
	DisabledInstances         = "DISABLED_INSTANCES"              // A map.
	DisabledInstancesWithInfo = "DISABLED_INSTANCES_WITH_INFO"    // A map.
	BatchDisabledTime         = "HELIX_ENABLED_DISABLE_TIMESTAMP" // A key in its entries.
)

// CaseInsensitive is Pinot's flag in a cluster config, by which a table's name matches in any letter
// case. It is on by default.
const CaseInsensitive = "enable.case.insensitive"

// AggregatedTypes is the list, in the config of customized states, of the types
// that get a view.
const AggregatedTypes = "AGGREGATION_ENABLED_TYPES"

// Fields of the signals that pause a cluster, or put it in maintenance.
const (
	Reason            = "REASON"
	Timestamp         = "TIMESTAMP"
	TriggeredBy       = "TRIGGERED_BY" // Also a key of a partition's current state.
	AutoTriggerReason = "AUTO_TRIGGER_REASON"
	ClusterFreeze     = "CLUSTER_FREEZE"
	CancelPending     = "CANCEL_PENDING_ST"
	FromHost          = "FROM_HOST"
)

// Fields of the cluster's status, in which the leader tells how far a pause or a freeze has come.
const (
	ManagementMode   = "MANAGEMENT_MODE"
	ManagementStatus = "MANAGEMENT_MODE_STATUS"
)

// The values of [ManagementStatus].
const (
	InProgress = "IN_PROGRESS"
	Completed  = "COMPLETED"
)

// The values of a signal's [TriggeredBy].
const (
	ByUser       = "USER"
	ByController = "CONTROLLER"
)
