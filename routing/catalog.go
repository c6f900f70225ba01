package routing

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/spectator"
)

var errRestoring = fmt.Errorf("%w: a restore of it is not finished", helix.ErrNoCluster)

// A catalog has the names that exist. Only what it lists is ever watched, so
// junk names cost nothing.
type catalog struct {
	exactCase bool
	settings  pinot.ClusterSettings
	// exact has each raw, typed and logical table name as it is stored.
	exact map[string]*listing
	// folded has them in lower case. Of names that differ only in case, it has the first.
	folded map[string]*listing
	// resources has the name of each ideal state.
	resources map[string]bool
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

func readCatalog(snap *spectator.Snapshot) *catalog {
	if _, err := snap.Record(layout.Restoring); err == nil {
		return &catalog{incomplete: errRestoring}
	}
	resources := snap.IdealStates()
	logicalTables := snap.Properties(pinot.LogicalTablesDir)
	c := &catalog{
		exact:     map[string]*listing{},
		folded:    map[string]*listing{},
		resources: map[string]bool{},
		unlisted:  cmp.Or(resources.Doubt(""), logicalTables.Doubt(""), ErrNoTable),
	}
	config, err := snap.ClusterConfig() // Nil beside an error.
	if err == nil {
		c.exactCase = !config.Bool(field.CaseInsensitive, true)
	}
	c.settings = pinot.ParseClusterSettings(config)
	for _, resource := range resources.Names() {
		c.resources[resource] = true
		raw, tableType := pinot.SplitTable(resource)
		if tableType == "" || helix.CheckName(raw) != nil {
			continue
		}
		for _, name := range []string{resource, raw} {
			l := c.list(name, false)
			l.typed = append(l.typed, resource)
		}
	}
	for _, name := range logicalTables.Names() {
		c.list(name, true)
	}
	return c
}

// list returns a name's listing, which it adds if there is none.
func (c *catalog) list(name string, logical bool) *listing {
	if l := c.exact[name]; l != nil {
		return l
	}
	l := &listing{name: name, logical: logical}
	c.exact[name] = l
	if folded := strings.ToLower(name); c.folded[folded] == nil {
		c.folded[folded] = l
	}
	return l
}

// sameName compares two names as the cluster does.
func (c *catalog) sameName(a, b string) bool {
	if c.exactCase {
		return a == b
	}
	return strings.EqualFold(a, b)
}

// find returns nil for an unknown name. Of names that differ only in case, the
// one spelt as asked wins.
func (c *catalog) find(name string) *listing {
	if l := c.exact[name]; l != nil || c.exactCase {
		return l
	}
	return c.folded[strings.ToLower(name)]
}

func (c *catalog) has(k key) bool {
	if k.kind == logicalKind {
		return c.exact[k.name] != nil && c.exact[k.name].logical
	}
	return c.resources[k.name]
}
