// Package pmap is a persistent map with string keys. An update copies a few
// small nodes and shares the rest, so that a snapshot, and the difference of two
// snapshots, cost what changed.
package pmap

import (
	"hash/maphash"
	"iter"
	"math/bits"
	"slices"
)

// A Map is an immutable hash trie. The zero value is empty.
type Map[V comparable] struct {
	root *node[V]
	size int
}

// A node has a slot for each set bit of taken. Once the hash is used up, a node
// is a plain list of the keys that collide.
type node[V comparable] struct {
	taken uint32
	slots []slot[V]
}

// A slot holds an entry, or else a subtree.
type slot[V comparable] struct {
	key   string
	value V
	sub   *node[V]
}

const (
	levelBits = 5
	hashBits  = 60
)

var seed = maphash.MakeSeed()

func hash(key string) uint64 { return maphash.String(seed, key) }

// locate returns where key is or would be in n, and its bit of n.taken.
func (n *node[V]) locate(key string, h uint64, shift int) (i int, bit uint32, taken bool) {
	if shift >= hashBits {
		i = slices.IndexFunc(n.slots, func(s slot[V]) bool { return s.key == key })
		return max(i, 0), 0, i >= 0
	}
	bit = 1 << (h >> shift % (1 << levelBits))
	return bits.OnesCount32(n.taken & (bit - 1)), bit, n.taken&bit != 0
}

// Len returns the number of entries.
func (m Map[V]) Len() int { return m.size }

// Get returns key's value.
func (m Map[V]) Get(key string) (V, bool) { return m.root.get(key, hash(key), 0) }

func (n *node[V]) get(key string, h uint64, shift int) (none V, ok bool) {
	for ; n != nil; shift += levelBits {
		i, _, taken := n.locate(key, h, shift)
		if !taken {
			break
		}
		s := &n.slots[i]
		if s.sub == nil && s.key == key {
			return s.value, true
		}
		n = s.sub
	}
	return none, false
}

// Set returns the map with key set to value.
func (m Map[V]) Set(key string, value V) Map[V] {
	root, added := m.root.set(slot[V]{key: key, value: value}, hash(key), 0)
	if added {
		m.size++
	}
	return Map[V]{root, m.size}
}

func (n *node[V]) set(entry slot[V], h uint64, shift int) (_ *node[V], added bool) {
	if n == nil {
		n = &node[V]{}
	}
	i, bit, taken := n.locate(entry.key, h, shift)
	if !taken {
		return &node[V]{n.taken | bit, slices.Concat(n.slots[:i], []slot[V]{entry}, n.slots[i:])}, true
	}
	if old := n.slots[i]; old.sub != nil || old.key != entry.key {
		sub := old.sub
		if sub == nil {
			sub, _ = sub.set(old, hash(old.key), shift+levelBits)
		}
		sub, added = sub.set(entry, h, shift+levelBits)
		entry = slot[V]{sub: sub}
	}
	return n.with(i, entry), added
}

func (n *node[V]) with(i int, s slot[V]) *node[V] {
	slots := slices.Clone(n.slots)
	slots[i] = s
	return &node[V]{n.taken, slots}
}

// Delete returns the map without key.
func (m Map[V]) Delete(key string) Map[V] {
	if _, ok := m.Get(key); !ok {
		return m
	}
	return Map[V]{m.root.delete(key, hash(key), 0), m.size - 1}
}

func (n *node[V]) delete(key string, h uint64, shift int) *node[V] {
	i, bit, _ := n.locate(key, h, shift)
	if sub := n.slots[i].sub; sub != nil {
		if sub = sub.delete(key, h, shift+levelBits); sub != nil {
			return n.with(i, slot[V]{sub: sub})
		}
	}
	if len(n.slots) == 1 {
		return nil
	}
	return &node[V]{n.taken &^ bit, slices.Concat(n.slots[:i], n.slots[i+1:])}
}

// All yields the entries in no particular order.
func (m Map[V]) All() iter.Seq2[string, V] {
	return func(yield func(string, V) bool) { slot[V]{sub: m.root}.walk(m.root != nil, yield) }
}

func (s slot[V]) walk(taken bool, yield func(string, V) bool) bool {
	if !taken {
		return true
	}
	if s.sub == nil {
		return yield(s.key, s.value)
	}
	for _, child := range s.sub.slots {
		if !child.walk(true, yield) {
			return false
		}
	}
	return true
}

// Keys returns the keys, sorted.
func (m Map[V]) Keys() []string {
	keys := make([]string, 0, m.size)
	for key := range m.All() {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	return keys
}

// Diff yields the keys that were added, changed or removed since an older map,
// in no particular order. It skips the subtrees that the two share.
func (m Map[V]) Diff(since Map[V]) iter.Seq[string] {
	return func(yield func(string) bool) {
		d := differ[V]{m, since, yield}
		d.slots(slot[V]{sub: m.root}, m.root != nil, slot[V]{sub: since.root}, since.root != nil, 0)
	}
}

type differ[V comparable] struct {
	now, then Map[V]
	yield     func(string) bool
}

// slots compares one place in the two tries. Shift is that of their subtrees.
func (d differ[V]) slots(now slot[V], hasNow bool, then slot[V], hasThen bool, shift int) bool {
	if hasNow == hasThen && now == then {
		return true
	}
	if now.sub == nil || then.sub == nil || shift >= hashBits {
		return now.walk(hasNow, d.ifChanged) && then.walk(hasThen, d.ifRemoved)
	}
	for rest := now.sub.taken | then.sub.taken; rest != 0; rest &= rest - 1 {
		a, hasA := now.sub.at(rest & -rest)
		b, hasB := then.sub.at(rest & -rest)
		if !d.slots(a, hasA, b, hasB, shift+levelBits) {
			return false
		}
	}
	return true
}

func (n *node[V]) at(bit uint32) (slot[V], bool) {
	if n.taken&bit == 0 {
		return slot[V]{}, false
	}
	return n.slots[bits.OnesCount32(n.taken&(bit-1))], true
}

func (d differ[V]) ifChanged(key string, value V) bool {
	old, ok := d.then.Get(key)
	return ok && old == value || d.yield(key)
}

func (d differ[V]) ifRemoved(key string, _ V) bool {
	_, ok := d.now.Get(key)
	return ok || d.yield(key)
}
