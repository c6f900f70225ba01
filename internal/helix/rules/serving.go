package rules

import "github.com/strand/strand/helix"

// Serving tells which replicas of one resource are of use to clients.
type Serving struct {
	model Model // It holds no state model if the resource's is unknown.
	// asked is the ideal state of a CUSTOMIZED resource, and nil for any other.
	asked *helix.View
}

// NewServing prepares the rule for a resource. Model is its state model, or nil
// if that is missing or unreadable.
func NewServing(ideal *helix.IdealState, model *helix.StateModel) Serving {
	var s Serving
	if model != nil {
		s.model = NewModel(model)
	}
	if ideal.Mode() == helix.Customized {
		s.asked = ideal.View()
	}
	return s
}

// Serves reports whether a replica of a partition serves in a state.
//
// That is [Model.Serves], with two additions. A CUSTOMIZED placement names its
// states itself and needs no counts, so a state that it asks of any replica of the
// partition is one that replicas are left in. And with no model to go by, only
// the states that Helix itself defines are known not to serve.
func (s Serving) Serves(partition, state string) bool {
	switch {
	case state == "", state == helix.Error, state == helix.Dropped:
		return false
	case s.model.StateModel == nil:
		return state != helix.Offline
	case s.model.Serves(state):
		return true
	default:
		return state != s.model.Initial() && s.isAsked(partition, state)
	}
}

func (s Serving) isAsked(partition, state string) bool {
	for _, asked := range s.asked.Replicas(partition).All() {
		if asked == state {
			return true
		}
	}
	return false
}
