package statuspage

import (
	"cmp"
	"slices"
	"strings"
)

// filter returns the partitions that pass all of the query's filters, in the order
// that people count them. It costs as much as the resource has replicas, however
// many instances hold them.
func (l *layout) filter(q query) []string {
	all := l.partitions()
	held := slices.Repeat([]bool{true}, len(all))
	if q.typed("instance") != "" || q.Get("state") != "" {
		held = l.holding(all, q.matcher("instance"), q.Get("state"))
	}
	named := q.matcher("partition")
	kept := make([]string, 0, len(all))
	for i, partition := range all {
		if held[i] && named(partition) {
			kept = append(kept, partition)
		}
	}
	if q.Has("differ") {
		kept = slices.DeleteFunc(kept, func(partition string) bool { return !l.differs(partition) })
	}
	slices.SortFunc(kept, byNumber)
	return kept
}

// partitions returns, sorted, those that are wanted and those yet to be dropped.
func (l *layout) partitions() []string {
	all := l.ideal.Partitions()
	wanted := len(all)
	for _, d := range l.differences {
		_, isWanted := slices.BinarySearch(all[:wanted], d.Partition)
		if !isWanted && d.Partition != "" {
			all = append(all, d.Partition)
		}
	}
	if len(all) > wanted {
		slices.Sort(all)
	}
	return slices.Compact(all)
}

// holding marks the partitions with a replica on a matching instance, in a state if
// one is given. With none given, a replica that is only assigned counts too.
func (l *layout) holding(sorted []string, instance func(string) bool, state string) []bool {
	marks := make([]bool, len(sorted))
	for id, reported := range l.holders {
		if !instance(id) {
			continue
		}
		for partition, held := range reported.All() {
			if state != "" && held != state {
				continue
			}
			if i, ok := slices.BinarySearch(sorted, partition); ok {
				marks[i] = true
			}
		}
	}
	if state != "" {
		return marks
	}
	matches := map[string]bool{} // Each instance is assigned many partitions, and matched once.
	for i, partition := range sorted {
		l.assigned(partition, func(id string) {
			if _, known := matches[id]; !known {
				matches[id] = instance(id)
			}
			marks[i] = marks[i] || matches[id]
		})
	}
	return marks
}

func (l *layout) differs(partition string) bool {
	differs := len(l.differencesOf(partition)) > 0
	l.assigned(partition, func(id string) { differs = differs || !l.live[id] })
	return differs
}

// byNumber orders names so that db_2 comes before db_10.
func byNumber(a, b string) int {
	return cmp.Or(strings.Compare(stem(a), stem(b)), len(a)-len(b), strings.Compare(a, b))
}

// stem returns a name without the number at its end.
func stem(name string) string {
	return strings.TrimRightFunc(name, func(r rune) bool { return '0' <= r && r <= '9' })
}
