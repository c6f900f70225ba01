package planner_test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
)

// This file judges a fleet by its own arithmetic, and by none of the planner's.

func (t *tenant) lists(partition string) bool { return t.ideal != nil && t.ideal.Has(partition) }

func (t *tenant) number(name string) int {
	n, _ := strconv.Atoi(t.ideal.Field(name)) // It is 0 if it is not set.
	return n
}

func (t *tenant) replicas() int { return t.number(field.Replicas) }

// makes reports whether a message brings a replica into being.
func (t *tenant) makes(m planner.Pending) bool {
	return m.Kind == planner.Transition && m.To != helix.Dropped && t.states[m.Instance][m.Partition] == ""
}

// held returns the partitions that take up room on an instance.
func (t *tenant) held(instance string) []string {
	partitions := slices.Sorted(maps.Keys(t.states[instance]))
	for _, m := range t.queue {
		if m.Instance == instance && t.makes(m) {
			partitions = append(partitions, m.Partition)
		}
	}
	return partitions
}

// free returns what is left of a key on an instance. The cluster's limit on replicas is a key too.
func (f *fleet) free(instance, key string) int {
	free := f.capacities[instance][key]
	if key == field.MaxPartitionsPerInstance {
		free, _ = f.cluster.Settings.ReplicaLimit()
	}
	for _, t := range f.tenants {
		for _, partition := range t.held(instance) {
			free -= t.weight(partition, key)
		}
	}
	return free
}

func (t *tenant) weight(partition, key string) int {
	if key == field.MaxPartitionsPerInstance {
		return 1
	}
	return t.weights[partition][key]
}

func (f *fleet) limitedKeys() []string {
	if _, limited := f.cluster.Settings.ReplicaLimit(); limited {
		return append(slices.Clone(f.keys), field.MaxPartitionsPerInstance)
	}
	return f.keys
}

func (f *fleet) zone(instance string) string {
	if !f.cluster.Settings.Topology.Aware {
		return instance
	}
	domain, err := f.cluster.Instances[instance].Config.Domain()
	require.NoError(f, err)
	return domain["zone"]
}

// crowd counts those of some instances that are in the zone of another.
func (f *fleet) crowd(among []string, instance string) (n int) {
	for _, other := range among {
		if f.zone(other) == f.zone(instance) {
			n++
		}
	}
	return n
}

// keeps reports whether a FULL_AUTO tenant's replicas may stay on an instance.
func (f *fleet) keeps(t *tenant, instance string) bool {
	config := f.cluster.Instances[instance].Config
	tagged := t.ideal.Field(field.GroupTag) == "" || slices.Contains(config.Tags(), tag)
	return f.live(instance) && config.Operation() == instanceconfig.Enable && tagged
}

func (t *tenant) isDisabled(partition, instance string) bool {
	return slices.Contains(t.cluster.Instances[instance].Config.DisabledPartitions()[t.name], partition)
}

// mayGet reports whether an instance may get a new replica, if it has room.
func (f *fleet) mayGet(t *tenant, partition, instance string) bool {
	capable := t.ideal.Field(field.RequiredCapabilities) == "" || f.revisions.Revision(instance, capability) > 0
	hasCapacity := t.weights == nil || len(f.capacities[instance]) > 0
	return f.keeps(t, instance) && capable && hasCapacity && !t.isDisabled(partition, instance)
}

// emptiest returns the instances that may get a replica, in the zones that have fewest of some others.
func (f *fleet) emptiest(t *tenant, partition string, others []string) []string {
	open := slices.DeleteFunc(slices.Clone(f.cluster.Names), func(instance string) bool {
		return slices.Contains(others, instance) || !f.mayGet(t, partition, instance)
	})
	least := len(others)
	for _, instance := range open {
		least = min(least, f.crowd(others, instance))
	}
	return slices.DeleteFunc(open, func(instance string) bool { return f.crowd(others, instance) > least })
}

func except(instances []string, one string) []string {
	return slices.DeleteFunc(slices.Clone(instances), func(instance string) bool { return instance == one })
}

