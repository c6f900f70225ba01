package field

// Fields of an ideal state. A resource config may repeat them.
const (
	ModelRef                 = "STATE_MODEL_DEF_REF"
	RebalanceMode            = "REBALANCE_MODE"
	IdealStateMode           = "IDEAL_STATE_MODE" // The older form of RebalanceMode.
	Partitions               = "NUM_PARTITIONS"
	Replicas                 = "REPLICAS"
	MinActiveReplicas        = "MIN_ACTIVE_REPLICAS"
	MaxPartitionsPerInstance = "MAX_PARTITIONS_PER_INSTANCE"
	GroupTag                 = "INSTANCE_GROUP_TAG"
	RebalanceDelay           = "REBALANCE_DELAY"
	RebalanceStrategy        = "REBALANCE_STRATEGY"
	RebalancerClass          = "REBALANCER_CLASS_NAME"
	ResourceGroup            = "RESOURCE_GROUP_NAME"
	ExternalViewDisabled     = "EXTERNAL_VIEW_DISABLED"
)

// AnyLiveInstance stands for every live instance, as the value of [Replicas] or
// as the only entry of a preference list.
const AnyLiveInstance = "ANY_LIVEINSTANCE"

// TransitionTimeout returns the field of an ideal state that limits one transition.
func TransitionTimeout(from, to string) string { return from + "-" + to + "_TIMEOUT" }

// TimeBoundary is Pinot's field of an offline ideal state, in milliseconds, by which an
// operator sets a hybrid table's time boundary.
const TimeBoundary = "HYBRID_TABLE_TIME_BOUNDARY"

// Strand's own fields of an ideal state, which Java keeps and ignores.
const (
	RequiredCapabilities = "STRAND_REQUIRED_CAPABILITIES" // "NAME=REV,NAME=REV"
	WarmUp               = "STRAND_WARM_UP"
	Storage              = "STRAND_STORAGE"
	OptionsFormat        = "STRAND_FORMAT_VERSION"
)

// Fields of a state model's definition.
const (
	InitialState       = "INITIAL_STATE"
	StatePriority      = "STATE_PRIORITY_LIST"           // A list.
	TransitionPriority = "STATE_TRANSITION_PRIORITYLIST" // A list.
)

// A definition has two map fields for each state: "STATE.meta" holds its count, and
// "STATE.next" the first step toward each other state.
const (
	MetaSuffix = ".meta"
	NextSuffix = ".next"
	CountKey   = "count"
)

// Model is the field of a current state, or of a message, that names its state model.
const Model = "STATE_MODEL_DEF"

// The keys of one partition's map in a current or customized state.
const (
	CurrentState  = "CURRENT_STATE"
	PreviousState = "PREVIOUS_STATE"
	StartTime     = "START_TIME"
	EndTime       = "END_TIME"
	Info          = "INFO"
)

// Reduced is Strand's mark on a view that leaves something out, to fit its znode.
const Reduced = "STRAND_REDUCED"
