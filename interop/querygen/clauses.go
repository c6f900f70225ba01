package querygen

import (
	"fmt"
	"slices"
	"strings"
)

// keys has at most one multi-value column. Pinot pairs each value of one that is repeated with every other.
func (g *generator) keys() []Term {
	keys := several(g, 1, pick(g, 1, 2, 3), g.key)
	if g.chance(12) {
		keys[g.IntN(len(keys))] = g.term(g.multiValue(anything))
	}
	return keys
}

// key returns something to group by, often with few values.
func (g *generator) key() Term {
	if g.chance(43) {
		return g.term(g.columnWhere(func(c column) bool { return !c.Multi && len(c.values) <= 30 }))
	}
	return g.ofRow()
}

// ofGroup returns an aggregation, or an expression around some.
func (g *generator) ofGroup() Term {
	t := g.aggregation()
	for g.chance(25) {
		t = g.around(t, func() Term { return g.determined(number) })
	}
	return t
}

func (g *generator) items(terms []Term) []Item {
	var items []Item
	for i, t := range terms {
		item := Item{Term: t}
		if g.chance(30) {
			item.Alias = fmt.Sprintf(pick(g, "c%d", "c%d", "Total_%d", `"my col %d"`, `"é""%d"`), i)
		}
		items = append(items, item)
	}
	return items
}

// reference returns an alias or an ordinal for item i, or nothing.
func (g *generator) reference(items []Item, i int) string {
	if g.chance(25) && items[0].SQL != "*" {
		return fmt.Sprint(i + 1)
	}
	return pick(g, items[i].Alias, items[i].Alias, "")
}

func (g *generator) groupBy(terms []Term, items []Item) []Key {
	var keys []Key
	for _, t := range terms {
		key := Key{Term: t}
		if i := slices.IndexFunc(items, func(item Item) bool { return item.SQL == t.SQL }); i >= 0 {
			key.As = g.reference(items, i)
		}
		keys = append(keys, key)
	}
	return keys
}

// orderBy sorts by items of the select list, and by other terms.
func (g *generator) orderBy(items []Item, other func() Term) []Key {
	return several(g, 1, 3, func() Key {
		direction := pick(g, "", "", " ASC", " DESC", " desc") + pick(g, "", "", "", "", " NULLS FIRST", " NULLS LAST")
		order := Key{Direction: strings.TrimSpace(direction)}
		i := g.IntN(len(items))
		sortable := items[i].kind != 0 && items[i].Low == ""
		if sortable && g.chance(70) {
			order.Term, order.As = items[i].Term, g.reference(items, i)
		} else {
			order.Term = other()
		}
		return order
	})
}
