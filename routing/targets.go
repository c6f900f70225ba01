package routing

import (
	"fmt"
	"iter"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/strand/strand/routing/internal/replicas"
)

// Targets is an immutable list of targets, sorted by cluster, instance and table.
type Targets struct {
	// An array of targets would be most of a plan's cost, and all of its garbage.
	// So each is written only as it is read, from an assignment that plans share.
	runs []run
}

// A run is one cluster's targets: those of its scans, or else a list.
type run struct {
	cluster string
	scans   []*scan // Sorted by table.
	list    []Target
}

// NewTargets returns a list of targets, to make a plan by hand or to narrow one.
// [Scatter] retries only those that came from a router.
func NewTargets(targets ...Target) Targets {
	var runs []run
	for _, t := range slices.SortedStableFunc(slices.Values(targets), compareTargets) {
		if runs == nil || runs[len(runs)-1].cluster != t.Cluster {
			runs = append(runs, run{cluster: t.Cluster})
		}
		last := &runs[len(runs)-1]
		last.list = append(last.list, t)
	}
	return Targets{runs: runs}
}

// targetsOf returns the targets of one cluster's scans, once they are assigned.
func targetsOf(scans []*scan) Targets {
	return Targets{runs: []run{{cluster: scans[0].member.Name, scans: scans}}}
}

// Len returns the number of targets.
func (ts Targets) Len() (n int) {
	for _, r := range ts.runs {
		n += len(r.list)
		for _, s := range r.scans {
			n += len(s.assigned.Shares)
		}
	}
	return n
}

// All yields the targets. Each is the caller's own copy.
func (ts Targets) All() iter.Seq[Target] {
	return func(yield func(Target) bool) {
		for i := range ts.runs {
			if !ts.runs[i].each(yield) {
				return
			}
		}
	}
}

// String lists the targets, for a log.
func (ts Targets) String() string { return fmt.Sprint(slices.Collect(ts.All())) }

// MarshalJSON returns an array of the targets.
func (ts Targets) MarshalJSON() ([]byte, error) {
	return marshal(slices.Collect(ts.All()))
}

// UnmarshalJSON reads an array of targets, as [NewTargets] takes them.
func (ts *Targets) UnmarshalJSON(data []byte) error {
	var list []Target
	err := json.Unmarshal(data, &list)
	*ts = NewTargets(list...)
	return err
}

func (ts Targets) in(cluster string) []Target {
	own := Targets{runs: where(ts.runs, func(r run) bool { return r.cluster == cluster })}
	return slices.Collect(own.All())
}

// each yields a run's targets, and reports false if yield did. Each scan's shares
// are sorted by instance, so it merges them.
func (r *run) each(yield func(Target) bool) bool {
	for _, t := range r.list {
		if !yield(t) {
			return false
		}
	}
	done := make([]int, len(r.scans)) // How many of each scan's shares have been yielded.
	var t Target
	for {
		i := r.nextScan(done)
		if i < 0 {
			return true
		}
		s := r.scans[i]
		s.write(&t, s.assigned.Shares[done[i]])
		done[i]++
		if !yield(t) {
			return false
		}
	}
}

// nextScan returns the scan whose next share has the first instance, or -1 if all are done.
func (r *run) nextScan(done []int) int {
	next := -1
	for i, s := range r.scans {
		if done[i] == len(s.assigned.Shares) {
			continue
		}
		if next < 0 || s.instanceOfShare(done[i]) < r.scans[next].instanceOfShare(done[next]) {
			next = i
		}
	}
	return next
}

func (s *scan) instanceOfShare(i int) string {
	return s.table.replicas.Instances[s.assigned.Shares[i].Server]
}

// write makes t the target of a share.
func (s *scan) write(t *Target, share replicas.Share) {
	s.fill(t, s.table.servers[share.Server])
	t.Segments = s.table.segments(s.assigned.IDs[share.Required:share.Optional])
	t.Optional = s.table.segments(s.assigned.IDs[share.Optional:share.End])
}

// fill sets all of a target but its segments.
func (s *scan) fill(t *Target, server *server) {
	s.member.address(&t.Server, server)
	t.Table = s.table.name
	t.TimeBound = s.bound
	t.origin = s
}
