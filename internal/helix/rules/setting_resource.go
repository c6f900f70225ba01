package rules

import "github.com/strand/strand/internal/helix/rules/field"

var rebalanceModes = oneOf("FULL_AUTO", "SEMI_AUTO", "CUSTOMIZED", "USER_DEFINED", "TASK", "NONE")

// idealStateSettings are the table's rows for an ideal state.
var idealStateSettings = []Setting{
	// What the resource is.
	honoured(field.RebalanceMode, rebalanceModes,
		"Who decides placement and states; `USER_DEFINED` and `TASK` need Java.").unless(whyModeNeedsJava),
	honoured(field.IdealStateMode, oneOf("AUTO", "CUSTOMIZED", "AUTO_REBALANCE"),
		"The older form of the mode, which holds where the newer is absent or `NONE`."),
	honoured(field.ModelRef, simple(Text),
		"The state model; Task and SchedulerTaskQueue need Java.").unless(whyModelNeedsJava),
	honoured(field.Factory, simple(Text),
		"Which of a participant's factories for the model runs the transitions."),
	honoured(field.Enabled, simple(Flag),
		"Set to false, takes every replica to its initial state."),
	honoured(field.Partitions, countOf("partitions"),
		"How many there are; one that is still counted is not dropped for want of a placement."),
	honoured(field.Replicas, countOf("replicas", field.AnyLiveInstance),
		"How many each partition has."),
	honoured(field.MinActiveReplicas, countOf("replicas"),
		"How many of each partition must serve, even during a rebalance delay."),
	honoured(anyPartition, listOf(Text),
		"By partition, its instances in order of preference.").from(HelixString),
	honoured(anyPartition, mapOf(Text),
		"By partition, each instance's state in a CUSTOMIZED resource.").from(HelixString),

	// Placement.
	honoured(field.RebalancerClass, simple(ClassName),
		"In FULL_AUTO, any but Helix's `DelayedAutoRebalancer`, `AutoRebalancer` and "+
			"`WagedRebalancer` needs Java.").unless(whyRebalancerNeedsJava),
	honoured(field.RebalanceStrategy, simple(ClassName),
		"Strand's placement stands in for the default and the CRUSH strategies; the capped ones, Greedy and "+
			"Sticky, and a user's class need Java.").unless(whyStrategyNeedsJava),
	honoured(field.GroupTag, simple(Text),
		"Keeps FULL_AUTO placement to the instances with this tag, and is passed on in transitions."),
	honoured(field.MaxPartitionsPerInstance, countOf("replicas"),
		"The most that FULL_AUTO gives one instance."),
	honoured(field.RebalanceDelay, simple(Milliseconds),
		"Overrules the cluster's `DELAY_REBALANCE_TIME`, but not for WAGED."),
	honoured(field.DelayEnabled, simple(Flag),
		"Set to false, switches off the resource's rebalance delay, but not for WAGED.").from(HelixString),
	honoured(field.DelayDisabled, simple(Flag),
		"The older opposite of `DELAY_REBALANCE_ENABLED`, which it overrules when true."),
	noBearing("REBALANCE_TIMER_PERIOD", simple(Milliseconds),
		"Has Java plan again at intervals; Strand plans on every change and deadline."),

	// Messages and views.
	honoured(transitionTimeout, simple(Milliseconds),
		"How long the transition `FROM-TO` may take, unless the resource has a resource config.").from(HelixString),
	honoured(field.BatchMessageMode, simple(Flag),
		"Sends an instance's transitions that are alike in one message."),
	honoured(field.BucketSize, countOf("partitions"),
		"Splits the resource's records into child nodes of so many."),
	honoured(field.ExternalViewDisabled, simple(Flag),
		"Leaves the resource with no external view."),
	honoured(field.ResourceGroup, simple(Text),
		"Is passed on in transitions and in the external view."),
	noBearing("GROUP_ROUTING_ENABLED", simple(Flag),
		"Has Java's routers look the resource up by its group and tag."),
	noBearing("RESOURCE_TYPE", simple(Text),
		"A label for the application's own use."),
	honoured(field.Compression, simple(Flag),
		"Has whoever writes the record, or its external view, compress it.").from(HelixString),
	noBearing(field.ListBound, countOf("entries"),
		"Has whoever writes the record cut its lists short.").from(HelixString),
	noBearing(field.TimeBoundary, simple(Instant),
		"Where routers split a hybrid table's queries.").from(Pinot),

	// Strand's own.
	honoured(field.RequiredCapabilities, simple(Pairs),
		"By capability, the revision that an instance needs to get a new replica.").from(Strand),
	honoured(field.WarmUp, simple(Flag),
		"Moves a top state only after its successor has caught up.").from(Strand),
	honoured(field.Storage, oneOf(string(Local), string(Rebuildable)),
		"Where the data is, whatever the instances declare.").from(Strand),
	honoured(field.OptionsFormat, oneOf(optionsFormat),
		"The format of Strand's fields.").from(Strand),
}

