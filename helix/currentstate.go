package helix

import (
	"iter"
	"slices"
	"strings"
	"time"
	"unique"

	"github.com/strand/strand/internal/helix/rules/field"
)

// A CurrentState is what one instance reports of its replicas of one resource.
// Customized states have the same form. It is immutable, and sorted by
// partition. A nil *CurrentState reports nothing.
type CurrentState struct {
	fields  map[string]string
	reports []report
}

type report struct {
	partition string
	state     unique.Handle[string]
	endMillis int64
}

// ParseCurrentState reads the data of a current or customized state's znode. It
// does not follow buckets.
func ParseCurrentState(data []byte) (*CurrentState, error) {
	var reports []report
	r, err := parse(data, func(d *decoder, _ *Record) {
		d.members(func(partition []byte) {
			reports = append(reports, d.report(string(partition)))
		})
	})
	if err != nil {
		return nil, err
	}
	reports = sortKeepingLast(reports, func(a, b report) int { return strings.Compare(a.partition, b.partition) })
	reports = slices.DeleteFunc(reports, func(r report) bool { return r.state == unique.Handle[string]{} })
	return &CurrentState{fields: r.Simple, reports: reports}, nil
}

// NewCurrentState returns the current or customized state that a record holds. It
// shares nothing with r.
func NewCurrentState(r *Record) *CurrentState {
	reports := make([]report, 0, len(r.Maps))
	for _, partition := range sortedKeys(r.Maps) {
		entries := r.Maps[partition]
		if state, ok := entries[field.CurrentState]; ok {
			reports = append(reports, report{
				partition: partition,
				state:     unique.Make(state),
				endMillis: parseInt(entries[field.EndTime], 0),
			})
		}
	}
	return &CurrentState{fields: cloneFields(r.Simple), reports: reports}
}

// report reads one partition's map. If that has no state, the handle stays zero.
func (d *decoder) report(partition string) report {
	r := report{partition: partition}
	d.members(func(name []byte) {
		value, ok := d.scalar()
		if !ok {
			return
		}
		switch string(name) {
		case field.CurrentState:
			r.state = unique.Make(string(value))
		case field.EndTime:
			r.endMillis = parseInt(string(value), 0)
		}
	})
	return r
}

// Field returns a simple field, such as STATE_MODEL_DEF, or "" if it is absent.
func (s *CurrentState) Field(name string) string {
	if s == nil {
		return ""
	}
	return s.fields[name]
}

func (s *CurrentState) list() []report {
	if s == nil {
		return nil
	}
	return s.reports
}

// Len returns the number of partitions that have a state.
func (s *CurrentState) Len() int { return len(s.list()) }

// All yields each partition with its state.
func (s *CurrentState) All() iter.Seq2[string, string] {
	return func(yield func(partition, state string) bool) {
		for _, r := range s.list() {
			if !yield(r.partition, r.state.Value()) {
				return
			}
		}
	}
}

func (s *CurrentState) find(partition string) (int, bool) {
	return slices.BinarySearchFunc(s.list(), partition, func(r report, name string) int {
		return strings.Compare(r.partition, name)
	})
}

// State returns a partition's state, or "" if it has none.
func (s *CurrentState) State(partition string) string {
	if i, ok := s.find(partition); ok {
		return s.reports[i].state.Value()
	}
	return ""
}

// Since returns when a partition's last transition ended, by the instance's
// clock. It is zero if that is not recorded.
func (s *CurrentState) Since(partition string) time.Time {
	if i, ok := s.find(partition); ok && s.reports[i].endMillis > 0 {
		return time.UnixMilli(s.reports[i].endMillis)
	}
	return time.Time{}
}
