package rules_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/strand/strand/internal/helix/rules"
)

func TestKeysMovedAgreesWithCounting(t *testing.T) {
	numbered := func(n int) (names []string) {
		for i := range n {
			names = append(names, fmt.Sprint("db_", i))
		}
		return names
	}
	for _, after := range [][]string{
		numbered(1), numbered(12), numbered(13), numbered(16), numbered(24),
		slices.Delete(numbered(12), 3, 4), slices.Delete(numbered(13), 3, 4),
	} {
		before := numbered(12)
		hashes := len(before) * len(after)
		moved := 0
		for hash := range hashes {
			if before[hash%len(before)] != after[hash%len(after)] {
				moved++
			}
		}
		// An ideal state gives its partitions in the order of text.
		share := rules.KeysMoved(slices.Sorted(slices.Values(before)), slices.Sorted(slices.Values(after)))
		assert.InDelta(t, float64(moved)/float64(hashes), share, 1e-9, after)
	}
}
