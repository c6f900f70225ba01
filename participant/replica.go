package participant

import (
	"cmp"
	"iter"
	"slices"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/strand/strand/helix"
)

// A Replica is this instance's copy of one partition.
type Replica struct {
	Resource, Partition string
	// Model names the resource's state model.
	Model string
	State string
}

type key struct{ resource, partition string }

type replica struct {
	model  *helix.StateModel
	header header
	state  string
	// held is false while the replica exists only for its first transition.
	held bool
	// token is that of the transition that led to state.
	token int64
	// What is queued or running, if anything.
	transition, warmUp *job
}

func (r *replica) describe(k key) Replica {
	return Replica{Resource: k.resource, Partition: k.partition, Model: r.model.Name(), State: r.state}
}

// State returns the state of this instance's replica of a partition, or "" if it
// has none. The state changes when a transition's handler has returned. To know
// that a MASTER is still the only one, ask [Participant.Lease].
func (p *Participant) State(resource, partition string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if r := p.replicas[key{resource, partition}]; r != nil && r.held {
		return r.state
	}
	return ""
}

// Replicas yields this instance's replicas as they were at one moment, sorted by
// resource and partition.
func (p *Participant) Replicas() iter.Seq[Replica] {
	all := p.replicasWhere(func(r *replica) bool { return r.held })
	slices.SortFunc(all, func(a, b Replica) int {
		return cmp.Or(cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Partition, b.Partition))
	})
	return slices.Values(all)
}

func (p *Participant) replicasWhere(wanted func(*replica) bool) (found []Replica) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for k, r := range p.replicas {
		if wanted(r) {
			found = append(found, r.describe(k))
		}
	}
	return found
}

// forgetIfUnused drops a replica that has neither a state nor work. The caller
// holds p.mu.
func (p *Participant) forgetIfUnused(k key, r *replica) {
	if !r.held && r.transition == nil && r.warmUp == nil {
		delete(p.replicas, k)
	}
}

// reset returns every replica to its initial state. No term is running.
func (p *Participant) reset() {
	active := p.replicasWhere(func(r *replica) bool { return r.state != r.model.Initial() })
	p.mu.Lock()
	for _, r := range p.replicas {
		r.state = r.model.Initial()
	}
	p.mu.Unlock()
	p.setFreeze(nil)
	if p.onReset == nil {
		return
	}
	var calls errgroup.Group
	calls.SetLimit(p.limits.workers)
	for _, r := range active {
		calls.Go(func() error {
			return p.protect(func() error {
				p.onReset(r)
				return nil
			})
		})
	}
	if err := calls.Wait(); err != nil {
		p.log.Warn("reset failed", zap.Error(err))
	}
}

// exclusive reports whether a model puts only one replica in a state.
func exclusive(model *helix.StateModel, state string) bool {
	return slices.Contains(model.States(), helix.State{Name: state, Count: 1})
}
