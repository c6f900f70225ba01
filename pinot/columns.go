package pinot

import (
	"maps"
	"slices"

	"github.com/strand/strand/helix"
)

// These are the members of a table's config and schema that Pinot checks against the columns.
type (
	indexedColumns struct {
		Inverted     []string `json:"invertedIndexColumns"`
		Range        []string `json:"rangeIndexColumns"`
		JSON         []string `json:"jsonIndexColumns"`
		Bloom        []string `json:"bloomFilterColumns"`
		Sorted       []string `json:"sortedColumn"`
		NoDictionary []string `json:"noDictionaryColumns"`
		OnHeap       []string `json:"onHeapDictionaryColumns"`
		VarLength    []string `json:"varLengthDictionaryColumns"`
		StarTrees    []struct {
			Dimensions []string `json:"dimensionsSplitOrder"`
		} `json:"starTreeIndexConfigs"`
	}
	upsertColumns struct {
		Comparison []string          `json:"comparisonColumns"`
		Delete     string            `json:"deleteRecordColumn"`
		OutOfOrder string            `json:"outOfOrderRecordColumn"`
		Partial    map[string]scalar `json:"partialUpsertStrategies"`
	}
	fieldConfig struct {
		Name string `json:"name"`
	}
	keyColumns struct {
		Primary []string `json:"primaryKeyColumns"`
	}
)

// ColumnsInUse returns, sorted, the columns that the record of a table's config or schema
// relies on: those of its time, partitions, indexes, upserts and primary key. It passes
// over a section that does not parse.
func ColumnsInUse(r *helix.Record) []string {
	in := &reader{record: r}
	index := section[indexedColumns](in, "tableIndexConfig")
	upsert := section[upsertColumns](in, "upsertConfig")
	columns := slices.Concat(
		index.Inverted, index.Range, index.JSON, index.Bloom, index.Sorted,
		index.NoDictionary, index.OnHeap, index.VarLength,
		upsert.Comparison, []string{upsert.Delete, upsert.OutOfOrder},
		section[keyColumns](in, schemaField).Primary,
	)
	columns = append(columns, section[segmentsSection](in, "segmentsConfig").TimeColumn)
	columns = slices.AppendSeq(columns, maps.Keys(upsert.Partial))
	columns = slices.AppendSeq(columns, maps.Keys(section[indexSection](in, "tableIndexConfig").Partitions.Columns))
	for _, tree := range index.StarTrees {
		columns = append(columns, tree.Dimensions...)
	}
	for _, field := range section[[]fieldConfig](in, "fieldConfigList") {
		columns = append(columns, field.Name)
	}
	slices.Sort(columns)
	return slices.DeleteFunc(slices.Compact(columns), func(name string) bool { return name == "" })
}
