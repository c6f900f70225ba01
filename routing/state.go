package routing

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/pmap"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/spectator"
)

// A state is all that a router knows, built from one snapshot and immutable.
type state struct {
	listener *spectator.Listener
	snap     *spectator.Snapshot
	gate     *capability.Reading
	catalog  *catalog
	servers  pmap.Map[*server]
	entries  [kinds]pmap.Map[*entry]
	loading  map[key]bool
	// Assigned has the broker's tables, if it routes no others.
	assigned map[string]bool
	// Down is set before Start and after Close.
	down error
	// Replaced is closed once there is a newer state.
	replaced chan struct{}
}

type kind int

const (
	tableKind kind = iota
	logicalKind
	resourceKind
	kinds
)

// A key names something that is watched and built as a whole.
type key struct {
	kind kind
	name string
}

// An entry has an error, or else the field of its key's kind.
type entry struct {
	err      error
	table    *table
	logical  *logicalTable
	resource *Resource
}

func (s *state) entry(k key) *entry {
	e, _ := s.entries[k.kind].Get(k.name)
	return e
}

func (s *state) server(instance string) *server {
	if server, ok := s.servers.Get(instance); ok {
		return server
	}
	return unconfigured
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
		if l.Name == name || !s.catalog.exactCase && strings.EqualFold(l.Name, name) {
			return s.gather(resolved{name: l.Name, logical: l}, l.Tables)
		}
	}

	found := s.catalog.find(name)
	switch {
	case found == nil && s.catalog.resources[name]:
		return resolved{}, fmt.Errorf("%w: it is a plain resource, so the request needs a state", ErrNoTable)
	case found == nil:
		return resolved{}, s.catalog.unlisted
	case s.assigned != nil && !s.assigned[found.name] && !slices.ContainsFunc(found.typed, func(t string) bool { return s.assigned[t] }):
		return resolved{}, ErrNotAssigned
	case !found.logical:
		return s.gather(resolved{name: found.name}, found.typed)
	}
	e, err := s.built(key{logicalKind, found.name})
	if err != nil {
		return resolved{}, err
	}
	return s.gather(resolved{name: found.name, logical: e.logical}, e.logical.Tables)
}

// gather adds those of the typed tables that exist. Beside an error it still
// returns the name and the logical table.
func (s *state) gather(r resolved, typed []string) (resolved, error) {
	var unbuilt []key
	var broken error
	absent := s.catalog.unlisted
	for _, name := range typed {
		k := key{tableKind, name}
		switch e := s.entry(k); {
		case !s.catalog.has(k):
		case e == nil:
			unbuilt = append(unbuilt, k)
		case errors.Is(e.err, ErrNoTable):
			absent = e.err
		case e.err != nil:
			broken = e.err
		default:
			r.tables = append(r.tables, e.table)
		}
	}
	switch {
	case unbuilt != nil:
		return r, &unbuiltError{unbuilt}
	case broken == nil && r.tables == nil:
		return r, absent
	}
	return r, broken
}

func (s *state) resource(name string) (*Resource, error) {
	if s.down != nil {
		return nil, s.down
	}
	k := key{resourceKind, name}
	if s.entry(k) == nil && !s.catalog.has(k) {
		return nil, s.catalog.unlisted
	}
	e, err := s.built(k)
	if err != nil {
		return nil, err
	}
	return e.resource, nil
}

func (s *state) built(k key) (*entry, error) {
	if e := s.entry(k); e != nil {
		return e, e.err
	}
	return nil, &unbuiltError{[]key{k}}
}

// unbuilt returns what must be built before a request can be resolved.
func (s *state) unbuilt(req *Request, defined []*logicalTable) []key {
	_, err := s.resolve(req, defined)
	if e, ok := errors.AsType[*unbuiltError](err); ok {
		return e.keys
	}
	return nil
}
