package routing

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"unicode/utf16"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/spectator"
)

// A definition is what a table's small records say: its config, schema, lineage
// and instance partitions. A plain resource's has only a name and a selector.
type definition struct {
	name      string
	tableType pinot.TableType
	config    pinot.TableConfig
	fields    pinot.FieldSettings
	schema    *pinot.Schema // Nil if there is none.
	// format is the time column's. If it is nil, noFormat is the error for a query
	// that needs a time boundary.
	format   *pinot.TimeFormat
	noFormat error
	// hidden has the segments that the lineage keeps from queries.
	hidden map[string]bool
	// placement is read only for the selector multiStageReplicaGroup.
	placement pinot.InstancePartitions

	selector pinot.Selector
	custom   Selector // Nil unless WithSelector supplies the selector.
	// strict keeps the segments that share their instances on one server.
	strict bool
	// fixed has requests choose replicas by fixedSeed, and not by their ids.
	fixed     bool
	fixedSeed uint32
}

func readDefinition(snap *spectator.Snapshot, name string, s *settings) (*definition, error) {
	configPath := pinot.TableConfigPath(name)
	var fields pinot.FieldSettings
	config, err := readProperty(snap, configPath, func(r *helix.Record) (pinot.TableConfig, error) {
		fields = pinot.ParseFieldSettings(r)
		return pinot.ParseTableConfig(r)
	})
	if errors.Is(err, helix.ErrNotFound) {
		// Pinot writes a table's ideal state and config one after the other.
		return nil, fmt.Errorf("%w: %s is missing", ErrNoTable, znode(snap, configPath))
	}
	if err != nil {
		return nil, err
	}
	lineage, err := readProperty(snap, pinot.LineagePath(name), pinot.ParseLineage)
	if err != nil && !errors.Is(err, helix.ErrNotFound) {
		return nil, err
	}
	schema, err := readSchema(snap, name)
	if err != nil {
		return nil, err
	}

	raw, tableType := pinot.SplitTable(name)
	d := &definition{
		name:      name,
		tableType: tableType,
		config:    config,
		fields:    fields,
		schema:    schema,
		hidden:    lineage.Hidden(),
		fixed:     s.fixedReplica,
		fixedSeed: javaHash(raw) & math.MaxInt32,
	}
	if config.FixedReplica != nil {
		d.fixed = *config.FixedReplica
	}
	d.format, d.noFormat = d.readTimeFormat(snap)
	if err := d.readSelector(snap, s); err != nil {
		return nil, err
	}
	return d, nil
}

// readTimeFormat's error turns the time pruner off. It fails only the queries of
// both halves of a hybrid table: with no boundary that can be written, those would
// count rows twice or leave some out.
func (d *definition) readTimeFormat(snap *spectator.Snapshot) (*pinot.TimeFormat, error) {
	path := znode(snap, pinot.SchemaPath(d.name))
	column, ok := d.timeColumn()
	if !ok {
		return nil, fmt.Errorf("%s: %w: it lacks the time column %q of hybrid table %s",
			path, helix.ErrBadRecord, d.config.TimeColumn, d.name)
	}
	format, err := column.TimeFormat()
	if err != nil {
		// Only the text is kept: the cause may be an ErrInvalid, which stands for a bad request.
		return nil, fmt.Errorf("%s: %w: %s", path, helix.ErrBadRecord, err.Error())
	}
	return &format, nil
}

func (d *definition) timeColumn() (pinot.Column, bool) {
	if d.schema == nil {
		return pinot.Column{}, false
	}
	column, found := d.schema.Column(d.config.TimeColumn)
	holdsTimes := column.Type == pinot.DateTime || column.Type == pinot.LegacyTime
	return column, found && holdsTimes
}

func (d *definition) readSelector(snap *spectator.Snapshot, s *settings) error {
	d.selector = cmp.Or(d.config.Selector, pinot.Balanced)
	// Replicas of an upsert table agree on a key's latest row only once they have consumed
	// alike. A partition that was split between them would count keys twice, or not at all.
	d.strict = d.config.Upsert
	d.custom = s.selectors[d.selector]
	if d.custom != nil {
		return nil
	}
	switch d.selector {
	case pinot.Balanced:
	case pinot.ReplicaGroup:
		d.strict = d.config.Upsert || d.config.Dedup
	case pinot.StrictReplicaGroup:
		d.strict = true
	case pinot.MultiStageReplicaGroup:
		return d.readPlacement(snap)
	default:
		path := znode(snap, pinot.TableConfigPath(d.name))
		return fmt.Errorf("%s: %w: unknown instanceSelectorType %q", path, helix.ErrBadRecord, d.selector)
	}
	return nil
}

func (d *definition) readPlacement(snap *spectator.Snapshot) error {
	path := pinot.InstancePartitionsPath(d.name)
	placement, err := readProperty(snap, path, pinot.ParseInstancePartitions)
	if errors.Is(err, helix.ErrNotFound) {
		return fmt.Errorf("%s: %w: it is missing, and selector %s needs it",
			znode(snap, path), helix.ErrBadRecord, d.selector)
	}
	d.placement = placement
	return err
}

// javaHash is Java's String.hashCode.
func javaHash(text string) (hash uint32) {
	for _, unit := range utf16.Encode([]rune(text)) {
		hash = 31*hash + uint32(unit)
	}
	return hash
}
