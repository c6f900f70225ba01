package problems

import (
	"fmt"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/spectator"
)

// What to do about a record that is too large, or nearly.
const (
	raiseLimit = "raise the limit in ZooKeeper (jute.maxbuffer) and in every client"
	// ResourceAdvice is for a record with an entry for each partition.
	ResourceAdvice = "give the resource fewer partitions or replicas, or a BUCKET_SIZE, or " + raiseLimit
	otherAdvice    = "remove from it what is not needed, or " + raiseLimit
)

// OfSize returns the problem of a stored record that has been reduced to fit, or is near the limit.
func OfSize(snap *spectator.Snapshot, path helix.Path) (p Problem, found bool) {
	reduced := reducedAt(snap, path)
	size, limit := snap.NearLimit(path)
	if reduced == nil && size == 0 {
		return Problem{}, false
	}
	p = Problem{Path: path}
	p.Resource, p.Instance = subjectOf(path)
	advice := otherAdvice
	if p.Resource != "" && !strings.HasPrefix(string(path), string(layout.ResourceConfigs)) {
		advice = ResourceAdvice
	}
	if reduced != nil {
		p.Cause = TooLarge
		p.Text = fmt.Sprintf("%s: %v: %s", path, reduced, advice)
	} else {
		p.Cause = NearLimit
		p.Text = fmt.Sprintf("%s is near the size limit, with %d of %d bytes after gzip: %s", path, size, limit, advice)
	}
	return p, true
}

func reducedAt(snap *spectator.Snapshot, path helix.Path) error {
	dir, resource := core.Split(string(path))
	above, stateType := core.Split(dir)
	var view *helix.View // It stays nil, and has no fields, unless it can be read.
	switch {
	case helix.Path(dir) == layout.ExternalViews:
		view, _ = snap.ExternalViews().Get(resource)
	case helix.Path(above) == layout.CustomizedViews:
		view, _ = snap.CustomizedViews(stateType).Get(resource)
	}
	return rules.Reduced(view.Field)
}

// subjectOf returns what the record at a path belongs to. Either may be empty.
func subjectOf(path helix.Path) (resource, instance string) {
	dir, name := core.Split(string(path))
	switch helix.Path(dir) {
	case layout.IdealStates, layout.ExternalViews, layout.TargetViews, layout.ResourceConfigs, holders.Dir:
		return name, ""
	case layout.InstanceConfigs, layout.LiveInstances:
		return "", name
	}
	names := strings.Split(string(path), "/")
	switch top := helix.Path(names[0]); {
	case top == layout.CustomizedViews:
		return name, ""
	case top == layout.Instances && len(names) == 5: // INSTANCES/{instance}/{area}/{session or type}/{resource}
		return name, names[1]
	default:
		return "", ""
	}
}
