package capability

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/pmap"
	"github.com/strand/strand/spectator"
)

// Topic returns what a snapshot must hold for [Read]: instance configs, live
// instances and holds.
func Topic() spectator.Topic { return topic }

var topic = spectator.Topics(spectator.InstanceConfigs(), spectator.LiveInstances(), spectator.Property(layout.Holds))

// A Reading is the capabilities in one snapshot of one cluster. It is immutable,
// except that all its revisions drop to 0 once the snapshot has been stale for a
// session timeout. Asking it for a revision takes no lock and allocates nothing.
type Reading struct {
	settings *settings
	snap     *spectator.Snapshot
	unread   error // Why nothing can be told of this cluster.

	standings pmap.Map[*standing]
	census    census
	minimums  map[Capability]int // By name and type, with no revision.
	holds     holds
}

// A census counts instances: by type and name, those at each revision, and by
// type alone, all of them.
type census map[Capability]int

// Read returns the capabilities in a snapshot that has [Topic].
func Read(snap *spectator.Snapshot, opts ...Option) *Reading {
	return (&Reading{settings: newSettings(opts, Option.configure)}).Next(snap)
}

// Next returns the reading of a later snapshot, at the cost of what changed.
func (r *Reading) Next(snap *spectator.Snapshot) *Reading {
	if !snap.Has(topic) {
		return &Reading{settings: r.settings, snap: snap, unread: helix.ErrNotReady}
	}
	next := *r
	next.snap = snap
	// An instance that we have not heard of may be an old one.
	next.unread = cmp.Or(snap.InstanceConfigs().Doubt(""), snap.LiveInstances().Doubt(""))

	before := r.snap
	if r.census == nil {
		before, next.census = nil, census{}
	}
	if changed := changedInstances(snap, before); len(changed) > 0 {
		next.census = maps.Clone(next.census)
		for _, instance := range changed {
			next.rejudge(instance)
		}
		next.minimums = next.census.minimums()
	}
	next.holds = readHolds(snap, before, r.holds)
	return &next
}

func changedInstances(snap, before *spectator.Snapshot) []string {
	configs, live := snap.InstanceConfigs(), snap.LiveInstances()
	if before == nil {
		return append(configs.Names(), live.Names()...)
	}
	return slices.AppendSeq(slices.Collect(configs.Changes(before.InstanceConfigs())), live.Changes(before.LiveInstances()))
}

// rejudge updates a reading in the making.
func (r *Reading) rejudge(instance string) {
	if old, ok := r.standings.Get(instance); ok {
		r.count(old, -1)
	}
	s := standingOf(r.snap, instance)
	if s == nil {
		r.standings = r.standings.Delete(instance)
		return
	}
	s.kind = r.settings.typeOf(instance).orServer()
	r.standings = r.standings.Set(instance, s)
	r.count(s, 1)
}

// standingOf returns nil for an instance that has no config.
func standingOf(snap *spectator.Snapshot, instance string) *standing {
	config, configErr := snap.InstanceConfigs().Get(instance)
	live, liveErr := snap.LiveInstances().Get(instance)
	pending := cmp.Or(snap.InstanceConfigs().Doubt(instance), snap.LiveInstances().Doubt(instance))
	if errors.Is(configErr, helix.ErrNotFound) && pending == nil {
		return nil
	}
	if errors.Is(liveErr, helix.ErrNotFound) {
		liveErr = nil
	}
	if err := cmp.Or(pending, configErr, liveErr); err != nil {
		// It may be live for all we know, so it counts under every policy.
		s := &standing{live: live != nil || liveErr != nil || pending != nil, whole: doubt{reasonFor(err), err.Error()}}
		if config != nil {
			s.version = config.Field(layout.StampField)
		}
		return s
	}
	return new(judge(config, live))
}

func reasonFor(err error) Reason {
	if errors.Is(err, helix.ErrBadRecord) {
		return Malformed
	}
	return Unread
}

func (r *Reading) counts(s *standing) bool { return s.live || !r.settings.liveOnly }

func (r *Reading) count(s *standing, change int) {
	if !r.counts(s) {
		return
	}
	r.census.add(Capability{Type: s.kind}, change)
	for name, revision := range s.revisions {
		r.census.add(Capability{name, s.kind, revision}, change)
	}
}

func (c census) add(key Capability, change int) {
	if c[key] += change; c[key] == 0 {
		delete(c, key)
	}
}

func (c census) minimums() map[Capability]int {
	lowest, advertisers := map[Capability]int{}, map[Capability]int{}
	for at, count := range c {
		if at.Revision > 0 {
			key := Capability{Name: at.Name, Type: at.Type}
			lowest[key] = min(cmp.Or(lowest[key], math.MaxInt), at.Revision)
			advertisers[key] += count
		}
	}
	maps.DeleteFunc(lowest, func(key Capability, _ int) bool { return advertisers[key] < c[Capability{Type: key.Type}] })
	return lowest
}

// Cluster returns the name that the reading gives its cluster.
func (r *Reading) Cluster() string { return cmp.Or(r.settings.alias, r.snap.Cluster()) }

// Lapsed reports whether all revisions are 0 because the cluster is unread, or
// has been stale for a session timeout.
func (r *Reading) Lapsed() bool { return r.unread != nil || r.snap.Age() >= r.snap.SessionTimeout() }

// Minimum returns the lowest revision among the instances of a type, capped by
// any hold. It is 0 if there are none.
func (r *Reading) Minimum(t Type, name string) int {
	return r.usable(name, r.minimums[Capability{Name: name, Type: t.orServer()}])
}

// Revision returns one instance's revision, capped by any hold. It is 0 if the
// instance is unknown.
func (r *Reading) Revision(instance, name string) int {
	s, ok := r.standings.Get(instance)
	if !ok {
		return 0
	}
	return r.usable(name, s.revisions[name])
}

func (r *Reading) usable(name string, revision int) int {
	if revision == 0 || r.Lapsed() {
		return 0
	}
	return min(revision, r.holds.limit(name))
}

// Supports reports whether one instance meets every need, whatever its type. None
// meets a need with no revision.
func (r *Reading) Supports(instance string, needs ...Capability) bool {
	for _, need := range needs {
		if need.Revision < 1 || r.Revision(instance, need.Name) < need.Revision {
			return false
		}
	}
	return true
}

// Capable returns those of instances that meet every need, so that a mixed group
// can give new work to its new members only.
func (r *Reading) Capable(instances []string, needs ...Capability) []string {
	return slices.DeleteFunc(slices.Clone(instances), func(instance string) bool { return !r.Supports(instance, needs...) })
}

// Overlooks reports that an instance falls short of a need of its type, and that
// [WithLiveOnly] keeps it out of the minimum. It may have lost only its session,
// and still be listed in an external view, so give it no work with that need.
func (r *Reading) Overlooks(instance string, needs ...Capability) bool {
	if !r.settings.liveOnly {
		return false
	}
	s, ok := r.standings.Get(instance)
	return ok && !s.live && slices.ContainsFunc(needs, func(need Capability) bool {
		return s.kind == need.Type.orServer() && s.revisions[need.Name] < need.Revision
	})
}
