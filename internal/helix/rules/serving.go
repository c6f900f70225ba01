package rules

import (
	"slices"

	"github.com/strand/strand/helix"
)

// Serving tells which replicas of one resource are of use to clients.
type Serving struct {
	model Model // It holds no state model if the resource's is unknown.
	// asked is the ideal state of a CUSTOMIZED resource, and nil for any other.
	asked *helix.View
}

// NewServing prepares the rule for a resource. Either record is nil if it is missing
// or unreadable.
func NewServing(ideal *helix.IdealState, model *helix.StateModel) Serving {
	var s Serving
	if model != nil {
		s.model = NewModel(model)
	}
	if ideal != nil && ideal.Mode() == helix.Customized {
		s.asked = ideal.View()
	}
	return s
}

// Serves reports whether a replica of a partition serves in a state.
//
// Those are the states that a controller leaves replicas in, so not one that they only
// pass through, such as BOOTSTRAP. A model shows that by giving the state a count. A
// CUSTOMIZED placement needs no counts, so any state that it asks of a replica of the
// partition serves too. With no model to go by, only the states that Helix itself
// defines are known not to serve.
func (s Serving) Serves(partition, state string) bool {
	switch {
	case !s.mayServe(state):
		return false
	case s.model.StateModel == nil:
		return true
	default:
		return s.model.isDealt(state) || asksFor(s.asked.Replicas(partition), state)
	}
}

// States returns those of the model's states that serve in some partition.
func (s Serving) States() []string {
	var names []string
	for _, state := range s.model.states {
		if s.mayServe(state.Name) && (s.model.isDealt(state.Name) || s.isAskedAnywhere(state.Name)) {
			names = append(names, state.Name)
		}
	}
	return names
}

// ReachesEveryCandidate reports whether [Deal] gives each entry of a list a state that
// serves, however long the list is. With the usual models it does, as some state such
// as SLAVE takes all that are left.
func (s Serving) ReachesEveryCandidate() bool {
	takesTheRest := func(state helix.State) bool { return state.Count < 0 }
	dealtButIdle := func(state helix.State) bool { return state.Count != helix.Unassigned && !s.mayServe(state.Name) }
	return slices.ContainsFunc(s.model.states, takesTheRest) && !slices.ContainsFunc(s.model.states, dealtButIdle)
}

// mayServe rules out the states that never serve, whatever a model or a placement says.
func (s Serving) mayServe(state string) bool {
	initial := helix.Offline
	if s.model.StateModel != nil {
		initial = s.model.Initial()
	}
	return state != "" && state != initial && state != helix.Error && state != helix.Dropped
}

func (s Serving) isAskedAnywhere(state string) bool {
	for _, replicas := range s.asked.All() {
		if asksFor(replicas, state) {
			return true
		}
	}
	return false
}

func asksFor(replicas helix.Replicas, state string) bool {
	for _, asked := range replicas.All() {
		if asked == state {
			return true
		}
	}
	return false
}
