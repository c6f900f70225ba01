package helix

import (
	"iter"
	"maps"
	"slices"
	"time"
	"unique"

	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/pieces"
	"github.com/strand/strand/internal/recordjson"
)

// A CurrentState is what one instance reports of its replicas of one resource.
// Customized states have the same form. It is immutable, and sorted by
// partition. A nil *CurrentState reports nothing.
type CurrentState struct {
	// reports has one item for a partition, or none if its map has no state.
	reports pieces.Table[report]
	length  int // The number of items.
	fields  map[string]string
}

type report struct {
	state     unique.Handle[string]
	endMillis int64 // 0 if it is not recorded.
}

var (
	// Transitions end in no order, and each partition has a long text, so the pieces are short.
	reportFormat      = pieces.Format[report]{PieceLen: 32}
	emptyCurrentState CurrentState
)

func newCurrentState(fields map[string]string, reports pieces.Table[report]) *CurrentState {
	return &CurrentState{reports: reports, length: reports.Items(), fields: fields}
}

func (s *CurrentState) orEmpty() *CurrentState {
	if s == nil {
		return &emptyCurrentState
	}
	return s
}

// ParseCurrentState reads the data of a current or customized state's znode. It
// does not follow buckets.
func ParseCurrentState(data []byte) (*CurrentState, error) { return emptyCurrentState.ParseNext(data) }

// ParseNext is [View.ParseNext] for a current state.
func (s *CurrentState) ParseNext(data []byte) (*CurrentState, error) {
	var fields map[string]string
	b := reportFormat.NewBuilder(&s.orEmpty().reports)
	states := recordjson.Texts{}
	err := recordjson.ReadKept(data, func(r *recordjson.Reader, member []byte) {
		switch string(member) {
		case recordjson.SimpleFields:
			fields = readTexts(r)
		case recordjson.MapFields:
			b.Read(r, func(reports []report) []report { return appendReport(reports, r, states) })
		default:
			r.Skip(member)
		}
	})
	if err != nil {
		return nil, err
	}
	return newCurrentState(fields, b.Table()), nil
}

// maxTimeText is more than any time in milliseconds takes.
const maxTimeText = 64

// appendReport reads one partition's map, and appends its report if it has a state.
func appendReport(reports []report, r *recordjson.Reader, states recordjson.Texts) []report {
	var state, end []byte
	hasState := false
	r.Members(func(name []byte) {
		switch string(name) {
		case field.CurrentState:
			if value, ok := r.Scalar(); ok {
				state = value
				hasState = true
			}
		case field.EndTime:
			if value, ok := r.Scalar(); ok {
				end = value[:min(len(value), maxTimeText)]
			}
		default:
			r.SkipScalar()
		}
	})
	if !hasState || !r.Keep(pieces.ItemSize) {
		return reports
	}
	return append(reports, newReport(states.Intern(r, state), string(end)))
}

func newReport(state unique.Handle[string], end string) report {
	return report{state: state, endMillis: max(parseInt(end, 0), 0)}
}

// NewCurrentState returns the current or customized state that a record holds. It
// shares nothing with r.
func NewCurrentState(r *Record) *CurrentState {
	b := reportFormat.NewBuilder(nil)
	for _, partition := range core.SortedKeys(r.Maps) {
		entries := r.Maps[partition]
		if state, ok := entries[field.CurrentState]; ok {
			b.Add(partition, []report{newReport(unique.Make(state), entries[field.EndTime])})
		} else {
			b.Add(partition, nil)
		}
	}
	return newCurrentState(cloneFields(r.Simple), b.Table())
}

// WithBuckets is [View.WithBuckets] for a current state.
func (s *CurrentState) WithBuckets(buckets []*CurrentState) *CurrentState {
	reports := join(&reportFormat, s, buckets, func(s *CurrentState) *pieces.Table[report] {
		return &s.orEmpty().reports
	})
	return newCurrentState(s.orEmpty().fields, reports)
}

// Field returns a simple field, such as STATE_MODEL_DEF, or "" if it is absent.
func (s *CurrentState) Field(name string) string { return s.orEmpty().fields[name] }

// Len returns the number of partitions that have a state.
func (s *CurrentState) Len() int { return s.orEmpty().length }

// All yields each partition with its state.
func (s *CurrentState) All() iter.Seq2[string, string] {
	return func(yield func(partition, state string) bool) {
		for partition, reports := range s.orEmpty().reports.All() {
			if len(reports) > 0 && !yield(partition, reports[0].state.Value()) {
				return
			}
		}
	}
}

func (s *CurrentState) find(partition string) (report, bool) {
	reports, _ := s.orEmpty().reports.Get(partition)
	if len(reports) == 0 {
		return report{}, false
	}
	return reports[0], true
}

// Has reports whether a partition is among those of [CurrentState.All].
func (s *CurrentState) Has(partition string) bool {
	_, ok := s.find(partition)
	return ok
}

// State returns a partition's state, or "" if it has none.
func (s *CurrentState) State(partition string) string {
	if r, ok := s.find(partition); ok {
		return r.state.Value()
	}
	return ""
}

// Since returns when a partition's last transition ended, by the instance's
// clock. It is zero if that is not recorded.
func (s *CurrentState) Since(partition string) time.Time {
	if r, _ := s.find(partition); r.endMillis > 0 {
		return time.UnixMilli(r.endMillis)
	}
	return time.Time{}
}

// Changes is [View.Changes] for the partitions whose State or Since differs.
func (s *CurrentState) Changes(since *CurrentState) iter.Seq[string] {
	names := s.orEmpty().reports.Changes(&since.orEmpty().reports)
	// A map with no state that came or went shows nowhere.
	return slices.Values(slices.DeleteFunc(names, func(partition string) bool {
		_, has := s.find(partition)
		_, had := since.find(partition)
		return !has && !had
	}))
}

// SameFields reports whether two current states have the same simple fields.
func (s *CurrentState) SameFields(other *CurrentState) bool {
	return maps.Equal(s.orEmpty().fields, other.orEmpty().fields)
}
