package rules

import (
	"iter"
	"maps"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
)

// In a host swap a new instance takes the place of an old one, its twin. Until an operator
// completes the swap, the new one is a mirror: it has a replica of all that the old one has,
// and gets no queries.

// A Swap names the two instances.
type Swap struct{ Old, Mirror string }

// Swaps returns the swaps that are under way. Configs must be in a stable order, which
// decides between several twins of either kind.
func (t Topology) Swaps(configs iter.Seq2[string, *instanceconfig.Config]) []Swap {
	incoming := map[string]string{} // By logical id.
	for _, config := range configs {
		if config.Operation() == instanceconfig.SwapIn {
			incoming[t.LogicalID(config)] = config.ID()
		}
	}
	if len(incoming) == 0 {
		return nil
	}
	outgoing := map[string]*instanceconfig.Config{}
	for _, config := range configs {
		id := t.LogicalID(config)
		if incoming[id] != "" && Routable(config) && !Assignable(outgoing[id]) {
			outgoing[id] = config
		}
	}
	var swaps []Swap
	for _, id := range slices.Sorted(maps.Keys(outgoing)) {
		swaps = append(swaps, Swap{Old: outgoing[id].ID(), Mirror: incoming[id]})
	}
	return swaps
}

// MirrorOf returns the state of a mirror whose twin is to be in some state. That is the same
// one, unless it is ERROR or only so many replicas may have it. The mirror then follows, in
// the best state that has room for any number, or stays in the initial state if none has.
func (m Model) MirrorOf(state string) string {
	if state != helix.Error && m.Bound(state) == 0 {
		return state
	}
	for _, other := range m.states {
		if other.Count < 0 {
			return other.Name
		}
	}
	return m.Initial()
}
