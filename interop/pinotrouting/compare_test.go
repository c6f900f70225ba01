//go:build interop

package pinotrouting

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
)

const (
	tableCount      = 33
	filtersPerTable = 20
	requestIDs      = 3 // As many as a segment has replicas, so that each is chosen.
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestRoutingAgreesWithPinot(t *testing.T) {
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("PINOT_SEED"), "1"), 10, 64)
	require.NoError(t, err, "PINOT_SEED")
	d := dice{Rand: rand.New(rand.NewPCG(seed, 0))}
	before, after := d.serverFields(), d.serverFields()
	d.steady = takeQueriesUnder(before, after)
	tables := make([]*table, tableCount)
	for i := range tables {
		tables[i], err = d.table(i)
		require.NoError(t, err)
	}
	c := newCluster(t)
	c.setServers(t, before)
	eachHalf(t, tables, c.create)
	require.NoError(t, c.router.Sync(t.Context()))
	t.Run("as built", func(t *testing.T) { c.compareAll(t, d, tables) })

	c.change(t, d, tables)
	c.setServers(t, after)
	t.Run("after changes", func(t *testing.T) { c.compareAll(t, d, tables) })
	t.Run("differences in pruning", c.pruningDifferences)
	t.Run("difference in microseconds", c.microsecondDifference)
	t.Run("difference in grace", c.graceDifference)
	t.Run("difference in who is loading", c.loaderDifference)
	t.Run("records as typed", c.acceptsTypedRecords)
}

// change adds segments, and moves replicas' states.
func (c *cluster) change(t *testing.T, d dice, tables []*table) {
	const added = 6
	for _, table := range tables {
		for _, h := range table.halves {
			for i, s := range h.segments {
				if !s.isAnchor() && d.oneIn(3) {
					h.segments[i].external = d.external(s, 5)
				}
			}
			d.addSegments(h, added, true)
		}
	}
	eachHalf(t, tables, func(ctx context.Context, _ *table, h *half) error {
		return c.place(ctx, h, h.segments[len(h.segments)-added:])
	})
}

// An outcome is what a router makes of one filter, over all request ids.
type outcome struct {
	// Servers has each routed segment's servers: by request id, or under the
	// balanced selector, which walks segments in no set order, as a sorted set.
	Servers     map[string][]string
	Unavailable []string
	Pruned      int
	// Bounds has the time bound of each half of a hybrid table that has a target.
	Bounds map[string]routing.TimeBound
}

func newOutcome() *outcome {
	return &outcome{Servers: map[string][]string{}, Bounds: map[string]routing.TimeBound{}}
}

func (o *outcome) choose(t *table, id int, segment, server string) {
	if t.halves[0].config.Selector != pinot.Balanced {
		server = fmt.Sprint(id, ": ", server)
	}
	o.Servers[segment] = sortedSet(append(o.Servers[segment], server))
}

// setAsideRescued removes one listed difference. Pinot drops a segment without a word if it
// falls to a server that is still loading it and has no other. We ask one that has it. That
// is set aside only for a segment with such a replica, and for the request ids that drop it.
func (o *outcome) setAsideRescued(t *table, pinots *outcome) {
	for _, h := range t.halves {
		if h.config.Selector == pinot.Balanced {
			continue // Its anchors see to it that every server is asked.
		}
		routed := false
		for _, s := range h.segments {
			name := h.config.Name + "/" + s.metadata.Name
			if len(s.pending(s.external)) > 0 {
				o.keepIDsOf(name, pinots)
			}
			routed = routed || o.Servers[name] != nil
		}
		if !routed {
			delete(o.Bounds, h.config.Name)
		}
	}
}

// keepIDsOf keeps a segment's servers for the request ids under which other routes it too.
func (o *outcome) keepIDsOf(segment string, other *outcome) {
	o.Servers[segment] = slices.DeleteFunc(o.Servers[segment], func(choice string) bool {
		id, _, _ := strings.Cut(choice, ": ")
		sameID := func(theirs string) bool { return strings.HasPrefix(theirs, id+": ") }
		return !slices.ContainsFunc(other.Servers[segment], sameID)
	})
	if len(o.Servers[segment]) == 0 {
		delete(o.Servers, segment)
	}
}

// kept returns the segments that are routed or missed.
func (o *outcome) kept() []string {
	return sortedSet(slices.AppendSeq(slices.Clone(o.Unavailable), maps.Keys(o.Servers)))
}

func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

const optional = " (optional)"

