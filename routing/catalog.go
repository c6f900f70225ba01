package routing

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/pmap"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/spectator"
)

var errRestoring = fmt.Errorf("%w: a restore of it is not finished", helix.ErrNoCluster)

// A catalog has the names that exist. Only what it lists is ever watched, so
// junk names cost nothing. It is immutable.
type catalog struct {
	exactCase bool
	settings  pinot.ClusterSettings
	// resources has the name of each ideal state, and logical that of each logical table.
	resources, logical pmap.Map[bool]
	// exact has each raw, typed and logical table name as it is stored.
	exact pmap.Map[*listing]
	// folded has the same listings by their names in lower case, in the order of [compareListings].
	folded pmap.Map[*[]*listing]
	// unlisted is the error for any other name: ErrNoTable, unless a list could
	// not be read.
	unlisted error
	// incomplete is nil unless the cluster is being restored. Any table may then lack a half
	// or some segments, and would pass for a whole one, so none is listed.
	incomplete error
}

// A listing is what one name stands for.
type listing struct {
	name    string
	typed   []string // Offline before realtime.
	logical bool
}

// compareListings orders names that differ only in case: a logical table comes after any other.
func compareListings(a, b *listing) int {
	switch {
	case a.logical == b.logical:
		return strings.Compare(a.name, b.name)
	case a.logical:
		return 1
	default:
		return -1
	}
}

var logicalTablesDir = inStore(pinot.LogicalTablesDir)

func logicalTables(snap *spectator.Snapshot) spectator.Set[*helix.Record] {
	return snap.Records(logicalTablesDir)
}

// isListed reports whether a snapshot lists an entry's name.
func isListed(snap *spectator.Snapshot, k key) bool {
	if k.kind == logicalKind {
		return logicalTables(snap).Has(k.name)
	}
	return snap.IdealStates().Has(k.name)
}

// isTyped reports whether a resource's name is that of a table's half.
func isTyped(resource string) bool {
	raw, tableType := pinot.SplitTable(resource)
	return tableType != "" && helix.CheckName(raw) == nil
}

// withSettings returns the catalog, which may be nil, with all but its names read from a snapshot.
func (c *catalog) withSettings(snap *spectator.Snapshot) *catalog {
	if _, err := snap.Record(layout.Restoring); err == nil {
		return &catalog{incomplete: errRestoring}
	}
	next := *cmp.Or(c, &catalog{})
	next.incomplete = nil
	next.unlisted = cmp.Or(snap.IdealStates().Doubt(""), logicalTables(snap).Doubt(""), ErrNoTable)
	config, err := snap.ClusterConfig() // Nil beside an error.
	next.exactCase = err == nil && !config.Bool(field.CaseInsensitive, true)
	next.settings = pinot.ParseClusterSettings(config)
	return &next
}

// with returns the catalog with an entry's name or without it, and the names whose
// meaning that may have changed.
func (c *catalog) with(k key, exists bool) (*catalog, []string) {
	next := *c
	stored := &next.resources
	if k.kind == logicalKind {
		stored = &next.logical
	}
	switch {
	case holds(*stored, k.name) == exists:
		return c, nil
	case exists:
		*stored = stored.Set(k.name, true)
	default:
		*stored = stored.Delete(k.name)
	}
	names := []string{k.name}
	if k.kind != logicalKind && isTyped(k.name) {
		raw, _ := pinot.SplitTable(k.name)
		names = append(names, raw)
	}
	for _, name := range names {
		next.list(name)
	}
	return &next, names
}

// list works out what a name stands for, in a catalog in the making. A table's name hides
// the same name of a logical table.
func (c *catalog) list(name string) {
	l := &listing{name: name}
	for _, table := range []string{name, pinot.Offline.Table(name), pinot.Realtime.Table(name)} {
		if holds(c.resources, table) && isTyped(table) {
			l.typed = append(l.typed, table)
		}
	}
	l.logical = l.typed == nil && holds(c.logical, name)

	lower := strings.ToLower(name)
	alike := where(c.alike(lower), func(other *listing) bool { return other.name != name })
	if l.typed != nil || l.logical {
		c.exact = c.exact.Set(name, l)
		alike = append(alike, l)
		slices.SortFunc(alike, compareListings)
	} else {
		c.exact = c.exact.Delete(name)
	}
	if alike == nil {
		c.folded = c.folded.Delete(lower)
	} else {
		c.folded = c.folded.Set(lower, &alike)
	}
}

// alike returns the listings whose names are the same in lower case.
func (c *catalog) alike(lower string) []*listing {
	if listings, ok := c.folded.Get(lower); ok {
		return *listings
	}
	return nil
}

// sameName compares two names as the cluster does.
func (c *catalog) sameName(a, b string) bool {
	if c.exactCase {
		return a == b
	}
	return strings.EqualFold(a, b)
}

// find returns nil for an unknown name. Of names that differ only in case, the
// one spelt as asked wins, and else the first.
func (c *catalog) find(name string) *listing {
	if l, ok := c.exact.Get(name); ok || c.exactCase {
		return l
	}
	if alike := c.alike(strings.ToLower(name)); alike != nil {
		return alike[0]
	}
	return nil
}

func (c *catalog) has(k key) bool {
	if k.kind == logicalKind {
		l, ok := c.exact.Get(k.name)
		return ok && l.logical
	}
	return holds(c.resources, k.name)
}

func holds(set pmap.Map[bool], name string) bool {
	_, ok := set.Get(name)
	return ok
}
