package diagnose

import (
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/spectator"
)

// A census is what the live instances report of one resource. Unlike an external
// view, that stays true when no controller is at work.
type census struct {
	partitions int
	top        string // The name of the top state.
	states     map[string]int
	// The replicas in ERROR, and the partitions with no active replica or no leader.
	errors, noReplica, noTop Cases
}

func takeCensus(snap *spectator.Snapshot, name string, ideal *helix.IdealState) census {
	partitions := ideal.Partitions()
	c := census{partitions: len(partitions), states: map[string]int{}}
	for id, reported := range snap.Holders(name) {
		for partition, state := range reported.All() {
			c.states[state]++
			if state == helix.Error {
				c.errors.note(partition + " on " + id)
			}
		}
	}
	definition, err := snap.StateModels().Get(ideal.Model())
	if err != nil || !ideal.Enabled() || mayHideReplicas(snap, name) {
		return c
	}

	model := rules.NewModel(definition)
	serving := rules.NewServing(ideal, definition)
	c.top = model.Top().Name
	isTop := func(state string) bool { return state == c.top }
	for i, service := range c.serviceOf(snap, name, partitions, serving) {
		partition := partitions[i]
		serves := func(state string) bool { return serving.Serves(partition, state) }
		leaderless := service.active && !service.led && model.Leaders() > 0
		switch {
		case !service.active && rules.Wants(ideal, partition, serves):
			c.noReplica.note(partition)
		case leaderless && rules.Wants(ideal, partition, isTop):
			c.noTop.note(partition)
		}
	}
	return c
}

// A service says whether a partition has a replica that serves, and one in the top state.
type service struct{ active, led bool }

// serviceOf returns the service of each of some sorted partitions. A replica that no
// router lists gives none, whatever its state.
func (c census) serviceOf(snap *spectator.Snapshot, resource string, partitions []string, s rules.Serving) []service {
	services := make([]service, len(partitions))
	for id, reported := range snap.Holders(resource) {
		config, _ := snap.InstanceConfigs().Get(id)
		if !rules.Routable(config) {
			continue
		}
		for partition, state := range reported.All() {
			i, listed := slices.BinarySearch(partitions, partition)
			if !listed {
				continue
			}
			if s.Serves(partition, state) {
				services[i].active = true
			}
			if state == c.top {
				services[i].led = true
			}
		}
	}
	return services
}

// mayHideReplicas reports whether some current state of a resource cannot be read.
func mayHideReplicas(snap *spectator.Snapshot, resource string) bool {
	return slices.ContainsFunc(snap.LiveInstances().Names(), func(id string) bool {
		_, err := snap.CurrentStates(id).Get(resource)
		return err != nil && !absent(err)
	})
}
