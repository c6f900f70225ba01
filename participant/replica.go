package participant

import (
	"cmp"
	"iter"
	"slices"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/strand/strand/participant/internal/executor"
	"github.com/strand/strand/participant/internal/replica"
)

// A Replica is this instance's copy of one partition.
type Replica struct {
	Resource, Partition string
	// Model names the resource's state model.
	Model string
	State string
}

func publicReplica(r replica.Entry) Replica {
	return Replica{Resource: r.Resource, Partition: r.Partition, Model: r.Model.Name(), State: r.State}
}

// State returns the state of this instance's replica of a partition, or "" if it
// has none. The state changes when a transition's handler has returned. To know
// that a MASTER is still the only one, ask [Participant.Lease].
func (p *Participant) State(resource, partition string) string {
	r, _ := p.replicas.Get(replica.Key{Resource: resource, Partition: partition})
	return r.State
}

// Replicas yields this instance's replicas as they were at one moment, sorted by
// resource and partition.
func (p *Participant) Replicas() iter.Seq[Replica] {
	entries := p.replicas.All()
	all := make([]Replica, len(entries))
	for i, r := range entries {
		all[i] = publicReplica(r)
	}
	slices.SortFunc(all, func(a, b Replica) int {
		return cmp.Or(cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Partition, b.Partition))
	})
	return slices.Values(all)
}

// reset returns every replica to its initial state, which also ends a freeze. No
// handler is running.
func (p *Participant) reset() {
	changed := p.replicas.Reset()
	p.freeze.end()
	onReset := p.settings.application.reset
	if onReset == nil {
		return
	}
	var calls errgroup.Group
	calls.SetLimit(p.settings.limits.Workers)
	for _, r := range changed {
		calls.Go(func() error {
			return executor.Protect(p.log, func() error {
				onReset(publicReplica(r))
				return nil
			})
		})
	}
	if err := calls.Wait(); err != nil {
		p.log.Warn("reset failed", zap.Error(err))
	}
}
