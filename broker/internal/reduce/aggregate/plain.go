package aggregate

import "github.com/strand/strand/broker/internal/query"

// The functions of this file have shares that are plain cells.

type number interface{ int64 | float64 }

func plus[N number](a, b N) N     { return a + b }
func least[N number](a, b N) N    { return min(a, b) }
func greatest[N number](a, b N) N { return max(a, b) }

func ofDoubles(start float64, combine func(a, b float64) float64) *Function {
	return &Function{Form: query.Double, Result: query.Double, newState: func() state {
		return &doubles{start: start, combine: combine}
	}}
}

type doubles struct {
	start, total float64
	combine      func(a, b float64) float64
}

func (d *doubles) reset() { d.total = d.start }

func (d *doubles) add(s Share) error {
	d.total = d.combine(d.total, s.Reply.Float64(s.Row, s.Col))
	return nil
}

func (d *doubles) result() query.Value { return query.DoubleValue(d.total) }

func ofLongs(start int64, combine func(a, b int64) int64) *Function {
	return &Function{Form: query.Long, Result: query.Long, newState: func() state {
		return &longs{start: start, combine: combine}
	}}
}

type longs struct {
	start, total int64
	combine      func(a, b int64) int64
}

func (l *longs) reset() { l.total = l.start }

func (l *longs) add(s Share) error {
	l.total = l.combine(l.total, s.Reply.Int64(s.Row, s.Col))
	return nil
}

func (l *longs) result() query.Value { return query.LongValue(l.total) }

// ofBooleans combines truth values that are 0 or 1.
func ofBooleans(start int64, combine func(a, b int64) int64) *Function {
	return &Function{Form: query.Int, Result: query.Boolean, newState: func() state {
		return &booleans{longs{start: start, combine: combine}}
	}}
}

type booleans struct{ longs }

func (b *booleans) result() query.Value { return query.BoolValue(b.total == 1) }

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
