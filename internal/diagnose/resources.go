package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/spectator"
)

// A Resource is one that has a readable ideal state.
type Resource struct {
	Name       string     `json:"name"`
	Model      string     `json:"model"`
	Mode       helix.Mode `json:"mode"`
	Enabled    bool       `json:"enabled"`
	Health     Severity   `json:"health"`
	Partitions int        `json:"partitions"`
	// Converged is as [admin.CheckConverged] defines it, and Unsettled counts the
	// partitions that are not. A stale view is not judged: it has false and 0.
	Converged bool `json:"converged"`
	Unsettled int  `json:"unsettled"`
	// Unserved counts the partitions with no active replica, or none in a top
	// state that only some may hold.
	Unserved int `json:"unserved"`
	// States counts the live instances' replicas by state.
	States map[string]int `json:"states"`
	// Differences are the reasons why it has not converged, sorted by partition.
	Differences []admin.Problem `json:"-"`
}

func (r *Report) examineResources(snap *spectator.Snapshot) {
	progress, unjudged := admin.CheckConverged(snap)
	lags := lagsByResource(progress.Problems)
	for name, ideal := range snap.IdealStates().All() {
		if ideal.Mode() == helix.Task || ideal.Model() == "Task" {
			continue
		}
		c, lag := takeCensus(snap, name, ideal), lags[name]
		resource := Resource{
			Name: name, Model: ideal.Model(), Mode: ideal.Mode(), Enabled: ideal.Enabled(),
			Partitions: c.partitions, States: c.states, Unserved: c.noReplica.Count + c.noTop.Count,
			Converged: unjudged == nil && lag.problems == nil, Unsettled: lag.partitions, Differences: lag.problems,
		}
		report := func(severity Severity, kind Kind, cases Cases, noun, what string) {
			if cases.Count > 0 {
				r.add(Problem{Severity: severity, Kind: kind, Resource: name, Cases: cases, Summary: fmt.Sprintf("%s has %s %s", name, cases.of(noun), what)})
				resource.Health = max(resource.Health, severity)
			}
		}
		report(Critical, NoReplica, c.noReplica, "partition", "with no active replica")
		report(Critical, NoTopState, c.noTop, "partition", "with no "+c.top)
		report(Warning, ErrorReplicas, c.errors, "replica", "in ERROR")
		if !ideal.Enabled() {
			r.add(Problem{Severity: Notice, Kind: ResourceDisabled, Resource: name, Summary: name + " is disabled"})
			resource.Health = max(resource.Health, Notice)
		}
		if lag.problems != nil {
			resource.Health = max(resource.Health, Warning)
		}
		r.Resources = append(r.Resources, resource)
	}
	for _, name := range progress.Resources() {
		if cases := lags[name].cases; cases.Count > 0 {
			r.add(Problem{Severity: Warning, Kind: NotConverged, Resource: name, Cases: cases, Summary: name + " has not converged"})
		}
	}
}

// A lag is how one resource falls short of having converged.
type lag struct {
	problems   []admin.Problem
	partitions int
	cases      Cases // All but the replicas in ERROR, which are a problem of their own.
}

func lagsByResource(sorted []admin.Problem) map[string]lag {
	lags := map[string]lag{}
	var previous admin.Problem
	for _, p := range sorted {
		l := lags[p.Resource]
		if p.Partition != "" && (p.Resource != previous.Resource || p.Partition != previous.Partition) {
			l.partitions++
		}
		if p.State != helix.Error {
			l.cases.note("%s %s", subject(p.Replica), p.Reason)
		}
		l.problems, previous = append(l.problems, p), p
		lags[p.Resource] = l
	}
	return lags
}

func subject(r admin.Replica) string {
	if r.Partition == "" && r.Instance == "" {
		return r.Resource
	}
	return strings.Join(slices.DeleteFunc([]string{r.Partition, r.Instance}, func(s string) bool { return s == "" }), " on ")
}

// A census is what the live instances report of one resource. Unlike an external
// view, that stays true when no controller is at work.
type census struct {
	partitions               int
	top                      string
	states                   map[string]int
	errors, noReplica, noTop Cases
}

func takeCensus(snap *spectator.Snapshot, name string, ideal *helix.IdealState) census {
	partitions := ideal.Partitions()
	c := census{partitions: len(partitions), states: map[string]int{}}
	model, err := snap.StateModels().Get(ideal.Model())
	var serving map[string]bool
	if err == nil {
		c.top, serving = model.Top().Name, ServingStates(model)
	}
	active, led := make([]bool, len(partitions)), make([]bool, len(partitions))
	for id, reported := range snap.Holders(name) {
		for partition, state := range reported.All() {
			if c.states[state]++; state == helix.Error {
				c.errors.note("%s on %s", partition, id)
			}
			if i, ok := slices.BinarySearch(partitions, partition); ok {
				active[i], led[i] = active[i] || serving[state], led[i] || state == c.top
			}
		}
	}
	if err != nil || !ideal.Enabled() || mayHideReplicas(snap, name) {
		return c
	}
	exclusive := model.Top().Count > 0
	for i, partition := range partitions {
		switch {
		case !active[i] && wants(ideal, partition, func(state string) bool { return serving[state] }):
			c.noReplica.note("%s", partition)
		case active[i] && exclusive && !led[i] && wants(ideal, partition, func(state string) bool { return state == c.top }):
			c.noTop.note("%s", partition)
		}
	}
	return c
}

// ServingStates returns the states of a model in which a replica is of use.
func ServingStates(model *helix.StateModel) map[string]bool {
	serving := map[string]bool{}
	for _, state := range model.States() {
		if state.Count != helix.Unassigned && state.Name != model.Initial() {
			serving[state.Name] = true
		}
	}
	return serving
}

// wants reports whether a partition should have a replica in some such state. Only
// a CUSTOMIZED ideal state can say otherwise.
func wants(ideal *helix.IdealState, partition string, such func(state string) bool) bool {
	if ideal.Mode() != helix.Customized {
		return true
	}
	for _, state := range ideal.View().Replicas(partition).All() {
		if such(state) {
			return true
		}
	}
	return false
}

func mayHideReplicas(snap *spectator.Snapshot, resource string) bool {
	return slices.ContainsFunc(snap.LiveInstances().Names(), func(id string) bool {
		_, err := snap.CurrentStates(id).Get(resource)
		return err != nil && !absent(err)
	})
}
