package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules/field"
)

// A fieldChange is one field that differs. A side that lacks the field is nil.
type fieldChange struct {
	Name string `json:"name"`
	// Kind is "simple", "list" or "map", or "weight" for one entry of a resource's weights.
	Kind   string  `json:"kind"`
	Before *string `json:"before"`
	After  *string `json:"after"`
}

func (f fieldChange) String() string {
	switch {
	case f.Before == nil:
		return fmt.Sprintf("+ %s: %s", f.Name, *f.After)
	case f.After == nil:
		return fmt.Sprintf("- %s: %s", f.Name, *f.Before)
	default:
		return fmt.Sprintf("~ %s: %s -> %s", f.Name, *f.Before, *f.After)
	}
}

// isEmptyMap reports the map that comes and goes beside a partition's list, and says nothing.
func (f fieldChange) isEmptyMap() bool {
	return (f.Before == nil || f.After == nil) && *cmp.Or(f.Before, f.After) == mapText(nil)
}

// changedFields returns the simple fields that differ, then the lists, the maps and the weights.
func changedFields(c admin.Change) []fieldChange {
	before := cmp.Or(c.Before, &helix.Record{})
	after := cmp.Or(c.After, &helix.Record{})
	return slices.Concat(
		differing("simple", before.Simple, after.Simple, func(text string) string { return text }),
		differing("list", before.Lists, after.Lists, listText),
		differing("map", withoutWeights(before), withoutWeights(after), mapText),
		changedWeights(before, after),
	)
}

func withoutWeights(r *helix.Record) map[string]map[string]string {
	others := maps.Clone(r.Maps)
	delete(others, field.PartitionWeights)
	return others
}

func differing[V any](kind string, before, after map[string]V, text func(V) string) []fieldChange {
	side := func(fields map[string]V, name string) *string {
		if value, has := fields[name]; has {
			return new(text(value))
		}
		return nil
	}
	var changes []fieldChange
	for _, name := range sortedSet(slices.Concat(sortedKeys(before), sortedKeys(after))) {
		f := fieldChange{Name: name, Kind: kind, Before: side(before, name), After: side(after, name)}
		if f.Before == nil || f.After == nil || *f.Before != *f.After {
			changes = append(changes, f)
		}
	}
	return changes
}

func listText(list []string) string { return "[" + strings.Join(list, ", ") + "]" }

func mapText(entries map[string]string) string {
	var pairs []string
	for _, key := range sortedKeys(entries) {
		pairs = append(pairs, key+"="+entries[key])
	}
	return "{" + strings.Join(pairs, ", ") + "}"
}
