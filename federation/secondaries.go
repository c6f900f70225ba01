package federation

import (
	"errors"
	"fmt"
	"slices"

	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

// An entry is a secondary that is expected. One with an error is never connected.
type entry struct {
	Remote
	stored bool
	err    error
}

// unreadRecordAlias names the entry that stands for a stored record which cannot be
// read, since that may name secondaries unknown to us. It is no valid alias.
const unreadRecordAlias = string(storedPath)

func hasAlias(entries []entry, alias string) bool {
	return slices.ContainsFunc(entries, func(e entry) bool { return e.Alias == alias })
}

// SetRemotes replaces the secondaries that were given in code. Those whose alias
// and address are unchanged keep their connections. It is an error if a CopyOf names
// no cluster that the router would then have. After an error nothing has changed.
func (r *Router) SetRemotes(remotes ...Remote) error {
	var given []entry
	for _, remote := range remotes {
		if err := remote.checkBeside(r.name); err != nil {
			return err
		}
		if hasAlias(given, remote.Alias) {
			return fmt.Errorf("secondary %s: %w: the alias is given twice", remote.Alias, helix.ErrInvalid)
		}
		given = append(given, entry{Remote: remote})
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.life.Closed() {
		return fmt.Errorf("set secondaries: %w", helix.ErrClosed)
	}
	running := r.roster.Load() != nil
	if running || !r.followStored { // Else the stored aliases are unknown, and Start checks.
		if err := r.checkOriginals(given, r.stored); err != nil {
			return err
		}
	}
	r.given = given
	if running {
		r.publish()
	}
	return nil
}

// checkOriginals refuses a secondary given in code whose CopyOf names no cluster.
func (r *Router) checkOriginals(given, stored []entry) error {
	if hasAlias(stored, unreadRecordAlias) {
		return nil // It may be in there. Until that is known, the roster leaves the copy out.
	}
	all := slices.Concat(given, stored)
	for _, e := range given {
		if e.lacksOriginal(r.name, all) {
			return fmt.Errorf("%w: %w", helix.ErrInvalid, e.unknownOriginalError())
		}
	}
	return nil
}

// checkGiven is checkOriginals for a router that has just read its stored record.
func (r *Router) checkGiven(snap *spectator.Snapshot) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.checkOriginals(r.given, r.storedIn(snap))
}

// update publishes a roster with the secondaries stored in a snapshot of the primary.
func (r *Router) update(snap *spectator.Snapshot) {
	r.mu.Lock()
	defer r.mu.Unlock()
	stored := r.storedIn(snap)
	for _, e := range stored {
		alreadyLogged := slices.ContainsFunc(r.stored, func(old entry) bool {
			return old.Alias == e.Alias && old.err != nil
		})
		if e.err != nil && !alreadyLogged {
			r.log.Warn("cannot use stored secondary", zap.Error(e.err))
		}
	}
	r.stored = stored
	r.publish()
}

// storedIn returns the stored secondaries. If the whole record is unreadable, those
// are the last ones and one for the record itself. The caller holds r.mu.
func (r *Router) storedIn(snap *spectator.Snapshot) []entry {
	if !r.followStored {
		return nil
	}
	var entries []entry
	record, err := snap.Property(storedPath)
	if err == nil {
		entries, err = readEntries(record, r.name)
	}
	if err == nil || errors.Is(err, helix.ErrNotFound) {
		return entries
	}
	last := slices.DeleteFunc(slices.Clone(r.stored), func(e entry) bool { return e.Alias == unreadRecordAlias })
	return append(last, entry{Remote: Remote{Alias: unreadRecordAlias}, stored: true, err: err})
}

// publish makes a roster of the present entries, with r.mu held. The old links are
// released afterwards, so a request that meets an ended one can find a newer roster.
func (r *Router) publish() {
	clusters := []cluster{{
		entry:   entry{Remote: Remote{Alias: r.name, Cluster: r.name}},
		primary: true,
		source:  r.source,
		places:  r.places,
		member:  routing.Member{Name: r.name},
	}}
	for _, e := range r.given {
		clusters = append(clusters, r.connect(e))
	}
	for _, e := range r.stored {
		if !hasAlias(r.given, e.Alias) {
			clusters = append(clusters, r.connect(e))
		}
	}
	ro := newRoster(clusters, r.identifier.current.Load())
	old := r.roster.Swap(ro)
	if old != nil {
		r.pool.release(old.links()...)
	}
	for _, c := range ro.clusters {
		if c.unknownOriginal != nil && !old.leavesOut(c.Remote) {
			r.log.Warn("secondary is left out, as it is a copy of an unknown cluster",
				zap.String("secondary", c.Alias), zap.String("copyOf", c.CopyOf))
		}
	}
}

// leavesOut reports that a roster, which may be nil, has a copy without its original.
func (ro *roster) leavesOut(remote Remote) bool {
	if ro == nil {
		return false
	}
	c := ro.find(remote.Alias)
	return c != nil && c.CopyOf == remote.CopyOf && c.unknownOriginal != nil
}

// connect returns a secondary with its link, which the caller releases. The link
// opens in the background.
func (r *Router) connect(e entry) cluster {
	c := cluster{
		entry:  e,
		places: e.places(),
		member: routing.Member{Name: e.Alias, Timeout: e.Timeout, RewriteHost: r.rewriteHost},
	}
	if e.err != nil {
		return c
	}
	c.link = r.pool.acquire(e.Remote)
	if c.link == nil {
		c.err = helix.ErrClosed
		return c
	}
	c.source = c.link.source
	c.member.Pin = c.link.pin
	return c
}

// forgetEnded lets go of what would keep a closed secondary in memory: the comparisons of its
// schemas, and the verdicts on it, which the roster holds until it is next asked for.
func (r *Router) forgetEnded() {
	r.schemas.clear()
	r.sharedRoster()
}

// sharedRoster returns the present roster, or nil before Start.
func (r *Router) sharedRoster() *roster {
	ro := r.roster.Load()
	if ro == nil {
		return nil
	}
	regrouped := ro.under(r.identifier.current.Load())
	if regrouped != ro {
		// This spares later requests the grouping. Both rosters have the same links.
		r.roster.CompareAndSwap(ro, regrouped)
	}
	return regrouped
}
