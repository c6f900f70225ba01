package rules

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/pinot"
)

// KeyOrder compares two partitions of a plain resource, in the order in which a key
// function numbers them. Shorter names come first, which puts "db_2" before "db_10".
func KeyOrder(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }

// Keyed reports whether keys are taken to be spread over a resource's partitions. Helix
// names such partitions RESOURCE_0 and up. Others, and Pinot's segments, are each found
// by name, and come and go without bearing on the rest.
func Keyed(ideal *helix.IdealState) bool {
	if ideal.Model() == pinot.SegmentModel().Name() || HoldsNoData(ideal) {
		return false
	}
	unnumbered := func(partition string) bool {
		number, prefixed := strings.CutPrefix(partition, ideal.View().Resource()+"_")
		_, err := strconv.ParseUint(number, 10, 32)
		return !prefixed || err != nil
	}
	partitions := ideal.Partitions()
	return len(partitions) > 0 && !slices.ContainsFunc(partitions, unnumbered)
}

// KeysMoved returns the share of all keys, from 0 to 1, that belong to another partition
// after a change to a resource's partitions, where a key's number is its hash modulo their count.
func KeysMoved(before, after []string) float64 {
	if len(before) == 0 || len(after) == 0 {
		return 0 // No key is looked for in vain.
	}
	numbers := make(map[string]int, len(after))
	for number, partition := range slices.SortedFunc(slices.Values(after), KeyOrder) {
		numbers[partition] = number
	}
	// The two remainders of a hash repeat with the least common multiple of the counts. In
	// that period a pair of them comes once if they agree modulo the greatest common
	// divisor, and else never.
	divisor := greatestCommonDivisor(len(before), len(after))
	period := float64(len(before)/divisor) * float64(len(after))
	staying := 0
	for number, partition := range slices.SortedFunc(slices.Values(before), KeyOrder) {
		if newNumber, kept := numbers[partition]; kept && number%divisor == newNumber%divisor {
			staying++
		}
	}
	return 1 - float64(staying)/period
}

func greatestCommonDivisor(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
