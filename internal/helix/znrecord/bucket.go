package znrecord

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
)

// InBuckets reports whether a record's partitions lie in child nodes. Its own node,
// the head, then holds only simple fields.
func InBuckets(r *helix.Record) bool { return bucketSize(r) > 0 }

func bucketSize(r *helix.Record) int { return rules.BucketSize(rules.FieldsOf(r.Simple)) }

// Bucket returns the name of the child that holds a partition, such as db_p4-p7.
// The size must be positive.
func Bucket(partition string, size int) (string, error) {
	split := strings.LastIndexByte(partition, '_')
	number, err := strconv.Atoi(partition[split+1:])
	if split < 0 || err != nil || number < 0 {
		return "", fmt.Errorf("%w: partition %q of a resource in buckets does not end in _ and a number",
			helix.ErrInvalid, partition)
	}
	first := number / size * size
	return fmt.Sprintf("%s_p%d-p%d", partition[:split], first, first+size-1), nil
}

// MergeBuckets makes a head whole, if it is [InBuckets], by adding the partitions of
// the children that list names. It keeps the maps and lists that read returns.
//
// A bucket for which read returns [helix.ErrNotFound] has gone since it was listed,
// and is left out. So is one for which it returns nil, which is how a caller skips
// a bucket that cannot be read.
func MergeBuckets(
	head *helix.Record,
	list func() ([]string, error),
	read func(name string) (*helix.Record, error),
) error {
	if !InBuckets(head) {
		return nil
	}
	names, err := list()
	if err != nil {
		return err
	}
	for _, name := range names {
		bucket, err := read(name)
		if err != nil && !errors.Is(err, helix.ErrNotFound) {
			return err
		}
		if bucket != nil {
			MergeBucket(head, bucket)
		}
	}
	return nil
}

// MergeBucket adds one bucket's partitions to its head.
func MergeBucket(head, bucket *helix.Record) {
	maps.Copy(head.Maps, bucket.Maps)
	maps.Copy(head.Lists, bucket.Lists)
}

// A Part is what is to become of one node of a record: its head, or a bucket.
type Part struct {
	Path helix.Path
	// Record is nil if the node is to be deleted.
	Record *helix.Record
	Exists bool
}

// Replace returns the parts that turn what is stored at path into r, or with a nil r
// delete it. Exists says whether there is a head, and stored names its children.
// The parts share their partitions with r.
//
// The parts may take several transactions, so they come in an order in which no
// reader misses a partition that stays. A head that exists is written after its
// buckets, which also wakes a reader that watches only the head, and the buckets
// that are no longer needed are deleted after that.
func Replace(path helix.Path, exists bool, stored []string, r *helix.Record) ([]Part, error) {
	head, buckets, err := split(r)
	if err != nil {
		return nil, err
	}
	isStored := make(map[string]bool, len(stored))
	var deleted []Part
	for _, name := range stored {
		isStored[name] = true
		if buckets[name] == nil {
			deleted = append(deleted, Part{Path: path.Child(name), Exists: true})
		}
	}
	var written []Part
	for _, name := range slices.Sorted(maps.Keys(buckets)) {
		written = append(written, Part{Path: path.Child(name), Record: buckets[name], Exists: isStored[name]})
	}
	own := Part{Path: path, Record: head, Exists: exists}
	switch {
	case r != nil:
		return inOrder(own, exists, written, deleted), nil
	case exists:
		return append(deleted, own), nil
	default:
		return nil, nil
	}
}

// split returns what to store in a record's own node, and in each child by name.
func split(r *helix.Record) (head *helix.Record, buckets map[string]*helix.Record, err error) {
	if r == nil || !InBuckets(r) {
		return r, nil, nil
	}
	size := bucketSize(r)
	buckets = map[string]*helix.Record{}
	bucketOf := func(partition string) (*helix.Record, error) {
		name, err := Bucket(partition, size)
		if err == nil && buckets[name] == nil {
			buckets[name] = helix.NewRecord(name)
			maps.Copy(buckets[name].Simple, r.Simple) // Java repeats them in each bucket.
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
	bare := *r
	bare.Maps = nil
	bare.Lists = nil
	return bare.Clone(), buckets, nil
}
