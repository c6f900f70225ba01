package zkwire

// A WatchType says which of a connection's watches on a path are to be removed.
type WatchType int32

// The types that every server knows. From ZooKeeper 3.9 on, the first two remove only
// one-time watches. Before, they remove the path's watch in that table, whatever its mode.
const (
	ChildWatch WatchType = 1
	DataWatch  WatchType = 2
	AnyWatch   WatchType = 3
)

// TreeWatch removes only a persistent recursive watch. It came with ZooKeeper 3.9.
const TreeWatch WatchType = 5

// PersistentRecursive is the mode of an added watch that covers a node and all below it.
const PersistentRecursive = 1

// SetWatches is the request that restores one-time watches on a new connection.
type SetWatches struct {
	Since    int64    // the server fires those whose node has changed after this transaction
	Data     []string // on nodes that exist
	Missing  []string // on nodes that do not
	Children []string
}

// emptySetWatchesSize is the size of a request without paths: a header, a zxid and three counts.
const emptySetWatchesSize = RequestHeaderSize + 8 + 3*LengthSize

// Encode returns the body of the request.
func (s SetWatches) Encode() Buffer {
	return Buffer{}.Long(s.Since).Texts(s.Data).Texts(s.Missing).Texts(s.Children)
}

// SetWatches reads the body of such a request.
func (r *Reader) SetWatches() SetWatches {
	return SetWatches{Since: r.Long(), Data: r.Texts(), Missing: r.Texts(), Children: r.Texts()}
}

// Split shares the paths out among requests of at most limit bytes. Each has at least one path.
func (s SetWatches) Split(limit int) []SetWatches {
	var parts []SetWatches
	var size int // of the last part
	partFor := func(path string) *SetWatches {
		if len(parts) == 0 || size+LengthSize+len(path) > limit {
			parts = append(parts, SetWatches{Since: s.Since})
			size = emptySetWatchesSize
		}
		size += LengthSize + len(path)
		return &parts[len(parts)-1]
	}
	for _, path := range s.Data {
		part := partFor(path)
		part.Data = append(part.Data, path)
	}
	for _, path := range s.Missing {
		part := partFor(path)
		part.Missing = append(part.Missing, path)
	}
	for _, path := range s.Children {
		part := partFor(path)
		part.Children = append(part.Children, path)
	}
	return parts
}
