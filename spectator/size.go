package spectator

import "github.com/strand/strand/helix"

// NearLimit returns the size of a record that takes over four fifths of the limit although it
// is gzipped, and 0 for any other. Of a record in buckets it goes by the largest. The limit is
// that of [helix.WithMaxRecordSize].
func (s *Snapshot) NearLimit(path helix.Path) (size, limit int) {
	measure := func(n *node) {
		if n != nil && n.Value.backing != nil {
			size = max(size, int(n.Value.backing.nearLimit))
		}
	}
	head := s.tree.Node(string(path))
	measure(head)
	if head != nil && head.Value.bucketed() {
		for _, bucket := range s.tree.Dir(string(path)).Nodes.All() {
			measure(bucket)
		}
	}
	return size, s.cluster.Codec().MaxStored
}
