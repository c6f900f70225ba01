package planner

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
)

// A Result is the plan for one resource. It holds until something that it was
// made from changes, or until Wake.
type Result struct {
	// Wanted holds the messages that exceed no state's bound, whichever of them are sent.
	Wanted []Send
	// Purge holds the transitions that are done but were never deleted.
	Purge []Pending
	// Wake is when the plan runs out, or zero.
	Wake time.Time
	// Err says why the resource is stopped, or cannot have all that it should.
	Err error

	throttled  bool   // Whether the cluster config's throttles apply.
	running    []Send // The pending transitions.
	partitions []*partition
	mentioned  map[string]bool // Nil if any instance may matter.
	memory     memory
}

// memory is what one plan hands to the next. Losing it, as a new leader does,
// costs some repeated work and no safety.
type memory struct {
	placed    *placed
	attempts  map[Replica]attempt
	warmUps   map[Replica]asked
	cancelled map[string]bool
}

// DependsOn reports whether a change to an instance may change the plan.
func (r *Result) DependsOn(instance string) bool { return r.mentioned == nil || r.mentioned[instance] }

// Busy reports whether [Admit] needs to see the result.
func (r *Result) Busy() bool { return len(r.Wanted) > 0 || len(r.running) > 0 }

func (r *Result) wakeAt(t time.Time) {
	if r.Wake.IsZero() || t.Before(r.Wake) {
		r.Wake = t
	}
}

// Unsupported returns an [errors.ErrUnsupported] if only a Java controller can
// run the resource.
func Unsupported(r *Resource) error {
	mode, class := helix.Customized, r.Field("REBALANCER_CLASS_NAME")
	if r.Ideal != nil {
		mode = r.Ideal.Mode()
	}
	const builtIn = "org.apache.helix.controller.rebalancer."
	switch {
	case mode == helix.Task || ModelName(r) == "Task":
		return fmt.Errorf("%w: it belongs to the Task framework", errors.ErrUnsupported)
	case mode == helix.UserDefined,
		mode == helix.FullAuto && !slices.Contains([]string{"", builtIn + "DelayedAutoRebalancer", builtIn + "AutoRebalancer"}, class):
		return fmt.Errorf("%w: it needs the Java rebalancer %q", errors.ErrUnsupported, class)
	}
	return nil
}

// ModelName returns the name of the state model that a resource needs.
func ModelName(r *Resource) string {
	if r.Ideal != nil {
		return r.Ideal.Model()
	}
	return r.Field("STATE_MODEL_DEF")
}

// A planning makes one Result.
type planning struct {
	*Result
	cluster  *Cluster
	resource *Resource
	model    model
	spec     rules.Options
	before   memory
	byName   map[string]*partition
	unread   []*Instance
}

// Plan decides the next step of each replica of a resource. Previous is the
// resource's last result, or nil.
func Plan(c *Cluster, r *Resource, previous *Result) *Result {
	p := &planning{
		Result: &Result{
			mentioned: map[string]bool{},
			memory:    memory{attempts: map[Replica]attempt{}, warmUps: map[Replica]asked{}, cancelled: map[string]bool{}},
		},
		cluster: c, resource: r, model: newModel(r.Model), byName: map[string]*partition{},
	}
	if previous != nil {
		p.before = previous.memory
	}
	if r.Ideal != nil {
		if p.spec, p.Err = rules.ParseOptions(r.Ideal.Field); p.Err != nil {
			return p.Result
		}
	}
	p.gather()
	assign, err := p.assigner()
	if err != nil {
		return &Result{Err: err}
	}
	for _, part := range p.partitions {
		assign(part)
		p.holdTop(part)
		p.step(part)
	}
	return p.Result
}

// assigner returns the function that sets the targets of a partition's
// replicas. Those that it passes over are dropped.
func (p *planning) assigner() (func(*partition), error) {
	switch ideal := p.resource.Ideal; {
	case ideal == nil:
		return func(*partition) {}, nil
	case ideal.Mode() == helix.Customized:
		return p.assignCustomized, nil
	case ideal.Mode() == helix.FullAuto:
		return p.fullAuto()
	default:
		return p.assignSemiAuto, nil
	}
}

// A partition is the replicas that exist or are meant to.
type partition struct {
	name     string
	listed   bool // Whether the ideal state has it.
	replicas []*replica
	minimum  int // The active replicas below which it is in recovery.
}

// A replica is on a live instance.
type replica struct {
	*Instance
	state   string // The initial state unless stored.
	stored  bool
	target  string
	queued  []*Pending
	pending *Pending // The queued transition that starts from state.
}

func (p *planning) gather() {
	if p.resource.Ideal != nil {
		for _, name := range p.resource.Ideal.Partitions() {
			p.partition(name).listed = true
		}
	}
	listed := len(p.partitions)
	for instance, states := range p.resource.States {
		for name, state := range states.All() {
			if r := p.replica(p.partition(name), instance); r != nil {
				r.state, r.stored = state, true
			}
		}
	}
	for i := range p.resource.Pending {
		m := &p.resource.Pending[i]
		if r := p.replica(p.partition(m.Partition), m.Instance); r != nil {
			r.queued = append(r.queued, m)
			if m.Kind == Transition && startsFrom(m, r.state) {
				r.pending = m
			}
		}
	}
	slices.SortFunc(p.partitions[listed:], func(a, b *partition) int { return strings.Compare(a.name, b.name) })
	for _, part := range p.partitions {
		slices.SortFunc(part.replicas, func(a, b *replica) int { return strings.Compare(a.Name, b.Name) })
	}
}

func startsFrom(m *Pending, state string) bool {
	return strings.EqualFold(m.From, state) || m.From == "*" && !strings.EqualFold(m.To, state)
}

func (p *planning) partition(name string) *partition {
	part := p.byName[name]
	if part == nil {
		part = &partition{name: name}
		p.byName[name], p.partitions = part, append(p.partitions, part)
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
	if !i.live() {
		return nil
	}
	r := &replica{Instance: i, state: p.model.Initial(), target: helix.Dropped}
	part.replicas = append(part.replicas, r)
	return r
}
