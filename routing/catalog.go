package routing

import (
	"cmp"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/spectator"
)

// A catalog has the names that exist. Only what it lists is ever watched, so
// junk names cost nothing.
type catalog struct {
	exactCase     bool
	exact, folded map[string]*listing
	resources     map[string]bool
	// Unlisted is the error for any other name: ErrNoTable, unless a list could
	// not be read.
	unlisted error
}

// A listing is what one name stands for.
type listing struct {
	name    string
	typed   []string // Offline before realtime.
	logical bool
}

func readCatalog(snap *spectator.Snapshot) *catalog {
	resources, logicalTables := snap.IdealStates(), snap.Properties(pinot.LogicalTablesDir)
	c := &catalog{
		exact: map[string]*listing{}, folded: map[string]*listing{}, resources: map[string]bool{},
		unlisted: cmp.Or(resources.Doubt(""), logicalTables.Doubt(""), ErrNoTable),
	}
	if config, err := snap.ClusterConfig(); err == nil {
		c.exactCase = !config.Bool("enable.case.insensitive", true)
	}
	list := func(name string, logical bool) *listing {
		if c.exact[name] == nil {
			c.exact[name] = &listing{name: name, logical: logical}
		}
		if folded := strings.ToLower(name); c.folded[folded] == nil {
			c.folded[folded] = c.exact[name]
		}
		return c.exact[name]
	}
	for _, resource := range resources.Names() {
		c.resources[resource] = true
		if raw, tableType := pinot.SplitTable(resource); tableType != "" && helix.CheckName(raw) == nil {
			for _, l := range []*listing{list(resource, false), list(raw, false)} {
				l.typed = append(l.typed, resource)
			}
		}
	}
	for _, name := range logicalTables.Names() {
		list(name, true)
	}
	return c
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
