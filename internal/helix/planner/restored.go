package planner

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/holders"
)

// An entry that comes from a dump may name a copy that has gone stale since, and lack the one
// that is now current. Whichever copy is loaded first overwrites the others. So none is loaded
// until every instance that may have a later one is back, and has said how far its own came.

// unconfirmed reports whether the entry is still that of a dump. No copy then counts as current.
func (c *copies) unconfirmed() bool { return c.Restored != nil }

func (p *planning) reached(part *partition, instance string) holders.Position {
	return p.resource.Pasts[instance].Testimony[part.name].Reached
}

// confirm makes an ordinary entry of one that comes from a dump, once that is safe.
func (p *planning) confirm(part *partition) {
	if p.anyInSync(part) {
		part.Restored = nil // Another controller has loaded it, or a replica needs no data.
		return
	}
	if p.resource.HoldersOutdated {
		restored := part.Restored
		part.Entry = part.GoOnFrom("") // The marks are from before a leader that did not keep them.
		part.Restored = restored
	}
	latest := p.latestCopies(part)
	if len(p.absentWitnesses(part)) > 0 || p.mayPredateDump(part, latest) {
		return
	}
	if len(latest) == 0 && p.leftItsHolders(part) {
		return
	}
	part.Restored = nil
	switch {
	case len(latest) > 0:
		part.goOnFromAll(latest)
	case part.unclaimed():
		p.seed(part)
	}
}

// absentWitnesses returns the instances that have yet to say what they hold, sorted.
func (p *planning) absentWitnesses(part *partition) []string {
	return slices.DeleteFunc(part.Witnesses(), func(name string) bool {
		p.replica(part, name) // The plan depends on it, live or not.
		instance := p.cluster.Instances[name]
		return instance == nil || instance.Live()
	})
}

// latestCopies returns the instances whose copies have come furthest, of those that say.
func (p *planning) latestCopies(part *partition) []string {
	var latest []string
	var furthest holders.Position
	for _, instance := range part.reporting() {
		reached := p.reached(part, instance)
		switch order := reached.Compare(furthest); {
		case order > 0:
			furthest = reached
			latest = []string{instance}
		case order == 0 && reached.Known():
			latest = append(latest, instance)
		}
	}
	return latest
}

// mayPredateDump reports whether the latest copies that say so may yet be older than the
// dump. That is so if they were stale in it, and no copy that was current has a position to
// compare with. Only an operator can then choose.
func (p *planning) mayPredateDump(part *partition, latest []string) bool {
	current := part.With(holders.Current)
	says := func(instance string) bool { return p.reached(part, instance).Known() }
	isNewer := func(instance string) bool { return !slices.Contains(part.Former, instance) }
	if len(latest) == 0 || len(current) == 0 {
		return false
	}
	return !slices.ContainsFunc(current, says) && !slices.ContainsFunc(latest, isNewer)
}

// leftItsHolders reports whether the dump's holders are back, and none has a copy. The
// partition has then moved to an instance that is newer than the dump, and may yet rejoin.
func (p *planning) leftItsHolders(part *partition) bool {
	current := slices.DeleteFunc(part.With(holders.Current), func(name string) bool {
		return p.cluster.Instances[name] == nil
	})
	reporting := part.reporting()
	reports := func(name string) bool { return slices.Contains(reporting, name) }
	return len(current) > 0 && !slices.ContainsFunc(current, reports)
}

// goOnFromAll has some copies be current in place of all that were.
func (c *copies) goOnFromAll(instances []string) {
	c.Entry = c.GoOnFrom("")
	for _, instance := range instances {
		c.Marks[instance] = holders.Current // Remember takes it off the former ones.
	}
}

// bestRestored returns the copy to go on from if an operator will wait no longer, of some
// that could serve. It is "" if nothing speaks for any.
func (p *planning) bestRestored(part *partition, usable []string) string {
	latest := p.latestCopies(part)
	if !p.mayPredateDump(part, latest) {
		usable = slices.SortedStableFunc(slices.Values(usable), func(a, b string) int {
			return p.reached(part, b).Compare(p.reached(part, a))
		})
		if len(usable) > 0 && p.reached(part, usable[0]).Known() {
			return usable[0]
		}
	}
	var best string
	for _, instance := range usable {
		if part.Marks[instance] == holders.Current {
			best = cmp.Or(best, instance)
		}
	}
	return best
}

// hasUnlistedCopy reports whether a copy outlived the loss of its partition in a restore.
func (p *planning) hasUnlistedCopy(part *partition) bool {
	return slices.ContainsFunc(part.replicas, func(r *replica) bool { return p.isUnlisted(part, r) })
}

func (p *planning) isUnlisted(part *partition, r *replica) bool {
	return p.resource.Pasts[r.Name].Testimony[part.name].Unlisted
}

// keepUnlisted spares the copies of a partition that nobody deleted, and that a dump lacks.
func (p *planning) keepUnlisted(part *partition) {
	for _, r := range part.replicas {
		if p.isUnlisted(part, r) {
			p.keepIdle(r)
			const problem = "%w: the restored cluster lacks partition %q, so its copies stay until it is added"
			part.noteProblem(fmt.Errorf(problem, helix.ErrNotFound, part.name))
		}
	}
}
