package routing

import (
	"slices"
	"strings"

	"github.com/strand/strand/internal/pmap"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/spectator"
)

// updateCatalog reads what the catalog holds beside names. It lists all names if there was
// no catalog, or only that of a cluster being restored, and drops all once a restore begins.
func (u *updater) updateCatalog(s *state, since *spectator.Snapshot) {
	old := s.catalog
	s.catalog = old.withSettings(s.snap)
	switch {
	case s.catalog.incomplete != nil:
		u.schedule.forgetRelisted()
		for k := range u.builders.All() {
			u.drop(s, k)
		}
		s.brokers = brokerLists{}
	case since == nil || old.incomplete != nil:
		for _, name := range s.snap.IdealStates().Names() {
			u.relist(s, s.snap, resourceKey(name))
		}
		for _, name := range logicalTables(s.snap).Names() {
			u.relist(s, s.snap, logicalKey(name))
		}
	case s.catalog.exactCase != old.exactCase:
		u.unreviewed = append(u.unreviewed, s.catalog.exact.Keys()...)
	}
}

// updateNames follows the resources and the logical tables that have come or gone.
func (u *updater) updateNames(s *state, since *spectator.Snapshot) {
	if since == nil || s.catalog.incomplete != nil {
		return
	}
	resources, before := s.snap.IdealStates(), since.IdealStates()
	for name := range resources.Changes(before) {
		k := tableKey(name)
		switch {
		case resources.Has(name) == before.Has(name):
		case isTyped(name) && u.schedule.busy(k):
			j := u.schedule.jobFor(k, u.round)
			j.relisted = append(j.relisted, name)
		default:
			u.relist(s, s.snap, k)
		}
	}
	for name := range logicalTables(s.snap).Changes(logicalTables(since)) {
		u.relist(s, s.snap, logicalKey(name))
	}
}

// relist makes the catalog agree with a snapshot on whether an entry exists.
func (u *updater) relist(s *state, snap *spectator.Snapshot, k key) {
	var names []string
	s.catalog, names = s.catalog.with(k, isListed(snap, k))
	u.relisted = append(u.relisted, names...)
	u.unreviewed = append(u.unreviewed, names...)
}

// reassign follows a change to the broker's tables.
func (u *updater) reassign(s *state, assigned *pmap.Map[bool]) {
	for name := range assigned.Diff(*s.assigned) {
		raw, _ := pinot.SplitTable(name)
		u.unreviewed = append(u.unreviewed, name, pinot.Offline.Table(raw), pinot.Realtime.Table(raw))
		u.reviewMembers(s.entry(logicalKey(name)))
	}
	s.assigned = assigned
}

// reviewMembers has a logical table's members reviewed. The entry may be nil, or of any kind.
func (u *updater) reviewMembers(e *entry) {
	if e != nil && e.logical != nil {
		u.unreviewed = append(u.unreviewed, e.logical.Tables...)
	}
}

// review drops what no longer exists, and what the broker is no longer assigned, and watches
// what is to be built before anyone asks. It looks only at the names that something has
// happened to, and at the logical tables, of which any of those may be a member.
func (u *updater) review(s *state) {
	if len(u.unreviewed) == 0 {
		return
	}
	for i := 0; i < len(u.unreviewed); i++ { // Dropping a logical table adds its members.
		name := u.unreviewed[i]
		for _, k := range []key{tableKey(name), logicalKey(name), resourceKey(name)} {
			if u.builders.Get(k) == nil {
				continue
			}
			if !s.catalog.has(k) || !s.mayKeep(k) {
				u.drop(s, k)
			}
		}
		u.preload(s, name)
	}
	u.unreviewed = nil
	for name := range s.entries[logicalKind].All() {
		u.preload(s, name)
	}
}

// mayKeep reports false for an entry that it does not take to route the broker's tables.
// That takes both halves of a typed table, and the members of a logical one.
func (s *state) mayKeep(k key) bool {
	switch {
	case s.assigned == nil, k.kind == resourceKind:
		return true
	case k.kind == logicalKind:
		return s.isAssigned(k.name)
	case s.isAnyHalfAssigned(unitOf(k).name):
		return true
	}
	for name, e := range s.entries[logicalKind].All() {
		if e.logical != nil && s.isAssigned(name) && slices.Contains(e.logical.Tables, k.name) {
			return true
		}
	}
	return false
}

// isAnyHalfAssigned is true also for a name that is assigned as it is, as a logical table's is.
func (s *state) isAnyHalfAssigned(raw string) bool {
	return s.isAssigned(raw) || s.isAssigned(pinot.Offline.Table(raw)) || s.isAssigned(pinot.Realtime.Table(raw))
}

// preload watches a table, if it is to be built before anyone asks.
func (u *updater) preload(s *state, name string) {
	raw, _ := pinot.SplitTable(name)
	asked := u.chosen[foldedRawName(name)]
	switch {
	case u.router.settings.allTables:
		asked = []string{name}
	case s.assigned != nil && s.isAnyHalfAssigned(raw):
		asked = []string{raw}
	}
	for _, table := range asked {
		for _, k := range s.unbuilt(&Request{Table: table}, nil) {
			u.watch(s, k)
		}
	}
}

// byFoldedRawName takes names that the settings have checked.
func byFoldedRawName(tables []string) map[string][]string {
	byName := map[string][]string{}
	for _, table := range tables {
		stored, _ := pinot.StoredName(table)
		name := foldedRawName(stored)
		byName[name] = append(byName[name], table)
	}
	return byName
}

// foldedRawName is the same for all names that can stand for one table, in any case.
func foldedRawName(name string) string {
	lower := strings.ToLower(name)
	return strings.TrimSuffix(strings.TrimSuffix(lower, "_offline"), "_realtime")
}

// watch starts reading an entry's records, unless it is watched or does not exist.
func (u *updater) watch(s *state, k key) {
	if u.builders.Get(k) != nil || !s.catalog.has(k) {
		return
	}
	w := newWatched(k, u.router.settings)
	for _, path := range w.paths {
		u.readers.Set(path, append(u.readers.Get(path), k))
	}
	u.builders.Set(k, w)
	u.waiting.Set(k, true)
	s.loading[k.kind] = s.loading[k.kind].Set(k.name, true)
	u.listener.Add(w.topic)
	u.router.wake.Fire() // Another listener may have read it already, so no change would come.
}

// drop undoes watch, and removes the entry.
func (u *updater) drop(s *state, k key) {
	w := u.builders.Get(k)
	u.listener.Remove(w.topic)
	for _, path := range w.paths {
		others := slices.DeleteFunc(u.readers.Get(path), func(reader key) bool { return reader == k })
		if len(others) == 0 {
			u.readers.Delete(path)
		} else {
			u.readers.Set(path, others)
		}
	}
	u.builders.Delete(k)
	u.waiting.Delete(k)
	u.expiries.Delete(k)
	u.schedule.cancel(k)
	u.reviewMembers(s.entry(k))
	s.entries[k.kind] = s.entries[k.kind].Delete(k.name)
	s.loading[k.kind] = s.loading[k.kind].Delete(k.name)
}
