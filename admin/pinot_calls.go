package admin

import (
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/pinot"
)

// pinotRecords holds the kinds of record that are Pinot's, each with the advice for a change
// of one. Writing them is only a part of what its controller does: it also messages brokers
// and servers, moves files in the deep store, and keeps a stream's offsets.
//
// The first kind that a change touches stands for the rest. A drop of a table also changes
// the brokers' resource, for instance, and the call that drops it does both.
var pinotRecords = []struct {
	dir    helix.Path
	advise func(name string, c Change) string
}{
	{property(pinot.TableConfigsDir), tableAdvice},
	{property(pinot.LogicalTablesDir), logicalTableAdvice},
	{property(pinot.SchemasDir), schemaAdvice},
	{layout.IdealStates, tableResourceAdvice},
	{parentOf(pinot.SegmentsDir("any")), segmentAdvice},
	{parentOf(pinot.LineagePath("any")), lineageAdvice},
	{parentOf(pinot.InstancePartitionsPath("any")), instancePartitionsAdvice},
	{layout.IdealStates, ownResourceAdvice},
	{layout.StateModels, modelAdvice},
}

// parentOf returns the directory of a property, within the cluster.
func parentOf(p helix.Path) helix.Path { return property(helix.Path(path.Dir(string(p)))) }

// pinotsWay says how Pinot's controller makes some changes, or returns "" if it has no part in them.
func pinotsWay(changes []Change) string {
	for _, kind := range pinotRecords {
		prefix := string(kind.dir) + "/"
		for _, c := range changes {
			name, within := strings.CutPrefix(string(c.Path), prefix)
			if !within {
				continue
			}
			if advice := kind.advise(name, c); advice != "" {
				return advice
			}
		}
	}
	return ""
}

// tableCall returns the route of a call on a typed table, with its query.
func tableCall(table, call string) string {
	raw, kind := pinot.SplitTable(table)
	return fmt.Sprintf("/tables/%s%s?type=%s", url.PathEscape(raw), call, kind)
}

func tableAdvice(table string, c Change) string {
	switch {
	case c.Before == nil:
		return "use POST /schemas and POST /tables"
	case c.After == nil:
		return "use DELETE " + tableCall(table, "")
	default:
		return "use PUT /tables/" + url.PathEscape(table)
	}
}

func logicalTableAdvice(name string, c Change) string { return restAdvice("/logicalTables", name, c) }

func schemaAdvice(name string, c Change) string { return restAdvice("/schemas", name, c) }

func restAdvice(collection, name string, c Change) string {
	switch {
	case c.Before == nil:
		return "use POST " + collection
	case c.After == nil:
		return "use DELETE " + collection + "/" + url.PathEscape(name)
	default:
		return "use PUT " + collection + "/" + url.PathEscape(name)
	}
}

// pinotsFields are the simple fields of an ideal state that Pinot sets, or that it cannot run
// with another value of. The rest, such as HELIX_ENABLED and Strand's own, are an operator's.
var pinotsFields = []string{
	field.ModelRef, field.Factory, field.RebalanceMode, field.IdealStateMode, field.RebalancerClass,
	field.Partitions, field.Replicas, field.GroupTag, field.BucketSize, field.ExternalViewDisabled,
	"pauseState", "isTablePaused",
}

// changedPinotsField returns the first of [pinotsFields] that an update changes, or "".
func changedPinotsField(c Change) string {
	for _, name := range pinotsFields {
		if c.Before.Simple[name] != c.After.Simple[name] {
			return name
		}
	}
	return ""
}

// changedPartition returns the first partition that an update adds, removes or moves, or "".
func changedPartition(c Change) string {
	for _, partition := range union(sortedKeys(c.Before.Maps), sortedKeys(c.After.Maps)) {
		staysListed := hasPartition(c.Before, partition) == hasPartition(c.After, partition)
		if !staysListed || !maps.Equal(c.Before.Maps[partition], c.After.Maps[partition]) {
			return partition
		}
	}
	return ""
}

// tableResourceAdvice goes by the name alone, as Pinot does to tell which resources are tables.
func tableResourceAdvice(table string, c Change) string {
	if !isTable(table) {
		return ""
	}
	if c.Before == nil || c.After == nil {
		return tableAdvice(table, c)
	}
	name := changedPinotsField(c)
	// A change of mode also rewrites the placement, and no call that moves segments would stand for it.
	if segment := changedPartition(c); segment != "" && name != field.RebalanceMode {
		return placementAdvice(table, segment, c)
	}
	switch name {
	case "":
		return ""
	case field.Replicas:
		return tableAdvice(table, c) + ", then POST " + tableCall(table, "/rebalance")
	case "pauseState", "isTablePaused":
		return fmt.Sprintf("use POST /tables/%s/pauseConsumption or resumeConsumption", url.PathEscape(table))
	default:
		return fmt.Sprintf("it relies on %s of %s as it is, and has no call to change that", name, table)
	}
}

