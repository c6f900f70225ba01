package querygen

import "slices"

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
	try(func(s *Query) { s.Where, s.SafeWhere = "", "" })
	try(func(s *Query) { s.Having, s.SafeHaving = "", "" })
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

// Sample returns a query for one value of an item of q, from any row or group.
func (q Query) Sample(item Item) Query {
	sample := Query{Options: q.Options, Select: []Item{item}, From: q.From, GroupBy: writtenOut(q.GroupBy), Limit: 1}
	sample.Distinct = q.Distinct
	if q.Shape == Grouped {
		sample.Select = append(sample.Select, Item{Term: count("count(*)")})
	}
	if q.Shape == Distinct && !q.Distinct {
		sample.GroupBy = []Key{{Term: item.Term}}
	}
	return sample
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
