package participant

import (
	"cmp"
	"iter"
	"slices"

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
