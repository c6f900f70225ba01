package handoff

import (
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/rules"
)

// A peer is another instance that is live and has a config.
type peer struct {
	config *instanceconfig.Config
	live   *helix.LiveInstance
}

// A resource is what was read of one whose top states a controller may move.
type resource struct {
	name  string
	ideal *helix.IdealState
	model rules.Model
	// view is where its replicas are, as routers see them.
	view  *helix.View
	peers map[string]peer
}

// A stage is how far the hand-off of one top state has come.
type stage int

const (
	// stuck has no successor, so it is best left where it is.
	stuck stage = iota
	moving
	moved
)

// stageOf judges a partition that the instance leads, or has led.
func (r resource) stageOf(partition string, stillLeads bool) stage {
	leaders, hasSuccessor := 0, false
	for instance, state := range r.view.Replicas(partition).All() {
		other, known := r.peers[instance]
		switch {
		case !known:
		case state == r.model.Top().Name:
			leaders++
		case r.model.Follows(state) && r.lists(partition, instance):
			hasSuccessor = hasSuccessor || rules.MaySucceed(other.config, other.live, r.name, partition)
		}
	}
	switch {
	case leaders >= r.model.Leaders() && !stillLeads:
		return moved
	case leaders >= r.model.Leaders():
		return moving // The view is behind, and a later one will tell.
	case hasSuccessor:
		return moving
	default:
		return stuck
	}
}

// lists reports whether the ideal state lets an instance lead a partition.
func (r resource) lists(partition, instance string) bool {
	list := r.ideal.Preference(partition)
	return r.ideal.Mode() != helix.SemiAuto || rules.OnEveryInstance(list) || slices.Contains(list, instance)
}

// movable reports whether the leader chooses who has a resource's top states. A CUSTOMIZED
// placement is an order, and a Strand leader leaves alone what a user's Java class runs.
func movable(ideal *helix.IdealState, leader rules.Fields) bool {
	if !ideal.Enabled() || (ideal.Mode() != helix.FullAuto && ideal.Mode() != helix.SemiAuto) {
		return false
	}
	return rules.IsJavaLeader(leader) || rules.NewResource(ideal, nil, rules.Cluster{}).Untouchable() == nil
}
