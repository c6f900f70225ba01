package admin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/pinot"
)

// SetSchema sets the schema of a raw, typed or logical table. One with no columns
// replaces none. It is a [helix.ErrInvalid] to take away a column that the table
// relies on, such as its time column, a partitioned or indexed one, or a part of its key.
func (a *Admin) SetSchema(ctx context.Context, table string, schema pinot.Schema) error {
	return a.change(ctx, named("set schema of", table), func(t *txn) error { return t.setSchema(table, schema) })
}

// readSchema gives no columns for a schema that is missing, or whose record is empty.
func (t *txn) readSchema(table string) (node, pinot.Schema, error) {
	n, err := t.readOrNew(property(pinot.SchemaPath(table)))
	if err != nil || len(n.record.Simple) == 0 {
		return n, pinot.Schema{}, err
	}
	schema, err := pinot.ParseSchema(n.record)
	return n, schema, err
}

func (t *txn) setSchema(table string, schema pinot.Schema) error {
	schema.Name, _ = pinot.SplitTable(table)
	n, stored, err := t.readSchema(table)
	if err != nil {
		return err
	}
	if !n.missing && len(schema.Columns) == 0 {
		return nil
	}
	schema, err = schema.Normalize(stored)
	if err != nil {
		return err
	}
	users := []*helix.Record{n.record} // It names the primary key.
	for _, kind := range []pinot.TableType{pinot.Offline, pinot.Realtime} {
		config, err := t.readGuarded(property(pinot.TableConfigPath(kind.Table(schema.Name))))
		if errors.Is(err, helix.ErrNotFound) {
			continue
		}
		if err != nil {
			return err
		}
		users = append(users, config)
	}
	for _, user := range users {
		if err := checkColumnsKept(user, stored, schema); err != nil {
			return err
		}
	}
	return t.edit(n, schema.Apply)
}

// checkColumnsKept refuses a change of schema that takes from a record what it relies on.
func checkColumnsKept(user *helix.Record, before, after pinot.Schema) error {
	config, _ := pinot.ParseTableConfig(user) // Any other record has no time column.
	for _, name := range pinot.ColumnsInUse(user) {
		old, had := before.Column(name)
		kept, has := after.Column(name)
		if had && !has {
			return fmt.Errorf("%w: the schema must keep column %q, which table %s relies on",
				helix.ErrInvalid, name, user.ID)
		}
		if name == config.TimeColumn && holdsTimes(old) && !holdsTimes(kept) {
			return fmt.Errorf("%w: column %q needs a time format, since it is the time column of %s",
				helix.ErrInvalid, name, user.ID)
		}
		if name == config.TimeColumn && kept.DataType != old.DataType {
			if err := checkTimeType(kept); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkTimeType refuses a time column whose values no format can read. Pinot's schemas allow one.
func checkTimeType(c pinot.Column) error {
	if slices.Contains([]string{"BOOLEAN", "JSON", "BYTES"}, c.DataType) {
		return fmt.Errorf("%w: column %q cannot be the time column as a %s, which holds no time",
			helix.ErrInvalid, c.Name, c.DataType)
	}
	return nil
}

func holdsTimes(c pinot.Column) bool { return c.Type == pinot.DateTime || c.Type == pinot.LegacyTime }

// extendSchema adds to a table's schema the columns that it lacks.
func (t *txn) extendSchema(table string, more pinot.Schema) error {
	_, stored, err := t.readSchema(table)
	if err != nil {
		return err
	}
	more, err = more.Normalize(stored)
	if err != nil {
		return err
	}
	columns := stored.Columns
	for _, column := range more.Columns {
		shared, found := stored.Column(column.Name)
		if !found {
			columns = append(columns, column)
		} else if column != shared {
			return fmt.Errorf("%w: the halves of a table share a schema, and %s has column %q as %s",
				helix.ErrInvalid, table, shared.Name, describeColumn(shared))
		}
	}
	return t.setSchema(table, pinot.Schema{Columns: columns})
}

func describeColumn(c pinot.Column) string {
	dataType := c.DataType
	if c.MultiValue {
		dataType += "[]"
	}
	return strings.Join(strings.Fields(fmt.Sprintln(c.Type, dataType, c.Format, c.Granularity)), " ")
}

// withTimestampAsTime makes a TIMESTAMP a time column if a table uses it as one. It needs no
// format, and so would be taken for a dimension.
func withTimestampAsTime(schema pinot.Schema, timeColumn string) pinot.Schema {
	schema.Columns = slices.Clone(schema.Columns)
	for i, c := range schema.Columns {
		if c.Name == timeColumn && c.Type == "" && strings.EqualFold(c.DataType, "TIMESTAMP") {
			schema.Columns[i].Type = pinot.DateTime
		}
	}
	return schema
}

// checkTableColumns refuses a new time column or partitioning that does not fit the schema.
func (t *txn) checkTableColumns(stored, config pinot.TableConfig) error {
	wasPartitioned := func(column string) bool { return stored.Partitioning[column] == config.Partitioning[column] }
	needed := slices.DeleteFunc(slices.Sorted(maps.Keys(config.Partitioning)), wasPartitioned)
	newTimeColumn := config.TimeColumn != "" && config.TimeColumn != stored.TimeColumn
	if newTimeColumn {
		needed = append(needed, config.TimeColumn)
	}
	if len(needed) == 0 {
		return nil
	}
	n, schema, err := t.readSchema(config.Name)
	if err != nil {
		return err
	}
	var names []string
	for _, column := range schema.Columns {
		names = append(names, column.Name)
	}
	for _, name := range needed {
		if !slices.Contains(names, name) {
			return fmt.Errorf("%w: the schema has no column %q%s", helix.ErrInvalid, name, orMeant(name, names))
		}
	}
	t.guardUnchanged(n)
	if !newTimeColumn {
		return nil
	}
	column, _ := schema.Column(config.TimeColumn)
	if !holdsTimes(column) {
		return fmt.Errorf("%w: column %q cannot be the time column, since the schema gives it no time format",
			helix.ErrInvalid, column.Name)
	}
	return checkTimeType(column)
}
