// Package diagnose says what is wrong with a cluster, as plain functions of a
// snapshot. It needs only what Helix itself stores, so it serves clusters run by
// Java too. Names in its results are as stored: whoever shows them escapes them.
package diagnose

import (
	"cmp"
	"slices"
	"time"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/inputs"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/spectator"
)

// Topic returns what a snapshot must have for [Cluster].
func Topic() spectator.Topic {
	return spectator.Topics(admin.Topic(), spectator.Record(layout.Problems))
}

// A Report describes one cluster. Its lists are sorted, and never nil.
type Report struct {
	Cluster string `json:"cluster"`
	// Health is the severity of the worst problem.
	Health Severity `json:"health"`
	// Leader is empty if no controller leads.
	Leader      string     `json:"leader"`
	Paused      bool       `json:"paused"`
	Maintenance bool       `json:"maintenance"`
	Stale       bool       `json:"stale"`
	Problems    []Problem  `json:"problems"` // Worst first.
	Instances   []Instance `json:"instances"`
	Resources   []Resource `json:"resources"`
	Gates       []Gate     `json:"capabilities"`
}

// Cluster examines a snapshot that has [Topic]. It costs as much as the cluster
// has replicas. The options are those of [capability.Read].
func Cluster(snap *spectator.Snapshot, now time.Time, opts ...capability.Option) *Report {
	r := &Report{
		Cluster:   snap.Cluster(),
		Problems:  []Problem{},
		Instances: []Instance{},
		Resources: []Resource{},
		Gates:     []Gate{},
	}
	if !snap.Has(Topic()) {
		r.Stale = true
		summary := because("the cluster has not been read", errorText(snap.Err()))
		r.add(Problem{Severity: Critical, Kind: Unread, Summary: summary})
		return r
	}
	r.examineView(snap)
	r.examineController(snap)
	r.examineInstances(snap, now)
	r.examineResources(snap)
	r.examineJavaNeeds(snap)
	r.examineRecords(snap)
	r.examineStorage(snap, now)
	r.examineSettings(snap)
	r.examineGates(capability.Read(snap, opts...))
	r.sortProblems()
	return r
}

func (r *Report) sortProblems() {
	slices.SortStableFunc(r.Problems, func(a, b Problem) int {
		worseFirst := cmp.Compare(b.Severity, a.Severity)
		causesFirst := cmp.Compare(slices.Index(kinds, a.Kind), slices.Index(kinds, b.Kind))
		return cmp.Or(worseFirst, causesFirst)
	})
}

// Live counts the live instances.
func (r *Report) Live() (n int) {
	for _, instance := range r.Instances {
		if instance.Live {
			n++
		}
	}
	return n
}

func (r *Report) add(p Problem) {
	r.Problems = append(r.Problems, p)
	r.Health = max(r.Health, p.Severity)
}

func (r *Report) examineView(snap *spectator.Snapshot) {
	r.Stale = snap.Stale()
	if r.Stale {
		summary := because("the view is stale, so the rest may be out of date", errorText(snap.Err()))
		r.add(Problem{Severity: Critical, Kind: StaleView, Summary: summary})
	}
}

func (r *Report) examineController(snap *spectator.Snapshot) {
	switch leader, err := snap.Leader(); {
	case err == nil:
		r.Leader = leader.ID()
	case absent(err):
		r.add(Problem{Severity: Critical, Kind: NoLeader, Summary: "no controller leads, so nothing fails over"})
	}
	r.Paused = inputs.Paused(snap)
	if r.Paused {
		summary := because("the cluster is paused, so nothing fails over", reasonOf(snap, layout.Pause))
		r.add(Problem{Severity: Warning, Kind: Paused, Summary: summary})
	}
	r.Maintenance = inputs.InMaintenance(snap)
	if r.Maintenance {
		summary := because("the cluster is in maintenance", reasonOf(snap, layout.Maintenance))
		r.add(Problem{Severity: Warning, Kind: InMaintenance, Summary: summary})
	}
}

// reasonOf returns the reason that a signal gives, or "" if it cannot be read.
func reasonOf(snap *spectator.Snapshot, path helix.Path) string {
	signal, err := snap.Record(path)
	if err != nil {
		return ""
	}
	return signal.Simple[field.Reason]
}
