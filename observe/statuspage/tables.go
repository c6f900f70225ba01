package statuspage

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/spectator"
)

// tablesTopic leaves out segment metadata, which is most of a Pinot cluster.
func tablesTopic() spectator.Topic {
	return spectator.Topics(
		spectator.PropertyNames(pinot.TableConfigsDir),
		spectator.PropertyNames(pinot.LogicalTablesDir),
		spectator.Properties(pinot.SchemasDir),
	)
}

// A table is what one cluster has under a raw or logical name.
type table struct {
	// Kinds has "offline", "realtime" or "logical".
	Kinds    []string
	Segments int
	Disabled bool
	// Columns has each one's type in words, by its name in lower case as Pinot matches
	// it. It is nil if there is no usable schema.
	columns map[string]string
	// schemaFault says why there is no usable schema, or is empty.
	schemaFault string
}

func tablesOf(snap *spectator.Snapshot) map[string]*table {
	tables := map[string]*table{}
	add := func(name, kind string) *table {
		if tables[name] == nil {
			tables[name] = &table{}
			tables[name].readSchema(snap, name)
		}
		tables[name].Kinds = append(tables[name].Kinds, kind)
		return tables[name]
	}
	for _, typed := range snap.Properties(pinot.TableConfigsDir).Names() {
		raw, kind := pinot.SplitTable(typed)
		t := add(raw, strings.ToLower(string(kind)))
		if ideal, err := snap.IdealStates().Get(typed); err == nil {
			t.Segments += ideal.View().Len()
			t.Disabled = t.Disabled || !ideal.Enabled()
		}
	}
	for _, name := range snap.Properties(pinot.LogicalTablesDir).Names() {
		add(name, "logical")
	}
	return tables
}

func (t *table) readSchema(snap *spectator.Snapshot, name string) {
	var schema pinot.Schema
	record, err := snap.Property(pinot.SchemaPath(name))
	if err == nil {
		schema, err = pinot.ParseSchema(record)
	}
	switch {
	case errors.Is(err, helix.ErrNotFound):
		t.schemaFault = "missing"
	case err != nil:
		t.schemaFault = err.Error()
	default:
		t.columns = map[string]string{}
	}
	for _, c := range schema.Columns {
		t.columns[strings.ToLower(c.Name)] = describeColumn(c)
	}
}

func describeColumn(c pinot.Column) string {
	words := c.DataType
	if c.MultiValue {
		words += "[]"
	}
	if format, err := c.TimeFormat(); err == nil && c.Format != "" {
		return words + " " + format.String() // Pinot has two spellings of each.
	}
	return strings.TrimSpace(words + " " + c.Format)
}

// A holding is one table across the clusters.
type holding struct {
	Name string
	// Tables is by cluster, and nil for one that lacks it.
	Tables      []*table
	Differences []difference
}

// A difference is a column on which clusters disagree, or with no name the schema
// as a whole. Types is by cluster, and empty for one that lacks the table.
type difference struct {
	Column string
	Types  []string
}

// holdingsOf returns the tables with a matching name, those that differ first.
func holdingsOf(clusters []*clusterView, matches func(string) bool) []holding {
	byName := map[string][]*table{}
	for i, c := range clusters {
		if c.Unread {
			continue
		}
		for name, t := range c.examined.tables() {
			if byName[name] == nil {
				byName[name] = make([]*table, len(clusters))
			}
			byName[name][i] = t
		}
	}
	var differing, agreeing []holding
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if !matches(name) {
			continue
		}
		h := holding{Name: name, Tables: byName[name], Differences: compareSchemas(byName[name])}
		if len(h.Differences) > 0 {
			differing = append(differing, h)
		} else {
			agreeing = append(agreeing, h)
		}
	}
	return append(differing, agreeing...)
}

// compareSchemas compares one table's schemas, which are by cluster.
func compareSchemas(tables []*table) (differences []difference) {
	// Describe returns "" for a table that has no say in the comparison.
	compare := func(column string, describe func(*table) string) {
		types := make([]string, len(tables))
		distinct := map[string]bool{}
		for i, t := range tables {
			if t != nil {
				types[i] = describe(t)
			}
			if types[i] != "" {
				distinct[types[i]] = true
			}
		}
		if len(distinct) > 1 {
			differences = append(differences, difference{Column: column, Types: types})
		}
	}
	compare("", func(t *table) string { return cmp.Or(t.schemaFault, "present") })
	columns := map[string]string{}
	for _, t := range tables {
		if t != nil {
			maps.Copy(columns, t.columns)
		}
	}
	for _, column := range slices.Sorted(maps.Keys(columns)) {
		compare(column, func(t *table) string {
			if t.columns == nil {
				return ""
			}
			return cmp.Or(t.columns[column], "missing")
		})
	}
	return differences
}
