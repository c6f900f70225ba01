package routing

import (
	"slices"
	"strings"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing/internal/delta"
	"github.com/strand/strand/routing/internal/prune"
	"github.com/strand/strand/routing/internal/replicas"
	"github.com/strand/strand/spectator"
)

// A tableBuilder builds one typed table again and again. It keeps each layer of
// the last build, and updates it from what has changed below it:
//
//	definition → placement (from both views) → indexes (also from metadata) → candidates
//
// Only the segments that have changed are read. The others are carried over by number.
type tableBuilder struct {
	name        string
	settings    *settings
	segmentsDir helix.Path // Within the cluster.

	// definition is nil once one of its records has changed.
	definition *definition
	// idealState is the one in placement. It is nil before the first build.
	idealState *helix.IdealState
	placement  replicas.Placement
	// edited has the segments whose metadata has changed since the last build.
	edited map[string]bool
	// pruner and byPartition index the online segments of placement. Pruner is nil once the
	// config or the schema has changed, since those say what to index.
	pruner      *prune.Index
	byPartition *partitionIndex
	// last is the last build's result, or nil.
	last *entry

	newSegments newSegments
	// unloaded has the segments added since the first build that no server has
	// loaded yet. They must not move the time boundary.
	unloaded map[string]bool
	// latest is the segment that decides the time boundary.
	latest segmentEnd
}

func newTableBuilder(name string, s *settings) *tableBuilder {
	return &tableBuilder{
		name:        name,
		settings:    s,
		segmentsDir: inStore(pinot.SegmentsDir(name)),
		edited:      map[string]bool{},
		newSegments: newSegments{table: name, grace: s.grace, arrivals: map[string]*arrival{}},
		unloaded:    map[string]bool{},
	}
}

func (b *tableBuilder) sources() sources {
	records := append(viewPaths(b.name),
		inStore(pinot.TableConfigPath(b.name)),
		inStore(pinot.SchemaPath(b.name)),
		inStore(pinot.LineagePath(b.name)),
		inStore(pinot.InstancePartitionsPath(b.name)),
	)
	return recordSources(records...).withDir(b.segmentsDir, spectator.Segments(b.name))
}

func (b *tableBuilder) changed(record helix.Path) {
	segment, isSegment := strings.CutPrefix(string(record), string(b.segmentsDir)+"/")
	switch {
	case isSegment:
		// One that is not placed yet is read once it is.
		if b.placement.Has(segment) {
			b.edited[segment] = true
		}
	case record == inStore(pinot.TableConfigPath(b.name)), record == inStore(pinot.SchemaPath(b.name)):
		b.definition = nil
		b.pruner = nil
	case strings.HasPrefix(string(record), string(layout.PropertyStore)):
		b.definition = nil
	}
}

func (b *tableBuilder) expiry() time.Time { return b.newSegments.expiry() }

func (b *tableBuilder) build(s *state, now time.Time) (*entry, error) {
	idealState, external, err := readViews(s.snap, b.name)
	if err != nil {
		return nil, err
	}
	if b.definition == nil {
		b.definition, err = readDefinition(s.snap, b.name, b.settings)
		if err != nil {
			return nil, err
		}
	}
	if b.lastHolds(idealState, external) {
		return b.last, nil
	}

	b.placement.SetExternal(external)
	fresh := b.updateSegments(s.snap, idealState, now)
	b.updateLatest(s.snap, external, fresh)
	t := &table{
		definition:  b.definition,
		disabled:    !idealState.Enabled(),
		external:    external,
		reduced:     reductionOf(b.name, external),
		ideal:       idealState.View(),
		pruner:      b.pruner,
		byPartition: b.byPartition,
		boundary:    b.boundary(),
	}
	t.replicas = b.placement.Table(t.strict, b.newSegments.loaders(s, t, &b.placement, now))
	if t.custom == nil && t.selector == pinot.MultiStageReplicaGroup {
		t.groups = replicas.NewGroups(t.replicas, t.placement)
	}
	b.last = &entry{table: t}
	return b.last, nil
}

