package gate

import "maps"

// A census counts the instances that minimums are taken over. It has no count of 0.
type census struct {
	byType     map[string]int
	byRevision map[Need]int // Those of a type that have exactly that revision, which is above 0.
}

// A minimumKey names one minimum.
type minimumKey struct {
	instanceType string
	capability   string
}

func newCensus() *census { return &census{byType: map[string]int{}, byRevision: map[Need]int{}} }

func (c *census) clone() *census {
	return &census{byType: maps.Clone(c.byType), byRevision: maps.Clone(c.byRevision)}
}

// count adds an instance if change is 1, and takes it away if change is -1.
func (c *census) count(s *standing, change int) {
	addTo(c.byType, s.instanceType, change)
	for name, revision := range s.revisions {
		addTo(c.byRevision, Need{Name: name, Type: s.instanceType, Revision: revision}, change)
	}
}

func addTo[K comparable](counts map[K]int, key K, change int) {
	counts[key] += change
	if counts[key] == 0 {
		delete(counts, key)
	}
}

// minimums returns those that are above 0, which are of the capabilities that every
// instance of a type has.
func (c *census) minimums() map[minimumKey]int {
	lowest := map[minimumKey]int{}
	advertisers := map[minimumKey]int{}
	for at, instances := range c.byRevision {
		key := minimumKey{instanceType: at.Type, capability: at.Name}
		if advertisers[key] == 0 || at.Revision < lowest[key] {
			lowest[key] = at.Revision
		}
		advertisers[key] += instances
	}
	for key, instances := range advertisers {
		if instances < c.byType[key.instanceType] {
			delete(lowest, key)
		}
	}
	return lowest
}
