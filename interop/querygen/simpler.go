package querygen

import (
	"slices"
	"strings"
)

// Simpler returns queries that each lack one part of q, to find the least that
// shows a fault.
func (q Query) Simpler() []Query {
	var all []Query
	try := func(change func(*Query)) {
		simpler := q
		change(&simpler)
		if simpler.String() != q.String() {
			all = append(all, simpler)
		}
	}
	try(func(s *Query) { s.Where = "" })
	try(func(s *Query) { s.Having = "" })
	try(func(s *Query) { s.Options = nil })
	try(func(s *Query) { s.Offset = 0 })
	try(func(s *Query) { s.style, s.Tail = style{}, "" })
	for i := range q.OrderBy {
		if len(q.OrderBy) > 1 {
			try(func(s *Query) { s.OrderBy = without(q.OrderBy, i) })
		}
	}
	for i := range q.Select {
		if len(q.Select) > 1 && q.Shape != Distinct && !q.refersToItems() {
			try(func(s *Query) { s.Select = without(q.Select, i) })
		}
	}
	try(func(s *Query) { s.GroupBy, s.OrderBy = writtenOut(q.GroupBy), writtenOut(q.OrderBy) })
	return all
}

// Replace returns q with other SQL in place of each piece that it has.
func (q Query) Replace(piece, sql string) Query {
	replace := func(texts ...*string) {
		for _, text := range texts {
			*text = strings.ReplaceAll(*text, piece, sql)
		}
	}
	q.Select, q.GroupBy, q.OrderBy = slices.Clone(q.Select), slices.Clone(q.GroupBy), slices.Clone(q.OrderBy)
	replace(&q.Where, &q.Having)
	for i := range q.Select {
		replace(&q.Select[i].SQL, &q.Select[i].Low, &q.Select[i].High)
	}
	for _, keys := range [][]Key{q.GroupBy, q.OrderBy} {
		for i := range keys {
			replace(&keys[i].SQL)
		}
	}
	return q
}

func without[T any](list []T, i int) []T {
	return slices.Delete(slices.Clone(list), i, i+1)
}

func (q Query) refersToItems() bool {
	return slices.ContainsFunc(slices.Concat(q.GroupBy, q.OrderBy), func(k Key) bool { return k.As != "" })
}

// writtenOut puts terms in place of aliases and ordinals.
func writtenOut(keys []Key) []Key {
	keys = slices.Clone(keys)
	for i := range keys {
		keys[i].As = ""
	}
	return keys
}
