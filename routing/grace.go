package routing

import (
	"slices"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/routing/internal/replicas"
)

// newSegments follows the segments of one table that are in their grace period.
//
// A query may do without a segment that no query can have seen yet, or every push
// would make answers partial. Pinot takes any young segment with a replica still
// to load for such a one, even if that replica's server is dead and was serving it
// a moment ago. Here it takes a loader: a live server that is loading the segment
// for the first time. A segment's grace ends when it has no loader or its time is
// up, and never begins again.
type newSegments struct {
	table    string
	grace    time.Duration
	arrivals map[string]*arrival
}

// An arrival is what is known of one new segment.
type arrival struct {
	// graceEnds is by the router's clock.
	graceEnds time.Time
	// stored is when ZooKeeper first held the segment, by ZooKeeper's clock.
	stored time.Time
	// tried has the instances that were seen to have loaded the segment, or failed to.
	tried []string
}

func (n *newSegments) add(segment string, added, stored time.Time) {
	n.arrivals[segment] = &arrival{graceEnds: added.Add(n.grace), stored: stored}
}

// loaders returns the loaders of each segment that is still new, and forgets the rest.
func (n *newSegments) loaders(s *state, t *table, p *replicas.Placement, now time.Time) map[string][]string {
	if t.reduced != nil {
		clear(n.arrivals) // A replica that the view lacks may have loaded the segment, or failed to.
	}
	if len(n.arrivals) == 0 {
		return nil
	}
	loaders := map[string][]string{}
	stillNew := map[string]*arrival{} // A map that is emptied would keep its size.
	for segment, a := range n.arrivals {
		if !now.Before(a.graceEnds) || !p.IsOnline(segment) {
			continue
		}
		actual := t.external.Replicas(segment)
		for instance, wanted := range t.ideal.Replicas(segment).All() {
			switch {
			case slices.Contains(a.tried, instance):
			case !isPending(actual.State(instance)):
				a.tried = append(a.tried, instance)
			case replicas.Serving(wanted) && s.loadsFirst(instance, n.table, segment, a.stored):
				loaders[segment] = append(loaders[segment], instance)
				stillNew[segment] = a
			}
		}
	}
	n.arrivals = stillNew
	return loaders
}

// isPending reports whether a replica's state in the external view is that of one
// whose load has not ended. A load that is under way looks like one not yet begun.
func isPending(state string) bool { return state == "" || state == helix.Offline }

// loadsFirst reports whether an instance can be loading a segment that it lacks,
// and for the first time, as far as its records tell.
//
// A server loses its replicas when its session ends, or when it is disabled. So if
// it joined or was enabled after the segment was stored, it may have served the
// segment before. That needs no memory, so it holds in a router that has just started.
func (s *state) loadsFirst(instance, table, segment string, stored time.Time) bool {
	if s.server(instance).whyNoTableQueries != "" {
		return false // Even once loaded, the segment could not be asked for there.
	}
	config, _ := s.snap.InstanceConfigs().Get(instance) // It takes queries, so it has one.
	live, _ := s.snap.LiveInstances().Get(instance)     // Nil unless it is live.
	if !rules.WillLoad(config, live, table, segment) {
		return false
	}
	joined := s.snap.LiveInstances().Stat(instance).Created
	return !joined.After(stored) && !rules.EnabledSince(config).After(stored)
}

// expiry returns when the first grace period ends, or the zero time.
func (n *newSegments) expiry() (first time.Time) {
	for _, a := range n.arrivals {
		if first.IsZero() || a.graceEnds.Before(first) {
			first = a.graceEnds
		}
	}
	return first
}
