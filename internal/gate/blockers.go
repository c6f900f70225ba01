package gate

import (
	"cmp"
	"maps"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
)

// A Member has the fields of capability.Member.
type Member struct {
	Cluster  string
	Instance string
	Revision int
	Version  string
	Live     bool
	Reason   string
	Detail   string
}

// A selection chooses instances.
type selection func(instance string, s *standing) bool

// Types returns the sorted types of the configured instances.
func (r *Reading) Types() []string {
	types := map[string]bool{}
	for _, s := range r.standings.All() {
		types[s.instanceType] = true
	}
	return slices.Sorted(maps.Keys(types))
}

// Names returns the sorted capabilities that some instance of a type advertises,
// believably or not.
func (r *Reading) Names(instanceType string) []string {
	var names []string
	for _, s := range r.standings.All() {
		if s.instanceType == orDefault(instanceType) {
			names = slices.AppendSeq(names, maps.Keys(s.revisions))
			names = slices.AppendSeq(names, maps.Keys(s.doubts))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Members returns the standing of each configured instance of a type, sorted.
func (r *Reading) Members(instanceType, name string) []Member {
	ofType := func(_ string, s *standing) bool { return s.instanceType == orDefault(instanceType) }
	return r.members(Need{Name: name, Revision: 1}, ofType)
}

// members gives a reason for those that fall short of need.
func (r *Reading) members(need Need, selected selection) []Member {
	var members []Member
	lapsed := r.Lapsed()
	for instance, s := range r.standings.All() {
		if !selected(instance, s) {
			continue
		}
		m := Member{Cluster: r.Cluster(), Instance: instance, Version: s.version, Live: s.live}
		var why doubt
		if lapsed {
			why = doubt{reason: Unread, detail: r.whyLapsed()}
		} else {
			m.Revision = s.revisions[need.Name]
			if m.Revision < need.Revision {
				why = s.explain(need.Name)
			}
		}
		m.Reason = why.reason
		m.Detail = why.detail
		members = append(members, m)
	}
	slices.SortFunc(members, func(a, b Member) int { return cmp.Compare(a.Instance, b.Instance) })
	return members
}

func (r *Reading) whyLapsed() string {
	return cmp.Or(r.unread, r.snap.Err(), helix.ErrNotReady).Error()
}

// Blockers returns what keeps the minimum below a need: instances, a hold, or
// the state of the whole cluster. It is empty only if the need is met.
func (r *Reading) Blockers(need Need) []Member {
	if blocker, ok := r.soleBlocker(need); ok {
		return []Member{blocker}
	}
	instanceType := orDefault(need.Type)
	counted := func(_ string, s *standing) bool { return s.instanceType == instanceType && r.counts(s) }
	blockers := r.holdAndInstances(need, counted)
	if r.census.byType[instanceType] == 0 {
		none := Member{Cluster: r.Cluster(), Reason: NoInstances, Detail: "of type " + instanceType}
		blockers = append(blockers, none)
	}
	return blockers
}

// BlockersAmong is [Reading.Blockers] for some instances, whatever their type and
// whether or not they are live.
func (r *Reading) BlockersAmong(instances []string, need Need) []Member {
	if blocker, ok := r.soleBlocker(need); ok {
		return []Member{blocker}
	}
	listed := func(instance string, _ *standing) bool { return slices.Contains(instances, instance) }
	return r.holdAndInstances(need, listed)
}

// soleBlocker returns what blocks a need whatever the instances advertise, if
// anything does.
func (r *Reading) soleBlocker(need Need) (Member, bool) {
	if err := rules.CheckCapability(need.Name, need.Revision); err != nil {
		return Member{Cluster: r.Cluster(), Reason: Malformed, Detail: err.Error()}, true
	}
	if r.Lapsed() {
		return Member{Cluster: r.Cluster(), Reason: Unread, Detail: r.whyLapsed()}, true
	}
	return Member{}, false
}

// holdAndInstances returns the hold, if it blocks a need, and then those of the
// selected instances that do.
func (r *Reading) holdAndInstances(need Need, selected selection) []Member {
	var blockers []Member
	if limit := r.holds.limit(need.Name); limit < need.Revision {
		hold := Member{Cluster: r.Cluster(), Revision: limit, Reason: Held, Detail: r.holds.explain(need.Name)}
		blockers = append(blockers, hold)
	}
	short := func(instance string, s *standing) bool {
		return s.revisions[need.Name] < need.Revision && selected(instance, s)
	}
	return append(blockers, r.members(need, short)...)
}
