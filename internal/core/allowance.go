package core

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/strand/strand/internal/zk/zkconn"
)

// An Allowance says how much memory a gzipped record may take once it is decoded. The [budget]
// cannot bound that, since it lasts for as long as someone keeps the record. So it is held in
// proportion to the stored size, and whether one record is refused never depends on the others.
//
// Gzip shrinks mere repetition a thousandfold. Helix's records name each partition, and that takes
// some stored bytes however alike they are.
type Allowance int

const (
	// Usual is for a helix.Record that is read among many. A large view takes some hundred times
	// its stored size in that form.
	Usual Allowance = iota
	// Settings is for a config, a schema or a lineage, which a role parses and then keeps.
	Settings
	// Kept is for what a cache holds for as long as the znode exists. A large view takes about
	// twenty times its stored size there, 100 if its names have 250 bytes and differ only in a number,
	// and 200 if each partition lists the same hundreds of instances with very short names.
	Kept
	// Numerous is [Kept] for a segment's metadata, of which a cache holds hundreds of thousands.
	Numerous
	// Any is for a record that may well repeat itself: an application's own, or a current
	// state with its error texts.
	Any
)

// dirAllowances has the directories of Helix's, Pinot's and Strand's records, within a cluster.
var dirAllowances = []struct {
	dir       string
	allowance Allowance
}{
	{"CONFIGS/", Settings},
	{"STATEMODELDEFS/", Settings},
	{"PROPERTYSTORE/CONFIGS/TABLE/", Settings},
	{"PROPERTYSTORE/SCHEMAS/", Settings},
	{"PROPERTYSTORE/SEGMENT_LINEAGE/", Settings},
	{"PROPERTYSTORE/LOGICAL/TABLE/", Settings},
	{"IDEALSTATES/", Usual},
	{"EXTERNALVIEW/", Usual},
	{"TARGETEXTERNALVIEW/", Usual},
	{"CUSTOMIZEDVIEW/", Usual},
	{"PROPERTYSTORE/SEGMENTS/", Usual},
	{"PROPERTYSTORE/INSTANCE_PARTITIONS/", Usual},
	{"PROPERTYSTORE/STRAND/", Usual},
}

// AllowanceAt returns what the znode at an absolute path may take as a helix.Record.
func AllowanceAt(abs string) Allowance {
	_, path, _ := strings.Cut(strings.TrimPrefix(abs, "/"), "/")
	for _, row := range dirAllowances {
		if strings.HasPrefix(path, row.dir) {
			return row.allowance
		}
	}
	if strings.HasPrefix(path, "INSTANCES/") && strings.Contains(path, "/MESSAGES/") {
		return Usual
	}
	return Any
}

// strictestAt returns the least that any reader allows the whole text of the znode at an absolute path.
func strictestAt(abs string) Allowance {
	_, path, _ := strings.Cut(strings.TrimPrefix(abs, "/"), "/")
	switch dir, _ := Split(path); {
	case dir == "CONFIGS/PARTICIPANT", dir == "LIVEINSTANCES", dir == "STATEMODELDEFS":
		return Kept
	case strings.HasPrefix(dir, "PROPERTYSTORE/SEGMENTS/"):
		return Numerous
	default:
		return AllowanceAt(abs)
	}
}

// A proportion is an allowance in numbers.
type proportion struct {
	// free is what a record may take however small it is.
	free int64
	// Each stored byte adds that much to its JSON's size, and to its memory.
	text, memory int64
	// lead is how many of the stored bytes count three times. That admits the most even of real
	// records, and adds little to what the largest may take.
	lead int
}

// limit returns the most for a record of a stored size, given what each byte adds.
func (p proportion) limit(stored int, perByte int64) int64 {
	return p.free + perByte*int64(stored+2*min(stored, p.lead))
}

// maxMemory is what no record may pass. An ideal state of a million segments takes about that.
const maxMemory = 3 * DefaultMaxInflated

var proportions = [...]proportion{
	Usual:    {free: 4 << 20, text: 512, memory: 1536},
	Settings: {free: 2 << 20, text: 96, memory: 512, lead: 192 << 10},
	Kept:     {free: 1 << 20, text: 96, memory: 96, lead: 192 << 10},
	Numerous: {free: 32 << 10, text: 64, memory: 64},
	Any:      {free: maxMemory},
}

// Room returns how much memory a record of a stored size may take.
func (a Allowance) Room(stored int) int {
	p := proportions[a]
	return int(min(p.limit(stored, p.memory), maxMemory))
}

// Refusal returns the error for a record of a stored size that needs more than its room.
func (a Allowance) Refusal(stored int) error {
	return fmt.Errorf("%w: %w: %d gzipped bytes would take over %d bytes of memory",
		ErrBadRecord, zkconn.ErrTooLarge, stored, a.Room(stored))
}

// What a helix.Record takes beside its text, for each of these marks of JSON.
const (
	objectWeight = 300
	commaWeight  = 32
	colonWeight  = 32
)

// mostMemory returns the most that JSON of a size can weigh.
func mostMemory(size int) int64 { return int64(size) * (1 + objectWeight) }

// memory returns the most that parsing a record may take, before its JSON has been seen.
func (a Allowance) memory(stored, size int) int64 {
	return min(int64(a.Room(stored)), mostMemory(size))
}

func (a Allowance) checkText(stored, size int) error {
	p := proportions[a]
	if limit := p.limit(stored, p.text); int64(size) > limit {
		return fmt.Errorf("%w: %w: %d gzipped bytes inflate to %d, and the limit for so few is %d",
			ErrBadRecord, zkconn.ErrTooLarge, stored, size, limit)
	}
	return nil
}

func (a Allowance) checkMemory(stored int, json []byte) error {
	room := int64(a.Room(stored))
	if mostMemory(len(json)) > room && weigh(json) > room {
		return a.Refusal(stored)
	}
	return nil
}

// admits reports whether [Decode] would take JSON that is gzipped to a stored size.
func (a Allowance) admits(stored int, json []byte) bool {
	return a.checkText(stored, len(json)) == nil && a.checkMemory(stored, json) == nil
}

// weigh returns about how much memory JSON takes as a helix.Record, which is its largest form. It
// counts the marks within strings too, since many fields hold JSON or lists that are parsed in turn.
func weigh(json []byte) int64 {
	count := func(mark string) int64 { return int64(bytes.Count(json, []byte(mark))) }
	return int64(len(json)) + count("{")*objectWeight + count(",")*commaWeight + count(":")*colonWeight
}
