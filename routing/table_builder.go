package routing

import (
	"maps"
	"slices"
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
// the last build, and redoes only those whose records changed.
type tableBuilder struct {
	name     string
	settings *settings

	definition *definition // Nil once one of its records has changed.
	ideal      *replicas.Ideal
	idealState *helix.IdealState
	pruner     *prune.Index
	segments   []*pinot.Segment // By number.

	segmentsDir string
	metadata    map[string]*pinot.Segment // Nil until prepare.
	edited      map[string]bool

	// Arrivals has when each segment that may still be new was added.
	arrivals map[string]time.Time
	// Unloaded has the segments added since the first build that no server has
	// loaded yet. They must not move the time boundary.
	unloaded map[string]bool
}

func newTableBuilder(name string, s *settings) *tableBuilder {
	return &tableBuilder{
		name: name, settings: s, segmentsDir: string(inStore(pinot.SegmentsDir(name))),
		edited: map[string]bool{}, arrivals: map[string]time.Time{}, unloaded: map[string]bool{},
	}
}

func (b *tableBuilder) sources() (records, dirs []helix.Path) {
	return append(viewPaths(b.name),
		inStore(pinot.TableConfigPath(b.name)), inStore(pinot.SchemaPath(b.name)),
		inStore(pinot.LineagePath(b.name)), inStore(pinot.InstancePartitionsPath(b.name)),
	), []helix.Path{helix.Path(b.segmentsDir)}
}

func (b *tableBuilder) changed(record helix.Path) {
	if segment, ok := strings.CutPrefix(string(record), b.segmentsDir+"/"); ok {
		b.edited[segment] = true
	} else if strings.HasPrefix(string(record), string(layout.PropertyStore)) {
		b.definition = nil
	}
}

func (b *tableBuilder) build(s *state, now time.Time) (*entry, error) {
	idealState, external, err := readViews(s.snap, b.name)
	if err != nil {
		return nil, err
	}
	if b.definition == nil {
		definition, err := readDefinition(s.snap, b.name, b.settings)
		if err != nil {
			return nil, err
		}
		b.definition, b.idealState = definition, nil
	}
	if len(b.edited) > 0 {
		b.readMetadata(s.snap, len(b.edited))
		b.pruner = nil
	}
	if idealState != b.idealState {
		b.readIdeal(idealState, now)
		b.pruner = nil
	}
	if b.pruner == nil {
		b.index()
	}

	t := &table{
		definition: b.definition, disabled: !idealState.Enabled(), ideal: idealState.View(), external: external,
		pruner: b.pruner, servers: make([]*server, len(b.ideal.Instances)),
	}
	routable := make([]bool, len(t.servers))
	for i, instance := range b.ideal.Instances {
		t.servers[i] = s.server(instance)
		routable[i] = t.servers[i].whyNoTableQueries == ""
	}
	t.replicas = b.candidates(external, routable, now)
	b.forgetLoaded(external)
	t.boundary = b.boundary()
	t.partitions = newPartitionInfo(t, b.segments)
	if t.selector == pinot.MultiStageReplicaGroup && t.custom == nil {
		t.groups = replicas.NewGroups(t.replicas, t.placement)
	} else if t.custom == nil && b.settings.score == "" {
		t.replicas.Warm(0, t.choice(&Request{}), t.pruner.All)
	}
	return &entry{table: t}, nil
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
	for name := range b.edited {
		if most--; most < 0 {
			return
		}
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

// readIdeal also notes the segments that have come online. At the first build
// their ages come from their metadata, and later from when we saw them.
func (b *tableBuilder) readIdeal(idealState *helix.IdealState, now time.Time) {
	old := b.ideal
	b.idealState = idealState
	b.ideal = replicas.NewIdeal(idealState.View(), func(name string) bool { return b.definition.hidden[name] }, b.definition.strict)
	var known []int32
	if old != nil {
		known = old.Online
	}
	for _, id := range b.ideal.Online {
		name := b.ideal.Names[id]
		for len(known) > 0 && old.Names[known[0]] < name {
			known = known[1:]
		}
		switch {
		case old == nil:
			if age := now.Sub(time.UnixMilli(b.metadataOf(name).Added())); age < b.settings.grace {
				b.arrivals[name] = now.Add(-max(age, 0))
			}
		case len(known) == 0 || old.Names[known[0]] != name:
			b.arrivals[name], b.unloaded[strings.Clone(name)] = now, true
		}
	}
}

func (b *tableBuilder) index() {
	b.segments = make([]*pinot.Segment, len(b.ideal.Names))
	for _, id := range b.ideal.Online {
		b.segments[id] = b.metadataOf(b.ideal.Names[id])
	}
	b.pruner = prune.NewIndex(&b.definition.config, b.definition.format, b.ideal.Online, b.segments)
}

// candidates also forgets the arrivals that are no longer new: once old, a
// segment stays old.
func (b *tableBuilder) candidates(external *helix.View, routable []bool, now time.Time) *replicas.Table {
	stillNew := map[string]time.Time{}
	t := b.ideal.Table(external, routable, func(id int32) bool {
		name := b.ideal.Names[id]
		arrived, ok := b.arrivals[name]
		if ok = ok && now.Sub(arrived) < b.settings.grace; ok {
			stillNew[name] = arrived
		}
		return ok
	})
	b.arrivals = stillNew
	return t
}

// expiry returns when the first grace period ends, or the zero time.
func (b *tableBuilder) expiry() time.Time {
	if len(b.arrivals) == 0 {
		return time.Time{}
	}
	return slices.MinFunc(slices.Collect(maps.Values(b.arrivals)), time.Time.Compare).Add(b.settings.grace)
}
