// Package diagnose says what is wrong with a cluster, as plain functions of a
// snapshot. It reads only what Helix itself stores, so it serves clusters run by
// Java too. Names in its results are as stored: whoever shows them escapes them.
package diagnose

import (
	"cmp"
	"slices"
	"time"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/capability"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/spectator"
)

// Topic returns what a snapshot must have for [Cluster].
func Topic() spectator.Topic { return admin.Topic() }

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
	r := &Report{Cluster: snap.Cluster(), Problems: []Problem{}, Instances: []Instance{}, Resources: []Resource{}, Gates: []Gate{}}
	if !snap.Has(Topic()) {
		r.Stale = true
		r.add(Problem{Severity: Critical, Kind: Unread, Summary: because("the cluster has not been read", errorText(snap.Err()))})
		return r
	}
	r.examineView(snap)
	r.examineController(snap)
	r.examineInstances(snap, now)
	r.examineResources(snap)
	r.examineRecords(snap)
	r.examineGates(capability.Read(snap, opts...))
	slices.SortStableFunc(r.Problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(b.Severity, a.Severity), cmp.Compare(slices.Index(kinds, a.Kind), slices.Index(kinds, b.Kind)))
	})
	return r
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
	r.Problems, r.Health = append(r.Problems, p), max(r.Health, p.Severity)
}

func (r *Report) examineView(snap *spectator.Snapshot) {
	if r.Stale = snap.Stale(); r.Stale {
		r.add(Problem{Severity: Critical, Kind: StaleView, Summary: because("the view is stale, so the rest may be out of date", errorText(snap.Err()))})
	}
}

func (r *Report) examineController(snap *spectator.Snapshot) {
	switch leader, err := snap.Leader(); {
	case err == nil:
		r.Leader = leader.ID()
	case absent(err):
		r.add(Problem{Severity: Critical, Kind: NoLeader, Summary: "no controller leads, so nothing fails over"})
	}
	// Helix goes by a signal's existence, whatever it holds.
	if signal, err := snap.Record(layout.Pause); !absent(err) {
		r.Paused = true
		r.add(Problem{Severity: Warning, Kind: Paused, Summary: because("the cluster is paused, so nothing fails over", reasonOf(signal))})
	}
	if signal, err := snap.Record(layout.Maintenance); !absent(err) {
		r.Maintenance = true
		r.add(Problem{Severity: Warning, Kind: InMaintenance, Summary: because("the cluster is in maintenance", reasonOf(signal))})
	}
}
