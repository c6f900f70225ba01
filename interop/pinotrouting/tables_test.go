//go:build interop

package pinotrouting

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/strand/strand/pinot"
)

const (
	serverCount = 9
	hour        = int64(time.Hour / time.Millisecond)
)

// firstDay starts ten days of data, in which New York's clocks change.
var firstDay = time.Date(2025, 3, 4, 0, 0, 0, 0, time.UTC).UnixMilli()

var selectors = []pinot.Selector{pinot.Balanced, pinot.ReplicaGroup, pinot.StrictReplicaGroup}

// timeColumns lacks units finer than a millisecond, which are among the differences.
var timeColumns = []pinot.Column{
	{DataType: "LONG", Format: "1:MILLISECONDS:EPOCH"},
	{DataType: "LONG", Format: "EPOCH|SECONDS|30"},
	{DataType: "LONG", Format: "1:SECONDS:EPOCH"},
	{DataType: "LONG", Format: "5:MINUTES:EPOCH"},
	{DataType: "INT", Format: "EPOCH|HOURS|2"},
	{DataType: "INT", Format: "1:DAYS:EPOCH"},
	{DataType: "INT", Format: "1:DAYS:SIMPLE_DATE_FORMAT:yyyyMMdd"},
	{DataType: "STRING", Format: "SIMPLE_DATE_FORMAT|yyyy-MM-dd HH:mm|Asia/Kolkata"},
	{DataType: "STRING", Format: "1:HOURS:SIMPLE_DATE_FORMAT:yyyy-MM-dd'T'HH tz(America/New_York)"},
	{DataType: "INT", Format: "1:DAYS:SIMPLE_DATE_FORMAT:yyyyMMdd tz (Asia/Tokyo)"},
	{DataType: "LONG", Format: "1:HOURS:SIMPLE_DATE_FORMAT:yyyyMMddHH tz(CTT)"},
	{DataType: "LONG", Format: "1:HOURS:SIMPLE_DATE_FORMAT:yyyyMMddHH tz(UTC+8)"},
	{DataType: "STRING", Format: "SIMPLE_DATE_FORMAT|yyyy-MM-dd HH:mm|GMT-330"},
	{DataType: "STRING", Format: "SIMPLE_DATE_FORMAT|yyyy-MM-dd HH| Asia/Tokyo"},
	{DataType: "STRING", Format: "SIMPLE_DATE_FORMAT|YYYY-MM-dd G|PST"},
	{DataType: "STRING", Format: "SIMPLE_DATE_FORMAT"},
	{DataType: "TIMESTAMP", Format: "1:MILLISECONDS:TIMESTAMP"},
}

// appFunctions are the release's partition functions for text. The column
// "shard" has Modulo, and Murmur3's x64_32 is among the differences.
var appFunctions = []pinot.Partitioning{
	{Function: "Murmur", Count: 5},
	{Function: "murmur2", Count: 8},
	{Function: "Murmur3", Count: 7},
	{Function: "Murmur3", Count: 3, Seed: 9001, Variant: "x86_32"},
	{Function: "HashCode", Count: 6},
	{Function: "ByteArray", Count: 5},
	{Function: "BoundedColumnValue", Count: 4, Values: "Web|mail|zürich", Delimiter: "|"},
}

type dice struct {
	*rand.Rand
	// steady has the servers that take queries all through the test.
	steady map[string]bool
}

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }

// instant falls on or beside a coarse grid, so that filters meet the very ends of segments.
func (d dice) instant() int64 {
	return firstDay + d.Int64N(10)*24*hour + pick[int64](d, 0, 0, 1, 12, 23)*hour + pick[int64](d, -1, 0, 0, 1)
}

func server(i int) string { return fmt.Sprintf("Server_host%d_8098", 6+i) } // "host10" sorts before "host6".

// A table is a raw name with its one or two halves.
type table struct {
	name   string
	column pinot.Column
	format pinot.TimeFormat
	// fine is set for ISO 8601, whose rows may be finer than a millisecond. Pinot is
	// then asked the filter that keeps those.
	fine   bool
	halves []*half
}

type half struct {
	config   pinot.TableConfig
	segments []segment
	lineage  []pinot.LineageEntry
	boundary int64 // Enforced, unless 0.
}