// resourceConfigSettings are the table's rows for a resource config.
var resourceConfigSettings = []Setting{
	// What a controller reads here.
	honoured(anyPartition, listOf(Text),
		"By partition, a preference list that overrules FULL_AUTO placement.").from(HelixString),
	honoured(field.MinActiveReplicas, countOf("replicas"),
		"Overrules the ideal state's."),
	honoured(field.Timeouts, mapOf(Milliseconds),
		"By `FROM.TO`, how long a transition may take; a resource config without it lifts every limit."),
	honoured(field.Relays, simple(Flag),
		"Overrules the cluster's, and is met in the same way."),
	noBearing("MONITORING_DISABLED", simple(Flag),
		"Leaves the resource out of Java's metrics."),

	// The Task framework, whose other fields are read only beside one of the first two.
	needsJava("Dag", simple(JSON),
		"Makes the record a workflow or job queue.").from(HelixString),
	needsJava("WorkflowID", simple(Text),
		"Makes the record a job, unless it is a workflow.").from(HelixString),
	onlyWith(Tasks, field.Factory, simple(Text),
		"The factory that runs a job's tasks."),
	onlyWith(Tasks, field.ResourceGroup, simple(Text),
		"Is passed on in a job's transitions."),
	onlyWith(Tasks, field.BatchMessageMode, simple(Flag),
		"Sends a job's transitions in batches."),

	// Placement by weight.
	honoured(field.PartitionWeights, mapOf(Weight),
		"By partition, or `DEFAULT` for the others, the capacity that a replica uses."),
	honoured(field.GroupTag, simple(Text),
		"Overrules the ideal state's for WAGED, and is passed on in a job's transitions."),
	honoured(field.MaxPartitionsPerInstance, countOf("replicas"),
		"Overrules the ideal state's for WAGED."),

	// Copies of an ideal state's fields, which Java's controller never looks for here.
	noBearing(field.Partitions, countOf("partitions"), readInIdealState),
	noBearing(field.ModelRef, simple(Text), readInIdealState),
	noBearing(field.Replicas, countOf("replicas", field.AnyLiveInstance), readInIdealState),
	noBearing(field.Enabled, simple(Flag), readInIdealState),
	noBearing(field.ExternalViewDisabled, simple(Flag), readInIdealState),
	noBearing(field.DelayEnabled, simple(Flag), readInIdealState),
	noBearing(field.DelayDisabled, simple(Flag), readInIdealState),
	noBearing(field.RebalanceDelay, simple(Milliseconds), readInIdealState),
	noBearing(field.RebalanceMode, rebalanceModes, readInIdealState),
	noBearing(field.RebalancerClass, simple(ClassName), readInIdealState),
	noBearing(field.RebalanceStrategy, simple(ClassName), readInIdealState),
	noBearing("REBALANCE_TIMER_PERIOD", simple(Milliseconds), readInIdealState),
	noBearing("GROUP_ROUTING_ENABLED", simple(Flag), readInIdealState),
	noBearing("RESOURCE_TYPE", simple(Text),
		"A label for the application's own use."),

	// The record itself.
	noBearing(field.BucketSize, countOf("partitions"),
		"Any record may have it, but a config is never split."),
	noBearing(field.Compression, simple(Flag),
		"Has whoever writes the record compress it.").from(HelixString),
	noBearing(field.ListBound, countOf("entries"),
		"Has whoever writes the record cut its lists short.").from(HelixString),
}

const readInIdealState = "Only the ideal state's is read."
