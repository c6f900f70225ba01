package reduce

import (
	"cmp"
	"math"

	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/broker/internal/scalar"
)

// A sortColumn has one key's value for each row that is sorted, in the smallest
// form that keeps their order. Just one of ranks, texts and values is set.
type sortColumn struct {
	direction
	// ranks ascend in the order that is wanted, also if that is descending.
	ranks  []int64
	texts  []string
	values []query.Value
	// nulls is nil if no value is null.
	nulls []bool
}

func (c *sortColumn) load(key sortKey, ids []int32, m *meter) (err error) {
	c.direction = key.direction
	switch key.typ {
	case query.Int, query.Long, query.Timestamp, query.Boolean, query.Float, query.Double:
		c.ranks, err = allocate[int64](m, len(ids))
	case query.String, query.JSON:
		c.texts, err = allocate[string](m, len(ids))
	default:
		c.values, err = allocate[query.Value](m, len(ids))
	}
	if err != nil {
		return err
	}
	var flip int64
	if c.descending {
		flip = ^0
	}
	for i, id := range ids {
		if err := m.step(1); err != nil {
			return err
		}
		v, err := key.eval(id)
		if err != nil {
			return err
		}
		if c.ranks != nil && !v.IsNull() {
			c.ranks[i] = rank(v) ^ flip
			continue
		}
		if err := c.set(i, v, len(ids), m); err != nil {
			return err
		}
	}
	return unify(c.values)
}

// set takes a value that has no rank.
func (c *sortColumn) set(i int, v query.Value, count int, m *meter) (err error) {
	switch {
	case v.IsNull():
		if c.nulls == nil {
			if c.nulls, err = allocate[bool](m, count); err != nil {
				return err
			}
		}
		c.nulls[i] = true
	case c.texts != nil:
		c.texts[i] = v.Text()
	default:
		c.values[i] = v
	}
	return m.take(v.Weight())
}

// rank returns an integer that sorts as the number does in [query.Compare].
func rank(v query.Value) int64 {
	if !v.Type().IsFloating() {
		return v.Int()
	}
	if math.IsNaN(v.Float()) {
		return math.MaxInt64
	}
	bits := int64(math.Float64bits(v.Float()))
	if bits < 0 {
		// After its sign a float has its magnitude, which must count downward here.
		return bits ^ math.MaxInt64
	}
	return bits
}

// unify gives values one type. Each branch of a CASE may have its own, as in
// THEN sum(x) ELSE 0.
func unify(values []query.Value) (err error) {
	common := query.Unknown
	for _, v := range values {
		if common, err = commonType(common, v.Type()); err != nil {
			return err
		}
	}
	for i, v := range values {
		if values[i], err = scalar.Convert(v, common); err != nil {
			return err
		}
	}
	return nil
}

func commonType(a, b query.Type) (query.Type, error) {
	// Null's type is the least of all, and those of numbers ascend by width.
	if a == b || min(a, b) == query.Unknown || a.IsNumber() && b.IsNumber() {
		return max(a, b), nil
	}
	return a, query.Errorf(query.MergeFailed, "ORDER BY cannot compare values of the types %s and %s", a, b)
}

func (c *sortColumn) compare(a, b int32) int {
	if c.nulls != nil && (c.nulls[a] || c.nulls[b]) {
		return c.compareNulls(c.nulls[a], c.nulls[b])
	}
	if c.ranks != nil {
		return cmp.Compare(c.ranks[a], c.ranks[b])
	}
	if c.descending {
		a, b = b, a
	}
	if c.texts != nil {
		return query.CompareStrings(c.texts[a], c.texts[b])
	}
	return query.Compare(c.values[a], c.values[b])
}

func (c *sortColumn) compareNulls(aIsNull, bIsNull bool) int {
	if aIsNull && bIsNull {
		return 0
	}
	if aIsNull == c.nullsFirst {
		return -1
	}
	return 1
}
