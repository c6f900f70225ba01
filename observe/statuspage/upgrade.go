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
	// Instances has first those that block the most gates.
	Instances []*instanceRow
	Pages     pager
	Compact   bool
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

// An instanceRow is one instance, with its standing in each gate.
type instanceRow struct {
	capability.Member
	Standings []standing // By gate.
	Reasons   []string   // Why it blocks, each said once.
	blocked   int        // How many gates it blocks.
}

// A standing is zero in a gate of another type of instance.
type standing struct {
	Applies, Blocks bool
	Revision        int
	Why             string
}

func newUpgrade(q query, clusters []*clusterView, opts []capability.Option) *upgrade {
	u := &upgrade{}
	var readings []*capability.Reading
	var unread []capability.Member
	for _, c := range clusters {
		if c.Unread {
			unread = append(unread, capability.Member{Cluster: c.Name, Reason: capability.Unread})
			continue
		}
		reading := capability.Read(c.examined.snap, append(slices.Clip(opts), capability.WithAlias(c.Name))...)
		readings = append(readings, reading)
		holds, _ := reading.Holds() // Unreadable ones are among each gate's blockers.
		for _, h := range holds {
			u.Holds = append(u.Holds, hold{Hold: h, Cluster: c.Name})
		}
	}
	const mostCauses = 4
	for _, g := range diagnose.Gates(readings...) {
		if len(unread) > 0 {
			g.Minimum = 0
			g.Blockers = slices.Concat(unread, g.Blockers)
		}
		shown := min(len(g.Blockers), mostCauses)
		u.Gates = append(u.Gates, gate{Gate: g, Causes: g.Blockers[:shown], More: len(g.Blockers) - shown})
	}
	matches := q.matcher("name")
	unwanted := func(row *instanceRow) bool { return !matches(row.Instance) && !matches(row.Version) }
	u.Instances, u.Pages = paginate(q, "page", slices.DeleteFunc(instanceRows(u.Gates), unwanted))
	u.Compact = len(u.Gates) > roomyColumns
	return u
}

func instanceRows(gates []gate) []*instanceRow {
	type name struct{ cluster, instance string }
	nameOf := func(m capability.Member) name { return name{cluster: m.Cluster, instance: m.Instance} }
	var rows []*instanceRow
	byName := map[name]*instanceRow{}
	for i, g := range gates {
		for _, m := range g.Members {
			row := byName[nameOf(m)]
			if row == nil {
				row = &instanceRow{Member: m, Standings: make([]standing, len(gates))}
				byName[nameOf(m)] = row
				rows = append(rows, row)
			}
			row.Standings[i] = standing{Applies: true, Revision: m.Revision, Why: m.Why()}
		}
		for _, blocker := range g.Blockers {
			// A blocker that is a whole cluster, as a hold is, has no row.
			if row := byName[nameOf(blocker)]; row != nil {
				row.block(i, blocker.Why())
			}
		}
	}
	slices.SortStableFunc(rows, func(a, b *instanceRow) int { return cmp.Compare(b.blocked, a.blocked) })
	return rows
}

func (row *instanceRow) block(gate int, why string) {
	row.Standings[gate].Blocks = true
	row.Standings[gate].Why = why
	row.blocked++
	if !slices.Contains(row.Reasons, why) {
		row.Reasons = append(row.Reasons, why)
	}
}