// lastHolds reports whether a build would change nothing. That is so after the first
// step of a push, which stores the metadata of a segment that is not placed yet.
func (b *tableBuilder) lastHolds(idealState *helix.IdealState, external *helix.View) bool {
	if b.last == nil || len(b.edited) > 0 || len(b.newSegments.arrivals) > 0 {
		return false
	}
	t := b.last.table
	return t.definition == b.definition && idealState == b.idealState && t.external == external
}

// updateSegments follows the ideal state, the lineage and the metadata. It returns the
// online segments that are new or have changed.
func (b *tableBuilder) updateSegments(
	snap *spectator.Snapshot, idealState *helix.IdealState, now time.Time,
) []prune.Segment {
	old := b.placement
	change, changed := b.placement.SetIdeal(idealState.View(), b.definition.hidden, b.edited)
	b.edited = map[string]bool{} // An emptied map keeps its size.
	fresh := b.readMetadata(snap, change.Fresh)
	if b.idealState == nil {
		b.noteYoung(snap, fresh, now)
	} else {
		b.noteAdded(snap, fresh, &old, now)
	}
	b.idealState = idealState

	switch {
	case b.pruner == nil:
		d := b.definition
		column, _ := d.timeColumn()
		b.pruner = prune.NewIndex(&d.config, d.format, column.DataType)
		b.byPartition = newPartitionIndex(&d.config)
		if !slices.Equal(change.Fresh, b.placement.Online) {
			fresh = b.readMetadata(snap, b.placement.Online)
		}
		b.index(delta.Change{Fresh: b.placement.Online}, fresh)
	case changed:
		b.index(change, fresh)
	}
	return fresh
}

func (b *tableBuilder) index(change delta.Change, fresh []prune.Segment) {
	b.pruner = b.pruner.Next(change, b.placement.Online, fresh)
	b.byPartition = b.byPartition.next(change, fresh)
}

func (b *tableBuilder) readMetadata(snap *spectator.Snapshot, ids []int32) []prune.Segment {
	metadata := snap.Segments(b.name)
	segments := make([]prune.Segment, len(ids))
	for i, id := range ids {
		segments[i] = prune.Segment{ID: id, Segment: metadataOf(metadata, b.placement.Names[id])}
	}
	return segments
}

var unknownSegment = &pinot.Segment{}

// metadataOf returns blank metadata for what cannot be read, which never rules a segment out.
func metadataOf(metadata spectator.Set[*pinot.Segment], name string) *pinot.Segment {
	segment, err := metadata.Get(name)
	if err != nil {
		return unknownSegment
	}
	return segment
}

// noteYoung finds the new segments of the first build, by their metadata.
func (b *tableBuilder) noteYoung(snap *spectator.Snapshot, online []prune.Segment, now time.Time) {
	for _, s := range online {
		age := now.Sub(time.UnixMilli(s.Added()))
		if age < b.settings.grace {
			name := b.placement.Names[s.ID]
			b.newSegments.add(name, now.Add(-max(age, 0)), b.storedAt(snap, name))
		}
	}
}

// noteAdded finds the segments that were not online in the last build. As in
// Pinot, their age counts from now, whatever their metadata says.
func (b *tableBuilder) noteAdded(
	snap *spectator.Snapshot, fresh []prune.Segment, old *replicas.Placement, now time.Time,
) {
	for _, s := range fresh {
		name := b.placement.Names[s.ID]
		if old.IsOnline(name) {
			continue
		}
		name = strings.Clone(name) // Or it would keep all of this view's names alive.
		b.newSegments.add(name, now, b.storedAt(snap, name))
		b.unloaded[name] = true
	}
}

// storedAt returns when a segment's metadata was created, which comes before any
// server can load it. For one with none, the ideal state's last change has to do.
func (b *tableBuilder) storedAt(snap *spectator.Snapshot, segment string) time.Time {
	created := snap.Segments(b.name).Stat(segment).Created
	if created.IsZero() {
		return snap.IdealStates().Stat(b.name).Modified
	}
	return created
}
