package operation

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Topology is the settings of a cluster by which Java's controller builds its tree of
// instances. That controller places nothing, or drops what it has placed, while one
// instance cannot be put in the tree, or two would be the same leaf.
type Topology struct {
	Aware    bool   // Without it, the other fields do not count.
	Levels   string // Such as "/zone/host".
	ZoneType string // The level that is a fault zone.
}

// CheckLevels says why Java's controller can build no tree at all from the settings.
func (t Topology) CheckLevels() error {
	levels := strings.Split(strings.TrimSpace(t.Levels), "/")
	switch {
	case !t.Aware || t.Levels == "":
		return nil
	case t.LastLevel() == "":
		return fmt.Errorf("the topology %q names no level", t.Levels)
	case t.ZoneType != "" && !slices.Contains(levels, t.ZoneType):
		return fmt.Errorf("the fault zone %q is no level of the topology %s", t.ZoneType, t.Levels)
	default:
		return nil
	}
}

// LastLevel returns the level that names an instance's place, or "" if there is none.
func (t Topology) LastLevel() string {
	if !t.Aware {
		return ""
	}
	levels := strings.Trim(t.Levels, " /")
	return levels[strings.LastIndexByte(levels, '/')+1:]
}

// Place returns the place that an instance fills, which Java calls its logical id: the
// last level of its domain, or where it has none, its own id.
func (t Topology) Place(domain map[string]string, id string) string {
	last := cmp.Or(t.LastLevel(), "INSTANCE") // What Java calls it where the cluster names none.
	return cmp.Or(domain[last], id)
}

// Leaf returns what tells an instance from the others in Java's tree. That is its fault
// zone and its last level, since Helix 1.4 and later leave out the levels between them.
// All that lack a level get the same default for it, and not their ids.
func (t Topology) Leaf(domain map[string]string, id string) [2]string {
	if t.LastLevel() == "" {
		return [2]string{"", id}
	}
	return [2]string{domain[t.ZoneType], domain[t.LastLevel()]}
}

// CheckLocated says why Java's controller cannot put an instance in its tree. A DOMAIN
// that cannot be read counts as an empty one.
func (t Topology) CheckLocated(domain map[string]string, zoneID string) error {
	switch {
	case !t.Aware:
		return nil
	case t.Levels == "" && zoneID == "":
		return errors.New("the cluster is topology aware, and the instance has no HELIX_ZONE_ID")
	case t.Levels != "" && len(domain) == 0:
		return fmt.Errorf("the cluster has topology %s, and the instance has no valid DOMAIN", t.Levels)
	default:
		return nil
	}
}

// InTree reports whether some version of Helix puts an instance with this operation in
// its tree. Helix 1.3 does so even while it empties one.
func InTree(operation string) bool { return operation != Unknown }

// EntersTree reports whether a change of operation has Java's controller depend anew on
// an instance's location. It passes over a disabled one that has none.
func EntersTree(from, to string) bool {
	return BecomesAssignable(from, to) || to == Enable && from != Enable
}
