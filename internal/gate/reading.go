package gate

import (
	"cmp"
	"slices"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/pmap"
	"github.com/strand/strand/spectator"
)

// Topic is what a snapshot must hold to be read.
var Topic = spectator.Topics(spectator.InstanceConfigs(), spectator.LiveInstances(), spectator.Property(layout.Holds))

// DefaultType is the type of instance that an empty one stands for.
const DefaultType = "server"

func orDefault(instanceType string) string {
	if instanceType == "" {
		return DefaultType
	}
	return instanceType
}

// Settings say how a cluster is read.
type Settings struct {
	// Alias replaces the cluster's Helix name, if set.
	Alias string
	// TypeOf returns an instance's type. While it fails for any, every revision is 0, since
	// that instance may be an old one of any type.
	TypeOf func(instance string) (string, error)
	// LiveOnly leaves the instances that are not live out of minimums.
	LiveOnly bool
}

// A Need is a revision of a capability that the instances of one type must have.
type Need struct {
	Name     string
	Type     string
	Revision int
}

// A Reading is the capabilities in one snapshot of one cluster. It is immutable,
// but lapses with time.
type Reading struct {
	settings *Settings
	snap     *spectator.Snapshot
	// unread is why nothing can be told of the cluster, or nil.
	unread error

	standings pmap.Map[*standing] // Of every configured instance.
	// untyped holds the instances for which TypeOf failed. The next reading asks again.
	untyped []string
	// census is nil unless the snapshot has the topic. The other fields are then empty.
	census   *census
	minimums map[minimumKey]int // Those of the census.
	holds    holds
}

// New returns a reading of a snapshot that has not been looked at, so that every
// revision is 0. See [Reading.Next].
func New(snap *spectator.Snapshot, settings Settings) *Reading {
	return &Reading{settings: &settings, snap: snap, unread: helix.ErrNotReady}
}

// Closed returns a reading of the same cluster in which every revision is 0.
func (r *Reading) Closed() *Reading {
	return &Reading{settings: r.settings, snap: r.snap, unread: helix.ErrClosed}
}

// Next returns the reading of a later snapshot, at the cost of what changed.
func (r *Reading) Next(snap *spectator.Snapshot) *Reading {
	if !snap.Has(Topic) {
		return &Reading{settings: r.settings, snap: snap, unread: helix.ErrNotReady}
	}
	configs, live := snap.InstanceConfigs(), snap.LiveInstances()
	next := *r
	next.snap = snap
	// If a list is in doubt, an instance that we have not heard of may be an old one.
	next.unread = cmp.Or(configs.Doubt(""), live.Doubt(""))

	if r.census == nil {
		next.census = newCensus()
		next.rejudge(slices.Concat(configs.Names(), live.Names()))
		next.holds = readHolds(snap)
		return &next
	}
	changed := slices.Collect(configs.Changes(r.snap.InstanceConfigs()))
	changed = slices.AppendSeq(changed, live.Changes(r.snap.LiveInstances()))
	changed = append(changed, r.untyped...)
	if len(changed) > 0 {
		next.census = r.census.clone()
		next.rejudge(changed)
	}
	if holdsChanged(snap, r.snap) {
		next.holds = readHolds(snap)
	}
	return &next
}

// rejudge updates a reading in the making, which shares its census with no other.
func (r *Reading) rejudge(instances []string) {
	r.untyped = nil
	slices.Sort(instances)
	for _, instance := range slices.Compact(instances) {
		if old, ok := r.standings.Get(instance); ok && r.counts(old) {
			r.census.count(old, -1)
		}
		s := standingOf(r.snap, instance)
		if s == nil {
			r.standings = r.standings.Delete(instance)
			continue
		}
		instanceType, err := r.settings.TypeOf(instance)
		if err != nil {
			r.untyped = append(r.untyped, instance)
			r.unread = cmp.Or(r.unread, err)
		}
		s.instanceType = orDefault(instanceType)
		r.standings = r.standings.Set(instance, s)
		if r.counts(s) {
			r.census.count(s, 1)
		}
	}
	r.minimums = r.census.minimums()
}

// counts reports whether an instance is among those that minimums are taken over.
func (r *Reading) counts(s *standing) bool { return s.live || r.CountsAll() }

// Cluster returns the name that the reading gives its cluster.
func (r *Reading) Cluster() string { return cmp.Or(r.settings.Alias, r.snap.Cluster()) }

// Lapsed reports whether all revisions are 0 because the cluster is unread, or
// has been stale for a session timeout.
func (r *Reading) Lapsed() bool { return r.unread != nil || r.snap.Age() >= r.snap.SessionTimeout() }

// LapsesIn returns how long a reading that is stale, and has not lapsed, has left.
// It reports false for any other.
func (r *Reading) LapsesIn() (time.Duration, bool) {
	age := r.snap.Age()
	return r.snap.SessionTimeout() - age, age > 0 && !r.Lapsed()
}

// Minimum returns the lowest revision among the instances of a type, capped by
// any hold. It is 0 if there are none.
func (r *Reading) Minimum(instanceType, name string) int {
	return r.usable(name, r.minimums[minimumKey{instanceType: orDefault(instanceType), capability: name}])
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

// Overlooks reports that an instance falls short of a need of its type, and that
// [Settings.LiveOnly] keeps it out of the minimum. It may have lost only its session,
// and still be listed in an external view, so it must get no work with that need.
func (r *Reading) Overlooks(instance string, need Need) bool {
	if r.CountsAll() {
		return false
	}
	s, ok := r.standings.Get(instance)
	if !ok || s.live {
		return false
	}
	return s.instanceType == orDefault(need.Type) && s.revisions[need.Name] < need.Revision
}

// CountsAll reports whether minimums are taken over instances that are not live too,
// so that the reading overlooks none.
func (r *Reading) CountsAll() bool { return !r.settings.LiveOnly }
