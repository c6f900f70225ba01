package statuspage

import (
	"cmp"
	"maps"
	"slices"

	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/diagnose"
)

// An overview has the problems of all clusters, and the resources and instances
// of the chosen one. Each list has the worst first.
type overview struct {
	Problems                                   []problem
	Resources                                  []resource
	Instances                                  []instance
	ProblemPages, ResourcePages, InstancePages pager
	// Uses holds the instances that have a use to show, the fullest first.
	Uses     []instance
	UsePages pager
}

type problem struct {
	diagnose.Problem
	Cluster string
	// Link leads to where the problem can be seen, if there is such a place.
	Link string
}

type resource struct {
	diagnose.Resource
	Tallies []tally
}

// A tally is the number of replicas in one state.
type tally struct {
	State, Tone string
	Count       int
}

type instance struct {
	diagnose.Instance
	Health diagnose.Severity
}

func newOverview(q query, clusters []*clusterView, chosen *clusterView) *overview {
	o := &overview{}
	matches := q.matcher("name")
	for _, c := range clusters {
		for _, p := range c.Problems {
			o.Problems = append(o.Problems, problem{Problem: p, Cluster: c.Name, Link: evidence(c, p)})
		}
	}
	for _, r := range chosen.Resources {
		if matches(r.Name) {
			o.Resources = append(o.Resources, resource{Resource: r})
		}
	}
	for _, i := range chosen.Instances {
		if matches(i.ID) || slices.ContainsFunc(i.Tags, matches) {
			o.Instances = append(o.Instances, instance{Instance: i, Health: healthOf(i)})
		}
	}
	slices.SortStableFunc(o.Problems, func(a, b problem) int { return cmp.Compare(b.Severity, a.Severity) })
	slices.SortStableFunc(o.Resources, func(a, b resource) int { return cmp.Compare(b.Health, a.Health) })
	slices.SortStableFunc(o.Instances, func(a, b instance) int { return cmp.Compare(b.Health, a.Health) })
	o.Uses, o.UsePages = paginate(q, "capacity", fullestFirst(o.Instances))
	o.Problems, o.ProblemPages = paginate(q, "problems", o.Problems)
	o.Resources, o.ResourcePages = paginate(q, "resources", o.Resources)
	o.Instances, o.InstancePages = paginate(q, "instances", o.Instances)
	for i, r := range o.Resources {
		o.Resources[i].Tallies = talliesOf(r.Resource, toneOf(chosen.examined.snap, r.Resource))
	}
	return o
}

// fullestFirst returns the instances that have uses, each by its fullest key. Those with a
// problem of capacity come before all others.
func fullestFirst(instances []instance) []instance {
	byFullness := func(a, b diagnose.Use) int {
		return cmp.Or(cmp.Compare(a.Health, b.Health), cmp.Compare(a.Share, b.Share))
	}
	using := slices.DeleteFunc(slices.Clone(instances), func(i instance) bool { return len(i.Use) == 0 })
	slices.SortStableFunc(using, func(a, b instance) int {
		return byFullness(slices.MaxFunc(b.Use, byFullness), slices.MaxFunc(a.Use, byFullness))
	})
	return using
}

func talliesOf(r diagnose.Resource, tone func(state string) string) (tallies []tally) {
	for _, state := range slices.Sorted(maps.Keys(r.States)) {
		tallies = append(tallies, tally{State: state, Tone: tone(state), Count: r.States[state]})
	}
	rank := func(t tally) int { return slices.Index(tones, t.Tone) }
	slices.SortStableFunc(tallies, func(a, b tally) int { return cmp.Compare(rank(a), rank(b)) })
	return tallies
}

// evidence returns a link to where a problem can be seen, or "".
func evidence(c *clusterView, p diagnose.Problem) string {
	switch {
	case p.Capability != "":
		return link("view", "upgrade")
	case p.Kind == diagnose.OverCapacity, p.Kind == diagnose.NoCapacity:
		return link("cluster", c.Name, "name", p.Instance) + "#capacity"
	case p.Instance != "":
		return link("cluster", c.Name, "name", p.Instance) + "#instances"
	case p.Kind == diagnose.ResourceDisabled:
		return link("view", "grid", "cluster", c.Name, "resource", p.Resource)
	case slices.ContainsFunc(c.Resources, func(r diagnose.Resource) bool { return r.Name == p.Resource }):
		return link("view", "grid", "cluster", c.Name, "resource", p.Resource, "differ", "on")
	}
	return ""
}

func healthOf(i diagnose.Instance) diagnose.Severity {
	enabled := i.Operation == instanceconfig.Enable
	lost := enabled && !i.Live
	lacksCapacity := slices.ContainsFunc(i.Use, func(u diagnose.Use) bool { return u.Health > diagnose.OK })
	switch {
	case i.Errors > 0 || lost || lacksCapacity:
		return diagnose.Warning
	case i.NotServing || !enabled:
		return diagnose.Notice
	}
	return diagnose.OK
}
