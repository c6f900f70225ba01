package inputs

import (
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/spectator"
)

// A Reader reads resources from one snapshot after another.
type Reader struct{}

// NewReader returns a reader that has read nothing.
func NewReader() *Reader { return &Reader{} }

// Resource is [Resource].
func (*Reader) Resource(
	snap *spectator.Snapshot,
	c *planner.Cluster,
	queues *Queues,
	name string,
) (*planner.Resource, error) {
	return Resource(snap, c, queues, name)
}

// Pasts is [Pasts].
func (*Reader) Pasts(
	snap *spectator.Snapshot,
	c *planner.Cluster,
	r *planner.Resource,
	ofLost func(instance string) (planner.Past, error),
) (map[string]planner.Past, error) {
	return Pasts(snap, c, r, ofLost)
}

// Wrote tells that one transaction has replaced the record of holders that had a stat.
func (*Reader) Wrote(string, spectator.Stat, holders.Index) {}

// Forget drops what is kept of a resource.
func (*Reader) Forget(string) {}
