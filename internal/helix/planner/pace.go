package planner

import (
	"errors"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
)

// A pace says how fast a FULL_AUTO resource moves replicas that serve. It never holds back a
// fail-over, or the replacement of a replica that is lost.
type pace struct {
	// extraReplicas is how many a partition may have beyond its count, or rules.Unset.
	extraReplicas int
	// halted says that too many partitions have a replica in ERROR.
	halted bool
}

var errHalted = errors.New("moves are halted")

func (p *planning) pace() pace {
	if p.cluster.Settings.HaltsMoves(p.countFailed()) {
		return pace{extraReplicas: 0, halted: true}
	}
	return pace{extraReplicas: p.cluster.Settings.ExtraReplicas()}
}

// countFailed counts all of the resource's partitions that have a replica in ERROR.
func (p *planning) countFailed() int {
	failed := p.base.failed
	for _, part := range p.partitions {
		if part.hasFailed() {
			failed++
		}
		if part.replaces != nil && part.replaces.hasFailed() {
			failed--
		}
	}
	return failed
}

func (part *partition) hasFailed() bool {
	return slices.ContainsFunc(part.replicas, func(r *replica) bool { return r.state == helix.Error })
}

// slowDown returns how far toward its place a partition goes for now. Where it may not
// have another replica yet, one that was to go keeps the new one's place in the list.
func (p *planning) slowDown(part *partition, to place, pace pace) place {
	if pace.extraReplicas == rules.Unset {
		return to
	}
	existing := p.existing(part)
	var outgoing []string
	for _, r := range existing {
		if !slices.Contains(to.list, r.Name) && !slices.Contains(to.reserved, r.Name) && p.mayRemain(part, r) {
			outgoing = append(outgoing, r.Name)
		}
	}
	// Where the list is short, those that stay for want of a successor are not beyond the count.
	lacking := max(to.wanted-len(to.list), 0)
	staying := outgoing[:max(len(outgoing)-lacking-pace.extraReplicas, 0)]

	list := slices.Clone(to.list)
	for i := len(list) - 1; i >= 0 && len(staying) > 0; i-- {
		exists := slices.ContainsFunc(existing, func(r *replica) bool { return r.Name == list[i] })
		if !exists {
			p.replica(part, list[i]) // The plan still depends on it.
			list[i] = staying[0]
			staying = staying[1:]
		}
	}
	if pace.halted || !slices.Equal(list, to.list) {
		list = p.leadersFirst(existing, list)
	}
	if pace.halted && !slices.Equal(list, to.list) {
		part.noteProblem(errHalted)
	}
	to.list = list
	return to
}

// keepFailed drops no replica in ERROR that could wait. During a halt that would lift it,
// and the next moves would then fail in their turn.
func (p *planning) keepFailed(part *partition) {
	for _, r := range part.replicas {
		if r.state == helix.Error && p.mayRemain(part, r) {
			p.keepIdle(r)
		}
	}
}

// mayRemain reports whether a replica that is to move can wait for that. One in ERROR
// can, unless its instance is to be emptied: it is no better off anywhere else.
func (p *planning) mayRemain(part *partition, r *replica) bool {
	if r.state == helix.Error {
		return r.Usable(p.resource)
	}
	return p.servesClients(part, r)
}

// leadersFirst reorders a list so that the top states stay where they are.
func (p *planning) leadersFirst(existing []*replica, list []string) []string {
	var leaders []string
	for _, r := range existing {
		if p.leads(r) && slices.Contains(list, r.Name) {
			leaders = append(leaders, r.Name)
		}
	}
	others := slices.DeleteFunc(list, func(name string) bool { return slices.Contains(leaders, name) })
	return append(leaders, others...)
}
