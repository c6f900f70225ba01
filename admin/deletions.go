package admin

import (
	"fmt"
	"path"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/pinot"
)

// A definitionKind is a directory of records that define something, and what an operator calls one.
type definitionKind struct {
	dir  helix.Path
	noun string
}

// All other records belong to one of these.
var definitions = []definitionKind{
	{layout.InstanceConfigs, "instance"},
	{layout.StateModels, "state model"},
	{property(pinot.TableConfigsDir), "table"},
	{property(pinot.LogicalTablesDir), "logical table"},
	{layout.IdealStates, "resource"},
}

// deletions names for people what some changes delete.
func deletions(changes []Change) []string {
	deleted := map[helix.Path][]string{} // The names of deleted records, by directory.
	var parts []string                   // What goes from records that stay.
	for _, c := range changes {
		dir, name := c.split()
		switch {
		case c.Before == nil, c.Path == layout.Pause, c.Path == layout.Maintenance:
		case c.After == nil:
			deleted[dir] = append(deleted[dir], name)
		case dir == layout.IdealStates && name != pinot.BrokerResource:
			parts = appendRemoved(parts, "partition", name, removedPartitions(c))
		case c.Path == property(pinot.SchemaPath(name)):
			parts = appendRemoved(parts, "column", name, removedColumns(c))
		}
	}
	if len(deleted[layout.ClusterConfigs]) > 0 {
		return []string{"the whole cluster"}
	}
	return append(nameDeleted(deleted, len(parts) > 0), parts...)
}

// deletesAll reports whether some changes delete all that others do, of what [deletions] names.
func deletesAll(changes, others []Change) bool {
	deleted := map[helix.Path][]string{}
	for _, c := range changes {
		deleted[c.Path] = deletions([]Change{c})
	}
	return !slices.ContainsFunc(others, func(c Change) bool {
		dir, _ := c.split()
		defines := slices.ContainsFunc(definitions, func(kind definitionKind) bool { return kind.dir == dir })
		if c.After == nil && !defines {
			return false // Such as a message, which comes and goes with what it belongs to.
		}
		return !hasAll(deleted[c.Path], deletions([]Change{c}))
	})
}

// nameDeleted names the definitions among some deleted records. Other records are only
// counted, and only if nothing else is named that they would belong to.
func nameDeleted(deleted map[helix.Path][]string, partsNamed bool) []string {
	tables := deleted[property(pinot.TableConfigsDir)]
	isTable := func(resource string) bool { return slices.Contains(tables, resource) }
	var named []string
	for _, kind := range definitions {
		names := deleted[kind.dir]
		if kind.dir == layout.IdealStates {
			names = slices.DeleteFunc(slices.Clone(names), isTable)
		}
		switch {
		case len(names) == 1:
			named = append(named, kind.noun+" "+names[0])
		case len(names) > 1:
			named = append(named, fmt.Sprintf("%s (%s)", counted(len(names), kind.noun), sample(names)))
		}
	}
	if len(named) > 0 || partsNamed || len(deleted) == 0 {
		return named
	}
	records := 0
	for _, names := range deleted {
		records += len(names)
	}
	return []string{counted(records, "record")}
}

func appendRemoved(parts []string, noun, owner string, removed []string) []string {
	if len(removed) == 0 {
		return parts
	}
	return append(parts, fmt.Sprintf("%s of %s (%s)", counted(len(removed), noun), owner, sample(removed)))
}

// split returns the directory and the name of the record.
func (c Change) split() (dir helix.Path, name string) {
	return helix.Path(path.Dir(string(c.Path))), path.Base(string(c.Path))
}

func removedPartitions(c Change) []string {
	stays := func(partition string) bool { return hasPartition(c.After, partition) }
	return slices.DeleteFunc(union(sortedKeys(c.Before.Lists), sortedKeys(c.Before.Maps)), stays)
}

// removedColumns returns the columns that a schema loses, or has with another type.
func removedColumns(c Change) []string {
	before, err := pinot.ParseSchema(c.Before)
	if err != nil {
		return nil // Nothing could read them.
	}
	after, _ := pinot.ParseSchema(c.After) // One that cannot be read has no columns.
	var removed []string
	for _, column := range before.Columns {
		same := func(other pinot.Column) bool { return other.Name == column.Name && other.DataType == column.DataType }
		if !slices.ContainsFunc(after.Columns, same) {
			removed = append(removed, column.Name)
		}
	}
	return removed
}
