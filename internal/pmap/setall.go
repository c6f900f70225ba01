package pmap

import (
	"cmp"
	"math/bits"
	"slices"
)

// SetAll returns the map with each of some keys set. It copies a node once, however many
// of them pass through it.
func (m Map[V]) SetAll(values map[string]V) Map[V] {
	if len(values) == 0 {
		return m
	}
	entries := make([]hashed[V], 0, len(values))
	for key, value := range values {
		entries = append(entries, hashed[V]{slot: slot[V]{key: key, value: value}, hash: hash(key)})
	}
	root, added := m.root.setAll(entries, 0)
	return Map[V]{root: root, size: m.size + added}
}

// A hashed is an entry with its key's hash.
type hashed[V comparable] struct {
	slot slot[V]
	hash uint64
}

func (h hashed[V]) bit(shift int) uint32 { return 1 << ((h.hash >> shift) & levelMask) }

// setAll returns a copy of n, which may be nil, with entries in it. It reorders them.
func (n *node[V]) setAll(entries []hashed[V], shift int) (_ *node[V], added int) {
	if len(entries) == 1 || shift >= hashBits {
		for _, e := range entries {
			var isNew bool
			n, isNew = n.set(e.slot, e.hash, shift)
			if isNew {
				added++
			}
		}
		return n, added
	}
	if n == nil {
		n = &node[V]{}
	}
	slices.SortFunc(entries, func(a, b hashed[V]) int { return cmp.Compare(a.bit(shift), b.bit(shift)) })
	result := &node[V]{taken: n.taken}
	for _, e := range entries {
		result.taken |= e.bit(shift)
	}
	result.slots = make([]slot[V], 0, bits.OnesCount32(result.taken))
	for rest := result.taken; rest != 0; rest &= rest - 1 {
		bit := rest & -rest
		count := 0
		for count < len(entries) && entries[count].bit(shift) == bit {
			count++
		}
		filled, more := fill(n.slotAt(bit), entries[:count], shift+levelBits)
		result.slots = append(result.slots, filled)
		added += more
		entries = entries[count:]
	}
	return result, added
}

// fill returns what a slot, which is nil if it is not taken, becomes with entries in it.
// Shift is that of its subtree.
func fill[V comparable](old *slot[V], entries []hashed[V], shift int) (_ slot[V], added int) {
	var sub *node[V]
	switch {
	case len(entries) == 0:
		return *old, 0
	case old == nil && len(entries) == 1:
		return entries[0].slot, 1
	case old == nil:
	case old.sub != nil:
		sub = old.sub
	case len(entries) == 1 && old.key == entries[0].slot.key:
		return entries[0].slot, 0
	default:
		sub, _ = sub.set(*old, hash(old.key), shift)
	}
	sub, added = sub.setAll(entries, shift)
	return slot[V]{sub: sub}, added
}
