package planner_test

import (
	"maps"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/rules/field"
)

// requireRest judges a fleet that sends nothing more.
func (f *fleet) requireRest() {
	if slices.ContainsFunc(f.tenants, func(t *tenant) bool { return t.problem != nil }) {
		return // Only this leader knows what room that one may take up.
	}
	if f.atLimit {
		return // The planner does not hear of that. A controller enters maintenance, or names the limit.
	}
	var all []*planner.Resource
	for _, t := range f.tenants {
		all = append(all, t.reread())
	}
	fresh := planner.PlanAll(f.cluster, all, nil)
	for _, t := range f.tenants {
		if wanted := fresh[t.name].Wanted(); len(wanted) > 0 {
			f.Fatalf("a new leader wants %v\n%s", wanted, f)
		}
		for _, shortage := range t.result.Shortages() {
			f.judgeShortage(t, shortage)
		}
		if t.moves() {
			f.requirePlaced(t)
		}
	}
	for _, instance := range f.cluster.Names {
		for _, key := range f.keys {
			if _, known := f.capacities[instance][key]; known && f.free(instance, key) < 0 {
				f.requireNoRelief(instance, key)
			}
		}
	}
}

// promised returns the partitions that have a place on an instance, and no replica there yet.
func (t *tenant) promised(instance string) (partitions []string) {
	for _, s := range t.result.Shortages() {
		if s.Waits && s.Instance == instance {
			partitions = append(partitions, s.Partition)
		}
	}
	for partition, list := range t.result.Lists() {
		if slices.Contains(list, instance) && t.states[instance][partition] == "" {
			partitions = append(partitions, partition)
		}
	}
	slices.Sort(partitions)
	return slices.Compact(partitions)
}

// unpromised is what is free, less what is promised.
func (f *fleet) unpromised(instance, key string) int {
	free := f.free(instance, key)
	for _, t := range f.tenants {
		for _, partition := range t.promised(instance) {
			free -= t.weight(partition, key)
		}
	}
	return free
}

// moves reports a FULL_AUTO tenant whose moves are not halted, as two partitions in ERROR halt them.
func (t *tenant) moves() bool {
	failed := 0
	for _, states := range t.view() {
		failed += min(count(states, helix.Error), 1)
	}
	return t.auto && t.ideal != nil && t.problem == nil && failed < 2
}

func (f *fleet) judgeShortage(t *tenant, s planner.Shortage) {
	lacks := t.weight(s.Partition, s.Key) - f.free(s.Instance, s.Key)
	most := lacks
	if !s.Waits { // Some of the room may be kept for replicas that have yet to be made.
		most = t.weight(s.Partition, s.Key) - f.unpromised(s.Instance, s.Key)
	}
	if int(s.Lacks) < lacks || int(s.Lacks) > most {
		f.Fatalf("%s: %v, but it lacks %d\n%s", t.name, s, lacks, f)
	}
	mirrors := f.cluster.Instances[s.Instance].Config.Operation() == instanceconfig.SwapIn
	mayHaveData := t.mayHaveData(planner.Replica{Instance: s.Instance, Partition: s.Partition})
	if s.Waits && t.auto && !mirrors && !mayHaveData {
		f.Fatalf("%s: %v, which nothing will make\n%s", t.name, s, f)
	}
	if _, known := f.capacities[s.Instance][s.Key]; known && s.Waits && f.couldFit(s.Instance) {
		f.requireNoRelief(s.Instance, s.Key)
	}
}

// couldFit reports whether an instance has the capacity for all of its replicas that cannot move.
func (f *fleet) couldFit(instance string) bool {
	return !slices.ContainsFunc(f.limitedKeys(), func(key string) bool {
		free := f.unpromised(instance, key)
		for _, t := range f.tenants {
			for _, partition := range t.held(instance) {
				if t.auto && t.lists(partition) && t.weights != nil {
					free += t.weight(partition, key)
				}
			}
		}
		return free < 0
	})
}

// sound returns a partition's instances, and whether it has some and all of them serve.
func (t *tenant) sound(partition string) ([]string, bool) {
	states := t.view()[partition]
	serving := count(states, helix.Master, helix.Slave, helix.Online)
	return slices.Sorted(maps.Keys(states)), serving > 0 && serving == len(states)
}

// takerOf returns an instance that could plainly have a replica beside some others, or "".
func (f *fleet) takerOf(t *tenant, partition string, others []string) string {
	for _, instance := range f.emptiest(t, partition, others) {
		limit := t.number(field.MaxPartitionsPerInstance)
		full := limit > 0 && len(t.states[instance])+len(t.promised(instance)) >= limit
		for _, key := range f.limitedKeys() {
			weight := t.weight(partition, key)
			full = full || (weight > 0 && weight > f.unpromised(instance, key))
		}
		if !full && t.states[instance][partition] == "" {
			return instance
		}
	}
	return ""
}

// requirePlaced fails if a replica is missing, or is where it should not be, and plainly fits elsewhere.
func (f *fleet) requirePlaced(t *tenant) {
	for _, partition := range t.ideal.Partitions() {
		instances, sound := t.sound(partition)
		isNew := len(instances) == 0 && len(t.holders[partition].Marks) == 0
		if !sound && !isNew {
			continue
		}
		staying := slices.DeleteFunc(instances, func(instance string) bool { return !f.keeps(t, instance) })
		if taker := f.takerOf(t, partition, staying); taker != "" && len(staying) < t.replicas() {
			f.Fatalf("%s: %s lacks a replica that fits on %s\n%s", t.name, partition, taker, f)
		}
		for _, instance := range staying {
			others := except(staying, instance)
			taker := f.takerOf(t, partition, others)
			if taker != "" && f.crowd(others, taker) < f.crowd(others, instance) {
				f.Fatalf("%s: %s crowds a zone, and fits on %s\n%s", t.name, partition, taker, f)
			}
		}
	}
}

// requireNoRelief fails if a single move would free some of a key on an instance.
func (f *fleet) requireNoRelief(instance, key string) {
	for _, t := range f.tenants {
		for _, partition := range t.held(instance) {
			instances, sound := t.sound(partition)
			if !t.moves() || !t.lists(partition) || !sound || t.weight(partition, key) == 0 {
				continue
			}
			staying := slices.DeleteFunc(slices.Clone(instances), func(i string) bool { return !f.keeps(t, i) })
			if len(staying) < t.replicas() || !slices.Contains(staying, instance) {
				continue // It would keep the old replica too.
			}
			others := except(staying, instance)
			taker := f.takerOf(t, partition, others)
			if taker != "" && f.crowd(others, taker) <= f.crowd(others, instance) {
				f.Fatalf("%s lacks %s, and %s of %s could move to %s\n%s", instance, key, partition, t.name, taker, f)
			}
		}
	}
}
