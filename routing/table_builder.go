package routing

import (
	"strings"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing/internal/prune"
	"github.com/strand/strand/routing/internal/replicas"
	"github.com/strand/strand/spectator"
)

// A tableBuilder builds one typed table again and again. It keeps each layer of
// the last build, and redoes only those whose records changed:
//
//	definition → ideal state, numbered → pruner (also from metadata) → candidates
//
// The candidates follow the external view and the servers, and are always redone.
type tableBuilder struct {
	name        string
	settings    *settings
	segmentsDir string // Within the cluster.

	// definition is nil once one of its records has changed.
	definition *definition
	// ideal is idealState numbered, under the definition. It is nil before the first build.
	ideal      *replicas.Ideal
	idealState *helix.IdealState
	// pruner is nil once a layer under it has changed.
	pruner *prune.Index
	// segments has the metadata of each online segment, by number, as the pruner has it.
	segments []*pinot.Segment

	// metadata is nil until prepare. It is up to date but for the segments in edited.
	metadata map[string]*pinot.Segment
	edited   map[string]bool

	newSegments newSegments
	// unloaded has the segments added since the first build that no server has
	// loaded yet. They must not move the time boundary.
	unloaded map[string]bool
}

func newTableBuilder(name string, s *settings) *tableBuilder {
	return &tableBuilder{
		name:        name,
		settings:    s,
		segmentsDir: string(inStore(pinot.SegmentsDir(name))),
		edited:      map[string]bool{},
		newSegments: newSegments{table: name, grace: s.grace, arrivals: map[string]*arrival{}},
		unloaded:    map[string]bool{},
	}
}

func (b *tableBuilder) sources() (records, dirs []helix.Path) {
	records = append(viewPaths(b.name),
		inStore(pinot.TableConfigPath(b.name)),
		inStore(pinot.SchemaPath(b.name)),
		inStore(pinot.LineagePath(b.name)),
		inStore(pinot.InstancePartitionsPath(b.name)),
	)
	return records, []helix.Path{helix.Path(b.segmentsDir)}
}

func (b *tableBuilder) changed(record helix.Path) {
	if segment, ok := strings.CutPrefix(string(record), b.segmentsDir+"/"); ok {
		b.edited[segment] = true
	} else if strings.HasPrefix(string(record), string(layout.PropertyStore)) {
		b.definition = nil
	}
}

func (b *tableBuilder) expiry() time.Time { return b.newSegments.expiry() }

func (b *tableBuilder) build(s *state, now time.Time) (*entry, error) {
	idealState, external, err := readViews(s.snap, b.name)
	if err != nil {
		return nil, err
	}
	if err := b.updateLayers(s.snap, idealState, now); err != nil {
		return nil, err
	}
	b.forgetLoaded(external)

	t := &table{
		definition: b.definition,
		disabled:   !idealState.Enabled(),
		servers:    s.serversOf(b.ideal.Instances),
		external:   external,
		ideal:      idealState.View(),
		pruner:     b.pruner,
		boundary:   b.boundary(),
	}
	routable := make([]bool, len(t.servers))
	for i, server := range t.servers {
		routable[i] = server.whyNoTableQueries == ""
	}
	loaders := b.newSegments.loaders(s, t, b.ideal, now)
	t.replicas = b.ideal.Table(external, routable, loaders)
	t.partitions = newPartitionInfo(t, b.segments)
	switch {
	case t.custom != nil:
	case t.selector == pinot.MultiStageReplicaGroup:
		t.groups = replicas.NewGroups(t.replicas, t.placement)
	case b.settings.score == "": // Adaptive selection shares no assignments.
		t.replicas.Warm(wholeTable, t.choice(&Request{}), t.pruner.All)
	}
	return &entry{table: t}, nil
}

