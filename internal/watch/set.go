package watch

import (
	"maps"
	"slices"
)

type set[T comparable] map[T]struct{}

func (s set[T]) add(item T) { s[item] = struct{}{} }

func (s set[T]) has(item T) bool {
	_, ok := s[item]
	return ok
}

// list returns the items in no order.
func (s set[T]) list() []T { return slices.Collect(maps.Keys(s)) }
