package helix_test

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
)

// A reading is a view, an ideal state or a current state.
type reading[T any] interface {
	*helix.View | *helix.IdealState | *helix.CurrentState
	ParseNext(data []byte) (T, error)
	WithBuckets(buckets []T) T
	Changes(since T) iter.Seq[string]
	SameFields(other T) bool
	Field(name string) string
}

// shown is all that a reading says of each partition, as text.
type shown map[string]string

// show also checks that walking, counting and looking up agree.
func show(t *testing.T, value any) shown {
	s := shown{}
	var names []string
	switch value := value.(type) {
	case *helix.View:
		for name, replicas := range value.All() {
			nameAt, replicasAt := value.At(len(names))
			found := value.Has(name) && replicas.Equal(value.Replicas(name))
			if !found || name != nameAt || !replicas.Equal(replicasAt) {
				t.Fatalf("the view's methods disagree on %q", name)
			}
			names = append(names, name)
			s[name] = "map"
			for instance, state := range replicas.All() {
				s[name] += "\x00" + instance + "\x00" + state
			}
		}
		require.Len(t, names, value.Len())
	case *helix.IdealState:
		if value == nil {
			return s
		}
		s = show(t, value.View())
		for name := range value.Record().Lists {
			s[name] += showList(value.Preference(name))
		}
		names = value.Partitions()
		require.Equal(t, -1, slices.IndexFunc(names, func(name string) bool { return !value.Has(name) }))
	case *helix.CurrentState:
		for name, state := range value.All() {
			if state != value.State(name) {
				t.Fatalf("the current state's methods disagree on %q", name)
			}
			names = append(names, name)
			s[name] = showReport(state, value.Since(name))
		}
		require.Len(t, names, value.Len())
	}
	require.True(t, slices.IsSorted(names))
	require.Len(t, slices.Compact(slices.Clone(names)), len(names))
	return s
}

func showList(list []string) string { return fmt.Sprintf("list%q", list) }

func showReport(state string, since time.Time) string {
	return state + " " + strconv.FormatInt(since.UnixMilli(), 10)
}

// showRecord returns what a reading of the same type as like is to show of a record.
func showRecord(r *helix.Record, like any) shown {
	s := shown{}
	if _, ok := like.(*helix.CurrentState); ok {
		for name, entries := range r.Maps {
			var since time.Time
			if millis, err := strconv.ParseInt(entries["END_TIME"], 10, 64); err == nil && millis > 0 {
				since = time.UnixMilli(millis)
			}
			if state, ok := entries["CURRENT_STATE"]; ok {
				s[name] = showReport(state, since)
			}
		}
		return s
	}
	for name, entries := range r.Maps {
		s[name] = "map"
		for _, instance := range slices.Sorted(maps.Keys(entries)) {
			s[name] += "\x00" + instance + "\x00" + entries[instance]
		}
	}
	if _, ok := like.(*helix.IdealState); ok {
		for name, list := range r.Lists {
			s[name] += showList(list)
		}
	}
	return s
}

func (s shown) changes(since shown) []string {
	var names []string
	for name, text := range s {
		if since[name] != text {
			names = append(names, name)
		}
	}
	for name := range since {
		if s[name] == "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func requireSame[T reading[T]](t *testing.T, want, got T, about string) {
	require.Equal(t, show(t, want), show(t, got), about)
	require.True(t, got.SameFields(want), about)
	require.Empty(t, slices.Collect(got.Changes(want)), about)
}

func parse[T any](t testing.TB, parse func([]byte) (T, error), data []byte) T {
	value, err := parse(data)
	require.NoError(t, err)
	return value
}