// judge holds a tenant's newly queued messages to the hard rules.
func (f *fleet) judge(t *tenant, sent []planner.Pending) {
	if len(sent) == 0 {
		return
	}
	t.requireBounds()
	if t.ideal != nil {
		isDeleted := func(m planner.Pending) bool { return !t.lists(m.Partition) }
		t.requireCopiesKept(slices.DeleteFunc(slices.Clone(sent), isDeleted))
	}
	for _, m := range sent {
		if !t.makes(m) {
			continue
		}
		for _, key := range f.limitedKeys() {
			if t.weight(m.Partition, key) > 0 && f.free(m.Instance, key) < 0 {
				f.Fatalf("%s: %v passes the capacity of %s\n%s", t.name, m, key, f)
			}
		}
		if t.holders[m.Partition].Marks[m.Instance] == "" && f.storage == rules.Local {
			f.Fatalf("%s: %v is not in the record of holders\n%s", t.name, m, f)
		}
		mirrors := f.cluster.Instances[m.Instance].Config.Operation() == instanceconfig.SwapIn
		if t.auto && !mirrors && !f.mayGet(t, m.Partition, m.Instance) && !t.mayHaveData(m.Replica) {
			f.Fatalf("%s: %v is for an instance that may not have it\n%s", t.name, m, f)
		}
		if t.auto && !mirrors && !t.begun[m.Replica] && !t.mayHaveData(m.Replica) {
			f.judgeSpread(t, m)
		}
		t.begun[m.Replica] = true
	}
}

// mayHaveData reports a first copy whose load was recorded in an earlier pass. The rules that keep
// data come first, so it is loaded wherever it is.
func (t *tenant) mayHaveData(replica planner.Replica) bool {
	entry, _ := t.read.Holders.Get(replica.Partition)
	return entry.Marks[replica.Instance] == holders.First
}

// judgeSpread holds a new replica of a FULL_AUTO tenant to its limit and to the zones.
func (f *fleet) judgeSpread(t *tenant, m planner.Pending) {
	lists := maps.Collect(t.result.Lists())
	if limit := t.number(field.MaxPartitionsPerInstance); limit > 0 {
		leaves := func(partition string) bool { return !slices.Contains(lists[partition], m.Instance) }
		toStay := slices.DeleteFunc(t.held(m.Instance), leaves)
		if len(toStay) > limit {
			f.Fatalf("%s: %v passes its limit\n%s", t.name, m, f)
		}
		return // Zones give way to that.
	}
	others := slices.DeleteFunc(except(lists[m.Partition], m.Instance), func(instance string) bool {
		isSurplus := slices.Index(lists[m.Partition], instance) >= t.replicas() // As after a failed move.
		return isSurplus || !f.keeps(t, instance)
	})
	noWorse := false // Than where a replica is that it replaces.
	for holder := range t.view()[m.Partition] {
		leaves := !slices.Contains(others, holder)
		noWorse = noWorse || (leaves && f.crowd(others, holder) >= f.crowd(others, m.Instance))
	}
	if !noWorse && !slices.Contains(f.emptiest(t, m.Partition, others), m.Instance) {
		f.Fatalf("%s: %v crowds a zone\n%s", t.name, m, f)
	}
}

// String describes the fleet for a failure.
func (f *fleet) String() string {
	var b strings.Builder
	for _, name := range f.cluster.Names {
		config := f.cluster.Instances[name].Config
		fmt.Fprint(&b, name, " live=", f.live(name), " ", config.Operation(), " zone=", f.zone(name), config.Tags(),
			f.revisions.Revision(name, capability), config.DisabledPartitions(), f.capacities[name], " free")
		for _, key := range f.limitedKeys() {
			fmt.Fprint(&b, " ", f.free(name, key))
		}
		fmt.Fprintln(&b)
	}
	for _, t := range f.tenants {
		fmt.Fprintln(&b, t.name, t.result.Err)
		view, lists := t.view(), maps.Collect(t.result.Lists())
		if t.ideal != nil {
			fmt.Fprintln(&b, " ", t.ideal.View().Fields())
		}
		for n := range mostPartitions {
			if p := storedPartition(n); t.lists(p) || view[p] != nil {
				fmt.Fprintln(&b, " ", p, t.weights[p], view[p], "to", lists[p], t.holders[p].Marks)
			}
		}
	}
	return b.String()
}
