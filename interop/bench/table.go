//go:build interop

package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/pinot"
)

const (
	replicas     = 3
	tableServers = 20
	timeColumn   = "ts"

	// Each segment holds ten minutes of rows, and follows the last.
	firstMillis   = 1_704_067_200_000
	segmentMillis = 600_000
)

// A table is an offline table, whose records are laid out as Pinot and Java Helix write them.
type table struct {
	raw      string
	segments int
	servers  int
	replicas int
}

func newTable(raw string, segments int) table {
	return table{raw: raw, segments: segments, servers: tableServers, replicas: replicas}
}

func (t table) name() string { return t.raw + "_OFFLINE" }

func (t table) idealPath() helix.Path { return layout.IdealStates.Child(t.name()) }
func (t table) viewPath() helix.Path  { return layout.ExternalViews.Child(t.name()) }

func segmentStart(i int) int { return firstMillis + i*segmentMillis }

// segment returns a name, which sorts after those before it.
func (t table) segment(i int) string {
	return fmt.Sprintf("%s_%d_%d_%d", t.raw, segmentStart(i), segmentStart(i+1)-1, i)
}

// holders returns the numbers of a segment's servers. Pinot's default assignment takes those
// with the fewest segments, and so goes round.
func (t table) holders(i int) []int {
	holders := make([]int, t.replicas)
	for r := range holders {
		holders[r] = (i*t.replicas + r) % t.servers
	}
	return holders
}

// isLoaded reports whether a view has every replica online and no other, but for those of
// an absent server.
func (t table) isLoaded(view *helix.View, absent string) bool {
	for i := range t.segments {
		have := view.Replicas(t.segment(i))
		for _, server := range t.holders(i) {
			name := serverName(server)
			if (have.State(name) == helix.Online) == (name == absent) {
				return false
			}
		}
		if have.Len() > t.replicas {
			return false
		}
	}
	return view.Len() == t.segments
}

// placement returns the ideal state, which is also the view once all is loaded.
func (t table) placement() []byte { return t.placementWithout(-1) }

// placementWithout returns a view in which one segment is offline.
func (t table) placementWithout(offline int) []byte {
	r := newJavaRecord(t.name(),
		field.BatchMessageMode, "false",
		field.IdealStateMode, "CUSTOMIZED",
		field.GroupTag, t.name(),
		field.MaxPartitionsPerInstance, "1",
		field.Partitions, strconv.Itoa(t.segments),
		field.RebalanceMode, "CUSTOMIZED",
		field.Replicas, strconv.Itoa(t.replicas),
		field.ModelRef, pinot.SegmentModel().Name(),
		field.Factory, "DEFAULT",
		field.Compression, strconv.FormatBool(t.segments > compressAbove))
	for i := range t.segments {
		state := helix.Online
		if i == offline {
			state = helix.Offline
		}
		var servers, entries []string
		for _, server := range t.holders(i) {
			servers = append(servers, serverName(server))
		}
		slices.Sort(servers)
		for _, server := range servers {
			entries = append(entries, server, state)
		}
		r.addMap(t.segment(i), entries...)
	}
	return r.data(t.segments > compressAbove)
}

// compressAbove is the number of segments from which Pinot compresses an ideal state.
const compressAbove = 1000

// currentState returns what a server reports once it has loaded its segments.
func (t table) currentState(server int, session string) []byte {
	r := newJavaRecord(t.name(),
		field.BucketSize, "0",
		field.Session, session,
		field.Model, pinot.SegmentModel().Name(),
		field.Factory, "DEFAULT")
	for i := range t.segments {
		if slices.Contains(t.holders(i), server) {
			began := segmentStart(i+1) + i*7919%60_000
			r.addMap(t.segment(i),
				field.CurrentState, helix.Online,
				field.EndTime, strconv.Itoa(began+i%997),
				field.Info, "",
				field.PreviousState, helix.Offline,
				field.StartTime, strconv.Itoa(began),
				field.TriggeredBy, "controller")
		}
	}
	const javaLimit = 1_024_000
	return r.data(r.text.Len() > javaLimit)
}

