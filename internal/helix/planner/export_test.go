package planner

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/strand/strand/internal/pmap"
)

// PlanAfresh is Plan with the memory of the previous result, and none of its partitions' plans.
func PlanAfresh(c *Cluster, r *Resource, previous *Result) *Result {
	memoryOnly := *cmp.Or(previous, &Result{})
	memoryOnly.premises = nil
	return Plan(c, r, &memoryOnly)
}

// PlanAllAfresh is PlanAll with the memory of the previous results, and nothing to take over from them.
func PlanAllAfresh(c *Cluster, changed []*Resource, previous map[string]*Result) map[string]*Result {
	memories := map[string]*Result{}
	for name, result := range previous {
		memoryOnly := *result
		memoryOnly.premises = nil
		memoryOnly.ask = nil
		memories[name] = &memoryOnly
	}
	return PlanAll(c, changed, memories)
}

// RevisionsRanOut reports whether the resource has had as many layouts in a row as it may.
func (r *Result) RevisionsRanOut() bool { return r.layout != nil && r.layout.revisions >= maxRevisions }

// Digest prints the parts of a result that a later call of PlanAll works on.
func (r *Result) Digest() string {
	digest := fmt.Sprint(r.Wanted(), r.Shortages(), r.Err, r.held, r.making, r.unrevised, r.homes)
	digest += fmt.Sprint(maps.Collect(r.Lists()))
	if r.ask != nil {
		digest += fmt.Sprint(r.ask.Resource)
	}
	return digest
}

// Contents returns all that a result says or hands on, by name, in forms that can be compared.
func (r *Result) Contents() map[string]any {
	contents := map[string]any{
		"partitions": maps.Collect(r.partitions.All()),
		"holders":    r.Holders.Record("db", 0),
		"wanted":     r.Wanted(),
		"purge":      r.Purge,
		"wake":       r.Wake,
		"error":      fmt.Sprint(r.Err, r.Stopped),
		"counts":     []any{r.listed, r.failed, r.halted, r.dependents, r.load, r.priority, r.throttled()},
		"lists":      maps.Collect(r.Lists()),
		"homes":      r.homes,
		"use":        []any{r.held, r.making, r.Shortages()},
	}
	sets := []pmap.Sorted[*partition]{r.unlisted, r.unrecorded, r.overdue, r.troubled, r.timed, r.purging}
	for i, set := range sets {
		contents[fmt.Sprint("set ", i)] = maps.Collect(set.All())
	}
	for i, ls := range []lanes{r.wanted, r.running} {
		for l, sends := range ls {
			contents[fmt.Sprint("lane ", i, l)] = maps.Collect(sends.All())
		}
	}
	return contents
}

// AdmitOneByOne is Admit for one result, without the short cuts that lanes allow.
func AdmitOneByOne(c *Cluster, limits Limits, r *Result) []Send {
	a := admission{limits: limits, throttles: c.Settings.Throttles, used: map[counter]int{}, queues: newQueues(limits)}
	var wanted []Send
	for _, part := range r.partitions.All() {
		wanted = append(wanted, part.wanted...)
		for _, s := range part.running {
			a.use(a.quotasOf(candidate{Send: &s, throttled: r.throttled()}), 1)
			a.queues.countQueued(&s, 1)
		}
	}
	slices.SortStableFunc(wanted, func(a, b Send) int { return cmp.Compare(a.urgency, b.urgency) })
	for _, s := range wanted {
		a.consider(candidate{Send: &s, throttled: r.throttled()})
	}
	return a.sends
}
