package capability

import (
	"slices"
	"time"

	"github.com/strand/strand/internal/gate"
	"github.com/strand/strand/spectator"
)

// Topic returns what a snapshot must hold for [Read]: instance configs, live
// instances and holds.
func Topic() spectator.Topic { return gate.Topic }

// A Reading is the capabilities in one snapshot of one cluster. It is immutable,
// except that all its revisions drop to 0 once the snapshot has been stale for a
// session timeout. Asking it for a revision takes no lock and allocates nothing.
type Reading gate.Reading

func (r *Reading) inner() *gate.Reading { return (*gate.Reading)(r) }

// Read returns the capabilities in a snapshot that has [Topic].
func Read(snap *spectator.Snapshot, opts ...Option) *Reading {
	return newSettings(opts, Option.configure).unread(snap).Next(snap)
}

// Next returns the reading of a later snapshot, at the cost of what changed.
func (r *Reading) Next(snap *spectator.Snapshot) *Reading { return (*Reading)(r.inner().Next(snap)) }

// Cluster returns the name that the reading gives its cluster.
func (r *Reading) Cluster() string { return r.inner().Cluster() }

// Lapsed reports whether all revisions are 0 because the cluster is unread, or
// has been stale for a session timeout.
func (r *Reading) Lapsed() bool { return r.inner().Lapsed() }

// Minimum returns the lowest revision among the instances of a type, capped by
// any hold. It is 0 if there are none.
func (r *Reading) Minimum(t Type, name string) int { return r.inner().Minimum(string(t), name) }

// Revision returns one instance's revision, capped by any hold. It is 0 if the
// instance is unknown.
func (r *Reading) Revision(instance, name string) int { return r.inner().Revision(instance, name) }

// Supports reports whether one instance meets every need, whatever its type. None
// meets a need that no build could declare.
func (r *Reading) Supports(instance string, needs ...Capability) bool {
	for _, need := range needs {
		if r.Revision(instance, need.Name) < need.Revision || need.check() != nil {
			return false
		}
	}
	return true
}

// Capable returns those of instances that meet every need, so that a mixed group
// can give new work to its new members only.
func (r *Reading) Capable(instances []string, needs ...Capability) []string {
	incapable := func(instance string) bool { return !r.Supports(instance, needs...) }
	return slices.DeleteFunc(slices.Clone(instances), incapable)
}

// Check is [Readings.Check] for one cluster.
func (r *Reading) Check(needs ...Capability) error { return Readings{r}.Check(needs...) }

// Blockers returns what keeps the minimum below a need: instances, a hold, or
// the state of the whole cluster. It is empty only if the need is met.
func (r *Reading) Blockers(need Capability) []Member {
	blockers := r.inner().Blockers(gate.Need{Name: need.Name, Type: string(need.Type), Revision: need.Revision})
	return appendMembers(nil, blockers)
}

// Members returns the standing of each configured instance of a type, sorted. It
// shows their own revisions, which no hold caps.
func (r *Reading) Members(t Type, name string) []Member {
	return appendMembers([]Member{}, r.inner().Members(string(t), name))
}

// Types returns the sorted types of the configured instances.
func (r *Reading) Types() []Type {
	var types []Type
	for _, t := range r.inner().Types() {
		types = append(types, Type(t))
	}
	return types
}

// Names returns the sorted capabilities that some instance of a type advertises,
// believably or not.
func (r *Reading) Names(t Type) []string { return r.inner().Names(string(t)) }

// A Hold caps a capability in one cluster, whatever its instances advertise.
// Package admin sets and releases holds.
type Hold struct {
	Name     string
	Revision int
	Reason   string
	Since    time.Time
}

// Holds returns the cluster's holds, sorted. If they cannot be read it returns
// why, and every revision is 0. One whose revision is malformed holds at 0.
func (r *Reading) Holds() ([]Hold, error) {
	stored, err := r.inner().Holds()
	var holds []Hold
	for _, hold := range stored {
		holds = append(holds, Hold(hold))
	}
	return holds, err
}

// Readings is the capabilities of several clusters, taken as one.
type Readings []*Reading

// Minimum returns the lowest of the clusters' minimums, or 0 with no cluster.
func (rs Readings) Minimum(t Type, name string) int {
	if len(rs) == 0 {
		return 0
	}
	lowest := rs[0].Minimum(t, name)
	for _, r := range rs[1:] {
		lowest = min(lowest, r.Minimum(t, name))
	}
	return lowest
}

// Blockers returns the blockers of every cluster.
func (rs Readings) Blockers(need Capability) []Member {
	var blockers []Member
	for _, r := range rs {
		blockers = append(blockers, r.Blockers(need)...)
	}
	return blockers
}

// Check returns nil only if every need is met. The error is a [helix.ErrInvalid] if
// any need is one that no build could declare, and else an [*UnmetError] for the
// first whose minimum is too low.
func (rs Readings) Check(needs ...Capability) error {
	for _, need := range needs {
		if err := need.check(); err != nil {
			return err
		}
	}
	for _, need := range needs {
		if rs.Minimum(need.Type, need.Name) < need.Revision {
			return &UnmetError{Need: need, Blockers: rs.Blockers(need)}
		}
	}
	return nil
}