// metadata returns the creation of a segment's record.
func (t table) metadata(s *site, i int, pushed time.Time) zkconn.Op {
	name := t.segment(i)
	crc := int(crc32.ChecksumIEEE([]byte(name)))
	start, end := strconv.Itoa(segmentStart(i)), strconv.Itoa(segmentStart(i+1)-1)
	r := newJavaRecord(name,
		"segment.crc", strconv.Itoa(crc),
		"segment.creation.time", strconv.FormatInt(pushed.UnixMilli()-60_000, 10),
		"segment.download.url", "s3://pinot-deep-store/segments/"+t.raw+"/"+name,
		"segment.end.time", end,
		"segment.end.time.raw", end,
		"segment.index.version", "v3",
		"segment.push.time", strconv.FormatInt(pushed.UnixMilli(), 10),
		"segment.size.in.bytes", strconv.Itoa(200_000_000+crc%50_000_000),
		"segment.start.time", start,
		"segment.start.time.raw", start,
		"segment.time.unit", "MILLISECONDS",
		"segment.total.docs", strconv.Itoa(4_000_000+crc%1_000_000))
	r.addMap("custom.map", "input.data.file.uri", "s3://landing/"+t.raw+"/"+start+".parquet")
	path := layout.PropertyStore + "/" + pinot.SegmentsDir(t.name()).Child(name)
	return zkconn.CreateOp(s.abs(path), r.data(false), zkconn.Persistent)
}

// add stores the table's config and schema, with an empty ideal state.
func (t table) add(ctx context.Context, s *site) error {
	column := pinot.Column{
		Name: timeColumn, DataType: "LONG", Format: "1:MILLISECONDS:EPOCH", Granularity: "1:MILLISECONDS",
	}
	config := pinot.TableConfig{
		Name: t.name(), Replicas: t.replicas, TimeColumn: timeColumn, Pruners: []pinot.Pruner{pinot.PruneTime},
	}
	return s.AddTable(ctx, config, pinot.Schema{Columns: []pinot.Column{column}})
}

// addServed stores all that a router reads of the table, as if a controller had loaded it.
func (t table) addServed(ctx context.Context, s *site) error {
	if err := t.add(ctx, s); err != nil {
		return err
	}
	const each = 1000
	for first := 0; first < t.segments; first += each {
		var ops []zkconn.Op
		for i := first; i < min(first+each, t.segments); i++ {
			ops = append(ops, t.metadata(s, i, time.UnixMilli(int64(segmentStart(i+1)))))
		}
		if _, err := s.session.Multi(ctx, ops...); err != nil {
			return err
		}
	}
	placement := t.placement()
	if err := s.set(ctx, t.idealPath(), placement); err != nil {
		return err
	}
	return s.session.Create(ctx, s.abs(t.viewPath()), placement, zkconn.Persistent)
}

// A javaRecord is a record's text, spaced as Java's serializer does it. Its keys and values
// alternate, come in order, and need no escapes.
type javaRecord struct {
	text bytes.Buffer
	maps int
}

func newJavaRecord(id string, simple ...string) *javaRecord {
	r := &javaRecord{}
	r.text.WriteString("{\n  \"id\" : \"" + id + "\",\n  \"simpleFields\" : ")
	r.object("  ", simple)
	r.text.WriteString(",\n  \"mapFields\" : {")
	return r
}

func (r *javaRecord) addMap(name string, entries ...string) {
	if r.maps > 0 {
		r.text.WriteByte(',')
	}
	r.maps++
	r.text.WriteString("\n    \"" + name + "\" : ")
	r.object("    ", entries)
}

func (r *javaRecord) object(indent string, entries []string) {
	var lines []string
	for pair := range slices.Chunk(entries, 2) {
		lines = append(lines, indent+`  "`+pair[0]+`" : "`+pair[1]+`"`)
	}
	r.text.WriteString("{\n" + strings.Join(lines, ",\n") + "\n" + indent + "}")
}

// data ends the record.
func (r *javaRecord) data(compress bool) []byte {
	r.text.WriteString("\n  },\n  \"listFields\" : { }\n}")
	if !compress {
		return r.text.Bytes()
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = r.text.WriteTo(w) // A bytes.Buffer takes everything.
	_ = w.Close()
	return packed.Bytes()
}
