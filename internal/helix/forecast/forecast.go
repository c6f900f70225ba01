// Package forecast works out what follows from a change to a cluster's records.
//
// It runs the controller's planner on two snapshots, one without the change and one with
// it. In each, every transition that a plan wants is taken to succeed, until no more is
// wanted. No member comes or goes meanwhile, and the clock stands still. A resource that
// ends alike in both is not affected, whatever it has yet to do for other reasons. One that
// is planned together with others may be affected by a change to any of them.
package forecast

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/helix/inputs"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/usage"
	"github.com/strand/strand/spectator"
)

// A Forecast is what a change does to a cluster.
type Forecast struct {
	// Outcomes is sorted by resource.
	Outcomes []Outcome
	// UnderJava says that a controller acts on the change that does not plan as we do.
	UnderJava bool
	// Maintenance says that the cluster ends in maintenance, which the change may have begun.
	Maintenance bool
	// LevelsBefore is the use of capacities now, and LevelsAfter that in the end. A forecast
	// of named resources has neither.
	LevelsBefore, LevelsAfter []usage.Level
}

// An Outcome is what a change does to one resource.
type Outcome struct {
	Resource string
	Counts
	// Lost and Unserved are sorted partitions. None is in both.
	Lost, Unserved []string
	Keys           Keys
	// Weight is that of the replicas that are made, by capacity key.
	Weight map[string]int64
	// Shortages holds all the replicas that do not fit in the end, whatever the cause.
	Shortages []planner.Shortage
	// Delayed says that more follows once a rebalance delay has run out.
	Delayed bool
	// Doubt says why nothing is known of a resource that the change concerns.
	Doubt error
}

// Counts compares the replicas that there are now with those in the end.
type Counts struct{ Loads, Unloads, Drops, Promotions int }

// Keys says what becomes of the keys of a resource that has data.
type Keys struct {
	// From and To are its numbers of partitions.
	From, To int
	// Moved is the share of the keys that are no longer looked for where their data is.
	Moved float64
}

// BearOnOthers reports whether a change to some resources' records may affect other resources:
// they are planned together with those, or the cluster limits an instance's replicas.
func BearOnOthers(before, after *spectator.Snapshot, resources []string) bool {
	_, limited := inputs.Settings(before).ReplicaLimit()
	return limited || inputs.AnyJoint(before, resources) || inputs.AnyJoint(after, resources)
}

// Of returns the forecast for the change from one snapshot to another, which must have
// [inputs.Topic]. It covers the named resources, or else all. None may be named that [BearOnOthers].
//
// A pause only puts the effects off, and so is ignored. If the change ends one, all that
// was put off is its effect. So is all that is yet to happen, if the two snapshots are the same.
func Of(ctx context.Context, before, after *spectator.Snapshot, now time.Time, resources ...string) (Forecast, error) {
	if err := inputs.Hidden(before); err != nil {
		return Forecast{}, err
	}
	coversAll := len(resources) == 0
	if coversAll {
		resources = slices.Concat(before.IdealStates().Names(), after.IdealStates().Names(), before.Reported())
	}
	resources = slices.Compact(slices.Sorted(slices.Values(resources)))

	underJava := !inputs.PlansAsWeDo(before)
	baseline := newWorld(before, now, resources, underJava)
	changed := newWorld(after, now, resources, underJava)
	if err := baseline.findCopies(ctx); err != nil {
		return Forecast{}, err
	}
	for name, r := range baseline.resources {
		changed.resources[name].inheritCopies(r)
	}
	levelsBefore := baseline.levels()
	worlds := []*world{changed}
	resumes := inputs.Paused(before) && !inputs.Paused(after)
	if !resumes && before != after {
		worlds = append(worlds, baseline)
	}
	if err := concur.ForEach(len(worlds), len(worlds), func(i int) error { return worlds[i].settle(ctx) }); err != nil {
		return Forecast{}, err
	}

	forecast := Forecast{UnderJava: underJava, Maintenance: changed.cluster.Maintenance}
	if coversAll {
		forecast.LevelsBefore = levelsBefore
		forecast.LevelsAfter = changed.levels()
	}
	paths := slices.Collect(after.Changes(before))
	for _, name := range resources {
		without, with := baseline.resources[name], changed.resources[name]
		if without.Settings.PartOfJava() {
			continue // It has no lasting replicas.
		}
		outcome := compare(without, with)
		if with.stopped != nil {
			outcome = Outcome{Resource: name, Keys: outcome.Keys}
			if without.mayHaveData() && without.isConcernedBy(paths) {
				outcome.Doubt = with.stopped
			}
		}
		forecast.Outcomes = append(forecast.Outcomes, outcome)
	}
	return forecast, nil
}

// compare returns how a resource ends with a change, for all that it would not end so without.
func compare(without, with *resource) Outcome {
	outcome := Outcome{Resource: with.Name, Shortages: with.shortages()}
	until := with.delayedUntil()
	outcome.Delayed = !until.IsZero() && !until.Equal(without.delayedUntil())
	if !with.states.equal(without.states) {
		outcome.Counts = with.counts()
		outcome.Weight = with.weightMade()
	}
	for _, partition := range slices.Sorted(maps.Keys(without.copies)) {
		switch {
		case with.hasLost(partition) && !without.hasLost(partition) && !without.holdsNoData():
			outcome.Lost = append(outcome.Lost, partition)
		case leavesUnserved(without, with, partition):
			outcome.Unserved = append(outcome.Unserved, partition)
		}
	}
	if len(without.copies) > 0 && without.Ideal != nil && with.Ideal != nil && rules.Keyed(without.Ideal, with.Ideal) {
		from, to := without.Ideal.Partitions(), with.Ideal.Partitions()
		outcome.Keys = Keys{From: len(from), To: len(to), Moved: rules.KeysMoved(from, to)}
	}
	return outcome
}

// counts compares the replicas now with those at the start.
func (r *resource) counts() Counts {
	var counts Counts
	for partition, replicas := range r.states {
		for instance, state := range replicas {
			was := r.start[partition][instance]
			switch {
			case r.isLoaded(state) && !r.isLoaded(was):
				counts.Loads++
			case r.isLoaded(was) && !r.isLoaded(state):
				counts.Unloads++
			}
			if r.leads(state) && !r.leads(was) {
				counts.Promotions++
			}
		}
	}
	for partition, replicas := range r.start {
		for instance := range replicas {
			if r.states[partition][instance] == "" {
				counts.Drops++
			}
		}
	}
	return counts
}

// isConcernedBy reports whether some changed paths include a record of the resource, or of
// an instance that has a replica of it.
func (r *resource) isConcernedBy(paths []helix.Path) bool {
	own := []helix.Path{layout.IdealStates.Child(r.Name), layout.ResourceConfigs.Child(r.Name)}
	for _, instance := range r.reporters {
		own = append(own, layout.InstanceConfigs.Child(instance))
	}
	return slices.ContainsFunc(own, func(path helix.Path) bool { return slices.Contains(paths, path) })
}