func (c *cluster) ours(t *testing.T, table *table, name string, f filter) *outcome {
	if table.column.Format == "SIMPLE_DATE_FORMAT" {
		f = onTimeColumn(f.pinots)
	}
	o := newOutcome()
	for id := range requestIDs {
		plan, err := c.router.Route(t.Context(), routing.Request{Table: name, ID: uint64(id), Filter: f.ours})
		require.NoError(t, err)
		for target := range plan.Targets.All() {
			for segment := range target.Segments.All() {
				o.choose(table, id, target.Table+"/"+segment, target.Instance)
			}
			for segment := range target.Optional.All() {
				o.choose(table, id, target.Table+"/"+segment, target.Instance+optional)
			}
			if target.TimeBound != nil {
				o.Bounds[target.Table] = *target.TimeBound
			}
		}
		for _, missed := range plan.Unavailable {
			o.Unavailable = append(o.Unavailable, missed.Table+"/"+missed.Segment)
		}
		o.Pruned += plan.Pruned
	}
	o.Unavailable = sortedSet(o.Unavailable)
	return o
}

// pinots routes a typed name, or the raw name of a hybrid table. Pinot joins the
// boundary to the filter outside its routing classes, so that step is done here.
func (c *cluster) pinots(t *testing.T, table *table, name string, f filter) *outcome {
	o := newOutcome()
	if name != table.name {
		c.addPinots(t, o, table, name, f)
		return o
	}
	offline, realtime := pinot.Offline.Table(name), pinot.Realtime.Table(name)
	boundary, err := c.broker.Boundary(t.Context(), offline)
	require.NoError(t, err)
	if boundary == "" {
		c.addPinots(t, o, table, realtime, f)
		return o
	}
	for _, side := range []struct{ table, op, sign string }{
		{offline, "LESS_THAN_OR_EQUAL", "<="},
		{realtime, "GREATER_THAN", ">"},
	} {
		bounded := condition(side.op, "ts", boundary)
		if f.pinots.Op != "" {
			bounded = and(f, bounded)
		}
		before := len(o.Servers)
		c.addPinots(t, o, table, side.table, bounded)
		if len(o.Servers) > before {
			o.Bounds[side.table] = routing.TimeBound{Column: "ts", Op: side.sign, Value: boundary}
		}
	}
	return o
}

func (c *cluster) addPinots(t *testing.T, o *outcome, table *table, typed string, f filter) {
	if table.fine {
		f.pinots = keepingLiterals(f.pinots, false)
	}
	routes, err := c.broker.Routes(t.Context(), typed, f.pinots, requestIDs)
	require.NoError(t, err, "%s where %s", typed, f.ours)
	for id, route := range routes {
		for segment, server := range route.Required {
			o.choose(table, id, typed+"/"+segment, server)
		}
		for segment, server := range route.Optional {
			o.choose(table, id, typed+"/"+segment, server+optional)
		}
		for _, segment := range route.Unavailable {
			o.Unavailable = append(o.Unavailable, typed+"/"+segment)
		}
		o.Pruned += route.Pruned
	}
	o.Unavailable = sortedSet(o.Unavailable)
}

func (c *cluster) compareAll(t *testing.T, d dice, tables []*table) {
	var compared int
	seen := map[string]int{}
	for _, table := range tables {
		var names []string
		for _, h := range table.halves {
			names = append(names, h.config.Name)
		}
		if len(names) == 2 {
			names = append(names, table.name)
		}
		filters := make([]filter, len(names), filtersPerTable) // First each name with no filter.
		for len(filters) < filtersPerTable {
			filters = append(filters, d.filter(table.format, d.IntN(4)))
		}
		for i, f := range filters {
			name := names[i%len(names)]
			want := c.pinots(t, table, name, f)
			got := c.ours(t, table, name, f)
			got.setAsideRescued(table, want)
			selector := table.halves[0].config.Selector
			if !assert.Equal(t, want, got, "%s (%s, %s) where %s", name, selector, table.format, f.ours) {
				break
			}
			compared++
			want.tally(seen)
		}
	}
	t.Logf("%d queries agree, among them %v", compared, seen)
	for kind, count := range seen {
		assert.Positive(t, count, "no query had %s", kind)
	}
}

// tally counts what a query showed, lest the generators drift into testing nothing.
func (o *outcome) tally(seen map[string]int) {
	servers := slices.Concat(slices.Collect(maps.Values(o.Servers))...)
	isRequired := func(server string) bool { return !strings.HasSuffix(server, optional) }
	for kind, amount := range map[string]int{
		"routed segments":      len(servers),
		"optional segments":    len(slices.DeleteFunc(servers, isRequired)),
		"unavailable segments": len(o.Unavailable),
		"pruned segments":      o.Pruned,
		"time bounds":          len(o.Bounds),
	} {
		seen[kind] += min(amount, 1)
	}
}
