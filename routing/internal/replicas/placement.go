// Package replicas works out which servers can answer for each segment of a
// table, and shares the segments out among them. Segments and servers are
// numbered in the order of their names. A [Table] never changes once built.
package replicas

import (
	"iter"
	"maps"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing/internal/delta"
)

// servingStates is worked out once, since a build asks about every replica.
var servingStates = rules.NewServing(nil, pinot.SegmentModel()).States()

// Serving reports whether a segment's replica in this state answers queries.
func Serving(state string) bool { return slices.Contains(servingStates, state) }

// A Placement is a table's ideal state, numbered and joined with its external view. It
// follows both from version to version, and reads only the segments that differ. The
// zero Placement has no segments.
//
// It belongs to one goroutine at a time. Tables share its slices, so it replaces
// those and never writes to them. The exception is loaded, which no table has.
type Placement struct {
	Names     []string
	Instances []string
	// Online has the segments that are wanted somewhere and not hidden.
	Online []int32

	ideal, external *helix.View
	hidden          map[string]bool

	// replicas has those of all segments, one segment after another. Here a
	// candidate is marked optional if the ideal state does not want it to serve.
	replicas []Candidate
	// starts has where each segment begins in replicas, and then its length.
	starts []int32
	// loaded tells, for each of replicas, whether it serves in the external view.
	loaded []bool
}

// Has reports whether a segment is in the ideal state.
func (p *Placement) Has(segment string) bool {
	_, found := slices.BinarySearch(p.Names, segment)
	return found
}

// IsOnline reports whether a segment is among [Placement.Online].
func (p *Placement) IsOnline(segment string) bool {
	id, found := slices.BinarySearch(p.Names, segment)
	return found && contains(p.Online, int32(id))
}

func contains(sorted []int32, id int32) bool {
	_, found := slices.BinarySearch(sorted, id)
	return found
}

func (p *Placement) replicasOf(id int32) []Candidate { return p.replicas[p.starts[id]:p.starts[id+1]] }

// SetExternal follows the external view, which is nil if there is none.
func (p *Placement) SetExternal(view *helix.View) {
	old := p.external
	p.external = view
	if len(p.Names) == 0 {
		return
	}
	for name := range view.Changes(old) {
		id, found := slices.BinarySearch(p.Names, name)
		if !found {
			continue
		}
		actual := view.Replicas(name)
		for i := p.starts[id]; i < p.starts[id+1]; i++ {
			p.loaded[i] = Serving(actual.State(p.Instances[p.replicas[i].Server()]))
		}
	}
}

// SetIdeal follows the ideal state, and the segments that the lineage hides. The segments
// in edited count as changed too. If none has changed, it reports false and keeps the numbers.
func (p *Placement) SetIdeal(view *helix.View, hidden, edited map[string]bool) (delta.Change, bool) {
	changed := p.differences(view, hidden, edited)
	p.ideal = view
	p.hidden = hidden
	if len(changed) == 0 {
		return delta.Change{}, false
	}

	old := *p
	p.reset(changed)
	numbers := positions(p.Instances)
	change := delta.Change{Moved: make([]int32, len(old.Names))}
	var next int32 // The old number of the first segment that has not been passed.
	skip := func() {
		if int(next) < len(old.Names) && old.Names[next] == changed[0] {
			change.Moved[next] = delta.Gone
			next++
		}
		changed = changed[1:]
	}
	for name, replicas := range view.All() {
		for len(changed) > 0 && changed[0] < name {
			skip() // It was removed.
		}
		id := int32(len(p.Names))
		p.Names = append(p.Names, name) // Always this view's, so that no older one is kept alive.
		if len(changed) > 0 && changed[0] == name {
			skip()
			wanted := p.read(name, replicas, numbers)
			if wanted && !hidden[name] {
				change.Fresh = append(change.Fresh, id)
			}
		} else {
			p.carry(&old, next)
			change.Moved[next] = id
			next++
		}
		p.starts = append(p.starts, int32(len(p.replicas)))
	}
	for len(changed) > 0 {
		skip()
	}
	p.Online = change.Apply(old.Online, change.Fresh)
	p.sortInstances()
	return change, true
}

// differences returns, sorted, the segments to be read again or removed.
func (p *Placement) differences(view *helix.View, hidden, edited map[string]bool) []string {
	changed := slices.Collect(view.Changes(p.ideal))
	inOrder := len(changed)
	for _, names := range []iter.Seq[string]{maps.Keys(edited), onlyIn(hidden, p.hidden), onlyIn(p.hidden, hidden)} {
		for name := range names {
			if p.Has(name) {
				changed = append(changed, name)
			}
		}
	}
	if len(changed) == inOrder {
		return changed
	}
	slices.Sort(changed)
	return slices.Compact(changed)
}

func onlyIn(a, b map[string]bool) iter.Seq[string] {
	return func(yield func(string) bool) {
		for name := range a {
			if !b[name] && !yield(name) {
				return
			}
		}
	}
}

// reset empties the placement, with room for p.ideal, in which some segments have changed.
func (p *Placement) reset(changed []string) {
	replicas := len(p.replicas)
	for _, name := range changed {
		replicas += p.ideal.Replicas(name).Len()
		if id, found := slices.BinarySearch(p.Names, name); found {
			replicas -= len(p.replicasOf(int32(id)))
		}
	}
	p.Names = make([]string, 0, p.ideal.Len())
	p.Instances = slices.Clone(p.Instances)
	p.starts = make([]int32, 1, p.ideal.Len()+1)
	p.replicas = make([]Candidate, 0, replicas)
	p.loaded = make([]bool, 0, replicas)
}

// carry appends the replicas of an old segment that has not changed.
func (p *Placement) carry(old *Placement, id int32) {
	for i := old.starts[id]; i < old.starts[id+1]; i++ {
		p.replicas = append(p.replicas, old.replicas[i])
		p.loaded = append(p.loaded, old.loaded[i])
	}
}

// read appends a segment's replicas, and reports whether any is wanted. An instance
// that numbers lacks is given the next number.
func (p *Placement) read(name string, ideal helix.Replicas, numbers map[string]int32) (wantedAnywhere bool) {
	actual := p.external.Replicas(name)
	converged := ideal.Equal(actual) // Most are, which spares looking up each replica.
	for instance, state := range ideal.All() {
		server, known := numbers[instance]
		if !known {
			server = int32(len(p.Instances))
			numbers[instance] = server
			p.Instances = append(p.Instances, instance)
		}
		wanted := Serving(state)
		if !converged {
			state = actual.State(instance)
		}
		p.replicas = append(p.replicas, candidate(server, !wanted))
		p.loaded = append(p.loaded, Serving(state))
		wantedAnywhere = wantedAnywhere || wanted
	}
	return wantedAnywhere
}

// sortInstances numbers the instances by name, without those that have no replica left.
func (p *Placement) sortInstances() {
	var sorted []string
	for _, server := range serversIn(p.replicas, len(p.Instances)) {
		sorted = append(sorted, p.Instances[server])
	}
	slices.Sort(sorted)
	if slices.Equal(sorted, p.Instances) {
		return
	}
	numbers := positions(sorted)
	moved := make([]int32, len(p.Instances))
	for server, instance := range p.Instances {
		moved[server] = numbers[instance]
	}
	for i, replica := range p.replicas {
		p.replicas[i] = candidate(moved[replica.Server()], replica.Optional())
	}
	p.Instances = sorted
}

func positions(instances []string) map[string]int32 {
	numbers := make(map[string]int32, len(instances))
	for i, instance := range instances {
		numbers[instance] = int32(i)
	}
	return numbers
}
