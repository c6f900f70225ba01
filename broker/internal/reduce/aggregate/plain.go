package aggregate

import (
	"github.com/strand/strand/broker/internal/datatable"
	"github.com/strand/strand/broker/internal/query"
)

// The functions of this file have shares that are plain cells.

type number interface{ int64 | float64 }

func plus[N number](a, b N) N     { return a + b }
func least[N number](a, b N) N    { return min(a, b) }
func greatest[N number](a, b N) N { return max(a, b) }

func ofDoubles(start float64, combine func(a, b float64) float64) *Function {
	blank := fold[float64]{start: start, combine: combine, read: (*datatable.Table).Float64, write: query.DoubleValue}
	return blank.function(query.Double, query.Double)
}

func ofLongs(start int64, combine func(a, b int64) int64) *Function {
	blank := fold[int64]{start: start, combine: combine, read: (*datatable.Table).Int64, write: query.LongValue}
	return blank.function(query.Long, query.Long)
}

// ofBooleans combines truth values that are 0 or 1.
func ofBooleans(start int64, combine func(a, b int64) int64) *Function {
	write := func(n int64) query.Value { return query.BoolValue(n == 1) }
	blank := fold[int64]{start: start, combine: combine, read: (*datatable.Table).Int64, write: write}
	return blank.function(query.Int, query.Boolean)
}

// A fold is the state of a function that combines one number with the next.
type fold[N number] struct {
	start   N
	combine func(a, b N) N
	read    func(reply *datatable.Table, row, col int) N
	write   func(N) query.Value

	total N
	begun bool
}

func (f fold[N]) function(form, result query.Type) *Function {
	return &Function{Form: form, Result: result, MergeAll: f.mergeAll, newState: func() state {
		fresh := f
		return &fresh
	}}
}

func (f fold[N]) mergeAll(replies []*datatable.Table, col int, heads []int32) func(head int32) query.Value {
	totals := make([]N, len(heads))
	var id int32
	for _, reply := range replies {
		for row := range reply.Rows {
			share := f.read(reply, row, col)
			head := heads[id]
			if head != id {
				share = f.combine(totals[head], share)
			}
			totals[head] = share
			id++
		}
	}
	return func(head int32) query.Value { return f.write(totals[head]) }
}

func (f *fold[N]) reset() { f.total, f.begun = f.start, false }

func (f *fold[N]) add(s Share) error {
	share := f.read(s.Reply, s.Row, s.Col)
	// The first share is taken as it is, since 0 + -0 would lose the sign.
	if f.begun {
		share = f.combine(f.total, share)
	}
	f.total, f.begun = share, true
	return nil
}

func (f *fold[N]) result() query.Value { return f.write(f.total) }

// ofStrings keeps the least string if sign is -1, and the greatest if it is 1.
func ofStrings(sign int) *Function {
	return &Function{Form: query.String, Result: query.String, newState: func() state {
		return &extremeString{sign: sign}
	}}
}

type extremeString struct {
	sign int
	best query.Value
}

func (e *extremeString) reset() { e.best = query.Value{} }

func (e *extremeString) add(s Share) error {
	v := s.Reply.Value(s.Row, s.Col)
	if e.best.IsNull() || query.Compare(v, e.best) == e.sign {
		e.best = v
	}
	return nil
}

func (e *extremeString) result() query.Value { return e.best }
