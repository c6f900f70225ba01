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

// SplitBuckets returns what to store in a record's own node, and in each child
// by name. A record that is not in buckets is returned as it is. The results
// share their partitions with r.
func SplitBuckets(r *helix.Record) (*helix.Record, map[string]*helix.Record, error) {
	size := int(r.Int(BucketSizeField, 0))
	if size <= 0 {
		return r, nil, nil
	}
	buckets := map[string]*helix.Record{}
	bucketOf := func(partition string) (*helix.Record, error) {
		name, err := Bucket(partition, size)
		if err == nil && buckets[name] == nil {
			buckets[name] = helix.NewRecord(name)
			maps.Copy(buckets[name].Simple, r.Simple)
		}
		return buckets[name], err
	}
	for partition, entries := range r.Maps {
		bucket, err := bucketOf(partition)
		if err != nil {
			return nil, nil, err
		}
		bucket.Maps[partition] = entries
	}
	for partition, list := range r.Lists {
		bucket, err := bucketOf(partition)
		if err != nil {
			return nil, nil, err
		}
		bucket.Lists[partition] = list
	}
	head := *r
	head.Maps, head.Lists = nil, nil
	return head.Clone(), buckets, nil
}

// MergeBucket adds a bucket's partitions to the record above it.
func MergeBucket(head, bucket *helix.Record) {
	maps.Copy(head.Maps, bucket.Maps)
	maps.Copy(head.Lists, bucket.Lists)
}
