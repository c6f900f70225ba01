package planner

import (
	"maps"
	"slices"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/rules"
)

// Plan decides the next step of each replica of a resource. Previous is the
// resource's last result, or nil. Plan changes none of its arguments.
func Plan(c *Cluster, r *Resource, previous *Result) *Result {
	if err := r.Settings.Untouchable(); err != nil {
		return Stop(err)
	}
	var remembered memory
	if previous != nil {
		remembered = previous.memory
	}
	result := plan(c, r, remembered)
	reached := result.memory.layout
	if reached == nil || !result.atRest() {
		return result
	}
	isFresh := maps.Equal(reached.start, r.States) && !reached.recalled
	if isFresh || reached.revisions >= maxRevisions {
		return result
	}

	// The replicas have reached a layout that was made when they stood otherwise. Placement
	// is a heuristic, and from here it may see a further move. A new leader would make that
	// move, and admin would wait for it. So a resource comes to rest only where a fresh
	// layout leaves it.
	remembered.layout = nil
	remembered.homes = nil
	revised := plan(c, r, remembered)
	revised.memory.homes = result.memory.homes
	if revised.Busy() {
		revised.memory.layout.revisions = reached.revisions + 1
	}
	return revised
}

// maxRevisions bounds how many layouts follow one another with nothing else changed. No
// case is known in which they would go round in a circle, but one would move replicas for ever.
const maxRevisions = 3

// A planning is the making of one Result.
type planning struct {
	*Result
	cluster    *Cluster
	resource   *Resource
	model      rules.Model
	serving    rules.Serving
	options    rules.Options
	remembers  bool   // Whether it keeps track of the holders.
	remembered memory // From the previous result. It is only read.
	byName     map[string]*partition
	table      holders.Table
	listed     int // How many of the partitions the ideal state has.
	// withUnread is filled in by instancesWithUnreadMessage.
	withUnread []*Instance
}

func plan(c *Cluster, r *Resource, remembered memory) *Result {
	options, err := r.Settings.Options()
	if err != nil {
		return Stop(err)
	}
	p := &planning{
		Result:     &Result{mentioned: map[string]bool{}, memory: newMemory()},
		cluster:    c,
		resource:   r,
		model:      rules.NewModel(r.Model),
		serving:    rules.NewServing(r.Ideal, r.Model),
		options:    options,
		remembers:  Remembers(c, r),
		remembered: remembered,
		table:      holders.Table{},
		byName:     map[string]*partition{},
	}
	p.priority = r.Settings.Priority
	p.gather()
	for _, part := range p.partitions {
		p.classify(part)
		p.recall(part)
	}
	byMode, err := p.assigner()
	if err != nil {
		return Stop(err)
	}
	for _, part := range p.partitions {
		p.assign(part, byMode)
		p.holdTop(part)
		p.step(part)
		p.remember(part)
		p.noteAwaiting(part)
	}
	p.Holders = p.table.Index()
	p.stored = r.Holders
	p.initial = r.Model.Initial()
	p.Result.byName = p.byName
	return p.Result
}

// classify says what the ideal state has in mind for a partition.
func (p *planning) classify(part *partition) {
	if !part.listed {
		_, recorded := p.resource.Holders.Get(part.name)
		omission := rules.Omission{Partition: part.name, Listed: p.listed, Local: recorded}
		omission.Persisted = p.cluster.Settings.Persists()
		part.deleted = rules.Deleted(p.resource.Ideal, omission)
		part.unplaced = !part.deleted
		return
	}
	part.unplaced = !rules.Places(p.resource.Ideal, part.name)
	part.ordered = !part.unplaced && p.resource.Settings.Mode == helix.Customized
}

// assigner returns the function that leads a partition to its placement, by the
// resource's mode. The replicas that it passes over have no place.
func (p *planning) assigner() (func(*partition), error) {
	switch p.resource.Settings.Mode {
	case helix.Customized:
		return p.assignCustomized, nil
	case helix.FullAuto:
		return p.fullAutoAssigner()
	default:
		return p.assignSemiAuto, nil
	}
}

