package capability

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/strand/strand/helix"
)

// ErrUnmet reports a minimum that is lower than needed. The error is an
// [*UnmetError].
var ErrUnmet = errors.New("capability unmet")

// An UnmetError says which need is not met, and what holds it down.
type UnmetError struct {
	Need     Capability
	Blockers []Member
}

// Error names the first few blockers.
func (e *UnmetError) Error() string {
	if len(e.Blockers) == 0 {
		return fmt.Sprintf("%v: %v", ErrUnmet, e.Need)
	}
	const most = 5
	var names []string
	for _, blocker := range e.Blockers[:min(len(e.Blockers), most)] {
		names = append(names, blocker.String())
	}
	if more := len(e.Blockers) - most; more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return fmt.Sprintf("%v: %v is blocked by %s", ErrUnmet, e.Need, strings.Join(names, ", "))
}

// Unwrap returns [ErrUnmet].
func (e *UnmetError) Unwrap() error { return ErrUnmet }

// Check is [Readings.Check] for one cluster.
func (r *Reading) Check(needs ...Capability) error { return Readings{r}.Check(needs...) }

// Types returns the sorted types of the configured instances.
func (r *Reading) Types() []Type {
	types := map[Type]bool{}
	for _, s := range r.standings.All() {
		types[s.kind] = true
	}
	return slices.Sorted(maps.Keys(types))
}

// Names returns the sorted capabilities that some instance of a type advertises,
// believably or not.
func (r *Reading) Names(t Type) []string {
	var names []string
	for _, s := range r.standings.All() {
		if s.kind == t.orServer() {
			names = slices.AppendSeq(slices.AppendSeq(names, maps.Keys(s.revisions)), maps.Keys(s.doubts))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Members returns the standing of each configured instance of a type, sorted. It
// shows their own revisions, which no hold caps.
func (r *Reading) Members(t Type, name string) []Member {
	return r.members(Capability{Name: name, Revision: 1}, func(_ string, s *standing) bool { return s.kind == t.orServer() })
}

// members gives a reason for those that fall short of need.
func (r *Reading) members(need Capability, include func(instance string, s *standing) bool) []Member {
	members, lapsed := []Member{}, r.Lapsed()
	for instance, s := range r.standings.All() {
		if !include(instance, s) {
			continue
		}
		m := Member{Cluster: r.Cluster(), Instance: instance, Revision: s.revisions[need.Name], Version: s.version, Live: s.live}
		if lapsed {
			m.Revision, m.Reason, m.Detail = 0, Unread, r.whyLapsed()
		} else if m.Revision < need.Revision {
			d := s.explain(need.Name)
			m.Reason, m.Detail = d.reason, d.detail
		}
		members = append(members, m)
	}
	slices.SortFunc(members, func(a, b Member) int { return strings.Compare(a.Instance, b.Instance) })
	return members
}

func (r *Reading) whyLapsed() string {
	return cmp.Or(r.unread, r.snap.Err(), helix.ErrNotReady).Error()
}

// Blockers returns what keeps the minimum below a need: instances, a hold, or
// the state of the whole cluster. It is empty if the need is met.
func (r *Reading) Blockers(need Capability) []Member {
	t := need.Type.orServer()
	blockers := r.blockers(need, func(_ string, s *standing) bool { return s.kind == t && r.counts(s) })
	if need.Revision > 0 && !r.Lapsed() && r.census[Capability{Type: t}] == 0 {
		blockers = append(blockers, Member{Cluster: r.Cluster(), Reason: NoInstances, Detail: "of type " + string(t)})
	}
	return blockers
}

// BlockersAmong is [Reading.Blockers] for some instances, whatever their type and
// whether or not they are live. It explains what [Reading.Capable] leaves out.
func (r *Reading) BlockersAmong(instances []string, need Capability) []Member {
	return r.blockers(need, func(instance string, _ *standing) bool { return slices.Contains(instances, instance) })
}

func (r *Reading) blockers(need Capability, among func(instance string, s *standing) bool) []Member {
	if need.Revision <= 0 {
		return nil
	}
	if r.Lapsed() {
		return []Member{{Cluster: r.Cluster(), Reason: Unread, Detail: r.whyLapsed()}}
	}
	var blockers []Member
	if limit := r.holds.limit(need.Name); limit < need.Revision {
		blockers = append(blockers, Member{Cluster: r.Cluster(), Revision: limit, Reason: Held, Detail: r.holds.explain(need.Name)})
	}
	return append(blockers, r.members(need, func(instance string, s *standing) bool {
		return s.revisions[need.Name] < need.Revision && among(instance, s)
	})...)
}

// Readings is the capabilities of several clusters, taken as one.
type Readings []*Reading

// Minimum returns the lowest of the clusters' minimums, or 0 with no cluster.
func (rs Readings) Minimum(t Type, name string) int {
	lowest := 0
	for i, r := range rs {
		if m := r.Minimum(t, name); i == 0 || m < lowest {
			lowest = m
		}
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

// Check returns an [*UnmetError] for the first need whose minimum is too low. A
// need with no name or no revision is a [helix.ErrInvalid].
func (rs Readings) Check(needs ...Capability) error {
	for _, need := range needs {
		if err := need.validate(); err != nil {
			return err
		}
		if rs.Minimum(need.Type, need.Name) < need.Revision {
			return &UnmetError{Need: need, Blockers: rs.Blockers(need)}
		}
	}
	return nil
}
