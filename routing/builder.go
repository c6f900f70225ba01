package routing

import (
	"errors"
	"fmt"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/spectator"
)

// A builder makes one entry from its records. It belongs to one goroutine at a time.
type builder interface {
	// sources returns what it reads.
	sources() sources
	// changed is told of each change to those records.
	changed(record helix.Path)
	build(s *state, now time.Time) (*entry, error)
	// expiry returns when the entry goes out of date by itself, or the zero time.
	expiry() time.Time
}

// sources are the records that a builder reads.
type sources struct {
	topic spectator.Topic
	paths []helix.Path // A directory's ends in a slash.
}

func recordSources(records ...helix.Path) sources {
	s := sources{paths: records}
	for _, record := range records {
		s.topic = spectator.Topics(s.topic, spectator.Record(record))
	}
	return s
}

// withDir adds the records of a directory, which a topic brings in.
func (s sources) withDir(dir helix.Path, topic spectator.Topic) sources {
	return sources{topic: spectator.Topics(s.topic, topic), paths: append(s.paths, dir+"/")}
}

// watched is a builder with its sources.
type watched struct {
	builder
	topic spectator.Topic
	paths []helix.Path
}

func newWatched(k key, s *settings) *watched {
	w := &watched{}
	switch k.kind {
	case tableKind:
		w.builder = newTableBuilder(k.name, s)
	case logicalKind:
		w.builder = logicalBuilder(k.name)
	default:
		w.builder = resourceBuilder{name: k.name, settings: s}
	}
	sources := w.sources()
	w.topic = sources.topic
	w.paths = sources.paths
	return w
}

func viewPaths(resource string) []helix.Path {
	return []helix.Path{layout.IdealStates.Child(resource), layout.ExternalViews.Child(resource)}
}

// readViews returns a resource's ideal state, and its external view or nil.
func readViews(snap *spectator.Snapshot, name string) (*helix.IdealState, *helix.View, error) {
	ideal, err := snap.IdealStates().Get(name)
	if errors.Is(err, helix.ErrNotFound) {
		return nil, nil, ErrNoTable
	}
	if err != nil {
		return nil, nil, err
	}
	external, err := snap.ExternalViews().Get(name)
	if errors.Is(err, helix.ErrNotFound) {
		return ideal, nil, nil
	}
	return ideal, external, err
}

// reductionOf returns nil unless a resource's external view, which may be nil, has been reduced.
func reductionOf(name string, external *helix.View) error {
	if err := rules.Reduced(external.Field); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// readSchema returns nil if there is none.
func readSchema(snap *spectator.Snapshot, table string) (*pinot.Schema, error) {
	schema, err := readProperty(snap, pinot.SchemaPath(table), pinot.ParseSchema)
	if errors.Is(err, helix.ErrNotFound) {
		return nil, nil
	}
	return &schema, err
}

// readProperty parses a record of the property store. Its error names the znode.
func readProperty[T any](snap *spectator.Snapshot, path helix.Path, parse func(*helix.Record) (T, error)) (T, error) {
	record, err := snap.Property(path)
	if err != nil {
		var none T
		return none, err
	}
	value, err := parse(record)
	if err != nil {
		return value, fmt.Errorf("%s: %w", znode(snap, path), err)
	}
	return value, nil
}

// inStore turns a path within the property store into one within the cluster.
func inStore(property helix.Path) helix.Path { return layout.PropertyStore + "/" + property }

// znode returns the whole path of a property, for an error.
func znode(snap *spectator.Snapshot, property helix.Path) string {
	return "/" + snap.Cluster() + "/" + string(inStore(property))
}
