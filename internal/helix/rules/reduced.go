package rules

import (
	"fmt"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules/field"
)

// The values of the mark on a view that was reduced to fit its znode: a format, and the last
// thing that had to go. All that such a view shows is true, but what it lacks may exist.
const (
	WithoutIdle       = "1:IDLE"
	WithoutReplicas   = "1:REPLICAS"
	WithoutPartitions = "1:PARTITIONS"
)

// Reduced returns nil for a view that is whole, and else a [helix.ErrTooLarge] that says what
// it lacks. A mark of an unknown format counts too.
func Reduced(view Fields) error {
	var lacks string
	switch view(field.Reduced) {
	case "":
		return nil
	case WithoutIdle:
		lacks = "the replicas that do not serve"
	case WithoutReplicas:
		lacks = "some replicas that serve"
	default:
		lacks = "whole partitions"
	}
	return fmt.Errorf("the view is %w for a znode, and leaves out %s", helix.ErrTooLarge, lacks)
}
