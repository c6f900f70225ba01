package routing

import (
	"iter"
	"slices"

	"github.com/strand/strand/routing/internal/replicas"
)

// allFates gives each fate a number that fits in a byte.
var allFates = []Fate{"", FateRouted, FateOptional, FatePruned, FateUnavailable, FateSkipped}

// codeOf returns 0, which no segment is left with, for a fate that is unknown.
func codeOf(fate Fate) uint8 { return uint8(max(slices.Index(allFates, fate), 0)) }

// A fateTable has what became of each segment of one table, in five bytes a segment. Names
// and reasons take fifty times that, so they are worked out only for a segment that is read.
// It is immutable.
type fateTable struct {
	scan      *scan
	mask      replicas.Mask
	whyPruned func(id int32) string

	// These are by segment. Only a routed or optional one has a server.
	codes   []uint8
	servers []int32
}

func (s *scan) fates(a *replicas.Assignment, mask replicas.Mask) *fateTable {
	segments := len(s.table.replicas.Names)
	f := &fateTable{
		scan:      s,
		mask:      mask,
		whyPruned: s.pruneReasons(),
		codes:     make([]uint8, segments),
		servers:   make([]int32, segments),
	}
	for _, share := range a.Shares {
		f.set(a.IDs[share.Required:share.Optional], FateRouted, share.Server)
		f.set(a.IDs[share.Optional:share.End], FateOptional, share.Server)
	}
	for id, code := range f.codes {
		if code == 0 {
			fate, _ := s.unrouted(int32(id), f.whyPruned)
			f.codes[id] = codeOf(fate)
		}
	}
	return f
}

func (f *fateTable) set(ids []int32, fate Fate, server int32) {
	code := codeOf(fate)
	for _, id := range ids {
		f.codes[id] = code
		f.servers[id] = server
	}
}

// with yields the segments that have a fate.
func (f *fateTable) with(fate Fate) iter.Seq[int32] {
	wanted := codeOf(fate)
	return func(yield func(int32) bool) {
		for id, code := range f.codes {
			if code == wanted && !yield(int32(id)) {
				return
			}
		}
	}
}

// explain returns one segment's fate with its reasons.
func (f *fateTable) explain(id int32) SegmentFate {
	s := f.scan
	t := s.table
	fate := SegmentFate{SegmentName: s.segmentName(id), Fate: allFates[f.codes[id]]}
	switch fate.Fate {
	case FateRouted:
		fate.Instance = t.replicas.Instances[f.servers[id]]
		if t.pruner != nil {
			fate.Reason = t.pruner.Doubt(&s.match, id)
		}
	case FateOptional:
		fate.Instance = t.replicas.Instances[f.servers[id]]
		fate.Reason = stillLoading + " there"
	default:
		_, fate.Reason = s.unrouted(id, f.whyPruned)
	}
	if fate.Fate != FatePruned && contains(t.replicas.Online, id) {
		fate.PassedOver = s.passedOver(id, fate.Instance, f.mask)
	}
	return fate
}

// appendAll explains every segment, by number.
func (f *fateTable) appendAll(fates []SegmentFate) []SegmentFate {
	fates = slices.Grow(fates, len(f.codes))
	for id := range int32(len(f.codes)) {
		fates = append(fates, f.explain(id))
	}
	return fates
}