type segment struct {
	metadata        pinot.Segment
	ideal, external map[string]string
	late            bool // Added once the table is routed, which makes it new.
}

// table makes table i. The lengths of the lists that i walks share no factor,
// so their entries meet in many combinations.
func (d dice) table(i int) (*table, error) {
	t := &table{name: fmt.Sprint("t", i), column: timeColumns[i%len(timeColumns)]}
	t.column.Name, t.column.Granularity = "ts", "1:HOURS"
	t.fine = t.column.Format == "SIMPLE_DATE_FORMAT"
	types := []pinot.TableType{pinot.Offline, pinot.Realtime}
	if i%4 == 0 {
		types = []pinot.TableType{pick(d, types...)}
	}
	for _, tableType := range types {
		h := &half{config: d.config(i, tableType.Table(t.name))}
		if tableType == pinot.Offline && i%5 == 0 {
			h.boundary = d.instant()
		}
		if h.config.Selector == pinot.Balanced {
			h.anchor()
		}
		if tableType == pinot.Realtime || i%13 != 1 { // Else there is no boundary.
			d.addSegments(h, 24, false)
			d.addLineage(h)
		}
		t.halves = append(t.halves, h)
	}
	var err error
	t.format, err = t.column.TimeFormat()
	return t, err
}

func (d dice) config(i int, name string) pinot.TableConfig {
	c := pinot.TableConfig{
		Name: name, TimeColumn: "ts", Replicas: 3,
		Selector:      selectors[i%len(selectors)],
		PushFrequency: pick(d, "", "DAILY", "HOURLY", "hourly"),
		Partitioning:  map[string]pinot.Partitioning{"app": appFunctions[i%len(appFunctions)]},
	}
	if d.oneIn(2) {
		c.Partitioning["shard"] = pinot.Partitioning{Function: "Modulo", Count: 2 + d.IntN(5)}
	}
	for _, pruner := range []pinot.Pruner{pinot.PruneEmpty, pinot.PruneTime, pinot.PrunePartition} {
		if !d.oneIn(6) {
			c.Pruners = append(c.Pruners, pruner)
		}
	}
	return c
}

// anchor gives each server a segment that is pruned only if all are. A server
// with no required segment loses its optional ones, and under the balanced
// selector Java's hash order decides which servers those are.
func (h *half) anchor() {
	for i := range serverCount {
		states := map[string]string{server(i): "ONLINE"}
		h.segments = append(h.segments, segment{pinot.Segment{Name: fmt.Sprint("anchor_", i)}, states, states, false})
	}
}

func (s segment) isAnchor() bool { return strings.HasPrefix(s.metadata.Name, "anchor_") }

func (d dice) addSegments(h *half, count int, late bool) {
	_, tableType := pinot.SplitTable(h.config.Name)
	for range count {
		s := segment{ideal: map[string]string{}, late: late}
		s.metadata = d.metadata(h.config)
		s.metadata.Name = fmt.Sprint(tableType, "_", len(h.segments))
		wanted := "ONLINE"
		if tableType == pinot.Realtime && d.oneIn(4) {
			wanted = pinot.Consuming
			s.metadata.Status = pinot.SegmentInProgress
			s.metadata.Start, s.metadata.End = 0, 0
		}
		// Segments share a few sets of servers, as in replica groups.
		first := d.IntN(serverCount)
		for i := range pick(d, 1, 2, 3, 3, 3, 3) {
			name := server((first + 3*i) % serverCount)
			s.ideal[name] = wanted
			if d.oneIn(25) {
				s.ideal[name] = "OFFLINE"
			}
		}
		s.external = d.external(s, pick(d, 2, 30, 30, 30))
		h.segments = append(h.segments, s)
	}
}

