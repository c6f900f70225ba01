package planner

import (
	"iter"
	"maps"
	"reflect"
	"slices"

	"github.com/strand/strand/internal/pmap"
)

// touches holds the partitions to plan again, each with the instances whose reports of it have changed.
type touches map[string][]string

func (t touches) add(partition string, reporters ...string) {
	t[partition] = append(t[partition], reporters...)
}

func (t touches) addAll(partitions iter.Seq[string], reporters ...string) {
	for partition := range partitions {
		t.add(partition, reporters...)
	}
}

// addWhere adds those of some partitions that meet a condition.
func (t touches) addWhere(among pmap.Sorted[*partition], meets func(*partition) bool) {
	for name, part := range among.All() {
		if meets(part) {
			t.add(name)
		}
	}
}

// touched finds the partitions whose plans in the base may no longer hold.
func (p *planning) touched() touches {
	now, then := p.result.premises, p.base.premises
	t := touches{}
	if now.ideal != then.ideal {
		t.addAll(now.ideal.Changes(then.ideal))
		// Whether one that is left out was deleted depends on how many are listed.
		t.addWhere(p.base.unlisted, func(*partition) bool { return true })
	}
	for instance := range differing(now.states, then.states) {
		t.addAll(now.states[instance].Changes(then.states[instance]), instance)
	}
	t.addAll(now.pending.changes(then.pending))
	t.addAll(now.holders.Changes(then.holders))
	for replica := range differing(now.warmUps, then.warmUps) {
		t.add(replica.Partition)
	}
	for instance := range eitherKeys(now.pasts, then.pasts) {
		t.addPast(now.pasts[instance], then.pasts[instance])
	}
	t.addAll(maps.Keys(p.base.sent))
	for replica := range p.base.unmarked {
		t.add(replica.Partition)
	}
	t.addWhere(p.base.timed, func(part *partition) bool { return !part.wake.After(now.now) })

	if altered := p.alteredInstances(); len(altered) > 0 {
		isAffected := func(part *partition) bool { return slices.ContainsFunc(altered, part.dependsOn) }
		t.addWhere(p.base.partitions, isAffected)
	}
	return t
}

// alteredInstances returns those that the base depends on, and that are not as they were.
func (p *planning) alteredInstances() []string {
	var altered []string
	for instance, seen := range p.base.premises.instances {
		if p.sight(instance) != seen {
			altered = append(altered, instance)
		}
	}
	return altered
}

func (t touches) addPast(now, then Past) {
	if reflect.DeepEqual(now, then) { // This is quick where the two share their parts.
		return
	}
	t.addAll(now.LastHeld.Changes(then.LastHeld))
	t.addAll(differing(now.Promoted, then.Promoted))
	t.addAll(differing(now.Testimony, then.Testimony))
}

// differing yields the keys that only one of two maps has, or whose values differ.
func differing[K, V comparable](a, b map[K]V) iter.Seq[K] {
	return func(yield func(K) bool) {
		for key := range eitherKeys(a, b) {
			x, inA := a[key]
			y, inB := b[key]
			if (inA != inB || x != y) && !yield(key) {
				return
			}
		}
	}
}

// eitherKeys yields each key of two maps once.
func eitherKeys[K comparable, V any](a, b map[K]V) iter.Seq[K] {
	return func(yield func(K) bool) {
		for key := range a {
			if !yield(key) {
				return
			}
		}
		for key := range b {
			if _, inA := a[key]; !inA && !yield(key) {
				return
			}
		}
	}
}