// assign sets the targets of a partition's replicas. Each begins as DROPPED.
func (p *planning) assign(part *partition, byMode func(*partition)) {
	switch {
	case part.deleted:
		p.keepUnlisted(part)
		return
	case part.unplaced:
		p.assignUnplaced(part)
	case part.ordered:
		byMode(part)
	default:
		byMode(part)
		p.keepUntilReplaced(part)
	}
	p.assignMirrors(part)
	p.holdBack(part)
}

// A partition is the replicas that exist or are meant to.
type partition struct {
	name     string
	replicas []*replica
	copies

	listed   bool // Whether the ideal state has it.
	deleted  bool // Whether it was taken out of that on purpose.
	unplaced bool // Whether it is still wanted, but has no placement.
	ordered  bool // Whether a CUSTOMIZED placement says all there is to say.

	count   int // The replicas that it should have.
	minimum int // The active replicas below which it is in recovery, and drops none.
}

// A replica is on a live instance.
type replica struct {
	*Instance
	state   string // The initial state unless it is stored.
	stored  bool   // Whether the instance reports it.
	target  string
	queued  []*Pending // All of its messages.
	pending *Pending   // The queued transition that starts from state.
}

// gather sorts the current states and the queued messages by partition. The
// partitions and their replicas end up in an order that no map's order affects.
func (p *planning) gather() {
	if p.resource.Ideal != nil {
		for _, name := range p.resource.Ideal.Partitions() {
			p.partition(name).listed = true
		}
	}
	p.listed = len(p.partitions)
	for name := range p.resource.Holders.All() {
		p.partition(name)
	}

	for instance, states := range p.resource.States {
		for name, state := range states.All() {
			if r := p.replica(p.partition(name), instance); r != nil {
				r.state = state
				r.stored = true
			}
		}
	}
	for i := range p.resource.Pending {
		m := &p.resource.Pending[i]
		r := p.replica(p.partition(m.Partition), m.Instance)
		if r == nil {
			continue
		}
		r.queued = append(r.queued, m)
		if m.MovesFrom(r.state) {
			r.pending = m
		}
	}

	unlisted := p.partitions[p.listed:]
	slices.SortFunc(unlisted, func(a, b *partition) int { return strings.Compare(a.name, b.name) })
	for _, part := range p.partitions {
		slices.SortFunc(part.replicas, func(a, b *replica) int { return strings.Compare(a.Name, b.Name) })
	}
}

// partition returns a partition, adding it if need be.
func (p *planning) partition(name string) *partition {
	part := p.byName[name]
	if part == nil {
		part = &partition{name: name}
		p.byName[name] = part
		p.partitions = append(p.partitions, part)
	}
	return part
}

// replica returns an instance's replica, adding it if need be. It is nil if the
// instance is not live.
func (p *planning) replica(part *partition, instance string) *replica {
	for _, r := range part.replicas {
		if r.Name == instance {
			return r
		}
	}
	if p.mentioned != nil {
		p.mentioned[instance] = true
	}
	i := p.cluster.Instances[instance]
	if !i.Live() {
		return nil
	}
	r := &replica{Instance: i, state: p.model.Initial(), target: helix.Dropped}
	part.replicas = append(part.replicas, r)
	return r
}

// dependOnEveryInstance marks a plan that any instance may change, even one that
// has yet to join.
func (p *planning) dependOnEveryInstance() { p.mentioned = nil }

// hasQueued reports whether a message of some kind waits for the replica.
func (r *replica) hasQueued(kind Kind) bool {
	return slices.ContainsFunc(r.queued, func(m *Pending) bool { return m.Kind == kind })
}

func (r *replica) mayLead() bool { return rules.MayLead(r.Config) }

// disabled reports whether a replica is to be held in its initial state.
func (p *planning) disabled(part *partition, r *replica) bool {
	return rules.Disabled(r.Config, p.resource.Name, part.name)
}
