package routing

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing/internal/replicas"
	"github.com/strand/strand/spectator"
)

// A Resource tells which servers hold each partition of a plain Helix resource.
// It is immutable: ask the router again for each request. Its lookups allocate
// nothing, and leave out the instances that are disabled or not serving. They
// take no notice of ejection or capabilities, as [Request.State] does.
type Resource struct {
	name        string
	names       []string
	byNumber    []int32 // Positions in names, in the order of the partitions' numbers.
	partitionOf func(resource, key string, partitions int) int
	states      []*table // The first is AnyState's, and the last has no candidates.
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
	return resource, v.blame(name, err)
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
	return Servers{t, t.byNumber.At(r.number(key))}
}

// Replicas returns the servers that hold a partition in a state.
func (r *Resource) Replicas(partition, state string) Servers {
	id, found := slices.BinarySearch(r.names, partition)
	if !found {
		return Servers{}
	}
	t := r.inState(state)
	return Servers{t, t.replicas.Candidates(int32(id))}
}

func (r *Resource) number(key string) int {
	n := uint(r.partitionOf(r.name, key, len(r.names)))
	if n >= uint(len(r.names)) {
		n %= uint(len(r.names))
	}
	return int(n)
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

func accepts(wanted, state string) bool {
	if wanted == AnyState {
		return state != helix.Offline && state != helix.Error && state != helix.Dropped
	}
	return state == wanted
}

type resourceBuilder struct {
	name     string
	settings *settings
}

func (b resourceBuilder) sources() (records, dirs []helix.Path) { return viewPaths(b.name), nil }
func (resourceBuilder) prepare(*spectator.Snapshot) bool        { return true }
func (resourceBuilder) changed(helix.Path)                      {}
func (resourceBuilder) expiry() time.Time                       { return time.Time{} }

func (b resourceBuilder) build(s *state, _ time.Time) (*entry, error) {
	ideal, external, err := readViews(s.snap, b.name)
	if err != nil {
		return nil, err
	}
	// Keys depend on the number of partitions, so that must not follow the
	// external view unless the ideal state names none.
	r := &Resource{name: b.name, names: ideal.Partitions(), partitionOf: b.settings.partitionOf}
	unnamed := len(r.names) == 0
	states := []string{AnyState}
	for name, replicas := range external.All() {
		if unnamed {
			r.names = append(r.names, name)
		}
		for _, state := range replicas.All() {
			if state != "" && !slices.Contains(states, state) {
				states = append(states, state)
			}
		}
	}

	d := &definition{name: b.name, selector: pinot.Balanced, custom: b.settings.selectors[pinot.Balanced], fixed: b.settings.fixedReplica}
	routable := func(instance string) bool { return s.server(instance).unfit == "" }
	for _, state := range append(states, "") {
		t := &table{definition: d, disabled: !ideal.Enabled(), external: external, resource: r, state: state}
		t.replicas = replicas.InState(r.names, external, routable, func(actual string) bool { return state != "" && accepts(state, actual) })
		for _, instance := range t.replicas.Instances {
			t.servers = append(t.servers, s.server(instance))
		}
		r.states = append(r.states, t)
	}
	r.byNumber = slices.Clone(r.states[0].replicas.Online)
	slices.SortStableFunc(r.byNumber, func(a, b int32) int { return cmp.Compare(len(r.names[a]), len(r.names[b])) })
	for _, t := range r.states {
		t.byNumber = t.replicas.Rows(r.byNumber)
	}
	return &entry{resource: r}, nil
}