func (b *tableBuilder) updateLayers(snap *spectator.Snapshot, idealState *helix.IdealState, now time.Time) error {
	if b.definition == nil {
		definition, err := readDefinition(snap, b.name, b.settings)
		if err != nil {
			return err
		}
		b.definition = definition
		b.idealState = nil
	}
	if len(b.edited) > 0 {
		b.readMetadata(snap, len(b.edited))
		b.pruner = nil
	}
	if idealState != b.idealState {
		b.readIdeal(snap, idealState, now)
		b.pruner = nil
	}
	if b.pruner == nil {
		b.index()
	}
	return nil
}

// prepare parses the segments' metadata a batch at a time. That is most of a
// first build, and the other tables' changes are published between batches.
func (b *tableBuilder) prepare(snap *spectator.Snapshot) bool {
	const batch = 2000
	if b.metadata == nil {
		names := snap.Properties(pinot.SegmentsDir(b.name)).Names()
		b.metadata = make(map[string]*pinot.Segment, len(names))
		for _, name := range names {
			b.edited[name] = true
		}
	}
	b.readMetadata(snap, batch)
	return len(b.edited) == 0
}

// readMetadata reads the metadata of at most so many edited segments. What cannot
// be read of it stays unknown, which never rules a segment out.
func (b *tableBuilder) readMetadata(snap *spectator.Snapshot, most int) {
	set := snap.Properties(pinot.SegmentsDir(b.name))
	read := 0
	for name := range b.edited {
		if read == most {
			return
		}
		read++
		delete(b.edited, name)
		delete(b.metadata, name)
		if record, err := set.Get(name); err == nil {
			segment, _ := pinot.ParseSegment(record)
			b.metadata[name] = &segment
		}
	}
	b.edited = map[string]bool{} // An emptied map keeps its size.
}

var unknownSegment = &pinot.Segment{}

func (b *tableBuilder) metadataOf(name string) *pinot.Segment {
	if segment := b.metadata[name]; segment != nil {
		return segment
	}
	return unknownSegment
}

func (b *tableBuilder) readIdeal(snap *spectator.Snapshot, idealState *helix.IdealState, now time.Time) {
	old := b.ideal
	isHidden := func(name string) bool { return b.definition.hidden[name] }
	b.idealState = idealState
	b.ideal = replicas.NewIdeal(idealState.View(), isHidden, b.definition.strict)
	if old == nil {
		b.noteYoung(snap, now)
	} else {
		b.noteAdded(snap, old, now)
	}
}

// noteYoung finds the new segments of the first build, by their metadata.
func (b *tableBuilder) noteYoung(snap *spectator.Snapshot, now time.Time) {
	for _, id := range b.ideal.Online {
		name := b.ideal.Names[id]
		age := now.Sub(time.UnixMilli(b.metadataOf(name).Added()))
		if age < b.settings.grace {
			b.newSegments.add(name, now.Add(-max(age, 0)), b.storedAt(snap, name))
		}
	}
}

// noteAdded finds the segments that were not online in the last build. As in
// Pinot, their age counts from now, whatever their metadata says.
func (b *tableBuilder) noteAdded(snap *spectator.Snapshot, old *replicas.Ideal, now time.Time) {
	known := old.Online // Both lists are in the order of the names.
	for _, id := range b.ideal.Online {
		name := b.ideal.Names[id]
		for len(known) > 0 && old.Names[known[0]] < name {
			known = known[1:]
		}
		if len(known) > 0 && old.Names[known[0]] == name {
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
	created := snap.Properties(pinot.SegmentsDir(b.name)).Stat(segment).Created
	if created.IsZero() {
		return snap.IdealStates().Stat(b.name).Modified
	}
	return created
}

func (b *tableBuilder) index() {
	b.segments = make([]*pinot.Segment, len(b.ideal.Names))
	for _, id := range b.ideal.Online {
		b.segments[id] = b.metadataOf(b.ideal.Names[id])
	}
	column, _ := b.definition.timeColumn()
	b.pruner = prune.NewIndex(&b.definition.config, b.definition.format, column.DataType, b.ideal.Online, b.segments)
}
