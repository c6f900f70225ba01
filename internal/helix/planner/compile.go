package planner

import (
	"cmp"
	"errors"
	"fmt"
	"maps"

	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/pmap"
)

// compile makes the result: the base, with the new plans in place of those that they replace.
func (p *planning) compile() {
	result, base := p.result, p.base
	result.Holders = p.compileHolders()
	result.partitions = p.subset(base.partitions, func(*partition) bool { return true })
	result.unlisted = p.subset(base.unlisted, func(part *partition) bool { return !part.listed })
	result.unrecorded = p.subset(base.unrecorded, func(part *partition) bool { return part.unrecorded })
	result.overdue = p.subset(base.overdue, func(part *partition) bool { return part.overdue })
	result.troubled = p.subset(base.troubled, func(part *partition) bool { return part.problem != nil })
	result.timed = p.subset(base.timed, func(part *partition) bool { return !part.wake.IsZero() })
	result.purging = p.subset(base.purging, func(part *partition) bool { return len(part.purge) > 0 })
	result.running = base.running.with(p.partitions, func(part *partition) []Send { return part.running })
	result.wanted = base.wanted.with(p.partitions, func(part *partition) []Send { return part.wanted })
	result.offered = result.wanted
	result.failed = p.countFailed()
	result.unrevised = p.isUnrevised()
	result.ask = cmp.Or(p.asked, base.ask)
	if p.asked == nil && base.ask != nil {
		result.unasked = p.subset(base.unasked, func(*partition) bool { return true })
	}
	p.compileInstances()
	p.compileUse()

	for _, part := range result.timed.All() {
		result.wakeAt(part.wake)
	}
	for _, part := range result.purging.All() {
		result.Purge = append(result.Purge, part.purge...)
	}
	if first, found := result.troubled.First(); found && result.Err == nil {
		result.Err = first.problem
	}
	if errors.Is(result.Err, errHalted) {
		result.Err = fmt.Errorf("%w, since %d partitions have a replica in ERROR", result.Err, result.failed)
	}
	for _, part := range p.partitions {
		part.replaces = nil
	}
}

// subset brings up to date the base's set of the partitions that meet a condition.
func (p *planning) subset(set pmap.Sorted[*partition], meets func(*partition) bool) pmap.Sorted[*partition] {
	var edits []pmap.Edit[*partition]
	for _, part := range p.partitions {
		belongs := !part.gone && meets(part)
		belonged := part.replaces != nil && meets(part.replaces)
		if belongs || belonged {
			edits = append(edits, pmap.Edit[*partition]{Key: part.name, Value: part, Delete: !belongs})
		}
	}
	return set.With(edits)
}

// compileHolders also notes which partitions the stored record disagrees with.
func (p *planning) compileHolders() holders.Index {
	index := p.resource.Holders
	if p.amends() {
		index = p.base.Holders
	}
	var edits []pmap.Edit[holders.Entry]
	for _, part := range p.partitions {
		part.unrecorded = !part.agreesWith(p.resource.Holders)
		part.overdue = part.unrecorded && part.outdates(p.resource.Holders)
		if !part.agreesWith(index) {
			edits = append(edits, pmap.Edit[holders.Entry]{Key: part.name, Value: part.Entry, Delete: !part.hasEntry})
		}
	}
	return index.With(edits)
}

func (part *partition) agreesWith(index holders.Index) bool {
	entry, has := index.Get(part.name)
	return has == part.hasEntry && (!has || entry.Equal(part.Entry))
}

// outdates reports whether an index calls a copy current that the plan does not.
func (part *partition) outdates(index holders.Index) bool {
	entry, _ := index.Get(part.name)
	for instance, mark := range entry.Marks {
		if mark == holders.Current && (!part.hasEntry || part.Marks[instance] != holders.Current) {
			return true
		}
	}
	return false
}

// compileInstances counts by instance, and notes how those were that the result depends on.
func (p *planning) compileInstances() {
	result := p.result
	result.dependents, result.load = Load{}, Load{}
	maps.Copy(result.dependents, p.base.dependents)
	maps.Copy(result.load, p.base.load)
	_, limited := p.cluster.Settings.ReplicaLimit()
	for _, part := range p.partitions {
		if limited {
			p.noteStaying(part)
		}
		if part.replaces != nil {
			result.tally(part.replaces, -1)
		}
		if !part.gone {
			result.tally(part, 1)
		}
	}
	isZero := func(_ string, n int) bool { return n == 0 }
	maps.DeleteFunc(result.dependents, isZero)
	maps.DeleteFunc(result.load, isZero)

	result.premises.instances = make(map[string]sighting, len(result.dependents))
	for instance := range result.dependents {
		result.premises.instances[instance] = p.sight(instance)
	}
}

// tally adds a partition to the counts by instance, or with -1 takes it out.
func (r *Result) tally(part *partition, sign int) {
	for _, instance := range part.absent {
		r.dependents[instance] += sign
	}
	for _, replica := range part.replicas {
		r.dependents[replica.Name] += sign
		if replica.stays {
			r.load[replica.Name] += sign
		}
	}
}