// external follows the ideal states, but for one replica in so many.
func (d dice) external(s segment, oneIn int) map[string]string {
	states := map[string]string{}
	for i := range serverCount {
		state, wanted := s.ideal[server(i)]
		if wanted && d.oneIn(oneIn) || !wanted && d.oneIn(40) {
			state = pick(d, "", "", "OFFLINE", "ERROR", "ONLINE", pinot.Consuming)
		}
		if state != "" {
			states[server(i)] = state
		}
	}
	// A new segment that has failed here and is loading there is among the differences.
	young := s.late || s.metadata.Added() > firstDay
	if young && slices.Contains(slices.Collect(maps.Values(states)), "ERROR") {
		for name, wanted := range s.ideal {
			if isPending(states[name]) {
				states[name] = wanted
			}
		}
	}
	if young {
		d.keepToFirstLoads(s, states)
	}
	return states
}

func isPending(state string) bool { return state == "" || state == "OFFLINE" }

// pending returns the servers that should serve the segment, and have yet to load it.
func (s segment) pending(states map[string]string) (servers []string) {
	for name, wanted := range s.ideal {
		if wanted != "OFFLINE" && isPending(states[name]) {
			servers = append(servers, name)
		}
	}
	return servers
}

// keepToFirstLoads finishes the loads of a new segment that are among the
// differences: a server's second, and all if none is on a server that takes queries.
func (d dice) keepToFirstLoads(s segment, states map[string]string) {
	before := s.pending(s.external) // All of them, before the first external view.
	if len(before) == 0 {
		return // It is old already.
	}
	for _, name := range s.pending(states) {
		if !slices.Contains(before, name) {
			states[name] = s.ideal[name]
		}
	}
	pending := s.pending(states)
	if !slices.ContainsFunc(pending, func(name string) bool { return d.steady[name] }) {
		for _, name := range pending {
			states[name] = s.ideal[name]
		}
	}
}

func (d dice) metadata(config pinot.TableConfig) pinot.Segment {
	now, old := time.Now().UnixMilli(), firstDay
	m := pinot.Segment{Created: pick(d, 0, old, old, now), Pushed: pick(d, 0, old, now)}
	if m.Empty = d.oneIn(8); !m.Empty {
		m.Docs = pick[int64](d, 0, 1, 5000)
	}
	if !d.oneIn(10) {
		m.Start, m.End = d.instant(), d.instant()
		if !d.oneIn(12) { // Else it may be inverted.
			m.End = m.Start + pick(d, 0, hour-1, hour, 24*hour-1, 24*hour)
		}
	}
	for _, column := range []string{"app", "shard"} {
		p, ok := config.Partitioning[column]
		if !ok || d.oneIn(10) {
			continue
		}
		if column == "app" && d.oneIn(8) { // It predates a change of the config.
			p = pick(d, appFunctions...)
		}
		ids := []int{d.IntN(p.Count)}
		if ids[0] > 0 && d.oneIn(4) {
			ids = []int{0, ids[0]}
		}
		m.Partitions = append(m.Partitions, pinot.SegmentPartitions{Column: column, Partitioning: p, IDs: ids})
	}
	return m
}

func (d dice) addLineage(h *half) {
	for i := range d.IntN(3) {
		name := func(n int) string { return h.segments[len(h.segments)-1-3*i-n].metadata.Name }
		h.lineage = append(h.lineage, pinot.LineageEntry{
			From: []string{name(0), name(1)}, To: []string{name(2)}, Time: firstDay,
			State: pick(d, pinot.LineageCompleted, pinot.LineageInProgress, pinot.LineageReverted),
		})
	}
}

var takingQueries = map[string]string{
	"HELIX_ENABLED":      "true",
	"shutdownInProgress": "false",
	"queriesDisabled":    "false",
}

// takeQueriesUnder returns the servers that two sets of fields both leave in.
func takeQueriesUnder(before, after []map[string]string) map[string]bool {
	steady := map[string]bool{}
	for i := range serverCount {
		steady[server(i)] = maps.Equal(before[i], takingQueries) && maps.Equal(after[i], takingQueries)
	}
	return steady
}

// serverFields returns the fields that decide whether each server is routed to.
func (d dice) serverFields() []map[string]string {
	fields := make([]map[string]string, serverCount)
	for i := range fields {
		fields[i] = maps.Clone(takingQueries)
	}
	out := d.Perm(serverCount)
	fields[out[0]]["HELIX_ENABLED"] = "false"
	fields[out[1]]["shutdownInProgress"] = pick(d, "true", "TRUE")
	fields[out[2]]["queriesDisabled"] = "true"
	return fields
}
