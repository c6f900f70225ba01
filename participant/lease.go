package participant

import (
	"github.com/strand/strand/participant/internal/lease"
	"github.com/strand/strand/participant/internal/replica"
)

// A Lease is the assurance that no other instance has been promoted to an
// exclusive state, such as MASTER or LEADER, in which this one holds a replica.
//
// It ends at most half a session timeout after ZooKeeper's quorum was last asked
// and answered, and always before the session could expire. It also ends before any
// transition of the replica starts, on Close, and as soon as the participant
// hears that its live node was deleted. A lease that has ended stays so; if the
// session survives, [Participant.Lease] gives a new one. The zero Lease has
// ended.
type Lease struct{ held lease.Lease }

// Lease returns the lease on a partition, and whether it is valid. It does no
// I/O and allocates nothing, so call it for each request.
func (p *Participant) Lease(resource, partition string) (Lease, bool) {
	t := p.term.Load()
	if t == nil {
		return Lease{}, false
	}
	held := t.leases.Get(replica.Key{Resource: resource, Partition: partition})
	return Lease{held: held}, held.Valid()
}

// Valid reports whether the lease still holds. It reads the clock, so it is right
// even just after the process was paused.
func (l Lease) Valid() bool { return l.held.Valid() }

// Done is closed when the lease ends. After a pause it can lag behind
// [Lease.Valid].
func (l Lease) Done() <-chan struct{} { return l.held.Done() }

// Token returns the fencing token. Each promotion of a partition's replica, on
// any instance, has a greater one than the last, even after the cluster was
// restored from a dump. Storage that refuses tokens below the greatest it has seen
// is safe even from a holder that paused after checking its lease. A token may need
// all 63 bits, so it does not fit in a float64.
func (l Lease) Token() int64 { return l.held.Token() }
