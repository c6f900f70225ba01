package routing

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf16"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing/internal/prune"
	"github.com/strand/strand/routing/internal/replicas"
	"github.com/strand/strand/spectator"
)

// A table is a typed table, or a plain resource in one state, ready to route.
// It is immutable.
type table struct {
	*definition
	disabled bool
	replicas *replicas.Table
	servers  []*server // By position in replicas.Instances.

	ideal, external *helix.View
	// These are nil for a plain resource.
	pruner     *prune.Index
	groups     *replicas.Groups
	partitions *PartitionInfo
	boundary   *boundary

	resource *Resource
	state    string
	byNumber replicas.Rows
}

// A definition is what a table's small records say.
type definition struct {
	name      string
	tableType pinot.TableType
	config    pinot.TableConfig
	schema    *pinot.Schema
	format    *pinot.TimeFormat
	noFormat  error // Why format is nil.
	hidden    map[string]bool
	placement pinot.InstancePartitions

	selector  pinot.Selector
	custom    Selector
	strict    bool
	fixed     bool
	fixedSeed uint32
}

func readDefinition(snap *spectator.Snapshot, name string, s *settings) (*definition, error) {
	raw, tableType := pinot.SplitTable(name)
	d := &definition{name: name, tableType: tableType, fixed: s.fixedReplica, fixedSeed: javaHash(raw) & math.MaxInt32}
	var err error
	if d.config, err = readProperty(snap, pinot.TableConfigPath(name), pinot.ParseTableConfig); errors.Is(err, helix.ErrNotFound) {
		// Pinot writes a table's ideal state and config one after the other.
		return nil, fmt.Errorf("%w: %s is missing", ErrNoTable, znode(snap, pinot.TableConfigPath(name)))
	} else if err != nil {
		return nil, err
	}
	lineage, err := readProperty(snap, pinot.LineagePath(name), pinot.ParseLineage)
	if err != nil && !errors.Is(err, helix.ErrNotFound) {
		return nil, err
	}
	d.hidden = lineage.Hidden()
	if err := d.readSchema(snap); err != nil {
		return nil, err
	}
	return d, d.readSelector(snap, s)
}

func (d *definition) readSchema(snap *spectator.Snapshot) (err error) {
	if d.schema, err = readSchema(snap, d.name); err != nil {
		return err
	}
	path := znode(snap, pinot.SchemaPath(d.name))
	d.noFormat = fmt.Errorf("%s: %w: it lacks the time column %q of hybrid table %s", path, helix.ErrBadRecord, d.config.TimeColumn, d.name)
	if d.schema == nil {
		return nil
	}
	column, ok := d.schema.Column(d.config.TimeColumn)
	if !ok || column.Type != pinot.DateTime && column.Type != pinot.LegacyTime {
		return nil
	}
	format, err := column.TimeFormat()
	if err == nil {
		d.format, d.noFormat = &format, nil
		return nil
	}
	// The cause may be an ErrInvalid, which would blame the request.
	d.noFormat = fmt.Errorf("%s: %w: %s", path, helix.ErrBadRecord, err.Error())
	if slices.Contains(d.config.Pruners, pinot.PruneTime) {
		return d.noFormat
	}
	return nil
}

func (d *definition) readSelector(snap *spectator.Snapshot, s *settings) (err error) {
	d.selector = cmp.Or(d.config.Selector, pinot.Balanced)
	if d.config.FixedReplica != nil {
		d.fixed = *d.config.FixedReplica
	}
	if d.custom = s.selectors[d.selector]; d.custom != nil {
		return nil
	}
	switch d.selector {
	case pinot.Balanced:
	case pinot.ReplicaGroup:
		d.strict = d.config.Upsert || d.config.Dedup
	case pinot.StrictReplicaGroup:
		d.strict = true
	case pinot.MultiStageReplicaGroup:
		path := pinot.InstancePartitionsPath(d.name)
		if d.placement, err = readProperty(snap, path, pinot.ParseInstancePartitions); errors.Is(err, helix.ErrNotFound) {
			err = fmt.Errorf("%s: %w: it is missing, and selector %s needs it", znode(snap, path), helix.ErrBadRecord, d.selector)
		}
	default:
		err = fmt.Errorf("%s: %w: unknown instanceSelectorType %q", znode(snap, pinot.TableConfigPath(d.name)), helix.ErrBadRecord, d.selector)
	}
	return err
}

// readSchema returns nil if there is none.
func readSchema(snap *spectator.Snapshot, table string) (*pinot.Schema, error) {
	schema, err := readProperty(snap, pinot.SchemaPath(table), pinot.ParseSchema)
	if errors.Is(err, helix.ErrNotFound) {
		return nil, nil
	}
	return &schema, err
}

func readProperty[T any](snap *spectator.Snapshot, path helix.Path, parse func(*helix.Record) (T, error)) (value T, err error) {
	record, err := snap.Property(path)
	if err != nil {
		return value, err
	}
	if value, err = parse(record); err != nil {
		err = fmt.Errorf("%s: %w", znode(snap, path), err)
	}
	return value, err
}

func inStore(path helix.Path) helix.Path { return layout.PropertyStore + "/" + path }

func znode(snap *spectator.Snapshot, property helix.Path) string {
	return "/" + snap.Cluster() + "/" + string(inStore(property))
}

// readViews returns a resource's ideal state, and its external view or nil.
func readViews(snap *spectator.Snapshot, name string) (*helix.IdealState, *helix.View, error) {
	ideal, err := snap.IdealStates().Get(name)
	if errors.Is(err, helix.ErrNotFound) {
		return nil, nil, ErrNoTable
	} else if err != nil {
		return nil, nil, err
	}
	external, err := snap.ExternalViews().Get(name)
	if errors.Is(err, helix.ErrNotFound) {
		return ideal, nil, nil
	}
	return ideal, external, err
}

func javaHash(text string) (hash uint32) {
	for _, unit := range utf16.Encode([]rune(text)) {
		hash = 31*hash + uint32(unit)
	}
	return hash
}

func (t *table) segments(ids []int32) Segments { return segmentsOf(t.replicas.Names, ids) }

// numbers returns the online segments that are among segments, and the rest.
func (t *table) numbers(segments Segments) (ids []int32, rest Segments) {
	var others []string
	for name := range segments.All() {
		if id, found := slices.BinarySearch(t.replicas.Names, name); found && contains(t.replicas.Online, int32(id)) {
			ids = append(ids, int32(id))
		} else {
			others = append(others, name)
		}
	}
	return ids, NewSegments(others...)
}

func contains(sorted []int32, id int32) bool {
	_, found := slices.BinarySearch(sorted, id)
	return found
}
