package rules

import "github.com/strand/strand/internal/helix/rules/field"

// The two keys of the rebalance preference that Java reads only as a pair.
const (
	evenness     = "EVENNESS"
	lessMovement = "LESS_MOVEMENT"
)

// mostPreference is the most points that Java's own tools give either.
const mostPreference = 1000

// clusterSettings are the table's rows for a cluster config.
var clusterSettings = []Setting{
	// Placement.
	honoured(field.TopologyAware, simple(Flag),
		"Spreads each FULL_AUTO partition over fault zones."),
	honoured(field.Topology, simple(Text),
		"The levels of an instance's `DOMAIN`, such as `/zone/host`."),
	honoured(field.FaultZoneType, simple(Text),
		"The level of the topology that is a fault zone."),
	honoured(field.DelayEnabled, simple(Flag),
		"Set to false, switches off every rebalance delay."),
	honoured(field.DelayDisabled, simple(Flag),
		"The older opposite of `DELAY_REBALANCE_ENABLED`, which it overrules when true."),
	honoured(field.DelayTime, simple(Milliseconds),
		"How long a lost or disabled instance keeps its FULL_AUTO places."),
	honoured(field.OnDemandRebalance, simple(Instant),
		"Ends the delay for instances that were lost or disabled before then."),
	honoured(field.DisabledInstancesWithInfo, mapOf(Pairs),
		"By instance, notes on its being disabled; an entry disables nothing."),
	honoured(field.BatchDisabledTime, keyOf(Instant),
		"In such a note, a time from which the delay of a disabled instance runs, if it is the earlier."),
	noBearing(field.DisabledReason, keyOf(Text),
		"In such a note, the operator's reason."),
	noBearing(field.DisabledType, keyOf(Text),
		"In such a note, what kind of event disabled the instance."),
	noBearing(field.DisabledInstances, mapOf(Text),
		"A former way to disable instances, which Java's controller erases without obeying it."),
	onlyWith(CappedStrategy, "GLOBAL_MAX_PARTITIONS_ALLOWED_PER_INSTANCE", countOf("replicas"),
		"The cap on an instance that the Greedy and Sticky strategies keep to.").in(helix14, helix20),
	noBearing("REBALANCE_TIMER_PERIOD", simple(Milliseconds),
		"Has Java plan again at intervals; Strand plans on every change and deadline."),
	needsJava(idealStateRules, simple(Pairs),
		"Fields that an ideal state must have for Java to count it as valid.").from(HelixString),

	// Transitions.
	honoured(field.Throttles, listOf(JSON),
		"Limits on the transitions of FULL_AUTO resources that run at once."),
	honoured(field.PriorityField, simple(Text),
		"Names the field whose number decides which resource a throttle lets through first."),
	honoured(field.ErrorThreshold, countOf("partitions"),
		"With more than so many in ERROR, a FULL_AUTO resource makes no move for balance."),
	honoured(field.OldErrorThreshold, countOf("partitions"),
		"The older threshold, which holds where the newer is not set."),
	honoured(field.Cancellation, simple(Flag),
		"Cancels queued transitions that are no longer wanted."),
	honoured(field.Timeouts, mapOf(Milliseconds),
		"By `FROM.TO`, where either may be `*`, how long a transition may take."),
	honoured(field.BatchMessageMode, simple(Flag),
		"Sends an instance's transitions that are alike in one message, for every resource."),
	honoured(field.Relays, simple(Flag),
		"Asks for quick hand-overs, which Strand makes [without relays](#relayed-promotions)."),
	needsJava("ABNORMAL_STATES_RESOLVER_MAP", mapOf(ClassName),
		"By state model, the class that repairs a partition whose states break the model."),
	noBearing("HELIX_DISABLE_PIPELINE_TRIGGERS", simple(Flag),
		"Helix declares it and never reads it."),

	// Maintenance and membership.
	honoured(field.MaxOfflineInstances, countOf("instances"),
		"With more than so many down or disabled, the cluster enters maintenance."),
	honoured(field.ExitOfflineInstances, countOf("instances"),
		"With at most so many down or disabled, it leaves a maintenance that it entered by itself."),
	honoured(field.MaxPartitionsPerInstance, countOf("replicas"),
		"The cluster enters maintenance sooner than give an instance more."),
	honoured(field.MaintenanceTimeout, simple(Milliseconds),
		"In maintenance, an instance that was down for longer counts as down until the maintenance ends."),
	honoured(field.DeregistrationTimeout, simple(Milliseconds),
		"An instance that has been down for longer is dropped from the cluster.").in(helix20),
	noBearing("OFFLINE_DURATION_FOR_PURGE_MS", simple(Milliseconds),
		"The default age at which Java's admin purges instances that are down."),
	noBearing(field.AutoJoin, simple(Flag),
		"Lets a participant of either kind add its own instance.").from(HelixString),

	// What the controller publishes.
	honoured(field.TargetViews, simple(Flag),
		"Publishes a view of where replicas are heading."),
	honoured(field.PersistBestPossible, simple(Flag),
		"Stores in ideal states where replicas should be in the end."),
	honoured(field.PersistIntermediate, simple(Flag),
		"Stores in ideal states where replicas will be after the transitions under way."),
	noBearing("MISS_TOP_STATE_DURATION_THRESHOLD", simple(Milliseconds),
		"How long a hand-over may take before Java's metrics count it as failed."),
	noBearing("VIEW_CLUSTER", simple(Flag),
		"Marks a cluster that Helix's view aggregator fills from others."),
	noBearing("VIEW_CLUSTER_SOURCES", listOf(JSON),
		"The clusters that the view aggregator reads."),
	noBearing("VIEW_CLUSTER_REFRESH_PERIOD", countOf("seconds"),
		"How often the view aggregator writes."),

	// Capacity.
	honoured(field.CapacityKeys, listOf(Text),
		"The kinds of capacity that instances have, such as `DISK`."),
	honoured(field.DefaultCapacity, countsOf("units of capacity"),
		"By key, the capacity of an instance that states none."),
	honoured(field.DefaultWeight, countsOf("units of capacity"),
		"By key, what a FULL_AUTO replica uses if its resource does not say."),
	honoured(field.RebalancePreference, countsOf("points", evenness, lessMovement, "FORCE_BASELINE_CONVERGE"),
		"Scales the 5% by which use may be uneven by the second key over the first; the two go together."),
	honoured(field.ScoringKeys, listOf(Text),
		"The keys whose use is evened out, by default all; every key is a limit.").in(helix14, helix20),
	noBearing("GLOBAL_REBALANCE_ASYNC_MODE", simple(Flag),
		"Has Java's WAGED compute its baseline in the background."),

	// The Task framework.
	onlyWith(Tasks, "MAX_CONCURRENT_TASK_PER_INSTANCE", countOf("tasks"),
		"How many an instance runs at once, unless its own config says."),
	onlyWith(Tasks, "QUOTA_TYPES", countsOf("shares"),
		"By type of job, its part of each instance's threads."),
	onlyWith(Tasks, "GLOBAL_TARGET_TASK_THREAD_POOL_SIZE", countOf("threads"),
		"The size of an instance's pool for tasks, unless its own config says."),

	// The record itself.
	noBearing(field.BucketSize, countOf("partitions"),
		"Any record may have it, but a config is never split."),
	noBearing(field.Compression, simple(Flag),
		"Has whoever writes the record compress it.").from(HelixString),
	noBearing(field.ListBound, countOf("entries"),
		"Has whoever writes the record cut its lists short.").from(HelixString),
}
