package federation

import (
	"cmp"
	"slices"

	"github.com/strand/strand/routing"
)

// A cluster is the primary or a secondary, as a roster has it.
type cluster struct {
	entry   // The primary's has only its name.
	primary bool
	link    *link   // Nil for the primary, and for an entry with an error.
	source  *source // Nil for an entry with an error.
	places  []string
	// member is how Scatter treats the cluster, but for failing over.
	member routing.Member

	// newRoster sets what follows, and member.Required.

	// group is the same for copies of one another: the lowest of their aliases.
	group string
	// unknownOriginal is set if CopyOf leads to a name that the roster lacks. The
	// cluster may then have the rows of any other, so it is never asked.
	unknownOriginal error
}

// A roster is the clusters of a federation at one moment. It is immutable.
type roster struct {
	// clusters has copies of one another side by side, the preferred first.
	clusters []cluster
	// verdicts are those that the clusters were grouped by.
	verdicts *verdicts
	// undecided has the clusters of different groups that may yet be one.
	undecided [][2]*cluster
}

// newRoster groups and sorts clusters, and keeps the slice. Two names of one cluster
// are copies whether or not they say so, and a group is required if any of it is.
func newRoster(clusters []cluster, known *verdicts) *roster {
	ro := &roster{clusters: clusters, verdicts: known}
	ro.assignGroups()
	required := map[string]bool{}
	for i := range clusters {
		c := &clusters[i]
		c.unknownOriginal = ro.checkOriginal(c)
		if c.Required && c.unknownOriginal == nil {
			required[c.group] = true
		}
	}
	for i := range clusters {
		clusters[i].member.Required = required[clusters[i].group]
	}
	slices.SortFunc(clusters, func(a, b cluster) int {
		return cmp.Or(
			cmp.Compare(a.group, b.group),
			cmp.Compare(a.Preference, b.Preference),
			trueFirst(a.primary, b.primary),
			trueFirst(a.CopyOf == "", b.CopyOf == ""),
			cmp.Compare(a.Alias, b.Alias),
		)
	})
	for _, both := range ro.pairs(undecided) {
		if both[0].group != both[1].group {
			ro.undecided = append(ro.undecided, both)
		}
	}
	return ro
}

// under returns the roster as other verdicts group it.
func (ro *roster) under(known *verdicts) *roster {
	if known == ro.verdicts {
		return ro
	}
	return newRoster(slices.Clone(ro.clusters), known)
}

func (ro *roster) assignGroups() {
	// Aliases and places share the sets. Where an alias is spelled like a place, Attach
	// made it up from that very place.
	sets := disjointSets{}
	for _, c := range ro.clusters {
		if c.CopyOf != "" {
			sets.join(c.Alias, c.CopyOf)
		}
		for _, place := range c.places {
			sets.join(c.Alias, place)
		}
	}
	for _, both := range ro.pairs(identical) {
		sets.join(both[0].Alias, both[1].Alias)
	}

	lowestAlias := map[string]string{}
	for _, c := range ro.clusters {
		root := sets.root(c.Alias)
		if lowest, ok := lowestAlias[root]; !ok || c.Alias < lowest {
			lowestAlias[root] = c.Alias
		}
	}
	for i := range ro.clusters {
		c := &ro.clusters[i]
		c.group = lowestAlias[sets.root(c.Alias)]
	}
}

// pairs returns the roster's clusters that have a verdict, in the roster's order.
func (ro *roster) pairs(v verdict) [][2]*cluster {
	if len(*ro.verdicts) == 0 {
		return nil
	}
	var pairs [][2]*cluster
	for i := range ro.clusters {
		for j := i + 1; j < len(ro.clusters); j++ {
			a, b := &ro.clusters[i], &ro.clusters[j]
			if ro.verdicts.between(a.source, b.source) == v {
				pairs = append(pairs, [2]*cluster{a, b})
			}
		}
	}
	return pairs
}

// checkOriginal follows CopyOf from copy to copy. Copies may name each other, so it
// takes no more steps than there are clusters.
func (ro *roster) checkOriginal(c *cluster) error {
	for range ro.clusters {
		if c.CopyOf == "" {
			break
		}
		original := ro.find(c.CopyOf)
		if original == nil {
			return c.unknownOriginalError()
		}
		c = original
	}
	return nil
}

func (ro *roster) find(alias string) *cluster {
	for i := range ro.clusters {
		if ro.clusters[i].Alias == alias {
			return &ro.clusters[i]
		}
	}
	return nil
}

func (ro *roster) links() []*link {
	var links []*link
	for i := range ro.clusters {
		if l := ro.clusters[i].link; l != nil {
			links = append(links, l)
		}
	}
	return links
}

// disjointSets holds sets of names as trees. It maps each name but a root to its parent.
type disjointSets map[string]string

func (s disjointSets) root(name string) string {
	for s[name] != "" {
		name = s[name]
	}
	return name
}

func (s disjointSets) join(a, b string) {
	rootA, rootB := s.root(a), s.root(b)
	if rootA != rootB {
		s[max(rootA, rootB)] = min(rootA, rootB)
	}
}

// trueFirst compares as [cmp.Compare] does.
func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// falseFirst compares as [cmp.Compare] does.
func falseFirst(a, b bool) int { return trueFirst(b, a) }
