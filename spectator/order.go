package spectator

import (
	"strings"

	"github.com/strand/strand/internal/helix/layout"
)

// Decisions about work rest on these, so they must never lag behind the work
// itself: a gate behind a placement, or a state behind its message's deletion.
var leadingDirs = []string{
	string(layout.InstanceConfigs),
	string(layout.LiveInstances),
	string(layout.Controller),
	string(property(layout.Own)),
	string(layout.Restoring),
}

// The directories whose children are named for a resource or a Pinot table.
var resourceDirs = []string{
	string(layout.IdealStates), string(layout.ResourceConfigs), string(layout.ExternalViews),
	"PROPERTYSTORE/CONFIGS/TABLE", "PROPERTYSTORE/SCHEMAS", "PROPERTYSTORE/SEGMENTS",
	"PROPERTYSTORE/SEGMENT_LINEAGE", "PROPERTYSTORE/INSTANCE_PARTITIONS",
}

// order tells the cache which changes must be shown in order. The halves of a
// hybrid table are one group, since the time boundary ties them together.
func order(path string) (group string, leading bool) {
	if _, area := instanceArea(path); area == "CURRENTSTATES" {
		return "", true
	}
	for _, dir := range leadingDirs {
		if _, ok := below(path, dir); ok {
			return "", true
		}
	}
	for _, dir := range resourceDirs {
		if rest, ok := below(path, dir); ok {
			name, _, _ := strings.Cut(rest, "/")
			for _, suffix := range []string{"_OFFLINE", "_REALTIME", "_CONSUMING"} {
				name = strings.TrimSuffix(name, suffix)
			}
			return name, false
		}
	}
	return "", false
}

// below returns the rest of a path that is dir or lies under it.
func below(path, dir string) (string, bool) {
	rest, ok := strings.CutPrefix(path, dir)
	if !ok || rest == "" {
		return "", ok
	}
	return strings.CutPrefix(rest, "/")
}
