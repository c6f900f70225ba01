package watch

import (
	"maps"
	"slices"

	"github.com/strand/strand/internal/shrink"
)

const (
	// A recursive watch costs a request, and lets the children be read in one more. From
	// so many children on, that is less than a request and a watch for each.
	worthBatching = 3
	// From so many names on, a list is patched from events instead of being read again. A
	// shorter one costs less to read than to check, and its watch folds many events into one.
	worthPatching = 1000
)

// A directory holds the entries of one node's child list and of its children's data.
type directory[V any] struct {
	path  string
	list  *entry[V] // nil unless the child list is wanted
	nodes shrink.Map[string, *entry[V]]

	// covered tells that the directory has a recursive watch. Its children then need no
	// watches of their own, and the events name each child that comes or goes.
	covered bool
	// exists holds what the last such event said of each name, since the list was read.
	exists map[string]bool
	// gapless tells that, as far as is known, exists has every change since the list was
	// read. It does not after a reconnect, since ZooKeeper replays no such events.
	gapless bool
	// patched tells that the present pass has brought the list up to date from events. The list's
	// own watch tells of a change only while it is armed, and a patch, unlike a listing, lacks what
	// happened just before it was armed again. So an event of that pass makes the list dirty.
	patched bool
}

// childRules returns the rules that bring in the directory's children.
func (d *directory[V]) childRules() []*Rule[V] {
	if d.list == nil {
		return nil
	}
	var rules []*Rule[V]
	for _, c := range d.list.claims {
		if c.rule.Child != nil {
			rules = append(rules, c.rule.Child)
		}
	}
	return rules
}

// worthCovering reports whether a recursive watch pays, with so many children. It never
// does for the names alone: it would also report all that happens further down.
func (d *directory[V]) worthCovering(children int) bool {
	return slices.ContainsFunc(d.childRules(), func(child *Rule[V]) bool {
		if child.Once {
			return children >= worthPatching // They are read in batches as it is.
		}
		return children >= worthBatching
	})
}

// patchable reports whether the list, which has so many names, can be brought up to date
// from events.
func (d *directory[V]) patchable(children int) bool { return d.gapless && children >= worthPatching }

// patch returns sorted names with each name in exists added or removed, as that says.
func patch(names []string, exists map[string]bool) []string {
	if len(exists) == 0 {
		return names
	}
	patched := make([]string, 0, len(names)+len(exists))
	for _, name := range slices.Sorted(maps.Keys(exists)) {
		at, listed := slices.BinarySearch(names, name)
		patched = append(patched, names[:at]...)
		names = names[at:]
		if listed {
			names = names[1:]
		}
		if exists[name] {
			patched = append(patched, name)
		}
	}
	return append(patched, names...)
}

// difference returns the names that only the newer of two sorted lists has, and those that
// only the older has.
func difference(newer, older []string) (added, removed []string) {
	for len(newer) > 0 && len(older) > 0 {
		switch {
		case newer[0] == older[0]:
			newer = newer[1:]
			older = older[1:]
		case newer[0] < older[0]:
			added = append(added, newer[0])
			newer = newer[1:]
		default:
			removed = append(removed, older[0])
			older = older[1:]
		}
	}
	return append(added, newer...), append(removed, older...)
}
