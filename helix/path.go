package helix

import "github.com/strand/strand/internal/core"

// A Path names a record within a [Store], such as "CONFIGS/TABLE/logs_OFFLINE".
// It has no leading slash; the empty path is the store's root.
type Path string

// Child returns the path of a descendant. Use it for names that come from
// outside: one that fails [CheckName] gives a path that every operation
// refuses, so it cannot reach another record.
func (p Path) Child(names ...string) Path {
	for _, name := range names {
		p = Path(core.Join(string(p), core.Segment(name)))
	}
	return p
}

// CheckName returns an [ErrInvalid] unless name can name a cluster, instance,
// resource or other znode: it is not empty, "." or "..", and holds no slash and
// no character that ZooKeeper refuses.
func CheckName(name string) error { return core.CheckName(name) }