func placementAdvice(table, segment string, c Change) string {
	escaped := url.PathEscape(table)
	wasConsuming := slices.Contains(slices.Collect(maps.Values(c.Before.Maps[segment])), pinot.Consuming)
	isConsuming := slices.Contains(slices.Collect(maps.Values(c.After.Maps[segment])), pinot.Consuming)
	removed := !hasPartition(c.After, segment)
	switch {
	case removed && wasConsuming:
		return fmt.Sprintf("%s is consuming, so use POST /tables/%s/forceCommit, and once it is ONLINE, %s",
			segment, escaped, deleteSegmentCall(table, segment))
	case removed:
		return "use " + deleteSegmentCall(table, segment)
	case wasConsuming && !isConsuming:
		return fmt.Sprintf("use POST /tables/%s/forceCommit", escaped)
	case isConsuming && !wasConsuming:
		return fmt.Sprintf("use POST /tables/%s/resumeConsumption", escaped)
	case !hasPartition(c.Before, segment):
		return "use " + uploadCall(table)
	default:
		return "use POST " + tableCall(table, "/rebalance")
	}
}

func deleteSegmentCall(table, segment string) string {
	return "DELETE /segments/" + url.PathEscape(table) + "/" + url.PathEscape(segment)
}

func uploadCall(table string) string {
	raw, kind := pinot.SplitTable(table)
	return fmt.Sprintf("POST /v2/segments?tableName=%s&tableType=%s", url.QueryEscape(raw), kind)
}

// segmentAdvice is for a segment's metadata, whose name is TABLE/SEGMENT.
func segmentAdvice(name string, c Change) string {
	table, segment, _ := strings.Cut(name, "/")
	if c.After == nil {
		return "use " + deleteSegmentCall(table, segment)
	}
	return "use " + uploadCall(table)
}

func lineageAdvice(table string, _ Change) string {
	raw, kind := pinot.SplitTable(table)
	return fmt.Sprintf("use POST /segments/%s/startReplaceSegments?type=%s, "+
		"then endReplaceSegments or revertReplaceSegments", url.PathEscape(raw), kind)
}

func instancePartitionsAdvice(name string, _ Change) string {
	raw, _ := pinot.SplitTable(strings.Replace(name, "_CONSUMING", "_REALTIME", 1))
	return fmt.Sprintf("use PUT /tables/%s/instancePartitions", url.PathEscape(raw))
}

// ownResourceAdvice is for the two resources that Pinot keeps for itself. One that is
// missing may be added, since its controller does the same when it starts.
func ownResourceAdvice(resource string, c Change) string {
	purpose, own := map[string]string{
		pinot.BrokerResource:    "to route queries",
		rules.PinotLeadResource: "to share tables among its controllers",
	}[resource]
	if !own || c.Before == nil {
		return ""
	}
	needed := fmt.Sprintf("it needs %s as it is %s, and has no call to drop or change it", resource, purpose)
	if c.After == nil {
		return needed
	}
	partition := changedPartition(c)
	if partition != "" && resource == pinot.BrokerResource {
		return "it assigns brokers by their tags, so set those and use POST /tables/" + url.PathEscape(partition) +
			"/rebuildBrokerResourceFromHelixTags"
	}
	disabled := c.Before.Bool(field.Enabled, true) && !c.After.Bool(field.Enabled, true)
	if disabled || partition != "" || changedPinotsField(c) != "" {
		return needed
	}
	return ""
}

func modelAdvice(model string, c Change) string {
	if c.Before == nil || model != pinot.SegmentModel().Name() && model != pinot.BrokerModel().Name() {
		return ""
	}
	return fmt.Sprintf("it needs state model %s as it is, and has no call to drop or change it", model)
}

// instanceAdvice is for dropping an instance that a resource still names. The instance is down,
// and a rebalance that allows no downtime would wait for it without end.
func instanceAdvice(id, resource string) string {
	instance := "/instances/" + url.PathEscape(id)
	release := "PUT " + instance + "/updateTags?tags=broker_untagged&updateBrokerResource=true"
	if resource != pinot.BrokerResource {
		release = "PUT " + instance + "/updateTags?tags=server_untagged, then for each of its tables POST " +
			tableCall(resource, "/rebalance") + "&reassignInstances=true&includeConsuming=true&downtime=true"
	}
	return fmt.Sprintf("%s still names %s, so use %s, then DELETE %s", resource, id, release, instance)
}
