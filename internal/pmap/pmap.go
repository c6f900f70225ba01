// Package pmap is a persistent map with string keys. An update copies a few
// small nodes and shares the rest, so that a snapshot, and the difference of two
// snapshots, cost what changed.
//
// The map is a hash array mapped trie. Each level of the trie uses the next five bits of
// a key's hash to choose among 32 slots, and stores only the slots that are taken. An entry
// moves down a level when another key wants its slot.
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

// A node has a slot for each set bit of taken, in the bits' order, and is never empty.
// Once the hash is used up, a node is a plain list of the keys that collide.
//
// Its methods take a key, the key's hash, and shift: how many bits of the hash the
// levels above have used.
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
	levelMask = 1<<levelBits - 1
	hashBits  = 60 // as many of the 64 as make whole levels
)

var seed = maphash.MakeSeed()

func hash(key string) uint64 { return maphash.String(seed, key) }

// A place is where a key is, or would go, in a node.
type place struct {
	index int    // in slots
	bit   uint32 // of taken; 0 in a list of collisions
	taken bool   // a slot is there, though it may hold another key
}

func (n *node[V]) locate(key string, h uint64, shift int) place {
	if shift >= hashBits {
		index := slices.IndexFunc(n.slots, func(s slot[V]) bool { return s.key == key })
		return place{index: max(index, 0), taken: index >= 0}
	}
	return n.placeOf(1 << ((h >> shift) & levelMask))
}

// placeOf finds a slot's index by counting the taken slots before it.
func (n *node[V]) placeOf(bit uint32) place {
	return place{index: bits.OnesCount32(n.taken & (bit - 1)), bit: bit, taken: n.taken&bit != 0}
}

// Len returns the number of entries.
func (m Map[V]) Len() int { return m.size }

// Get returns key's value.
func (m Map[V]) Get(key string) (V, bool) { return m.root.get(key, hash(key), 0) }

func (n *node[V]) get(key string, h uint64, shift int) (none V, ok bool) {
	for ; n != nil; shift += levelBits {
		at := n.locate(key, h, shift)
		if !at.taken {
			break
		}
		s := &n.slots[at.index]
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
	return Map[V]{root: root, size: m.size}
}

// set returns a copy of n, which may be nil, with entry in it.
func (n *node[V]) set(entry slot[V], h uint64, shift int) (_ *node[V], added bool) {
	if n == nil {
		n = &node[V]{}
	}
	at := n.locate(entry.key, h, shift)
	if !at.taken {
		slots := slices.Concat(n.slots[:at.index], []slot[V]{entry}, n.slots[at.index:])
		return &node[V]{taken: n.taken | at.bit, slots: slots}, true
	}
	old := n.slots[at.index]
	if old.sub == nil && old.key == entry.key {
		return n.with(at.index, entry), false
	}
	sub := old.sub
	if sub == nil {
		// Another key has the slot, and both go down a level.
		sub, _ = sub.set(old, hash(old.key), shift+levelBits)
	}
	sub, added = sub.set(entry, h, shift+levelBits)
	return n.with(at.index, slot[V]{sub: sub}), added
}

// with returns a copy of n with one slot replaced.
func (n *node[V]) with(index int, s slot[V]) *node[V] {
	slots := slices.Clone(n.slots)
	slots[index] = s
	return &node[V]{taken: n.taken, slots: slots}
}

// Delete returns the map without key.
func (m Map[V]) Delete(key string) Map[V] {
	if _, ok := m.Get(key); !ok {
		return m
	}
	return Map[V]{root: m.root.delete(key, hash(key), 0), size: m.size - 1}
}

// delete returns a copy of n without key, which it must have, or nil if that leaves nothing.
func (n *node[V]) delete(key string, h uint64, shift int) *node[V] {
	at := n.locate(key, h, shift)
	if sub := n.slots[at.index].sub; sub != nil {
		rest := sub.delete(key, h, shift+levelBits)
		if rest != nil {
			return n.with(at.index, slot[V]{sub: rest})
		}
	}
	if len(n.slots) == 1 {
		return nil
	}
	slots := slices.Concat(n.slots[:at.index], n.slots[at.index+1:])
	return &node[V]{taken: n.taken &^ at.bit, slots: slots}
}

// All yields the entries in no particular order.
func (m Map[V]) All() iter.Seq2[string, V] {
	return func(yield func(string, V) bool) { m.top().walk(yield) }
}

// top returns the whole map as a slot, or nil if it is empty.
func (m Map[V]) top() *slot[V] {
	if m.root == nil {
		return nil
	}
	return &slot[V]{sub: m.root}
}

// walk yields the entries in s, which may be nil. It reports false once yield has.
func (s *slot[V]) walk(yield func(string, V) bool) bool {
	if s == nil {
		return true
	}
	if s.sub == nil {
		return yield(s.key, s.value)
	}
	for i := range s.sub.slots {
		if !s.sub.slots[i].walk(yield) {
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
		d := differ[V]{now: m, then: since, yield: yield}
		d.compare(m.top(), since.top(), 0)
	}
}

// A differ walks two maps side by side. Its methods report false once yield has.
type differ[V comparable] struct {
	now, then Map[V]
	yield     func(string) bool
}

// compare compares one place in the two tries, where nil is an empty slot. Shift is
// that of their subtrees.
func (d differ[V]) compare(now, then *slot[V], shift int) bool {
	inBoth := now != nil && then != nil
	if inBoth && *now == *then {
		return true
	}
	bothBranch := inBoth && now.sub != nil && then.sub != nil && shift < hashBits
	if !bothBranch {
		// The shapes differ, so each key here is looked up in the other map.
		if !now.walk(d.yieldIfChanged) {
			return false
		}
		return then.walk(d.yieldIfRemoved)
	}
	for rest := now.sub.taken | then.sub.taken; rest != 0; {
		bit := uint32(1) << bits.TrailingZeros32(rest)
		rest &^= bit
		if !d.compare(now.sub.slotAt(bit), then.sub.slotAt(bit), shift+levelBits) {
			return false
		}
	}
	return true
}

func (n *node[V]) slotAt(bit uint32) *slot[V] {
	at := n.placeOf(bit)
	if !at.taken {
		return nil
	}
	return &n.slots[at.index]
}

func (d differ[V]) yieldIfChanged(key string, value V) bool {
	old, had := d.then.Get(key)
	if had && old == value {
		return true
	}
	return d.yield(key)
}

func (d differ[V]) yieldIfRemoved(key string, _ V) bool {
	if _, kept := d.now.Get(key); kept {
		return true
	}
	return d.yield(key)
}
