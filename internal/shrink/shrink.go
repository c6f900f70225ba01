// Package shrink has a map that gives memory back. Go's own keeps the size that it once had,
// and takes as long to range over, however much is deleted from it.
package shrink

import (
	"iter"
	"maps"
)

const (
	// A map moves once it has lost all but one in so many of its items. The deletions since
	// its peak then outnumber the items to copy, so each costs a constant on average.
	sparseness = 4
	// A map whose peak is below this is not worth moving.
	smallPeak = 64
)

// A Map is for what lives long, and may be far smaller later than now. The zero Map is empty.
// It must not be copied, and is as safe for concurrent use as Go's own.
type Map[K comparable, V any] struct {
	items map[K]V
	peak  int // the most that items has held
}

// Len returns the number of keys.
func (m *Map[K, V]) Len() int { return len(m.items) }

// Get returns a key's value, or the zero value.
func (m *Map[K, V]) Get(key K) V { return m.items[key] }

// Has reports whether a key is present.
func (m *Map[K, V]) Has(key K) bool {
	_, ok := m.items[key]
	return ok
}

// Set adds a key, or replaces its value.
func (m *Map[K, V]) Set(key K, value V) {
	if m.items == nil {
		m.items = map[K]V{}
	}
	m.items[key] = value
	m.peak = max(m.peak, len(m.items))
}

// Delete removes a key, if it is present.
func (m *Map[K, V]) Delete(key K) {
	delete(m.items, key)
	if m.peak < smallPeak || len(m.items) > m.peak/sparseness {
		return
	}
	smaller := make(map[K]V, len(m.items)) // A clone would be as large as the original.
	maps.Copy(smaller, m.items)
	m.items = smaller
	m.peak = len(smaller)
}

// All yields the items in no order. The map may be changed meanwhile, as Go's own may.
func (m *Map[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for key := range m.items {
			value, present := m.items[key] // The items may have moved since the loop began.
			if present && !yield(key, value) {
				return
			}
		}
	}
}

// Keys returns the keys in no order.
func (m *Map[K, V]) Keys() []K {
	keys := make([]K, 0, len(m.items))
	for key := range m.items {
		keys = append(keys, key)
	}
	return keys
}
