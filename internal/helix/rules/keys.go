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

// Keyed reports whether keys are taken to be spread over a resource's partitions, before or
// after a change. A router will do that for any plain resource, so it goes by the names: they
// count up from 0, or some are of the kind that admin makes. Partitions with other names, and
// Pinot's segments, are each found by name, and come and go without bearing on the rest.
func Keyed(before, after *helix.IdealState) bool {
	if before.Model() == pinot.SegmentModel().Name() || HoldsNoData(before) {
		return false
	}
	isGenerated := func(partition string) bool {
		stem, _ := splitNumber(partition)
		return stem != partition && stem == before.View().Resource()+"_"
	}
	partitions := before.Partitions()
	return countUp(partitions) || slices.ContainsFunc(slices.Concat(partitions, after.Partitions()), isGenerated)
}

// countUp reports whether some distinct names are one stem with the numbers from 0, or from 1.
func countUp(names []string) bool {
	stems := map[string]bool{}
	for _, name := range names {
		stem, number := splitNumber(name)
		if number < 0 || number > len(names) {
			return false
		}
		stems[stem] = true
	}
	return len(stems) == 1
}

// splitNumber returns the number that ends a name, or -1, and what comes before it.
func splitNumber(name string) (stem string, number int) {
	stem = strings.TrimRight(name, "0123456789")
	number, err := strconv.Atoi(name[len(stem):])
	if err != nil {
		return name, -1
	}
	return stem, number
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
