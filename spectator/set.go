package spectator

import (
	"iter"
	"slices"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/watch"
)

// A Set is the records of one directory in a snapshot, by name. A typed value is
// the same pointer from snapshot to snapshot for as long as it is unchanged.
type Set[T any] struct {
	snap *Snapshot
	path string
	dir  watch.Dir[value]
	// Exactly one of these is set. Pick takes a T that the value holds, and decode makes a new one.
	pick   func(*value) T
	decode func(d decoder, path string, v *value) (T, error)
}

func newSet[T any](s *Snapshot, dir helix.Path, pick func(*value) T) Set[T] {
	return Set[T]{snap: s, path: string(dir), dir: s.tree.Dir(string(dir)), pick: pick}
}

var noNames = &watch.Listing{}

func emptySet[T any](s *Snapshot, dir helix.Path, pick func(*value) T) Set[T] {
	return Set[T]{snap: s, path: string(dir), dir: watch.Dir[value]{Listing: noNames}, pick: pick}
}

// node returns a record's node, with its buckets merged, or nil if it has not been read.
func (s Set[T]) node(name string) *node {
	n, _ := s.dir.Nodes.Get(name)
	if n != nil && n.Value.bucketed() {
		n, _ = s.snap.merged.Get(core.Join(s.path, name))
	}
	return n
}

// lookup is Get for a typed set, without the cost of an error.
func (s Set[T]) lookup(name string) (none T, ok bool) {
	if n := s.node(name); n != nil && !n.Missing && n.Err == nil {
		return s.pick(&n.Value), true
	}
	return none, false
}

// Get returns a record. The error names the znode, and is [helix.ErrNotFound] if
// there is none, [helix.ErrBadRecord] if it does not decode, and
// [helix.ErrNotReady] if it is not watched or not yet read. If reading a change
// has failed, Get returns the last good value, and only [Set.Err] tells.
func (s Set[T]) Get(name string) (none T, err error) {
	n := s.node(name)
	switch {
	case n == nil && s.mayHave(name):
		if err := s.Doubt(name); err != nil {
			return none, err
		}
		return none, s.readError(name, helix.ErrNotReady)
	case n == nil || n.Missing:
		return none, s.readError(name, helix.ErrNotFound)
	case n.Err != nil:
		return none, n.Err
	case s.pick != nil:
		return s.pick(&n.Value), nil
	default:
		return s.decode(s.snap.decoder(), core.Join(s.path, name), &n.Value)
	}
}

// mayHave reports false only if the directory has been listed, and lacks the name.
func (s Set[T]) mayHave(name string) bool {
	if s.dir.Listing == nil {
		return true
	}
	_, listed := slices.BinarySearch(s.dir.Listing.Names, name)
	return listed
}

func (s Set[T]) readError(name string, err error) error {
	return s.snap.decoder().readError(core.Join(s.path, name), err)
}

// Doubt returns the failure of the last attempt to read a change to a record, or
// with no name, to the list of names. It is nil if the set is up to date in that.
func (s Set[T]) Doubt(name string) error {
	if s.snap == nil {
		return nil
	}
	return s.snap.tree.Doubt(s.path, name)
}

// Err returns why a record cannot be relied on: the error of Get, or else of Doubt.
func (s Set[T]) Err(name string) error {
	if _, err := s.Get(name); err != nil {
		return err
	}
	return s.Doubt(name)
}

// Names returns the sorted names of the records, readable or not.
func (s Set[T]) Names() []string {
	var names []string
	if s.dir.Listing != nil {
		names = slices.Clone(s.dir.Listing.Names)
	} else {
		names = s.dir.Nodes.Keys()
	}
	return slices.DeleteFunc(names, func(name string) bool {
		n, _ := s.dir.Nodes.Get(name)
		return n != nil && n.Missing
	})
}

// Has reports whether a name is among [Set.Names].
func (s Set[T]) Has(name string) bool {
	n, _ := s.dir.Nodes.Get(name)
	if n != nil && n.Missing {
		return false
	}
	if s.dir.Listing == nil {
		return n != nil
	}
	return s.mayHave(name)
}

// All yields the readable records, sorted by name.
func (s Set[T]) All() iter.Seq2[string, T] {
	return func(yield func(string, T) bool) {
		for _, name := range s.Names() {
			record, err := s.Get(name)
			if err != nil {
				continue
			}
			if !yield(name, record) {
				return
			}
		}
	}
}

// Errors yields each record that has an [Set.Err], sorted by name. If the list of
// names is itself in doubt, that comes first, with no name.
func (s Set[T]) Errors() iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		if err := s.Doubt(""); err != nil {
			if !yield("", err) {
				return
			}
		}
		for _, name := range s.Names() {
			err := s.Err(name)
			if err == nil {
				continue
			}
			if !yield(name, err) {
				return
			}
		}
	}
}

// A Stat is what ZooKeeper records of a znode, by its own clock.
type Stat struct {
	Version           int32
	Created, Modified time.Time
}

// Stat returns a record's stat, which is zero if it has not been read.
func (s Set[T]) Stat(name string) Stat {
	n := s.node(name)
	if n == nil || n.Missing {
		return Stat{}
	}
	return Stat{Version: n.Version, Created: time.UnixMilli(n.Ctime), Modified: time.UnixMilli(n.Mtime)}
}

// Changes yields, in order, the names that were added, changed or removed since
// an earlier set, which may be the zero Set.
func (s Set[T]) Changes(since Set[T]) iter.Seq[string] {
	names := slices.Collect(s.dir.Nodes.Diff(since.dir.Nodes))
	names = append(names, s.dir.Listing.Changes(since.dir.Listing)...)
	if s.snap != nil && since.snap != nil {
		// A change to a bucket, or a failed read, leaves the record's own node as it was.
		paths := slices.Collect(s.snap.merged.Diff(since.snap.merged))
		paths = slices.AppendSeq(paths, s.snap.tree.ChangedDoubts(since.snap.tree))
		for _, path := range paths {
			if dir, name := core.Split(path); dir == s.path {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Values(slices.Compact(names))
}
