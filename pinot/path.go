package pinot

import "github.com/strand/strand/helix"

// The directories that list a cluster's tables. Like all paths of this package
// they lie within [helix.Cluster.PropertyStore].
const (
	TableConfigsDir  helix.Path = "CONFIGS/TABLE"
	LogicalTablesDir helix.Path = "LOGICAL/TABLE"
	SchemasDir       helix.Path = "SCHEMAS"
)

// TableConfigPath returns where a typed table's [TableConfig] lies.
func TableConfigPath(table string) helix.Path { return TableConfigsDir.Child(table) }

// LogicalTablePath returns where a [LogicalTable] lies.
func LogicalTablePath(name string) helix.Path { return LogicalTablesDir.Child(name) }

// SchemaPath returns where the [Schema] of a raw, typed or logical table lies.
func SchemaPath(table string) helix.Path {
	raw, _ := SplitTable(table)
	return SchemasDir.Child(raw)
}

// SegmentsDir returns the directory with a typed table's [Segment] records, each
// under its segment's name.
func SegmentsDir(table string) helix.Path { return helix.Path("SEGMENTS").Child(table) }

// LineagePath returns where a typed table's [Lineage] lies.
func LineagePath(table string) helix.Path { return helix.Path("SEGMENT_LINEAGE").Child(table) }

// InstancePartitionsPath returns where the [InstancePartitions] that route a
// typed table lie. For a realtime table they are those of its consuming segments.
func InstancePartitionsPath(table string) helix.Path {
	if raw, t := SplitTable(table); t == Realtime {
		table = raw + "_CONSUMING"
	}
	return helix.Path("INSTANCE_PARTITIONS").Child(table)
}
