package instanceconfig

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules/field"
)

// Capacity returns, by key, the capacity that the instance itself states. For any other key it
// has the cluster's default. An amount that is not from 0 to 2^31-1 is a [helix.ErrBadRecord].
func (c *Config) Capacity() (map[string]int, error) {
	stated := c.record.Maps[field.Capacity]
	capacity := make(map[string]int, len(stated))
	for _, key := range slices.Sorted(maps.Keys(stated)) {
		amount, ok := field.Amount(stated[key])
		if !ok {
			return nil, fmt.Errorf("%w: the capacity %.80q is %.80q", helix.ErrBadRecord, key, stated[key])
		}
		capacity[key] = int(amount)
	}
	return capacity, nil
}

// Capacity sets the instance's capacity for some of the cluster's INSTANCE_CAPACITY_KEYS, such
// as {"DISK": 4000}, and keeps that for the others. The units are those of the partitions'
// weights, and an amount is from 0 to 2^31-1. As a participant's edit it overrules the
// operator at each start; [SeedCapacity] does not.
//
// A participant and package admin store a key in the cluster's letter case. A participant may
// also state a key that the cluster does not have yet.
func Capacity(capacity map[string]int) Edit {
	capacity = maps.Clone(capacity)
	return func(r *helix.Record) error {
		if err := checkCapacity(capacity); err != nil {
			return err
		}
		removeCapacity(r, slices.Collect(maps.Keys(capacity)))
		for key, amount := range capacity {
			r.SetEntry(field.Capacity, key, strconv.Itoa(amount))
		}
		return nil
	}
}

// SeedCapacity sets the capacity for those of the keys that the instance states none for.
func SeedCapacity(capacity map[string]int) Edit {
	capacity = maps.Clone(capacity)
	return func(r *helix.Record) error {
		if err := checkCapacity(capacity); err != nil {
			return err
		}
		stated := slices.Collect(maps.Keys(r.Maps[field.Capacity]))
		for key, amount := range capacity {
			if !hasKey(stated, key) {
				r.SetEntry(field.Capacity, key, strconv.Itoa(amount))
			}
		}
		return nil
	}
}

// RemoveCapacity leaves the instance with the cluster's default for some keys.
func RemoveCapacity(keys ...string) Edit {
	return func(r *helix.Record) error {
		removeCapacity(r, keys)
		return nil
	}
}

func removeCapacity(r *helix.Record, keys []string) {
	stated := r.Maps[field.Capacity]
	had := len(stated)
	maps.DeleteFunc(stated, func(key, _ string) bool { return hasKey(keys, key) })
	if had > 0 && len(stated) == 0 {
		delete(r.Maps, field.Capacity)
	}
}

// hasKey ignores letter case, since a key may have been stored in another than it is given in.
func hasKey(keys []string, key string) bool {
	return slices.ContainsFunc(keys, func(other string) bool { return strings.EqualFold(key, other) })
}

func checkCapacity(capacity map[string]int) error {
	keys := slices.Sorted(maps.Keys(capacity))
	for i, key := range keys {
		switch {
		case key == "" || key != strings.TrimSpace(key):
			return fmt.Errorf("%w: %.80q is not the name of a capacity", helix.ErrInvalid, key)
		case hasKey(keys[:i], key):
			return fmt.Errorf("%w: the capacity %.80q is given twice", helix.ErrInvalid, key)
		case capacity[key] < 0 || capacity[key] > math.MaxInt32:
			return fmt.Errorf("%w: the capacity %.80q is %d, and can be from 0 to %d",
				helix.ErrInvalid, key, capacity[key], math.MaxInt32)
		}
	}
	return nil
}
