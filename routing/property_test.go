package routing_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
)

// A row is all that a filter can see. Other stands for any condition that the
// router knows nothing of.
type row struct {
	ts, app int64
	other   bool
}

// randomFilter returns a filter beside its meaning.
func randomFilter(rng *rand.Rand, depth int) (routing.Filter, func(row) bool) {
	n, m := rng.Int64N(22), rng.Int64N(22)
	text, more := strconv.FormatInt(n, 10), strconv.FormatInt(m, 10)
	if depth == 0 {
		switch rng.IntN(9) {
		case 0:
			return routing.Less("ts", text), func(r row) bool { return r.ts < n }
		case 1:
			return routing.AtMost("ts", text), func(r row) bool { return r.ts <= n }
		case 2:
			return routing.Greater("ts", text), func(r row) bool { return r.ts > n }
		case 3:
			return routing.Between("ts", text, more), func(r row) bool { return n <= r.ts && r.ts <= m }
		case 4:
			return routing.In("ts", text, more), func(r row) bool { return r.ts == n || r.ts == m }
		case 5:
			return routing.Eq("app", text), func(r row) bool { return r.app == n }
		case 6:
			return routing.In("app", text, more), func(r row) bool { return r.app == n || r.app == m }
		case 7:
			return routing.AtLeast("app", text), func(r row) bool { return r.app >= n }
		}
		return routing.Filter{}, func(r row) bool { return r.other }
	}
	a, isA := randomFilter(rng, depth-1)
	b, isB := randomFilter(rng, rng.IntN(depth))
	switch rng.IntN(3) {
	case 0:
		return routing.And(a, b), func(r row) bool { return isA(r) && isB(r) }
	case 1:
		return routing.Or(a, b), func(r row) bool { return isA(r) || isB(r) }
	}
	return routing.Not(a), func(r row) bool { return !isA(r) }
}

type randomSegment struct {
	online     bool
	candidates []string
	rows       []row
}

// randomTable puts each segment on one of two instance partitions, "a b c" and
// "d e f". Server f is disabled.
func randomTable(f *fixture, rng *rand.Rand, config pinot.TableConfig, faults int) map[string]randomSegment {
	ideal, external, segments := placement{}, placement{}, map[string]randomSegment{}
	state := func() string {
		if rng.IntN(100) >= faults {
			return []string{"ONLINE", "CONSUMING"}[rng.IntN(2)]
		}
		return []string{"OFFLINE", "ERROR"}[rng.IntN(2)]
	}
	serving := func(state string) bool { return state == "ONLINE" || state == "CONSUMING" }
	for i := range 70 {
		name := fmt.Sprint("s", i)
		var s randomSegment
		for server := range strings.FieldsSeq([]string{"a b c", "d e f", "a b"}[rng.IntN(3)]) {
			wanted, actual := state(), state()
			ideal[name] += server + ":" + wanted + " "
			external[name] += server + ":" + actual + " "
			s.online = s.online || serving(wanted)
			if serving(wanted) && serving(actual) && server != "f" {
				s.candidates = append(s.candidates, server)
			}
		}
		from, partition := 1+rng.Int64N(18), rng.IntN(4)
		to := from + rng.Int64N(3)
		for ts := from; ts <= to; ts++ {
			for app := int64(partition); app < 22; app += 4 {
				s.rows = append(s.rows, row{ts, app, true}, row{ts, app, false})
			}
		}
		if metadata := inPartitions(name, partition); rng.IntN(10) > 0 {
			metadata.Start, metadata.End = from*day, to*day
			f.segment(config.Name, metadata)
		}
		segments[name] = s
	}
	f.property(pinot.InstancePartitionsPath(config.Name), pinot.InstancePartitions{
		{{id("a")}, {id("b")}, {id("c")}}, {{id("d")}, {id("e")}, {id("f")}},
	}.Apply)
	f.table(config, ideal)
	f.external(config.Name, external)
	return segments
}

