package routing

import (
	"errors"
	"fmt"
	"slices"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/pmap"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/spectator"
)

// A state is all that a router knows at one moment, and is immutable.
// Before Start it has only down, assigned and replaced.
type state struct {
	listener *spectator.Listener
	snap     *spectator.Snapshot
	// reflected is nil if no entry has to be built from snap. Otherwise it is the
	// newest snapshot that all of them reflect.
	reflected *spectator.Snapshot
	gate      *capability.Reading
	catalog   *catalog
	servers   pmap.Map[*server] // One for each instance that has a config.
	// serversVersion grows with each change to servers.
	serversVersion uint64
	brokers        brokerLists
	entries        [kinds]pmap.Map[*entry]
	// loading has the entries that are watched, and not yet built.
	loading [kinds]pmap.Map[bool]
	// assigned has the broker's tables, and is nil if it routes any table.
	assigned *pmap.Map[bool]
	// down is set before Start, after Close, and while the cluster is being restored.
	down error
	// replaced is closed once there is a newer state.
	replaced chan struct{}
}

type kind int

const (
	tableKind kind = iota
	logicalKind
	resourceKind
	kinds // How many there are.
)

// A key names something that is watched and built as a whole.
type key struct {
	kind kind
	name string
}

func tableKey(name string) key    { return key{kind: tableKind, name: name} }
func logicalKey(name string) key  { return key{kind: logicalKind, name: name} }
func resourceKey(name string) key { return key{kind: resourceKind, name: name} }

// entry returns nil for one that is not built.
func (s *state) entry(k key) *entry {
	e, _ := s.entries[k.kind].Get(k.name)
	return e
}

func (s *state) isLoading(k key) bool { return holds(s.loading[k.kind], k.name) }

func (s *state) anyLoading() bool {
	return slices.ContainsFunc(s.loading[:], func(names pmap.Map[bool]) bool { return names.Len() > 0 })
}

// isAssigned is for a state that has assigned tables.
func (s *state) isAssigned(name string) bool { return holds(*s.assigned, name) }

func (s *state) server(instance string) *server {
	if server, ok := s.servers.Get(instance); ok {
		return server
	}
	return unconfigured
}

func (s *state) serversOf(instances []string) []*server {
	servers := make([]*server, len(instances))
	for i, instance := range instances {
		servers[i] = s.server(instance)
	}
	return servers
}

// An unbuiltError lists what must be built before a name can be resolved.
type unbuiltError struct{ keys []key }

func (e *unbuiltError) Error() string {
	return fmt.Sprintf("%s is still being read: %v", e.keys[0].name, helix.ErrNotReady)
}

func (e *unbuiltError) Unwrap() error { return helix.ErrNotReady }

// A resolved name is the tables that it stands for.
type resolved struct {
	name    string
	tables  []*table // Sorted by name.
	logical *logicalTable
}

// resolve looks up a request's table. The logical tables defined stand in for
// any of the cluster's own with their names.
func (s *state) resolve(req *Request, defined []*logicalTable) (resolved, error) {
	if s.down != nil {
		return resolved{}, s.down
	}
	if req.State != "" {
		resource, err := s.resource(req.Table)
		if err != nil {
			return resolved{}, err
		}
		return resolved{name: req.Table, tables: []*table{resource.inState(req.State)}}, nil
	}
	name, err := pinot.StoredName(req.Table)
	if err != nil {
		return resolved{}, err
	}
	for _, l := range defined {
		if s.catalog.sameName(l.Name, name) {
			return s.gather(resolved{name: l.Name, logical: l}, l.Tables)
		}
	}

	found := s.catalog.find(name)
	switch {
	case found == nil && s.catalog.has(resourceKey(name)):
		return resolved{}, fmt.Errorf("%w: it is a plain resource, so the request needs a state", ErrNoTable)
	case found == nil:
		return resolved{}, s.catalog.unlisted
	case !s.mayRoute(found):
		return resolved{}, ErrNotAssigned
	case !found.logical:
		return s.gather(resolved{name: found.name}, found.typed)
	}
	e, err := s.built(logicalKey(found.name))
	if err != nil {
		return resolved{}, err
	}
	return s.gather(resolved{name: found.name, logical: e.logical}, e.logical.Tables)
}

// mayRoute reports whether a name is open to this broker. Being assigned either
// half of a hybrid table opens its raw name.
func (s *state) mayRoute(l *listing) bool {
	if s.assigned == nil || s.isAssigned(l.name) {
		return true
	}
	return slices.ContainsFunc(l.typed, s.isAssigned)
}

// gather adds those of the typed tables that exist. Beside an error it still
// returns the name and the logical table.
func (s *state) gather(r resolved, typed []string) (resolved, error) {
	var unbuilt []key
	var broken error
	absent := s.catalog.unlisted
	for _, name := range typed {
		k := tableKey(name)
		if !s.catalog.has(k) {
			continue
		}
		e := s.entry(k)
		switch {
		case e == nil:
			unbuilt = append(unbuilt, k)
		case errors.Is(e.err, ErrNoTable):
			absent = e.err
		case e.err != nil:
			broken = e.err
		default:
			r.tables = append(r.tables, e.under(s).table)
		}
	}
	switch {
	case unbuilt != nil:
		return r, &unbuiltError{keys: unbuilt}
	case broken != nil:
		return r, broken
	case r.tables == nil:
		return r, absent
	default:
		return r, nil
	}
}

func (s *state) resource(name string) (*Resource, error) {
	if s.down != nil {
		return nil, s.down
	}
	k := resourceKey(name)
	if s.entry(k) == nil && !s.catalog.has(k) {
		return nil, s.catalog.unlisted
	}
	e, err := s.built(k)
	if err != nil {
		return nil, err
	}
	return e.under(s).resource, nil
}

// built returns an entry with its error, or an [unbuiltError].
func (s *state) built(k key) (*entry, error) {
	if e := s.entry(k); e != nil {
		return e, e.err
	}
	return nil, &unbuiltError{keys: []key{k}}
}

// unbuilt returns what must be built before a request can be resolved.
func (s *state) unbuilt(req *Request, defined []*logicalTable) []key {
	_, err := s.resolve(req, defined)
	if e, ok := errors.AsType[*unbuiltError](err); ok {
		return e.keys
	}
	return nil
}
