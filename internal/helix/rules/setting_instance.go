package rules

import "github.com/strand/strand/internal/helix/rules/field"

// instanceSettings are the table's rows for an instance config.
var instanceSettings = []Setting{
	// What the instance may do.
	honoured(field.Enabled, simple(Flag),
		"Set to false, takes the instance's replicas to their initial state."),
	honoured(field.EnabledTime, simple(Instant),
		"When it was last enabled or disabled, from which a rebalance delay runs."),
	honoured(field.Operations, listOf(JSON),
		"Each source's operation, such as `EVACUATE` or `SWAP_IN`; the last one holds.").in(helix14, helix20),
	honoured(field.Operation, oneOf("EVACUATE", "SWAP_IN", "SWAP_OUT", ""),
		"The one operation of Helix 1.3.").in(helix13),
	honoured(field.DisabledPartitions, mapOf(Text),
		"By resource, the partitions that are held in their initial state, joined by commas."),
	honoured(field.DisabledPartitions, listOf(Text),
		"The older form, whose partitions may be of any resource."),
	noBearing(field.DisabledReason, simple(Text),
		"The operator's reason for disabling it."),
	noBearing(field.DisabledType, oneOf("CLOUD_EVENT", "USER_OPERATION", "DEFAULT_INSTANCE_DISABLE_TYPE"),
		"What kind of event disabled it."),
	honoured(field.DelayEnabled, simple(Flag),
		"Set to false, has the instance replaced with no rebalance delay."),

	// Where it is.
	noBearing(field.Host, simple(Text),
		"The host that clients connect to."),
	noBearing(field.Port, simple(Port),
		"The port that clients connect to; until it is set, whatever follows the id's last `_`."),
	honoured(field.Domain, simple(Pairs),
		"Its place at each level of the cluster's topology."),
	honoured(field.ZoneID, simple(Text),
		"Its fault zone, where the cluster names no topology."),
	honoured(field.Tags, listOf(Text),
		"The groups that it is in, for a resource's `INSTANCE_GROUP_TAG`."),
	noBearing("INSTANCE_INFO_MAP", mapOf(Text),
		"Notes for the application's own use."),

	// What it can take.
	honoured(field.InstanceWeight, countOf("shares"),
		"Its part of a resource with a CRUSH strategy, beside other instances; by default 1000."),
	honoured(field.Capacity, countsOf("units of capacity"),
		"By key, its capacity."),
	onlyWith(Tasks, "MAX_CONCURRENT_TASK", countOf("tasks"),
		"How many it runs at once."),
	onlyWith(Tasks, "TARGET_TASK_THREAD_POOL_SIZE", countOf("threads"),
		"The size of its pool for tasks."),

	// Pinot's.
	honoured(field.QueriesDisabled, simple(Flag),
		"Keeps queries away, and moves top states to other instances.").from(Pinot),
	honoured(field.ShutdownInProgress, simple(Flag),
		"Says that it is starting or stopping, so that others are promoted first.").from(Pinot),
	honoured(field.Capabilities, mapOf(Text),
		"By capability, its revision, for `STRAND_REQUIRED_CAPABILITIES`.").from(Pinot),
	honoured(field.PinotVersion, simple(Text),
		"The build that it runs, which tells whether the capabilities are that build's.").from(Pinot),

	// Strand's own, which participants and admin write.
	honoured("strandCapabilities", simple(Text),
		"Says that Strand wrote the capabilities.").from(Strand),
	honoured("strandNotServing", simple(Text),
		"Says which session set `shutdownInProgress`.").from(Strand),
	honoured(field.Leaving, simple(Text),
		"Says which session left for a restart, so that its places are kept.").from(Strand),
	honoured(field.OperationMirror, simple(Text),
		"Says which operation Strand copied to `INSTANCE_OPERATION`, for Helix 1.3.").from(Strand),
	noBearing(field.HandedOff, mapOf(Text),
		"The partitions that the participant disabled by itself, and will enable again.").from(Strand),

	// The record itself.
	noBearing(field.BucketSize, countOf("partitions"),
		"Any record may have it, but a config is never split."),
	noBearing(field.Compression, simple(Flag),
		"Has whoever writes the record compress it.").from(HelixString),
	noBearing(field.ListBound, countOf("entries"),
		"Has whoever writes the record cut its lists short.").from(HelixString),
	noBearing(field.BatchMessageMode, simple(Flag),
		"Any record may have it, but an instance's is never read."),
}
