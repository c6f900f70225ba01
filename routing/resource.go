package routing

import (
	"context"
	"fmt"
	"slices"

	"github.com/strand/strand/helix"
)

// A Resource tells which servers hold each partition of a plain Helix resource.
// It is immutable: ask the router again for each request. Its lookups allocate
// nothing, and leave out the instances that take no queries: those that are
// disabled, not serving, UNKNOWN or SWAP_IN. A leader, such as a MASTER, is found
// even while its instance is not serving, since no other replica can answer for it.
// Unlike [Request.State], lookups take no notice of ejection or capabilities.
type Resource struct {
	name        string
	model       *helix.StateModel // Nil if it is missing or unreadable.
	leaderState string            // Empty unless the model has leaders.
	names       []string
	byNumber    []int32 // Positions in names, in the order of the partitions' numbers.
	partitionOf func(resource, key string, partitions int) int
	// states has a table for each state of the external view. Before those comes
	// AnyState's, and after them one with no candidates, for any other state.
	states []*table
}

// Resource returns a plain resource by its exact name. Like Route, it waits only
// the first time.
func (r *ClusterRouter) Resource(ctx context.Context, name string) (*Resource, error) {
	if resource, err := r.state.Load().resource(name); err == nil {
		return resource, nil
	}
	v, err := r.View().Load(ctx, Request{Table: name, State: AnyState})
	if err != nil {
		return nil, err
	}
	resource, err := v.state.resource(name)
	return resource, v.routeError(name, err)
}

// Partition returns the partition that holds a key, or "" if there are none.
func (r *Resource) Partition(key string) string {
	if len(r.names) == 0 {
		return ""
	}
	return r.names[r.byNumber[r.number(key)]]
}

// Lookup returns the servers that hold a key's partition in a state.
func (r *Resource) Lookup(key, state string) Servers {
	if len(r.names) == 0 {
		return Servers{}
	}
	t := r.inState(state)
	return Servers{table: t, candidates: t.byNumber.At(r.number(key))}
}

// Replicas returns the servers that hold a partition in a state.
func (r *Resource) Replicas(partition, state string) Servers {
	id, found := slices.BinarySearch(r.names, partition)
	if !found {
		return Servers{}
	}
	t := r.inState(state)
	return Servers{table: t, candidates: t.replicas.Candidates(int32(id))}
}

// Reduced returns a [helix.ErrTooLarge] if the external view was reduced to fit its znode, and
// else nil. Lookups then find only replicas that serve, but may miss some or all of a partition's.
func (r *Resource) Reduced() error { return r.states[0].reduced }

// number returns the number of a key's partition. What the key function returns
// out of range wraps around; the test spares the usual case a division.
func (r *Resource) number(key string) int {
	n := uint(r.partitionOf(r.name, key, len(r.names)))
	if n >= uint(len(r.names)) {
		n %= uint(len(r.names))
	}
	return int(n)
}

// whyNoQueries says why a server's replica in a state takes no queries, or returns "".
func (r *Resource) whyNoQueries(s *server, state string) string {
	if state != "" && state == r.leaderState {
		return s.whyNoLeaderQueries
	}
	return s.whyNoQueries
}

// mayHave reports whether it makes sense to wait for a replica in a state.
func (r *Resource) mayHave(state string) bool {
	if state == AnyState || r.model == nil {
		return state != ""
	}
	return slices.ContainsFunc(r.model.States(), func(s helix.State) bool { return s.Name == state })
}

func (r *Resource) inState(state string) *table {
	for _, t := range r.states {
		if t.state == state {
			return t
		}
	}
	return r.states[len(r.states)-1]
}

// wanted returns the partitions that a request names, by name or by key.
func (r *Resource) wanted(req *Request) ([]int32, error) {
	if len(r.names) == 0 {
		return nil, fmt.Errorf("%w: the resource has no partitions", ErrSegmentUnavailable)
	}
	ids := make([]int32, 0, len(req.Partitions)+len(req.Keys))
	for _, name := range req.Partitions {
		id, found := slices.BinarySearch(r.names, name)
		if !found {
			return nil, fmt.Errorf("%w: no partition %q", helix.ErrInvalid, name)
		}
		ids = append(ids, int32(id))
	}
	for _, key := range req.Keys {
		ids = append(ids, r.byNumber[r.number(key)])
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}