func TestEverySelectorAccountsForEverySegment(t *testing.T) {
	byRequestID := func(s routing.Selection) int { return int(s.RequestID) }
	for name, c := range map[string]struct {
		selector pinot.Selector
		opts     []routing.Option
	}{
		"balanced":       {selector: pinot.Balanced},
		"group":          {selector: pinot.ReplicaGroup},
		"strict":         {selector: pinot.StrictReplicaGroup},
		"multi-stage":    {selector: pinot.MultiStageReplicaGroup},
		"fixed":          {pinot.Balanced, []routing.Option{routing.WithFixedReplica()}},
		"adaptive":       {pinot.Balanced, []routing.Option{routing.WithAdaptive(routing.Hybrid)}},
		"adaptive group": {pinot.StrictReplicaGroup, []routing.Option{routing.WithAdaptive(routing.Latency)}},
		"custom":         {"own", []routing.Option{routing.WithSelector("own", byRequestID)}},
	} {
		t.Run(name, func(t *testing.T) {
			rng := rand.New(rand.NewPCG(3, 4))
			f := newFixture(t, "a", "b", "c", "d", "e")
			f.server("f", "HELIX_ENABLED=false")
			r := f.router(c.opts...)
			var routed, pruned int
			for _, faults := range []int{0, 1, 3, 30} {
				config := pinot.TableConfig{
					Name: fmt.Sprint("t", faults, "_OFFLINE"), Selector: c.selector,
					Partitioning: byApp, Pruners: []pinot.Pruner{pinot.PruneTime, pinot.PrunePartition},
				}
				segments := randomTable(f, rng, config, faults)
				require.NoError(t, r.Sync(t.Context()))
				for round := range 150 {
					filter, matches := randomFilter(rng, rng.IntN(4))
					req := request{Table: config.Name, ID: rng.Uint64(), Filter: filter, ReplicaGroups: rng.IntN(3)}
					plan, err := r.Route(t.Context(), req)
					mayFail := c.selector == pinot.MultiStageReplicaGroup && faults > 0
					if mayFail && errors.Is(err, routing.ErrSegmentUnavailable) {
						continue
					}
					require.NoError(t, err)
					checkPlan(t, plan, segments, matches, c.selector == pinot.StrictReplicaGroup, filter.String())
					routed += plan.Targets.Len()
					pruned += plan.Pruned
					if round%50 == 49 { // Go on with some servers ejected or scored.
						_, _ = routing.Scatter(t.Context(), plan, fleet{"abcde"[round%5:][:1]: dead}.query)
					}
				}
			}
			require.Positive(t, routed)
			require.Positive(t, pruned)
		})
	}
}

func checkPlan(
	t *testing.T,
	plan *routing.Plan,
	segments map[string]randomSegment,
	matches func(row) bool,
	strict bool,
	filter string,
) {
	seen := map[string]int{}
	for target := range plan.Targets.All() {
		require.True(t, slices.IsSorted(target.Segments.Names()))
		for name := range target.Segments.All() {
			seen[name]++
			require.True(t, slices.Contains(segments[name].candidates, target.Host), "%s on %s", name, target.Host)
		}
	}
	if strict {
		require.LessOrEqual(t, plan.Targets.Len(), 3, "one server for each set of instances")
	}
	for _, s := range plan.Unavailable {
		seen[s.Segment]++
		require.True(t, strict || len(segments[s.Segment].candidates) == 0, s.Segment)
	}
	left := 0
	for name, s := range segments {
		switch {
		case !s.online:
			require.Zero(t, seen[name], name)
		case seen[name] == 0:
			left++
			require.False(t, slices.ContainsFunc(s.rows, matches), "%s pruned by %s", name, filter)
		default:
			require.Equal(t, 1, seen[name], name)
		}
	}
	require.Equal(t, left, plan.Pruned)
}
