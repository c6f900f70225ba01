package planner

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/pmap"
)

// A layout fits in the end, but a replica may have to wait for others to leave. And not every
// replica has a layout. So the rule that no capacity is passed has its home here: a transition
// that would make a replica is withheld until its instance has room.

// A Shortage is a replica that an instance has no room for.
type Shortage struct {
	Partition string
	// Instance is the one that is nearest to having room. It lacks so much of a key.
	Instance string
	Key      string
	Lacks    int64
	// Waits says that the replica has its place there, and is held back until there is room.
	Waits bool
}

func (s Shortage) String() string {
	if s.Waits {
		return fmt.Sprintf("partition %q waits for room on instance %q, which lacks %d of %q",
			s.Partition, s.Instance, s.Lacks, s.Key)
	}
	return fmt.Sprintf("a replica of partition %q fits nowhere: the nearest is instance %q, which lacks %d of %q",
		s.Partition, s.Instance, s.Lacks, s.Key)
}

// Shortages returns the replicas that do not fit, by partition.
func (r *Result) Shortages() []Shortage {
	shortages := slices.Clone(r.waiting)
	for name := range r.troubled.All() {
		if shortage := r.layout.placeOf(name).shortage; shortage != nil {
			shortages = append(shortages, *shortage)
		}
	}
	slices.SortStableFunc(shortages, func(a, b Shortage) int { return strings.Compare(a.Partition, b.Partition) })
	return shortages
}

// A blockage is a wanted transition that has to wait for room.
type blockage struct {
	Shortage
	lane lane
}

// blockages holds those by resource.
type blockages map[string][]blockage

// lackingRoom finds the wanted transitions that would pass a capacity. What room there is goes
// to the most urgent first, as in [Admit].
func (r *round) lackingRoom() blockages {
	blocked := blockages{}
	keys := r.cluster.Settings.Capacities.Keys
	if len(keys) == 0 {
		return blocked
	}
	results := r.jointResults()
	free := r.freeWhereTight(results)
	if len(free) == 0 {
		return blocked
	}
	slices.SortStableFunc(results, func(a, b *Result) int { return cmp.Compare(b.priority, a.priority) })
	for _, urgency := range []urgency{failOver, recovery, balance} {
		isSafe := func(l lane) bool { return l.urgency != urgency || !l.makes || free[l.instance] == nil }
		for _, result := range results {
			name := result.Resource.Name
			result.wanted.without(isSafe).merge(func(l lane, s *Send) bool {
				part, _ := result.partitions.Get(s.Partition)
				key, lacks := takeRoom(free[s.Instance], part.weight)
				if lacks > 0 {
					shortage := Shortage{Partition: s.Partition, Instance: s.Instance, Key: keys[key], Lacks: lacks}
					shortage.Waits = true
					blocked[name] = append(blocked[name], blockage{Shortage: shortage, lane: l})
				}
				return true
			})
		}
	}
	return blocked
}

// freeWhereTight returns the free capacity of the instances that lack room for all that they are
// to load. Only there does it matter which come first.
func (r *round) freeWhereTight(results []*Result) map[string]rules.Amounts {
	making := Use{}
	for _, result := range results {
		making.Add(result.making)
	}
	if len(making) == 0 {
		return nil
	}
	held := Use{}
	for _, result := range results {
		held.Add(result.held)
	}
	tight := map[string]rules.Amounts{}
	for instance, weight := range making {
		free := make(rules.Amounts, len(weight))
		for k, capacity := range r.cluster.Capacity(instance) {
			free[k] = max(capacity, 0)
		}
		for k, amount := range held[instance] {
			free[k] -= amount
		}
		if _, lacks := takeRoom(slices.Clone(free), weight); lacks > 0 {
			tight[instance] = free
		}
	}
	return tight
}

// takeRoom takes a weight out of the free capacity. If it does not fit, it returns the first
// key that it lacks, and how much.
func takeRoom(free, weight rules.Amounts) (key int, lacks int64) {
	for k, amount := range weight {
		if amount > 0 && amount > free[k] {
			return k, amount - free[k]
		}
	}
	for k, amount := range weight {
		free[k] -= amount
	}
	return 0, 0
}

// unmark plans again the new partitions whose first loads are blocked, so that the record of holders
// does not name those. It would bind a partition to an instance that has no room, and never had
// its data. It reports whether there were any.
func (r *round) unmark(blocked blockages) (found bool) {
	for name, blockages := range blocked {
		result := r.latest(name)
		unmarked := map[Replica]bool{}
		var partitions []string
		for _, b := range blockages {
			planned, _ := result.Holders.Get(b.Partition)
			stored, _ := result.Resource.Holders.Get(b.Partition)
			if planned.Marks[b.Instance] == holders.First && stored.Marks[b.Instance] != holders.First {
				unmarked[Replica{Instance: b.Instance, Partition: b.Partition}] = true
				partitions = append(partitions, b.Partition)
			}
		}
		if len(unmarked) == 0 {
			continue
		}
		p := r.resume(result)
		p.result.unmarked = unmarked
		p.include(partitions)
		r.results[name] = p.finish()
		r.results[name].unrevised = result.unrevised
		found = true
	}
	return found
}

// withhold withdraws the blocked transitions. That is no problem while others are under way,
// which may make room.
func (r *round) withhold(blocked blockages) {
	if len(blocked) == 0 {
		return
	}
	stalled := !slices.ContainsFunc(r.jointResults(), func(result *Result) bool { return result.moving(blocked) })
	for name, blockages := range blocked {
		result := r.own(name)
		withdrawals := map[lane][]pmap.Edit[*Send]{}
		result.waiting = nil
		for _, b := range blockages {
			withdrawals[b.lane] = append(withdrawals[b.lane], pmap.Edit[*Send]{Key: b.Partition, Delete: true})
			result.waiting = append(result.waiting, b.Shortage)
		}
		result.offered = result.offered.edited(withdrawals)
		if stalled && result.Err == nil {
			result.Err = errors.New(result.waiting[0].String())
		}
	}
}
