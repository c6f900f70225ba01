package statuspage

import (
	"cmp"
	"slices"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/internal/diagnose"
)

// An upgrade is every capability's rollout over all the clusters.
type upgrade struct {
	Gates []gate
	Holds []hold
	// Members has the instances that have least, first.
	Members []*member
	Pages   pager
	Compact bool
}

type gate struct {
	diagnose.Gate
	// Causes are the first few blockers, and More counts the rest.
	Causes []capability.Member
	More   int
}

type hold struct {
	capability.Hold
	Cluster string
}

// A member is one instance, with its standing in each gate.
type member struct {
	capability.Member
	Standings []standing
	Reasons   []string // Why it blocks, each said once.
	Lacks     int
}

// A standing is zero in a gate of another type of instance.
type standing struct {
	Applies, Blocks bool
	Revision        int
	Why             string
}

func newUpgrade(q query, clusters []*sight, opts []capability.Option) *upgrade {
	u := &upgrade{}
	var readings []*capability.Reading
	var unread []capability.Member
	for _, c := range clusters {
		if c.Unread {
			unread = append(unread, capability.Member{Cluster: c.Name, Reason: capability.Unread})
			continue
		}
		reading := capability.Read(c.x.snap, append(slices.Clip(opts), capability.WithAlias(c.Name))...)
		readings = append(readings, reading)
		holds, _ := reading.Holds() // Unreadable ones are among each gate's blockers.
		for _, h := range holds {
			u.Holds = append(u.Holds, hold{h, c.Name})
		}
	}
	const mostCauses = 4
	for _, g := range diagnose.Gates(readings...) {
		if len(unread) > 0 {
			g.Minimum, g.Blockers = 0, slices.Concat(unread, g.Blockers)
		}
		shown := min(len(g.Blockers), mostCauses)
		u.Gates = append(u.Gates, gate{g, g.Blockers[:shown], len(g.Blockers) - shown})
	}
	matches := q.matcher("name")
	members := slices.DeleteFunc(membersOf(u.Gates), func(m *member) bool { return !matches(m.Instance) && !matches(m.Version) })
	u.Members, u.Pages = paginate(q, "page", members)
	u.Compact = len(u.Gates) > roomyColumns
	return u
}

func membersOf(gates []gate) (members []*member) {
	type name struct{ cluster, instance string }
	byName := map[name]*member{}
	for i, g := range gates {
		for _, m := range g.Members {
			key := name{m.Cluster, m.Instance}
			if byName[key] == nil {
				byName[key] = &member{Member: m, Standings: make([]standing, len(gates))}
				members = append(members, byName[key])
			}
			byName[key].Standings[i] = standing{Applies: true, Revision: m.Revision, Why: m.Why()}
		}
		for _, b := range g.Blockers {
			if m := byName[name{b.Cluster, b.Instance}]; m != nil {
				m.Standings[i].Blocks, m.Standings[i].Why = true, b.Why()
				if m.Lacks++; !slices.Contains(m.Reasons, b.Why()) {
					m.Reasons = append(m.Reasons, b.Why())
				}
			}
		}
	}
	slices.SortStableFunc(members, func(a, b *member) int { return cmp.Compare(b.Lacks, a.Lacks) })
	return members
}
