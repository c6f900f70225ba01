package znodes

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
)

const summaryFormat = 1

// A Summary is how a reader tells that a dump is whole. It depends on the nodes alone, so
// two dumps of one tree are equal.
type Summary struct {
	Format int `json:"format"`
	// Nodes counts the lines, and Unread the nodes that were left out because they could not be read.
	Nodes  int    `json:"nodes"`
	Unread int    `json:"unread"`
	Digest string `json:"sha256"`
}

// Summarize returns the summary of a dump's nodes.
func Summarize(nodes []Node, unread int) *Summary {
	return &Summary{Format: summaryFormat, Nodes: len(nodes), Unread: unread, Digest: Digest(nodes)}
}

// Check returns an error unless nodes are all of the tree that was dumped, unchanged.
func (s *Summary) Check(nodes []Node) error {
	switch {
	case s.Format != summaryFormat:
		return fmt.Errorf("it has format %d, and this build reads %d", s.Format, summaryFormat)
	case s.Unread > 0:
		return fmt.Errorf("it is partial: %d of the cluster's znodes could not be read when it was taken", s.Unread)
	case len(nodes) < s.Nodes:
		return fmt.Errorf("it is cut short: it has %d of its %d znodes", len(nodes), s.Nodes)
	case Digest(nodes) != s.Digest:
		return fmt.Errorf("it was changed after it was taken; if that is meant, remove %q from its first line", "dump")
	default:
		return nil
	}
}

// Digest returns a hash of some nodes' paths, kinds and data, in their order.
func Digest(nodes []Node) string {
	hash := sha256.New()
	for _, n := range nodes {
		_, _ = fmt.Fprintf(hash, "%s\x00%t\x00%d\x00%s", n.Path, n.Ephemeral, len(n.Data), n.Data) // A hash takes all.
	}
	return hex.EncodeToString(hash.Sum(nil))
}
