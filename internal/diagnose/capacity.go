package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/internal/helix/usage"
)

// A Use is what an instance's replicas weigh, by one capacity key.
type Use struct {
	Key  string `json:"key"`
	Used int64  `json:"used"`
	// Capacity is nil if none is stated.
	Capacity *int64 `json:"capacity"`
	// Percent is how much of a bar to fill, from 0 to 100. It is 100 only with no room left.
	Percent int `json:"-"`
	// Standing says in a few words how full it is, such as "40%" or "120%, over by 20".
	Standing string   `json:"-"`
	Health   Severity `json:"-"`
	// Share orders uses by how full they are.
	Share float64 `json:"-"`
}

func useOf(l usage.Level, live bool) Use {
	use := Use{Key: l.Key, Used: l.Used, Share: l.Share()}
	if l.Stated() {
		use.Capacity = &l.Capacity
	}
	if l.Missing() || l.Excess() > 0 {
		use.Health = Warning
	}
	switch {
	case !live:
		use.Standing = "offline"
	case !l.Stated():
		use.Standing = "no capacity stated"
	case l.Capacity == 0 && l.Used == 0:
		use.Standing = "takes none"
	case l.Capacity == 0:
		use.Percent = 100
		use.Standing = fmt.Sprintf("over by %d", l.Excess())
	case l.Excess() > 0:
		use.Percent = 100
		use.Standing = fmt.Sprintf("%d%%, over by %d", 100*l.Used/l.Capacity, l.Excess())
	default:
		use.Percent = int(100 * l.Used / l.Capacity)
		use.Standing = fmt.Sprintf("%d%%", use.Percent)
	}
	return use
}

// examineUse gives an instance its levels, and reports those that are over or have no capacity.
func (r *Report) examineUse(instance *Instance, levels []usage.Level) {
	var over, missing []string
	for _, l := range levels {
		instance.Use = append(instance.Use, useOf(l, instance.Live))
		if l.Excess() > 0 {
			over = append(over, fmt.Sprintf("%d of %s (%d of %d)", l.Excess(), l.Key, l.Used, l.Capacity))
		}
		if l.Missing() {
			missing = append(missing, l.Key)
		}
	}
	id := instance.ID
	if len(over) > 0 {
		summary := id + " is over its capacity by " + strings.Join(over, " and ")
		r.add(Problem{Severity: Warning, Kind: OverCapacity, Instance: id, Summary: summary})
	}
	if len(missing) > 0 {
		summary := id + " has no capacity stated for " + strings.Join(missing, " or ") + ", so it takes no more weight"
		r.add(Problem{Severity: Warning, Kind: NoCapacity, Instance: id, Summary: summary})
	}
}

// noRoom sums up the shortages of one resource, which has some. Each partition is one case, and
// those that lack the most are the examples.
func noRoom(resource string, shortages []admin.Shortage) Problem {
	mostFirst := func(a, b admin.Shortage) int { return cmp.Compare(b.Lacks, a.Lacks) }
	p := Problem{Severity: Warning, Kind: NoRoom, Resource: resource}
	var keys []string
	noted := map[string]bool{}
	for _, s := range slices.SortedStableFunc(slices.Values(shortages), mostFirst) {
		keys = append(keys, s.Key)
		if noted[s.Partition] {
			continue
		}
		noted[s.Partition] = true
		where := "which comes nearest"
		if s.Waits {
			where = "where it waits for room"
		}
		p.note(fmt.Sprintf("%s lacks %d of %s on %s, %s", s.Partition, s.Lacks, s.Key, s.Instance, where))
	}
	p.Summary = fmt.Sprintf("%s has %s with a replica that does not fit, for lack of %s",
		resource, p.of("partition"), strings.Join(union(keys), " and "))
	return p
}

// groupBy keeps the order within each group.
func groupBy[T any](items []T, name func(T) string) map[string][]T {
	groups := map[string][]T{}
	for _, item := range items {
		groups[name(item)] = append(groups[name(item)], item)
	}
	return groups
}
