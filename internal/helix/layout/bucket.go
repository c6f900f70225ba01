package layout

import (
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/strand/strand/helix"
)

// BucketSizeField says, when positive, that a record holds only simple fields
// and that its partitions lie in child nodes, so many to each.
const BucketSizeField = "BUCKET_SIZE"

// Bucket returns the name of the child that holds a partition.
func Bucket(partition string, size int) (string, error) {
	split := strings.LastIndexByte(partition, '_')
	n, err := strconv.Atoi(partition[split+1:])
	if split < 0 || err != nil || n < 0 {
		return "", fmt.Errorf("%w: partition %q of a resource in buckets does not end in _ and a number", helix.ErrInvalid, partition)
	}
	low := n / size * size
	return fmt.Sprintf("%s_p%d-p%d", partition[:split], low, low+size-1), nil
}

// MergeBucket adds a bucket's partitions to the record above it.
func MergeBucket(head, bucket *helix.Record) {
	maps.Copy(head.Maps, bucket.Maps)
	maps.Copy(head.Lists, bucket.Lists)
}
