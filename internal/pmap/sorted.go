package pmap

import (
	"iter"
	"slices"
	"sort"
	"strings"
)

// A Sorted is an immutable map that keeps its keys in order, and is edited in batches. The
// zero value is empty.
//
// Its entries lie in short runs. A batch copies the runs that it edits and the list of runs,
// and shares the others. So to fill an empty map costs about as much as to fill a slice.
type Sorted[V any] struct {
	runs [][]entry[V] // None is empty.
	size int
}

type entry[V any] struct {
	key   string
	value V
}

// The bounds of a run's length. Only the last run may be shorter.
const (
	shortestRun = 16
	longestRun  = 128
)

// An Edit sets the value of a key, or deletes the key.
type Edit[V any] struct {
	Key    string
	Value  V
	Delete bool
}

// Len returns the number of entries.
func (s Sorted[V]) Len() int { return s.size }

// Get returns key's value.
func (s Sorted[V]) Get(key string) (none V, ok bool) {
	e := s.first(func(other string) bool { return other >= key })
	if e == nil || e.key != key {
		return none, false
	}
	return e.value, true
}

// First returns the value of the least key.
func (s Sorted[V]) First() (none V, ok bool) {
	if s.size == 0 {
		return none, false
	}
	return s.runs[0][0].value, true
}

// After returns the value of the least key that is greater than a given one.
func (s Sorted[V]) After(key string) (none V, ok bool) {
	e := s.first(func(other string) bool { return other > key })
	if e == nil {
		return none, false
	}
	return e.value, true
}

// first returns the entry from which on all keys are far enough, or nil.
func (s Sorted[V]) first(farEnough func(key string) bool) *entry[V] {
	i := sort.Search(len(s.runs), func(i int) bool { return farEnough(lastKey(s.runs[i])) })
	if i == len(s.runs) {
		return nil
	}
	run := s.runs[i]
	return &run[sort.Search(len(run), func(j int) bool { return farEnough(run[j].key) })]
}

func lastKey[V any](run []entry[V]) string { return run[len(run)-1].key }

// All yields the entries in the order of their keys.
func (s Sorted[V]) All() iter.Seq2[string, V] {
	return func(yield func(string, V) bool) {
		for _, run := range s.runs {
			for _, e := range run {
				if !yield(e.key, e.value) {
					return
				}
			}
		}
	}
}

// With returns the map after some edits, which it sorts. Of several for one key, the last counts.
func (s Sorted[V]) With(edits []Edit[V]) Sorted[V] {
	if len(edits) == 0 {
		return s
	}
	byKey := func(a, b Edit[V]) int { return strings.Compare(a.Key, b.Key) }
	if !slices.IsSortedFunc(edits, byKey) {
		slices.SortStableFunc(edits, byKey)
	}
	next := Sorted[V]{runs: make([][]entry[V], 0, len(s.runs)+1)}
	var open []entry[V] // Edited entries that are too few for a run of their own.
	for i, run := range s.runs {
		due := 0
		for due < len(edits) && (i == len(s.runs)-1 || edits[due].Key <= lastKey(run)) {
			due++
		}
		if due == 0 && len(open) == 0 {
			next.add(run)
			continue
		}
		open = appendEdited(open, run, edits[:due])
		edits = edits[due:]
		if len(open) >= shortestRun {
			next.add(open)
			open = nil
		}
	}
	next.add(appendEdited(open, nil, edits))
	return next
}

// add appends entries as one run, or else as several that have room to grow.
func (s *Sorted[V]) add(entries []entry[V]) {
	s.size += len(entries)
	if len(entries) > longestRun {
		// Each is copied, or a single run that stays would keep the whole array alive.
		for len(entries) > longestRun {
			s.runs = append(s.runs, slices.Clone(entries[:longestRun/2]))
			entries = entries[longestRun/2:]
		}
		entries = slices.Clone(entries)
	}
	if len(entries) > 0 {
		s.runs = append(s.runs, entries)
	}
}

// appendEdited appends what some sorted edits leave of a run.
func appendEdited[V any](to, run []entry[V], edits []Edit[V]) []entry[V] {
	to = slices.Grow(to, len(run)+len(edits))
	for i, edit := range edits {
		if i+1 < len(edits) && edits[i+1].Key == edit.Key {
			continue
		}
		before := sort.Search(len(run), func(j int) bool { return run[j].key >= edit.Key })
		to = append(to, run[:before]...)
		run = run[before:]
		if len(run) > 0 && run[0].key == edit.Key {
			run = run[1:]
		}
		if !edit.Delete {
			to = append(to, entry[V]{key: edit.Key, value: edit.Value})
		}
	}
	return append(to, run...)
}

// Diff yields, in order, the keys that were added or removed since another map, or whose
// values are not equal. It skips the runs that the two share.
func (s Sorted[V]) Diff(since Sorted[V], equal func(a, b V) bool) iter.Seq[string] {
	return func(yield func(string) bool) {
		if s.size > 0 && since.size > 0 && &s.runs[0] == &since.runs[0] {
			return
		}
		now, then := cursor[V]{runs: s.runs}, cursor[V]{runs: since.runs}
		for {
			a, b := now.peek(), then.peek()
			var differing *entry[V]
			switch {
			case a == nil && b == nil:
				return
			case a == b:
				now.run, then.run = nil, nil
			case b == nil || (a != nil && a.key < b.key):
				differing = now.take()
			case a == nil || b.key < a.key:
				differing = then.take()
			case equal(now.take().value, then.take().value):
			default:
				differing = a
			}
			if differing != nil && !yield(differing.key) {
				return
			}
		}
	}
}

// A cursor holds the entries that are yet to be read: the rest of one run, and the later runs.
type cursor[V any] struct {
	run  []entry[V]
	runs [][]entry[V]
}

// peek returns the next entry, or nil.
func (c *cursor[V]) peek() *entry[V] {
	if len(c.run) == 0 {
		if len(c.runs) == 0 {
			return nil
		}
		c.run, c.runs = c.runs[0], c.runs[1:]
	}
	return &c.run[0]
}

// take moves past the entry that peek has returned.
func (c *cursor[V]) take() *entry[V] {
	e := &c.run[0]
	c.run = c.run[1:]
	return e
}
