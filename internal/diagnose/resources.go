package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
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
	lags := lagsByResource(progress)
	shortages := groupBy(progress.Shortages, func(s admin.Shortage) string { return s.Resource })
	for name, ideal := range snap.IdealStates().All() {
		if rules.NewResource(ideal, nil, rules.Cluster{}).IsTask() {
			continue
		}
		resource := r.examineResource(snap, name, ideal)
		if problem, waits := awaitingHolder(name, progress.Awaiting); waits {
			r.add(problem)
			resource.Health = Critical
		}
		if len(shortages[name]) > 0 {
			r.add(noRoom(name, shortages[name]))
		}
		lag := lags[name]
		resource.Converged = unjudged == nil && lag.problems == nil
		resource.Unsettled = lag.partitions
		resource.Differences = lag.problems
		if lag.problems != nil {
			resource.Health = max(resource.Health, Warning)
		}
		r.Resources = append(r.Resources, resource)
	}
	for _, name := range progress.Resources() {
		if cases := lags[name].cases; cases.Count > 0 {
			summary := name + " has not converged"
			r.add(Problem{Severity: Warning, Kind: NotConverged, Resource: name, Cases: cases, Summary: summary})
		}
	}
}

// examineResource describes a resource as it is now, and adds its problems to the report.
func (r *Report) examineResource(snap *spectator.Snapshot, name string, ideal *helix.IdealState) Resource {
	c := takeCensus(snap, name, ideal)
	resource := Resource{
		Name:       name,
		Model:      ideal.Model(),
		Mode:       ideal.Mode(),
		Enabled:    ideal.Enabled(),
		Partitions: c.partitions,
		States:     c.states,
		Unserved:   c.noReplica.Count + c.noTop.Count,
	}
	report := func(severity Severity, kind Kind, cases Cases, summary string) {
		r.add(Problem{Severity: severity, Kind: kind, Resource: name, Cases: cases, Summary: name + " " + summary})
		resource.Health = max(resource.Health, severity)
	}
	if c.noReplica.Count > 0 {
		report(Critical, NoReplica, c.noReplica, "has "+c.noReplica.of("partition")+" with no active replica")
	}
	if c.noTop.Count > 0 {
		report(Critical, NoTopState, c.noTop, "has "+c.noTop.of("partition")+" with no "+c.top)
	}
	if c.errors.Count > 0 {
		report(Warning, ErrorReplicas, c.errors, "has "+c.errors.of("replica")+" in ERROR")
	}
	if !ideal.Enabled() {
		report(Notice, ResourceDisabled, Cases{}, "is disabled")
	}
	return resource
}

// awaitingHolder sums up the partitions of one resource that wait for a holder, if any do.
func awaitingHolder(resource string, all []admin.Awaiting) (p Problem, waits bool) {
	p = Problem{Severity: Critical, Kind: AwaitingHolder, Resource: resource}
	whose := "data is only on"
	for _, waiting := range all {
		if waiting.Resource == resource {
			conjunction := " or "
			if waiting.NeedsAll {
				conjunction = " and "
				whose = "latest data may be on"
			}
			p.note(waiting.Partition + " waits for " + strings.Join(waiting.Holders, conjunction))
			p.Holders = append(p.Holders, waiting.Holders...)
		}
	}
	slices.Sort(p.Holders)
	p.Holders = slices.Compact(p.Holders)
	named := strings.Join(p.Holders[:min(len(p.Holders), maxHoldersNamed)], ", ")
	if more := len(p.Holders) - maxHoldersNamed; more > 0 {
		named += fmt.Sprintf(" and %d more", more)
	}
	p.Summary = fmt.Sprintf("%s has %s whose %s %s", resource, p.of("partition"), whose, named)
	return p, p.Count > 0
}

const maxHoldersNamed = 10

// A lag is how one resource falls short of having converged.
type lag struct {
	problems   []admin.Problem
	partitions int
	cases      Cases // All but the replicas in ERROR and the shortages, which are problems of their own.
}

func lagsByResource(progress admin.Progress) map[string]lag {
	short := map[admin.Replica]bool{}
	for _, s := range progress.Shortages {
		short[admin.Replica{Resource: s.Resource, Partition: s.Partition}] = true
	}
	lags := map[string]lag{}
	var previous admin.Problem
	for _, p := range progress.Problems {
		l := lags[p.Resource]
		samePartition := p.Resource == previous.Resource && p.Partition == previous.Partition
		if p.Partition != "" && !samePartition {
			l.partitions++
		}
		if p.State != helix.Error && !short[p.Replica] {
			l.cases.note(subject(p.Replica) + " " + p.Reason)
		}
		l.problems = append(l.problems, p)
		lags[p.Resource] = l
		previous = p
	}
	return lags
}

func subject(r admin.Replica) string {
	if r.Partition != "" && r.Instance != "" {
		return r.Partition + " on " + r.Instance
	}
	return cmp.Or(r.Partition, r.Instance, r.Resource)
}
