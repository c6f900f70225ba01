package reduce

import (
	"hash/maphash"

	"github.com/strand/strand/broker/internal/query"
)

// seed is random, so that nobody can store keys that are sure to collide.
var seed = maphash.MakeSeed()

// mix folds the hash of a further part into that of those before it.
func mix(hash, part uint64) uint64 {
	const odd = 0x9e3779b97f4a7c15
	return hash*odd + part
}

// hashValue is equal for values that are [query.Value.Same].
func hashValue(v query.Value) uint64 {
	if text := v.Text(); text != "" {
		return maphash.String(seed, text)
	}
	hash := maphash.Comparable(seed, v.Int())
	for _, element := range v.Elements() {
		hash = mix(hash, hashValue(element))
	}
	return hash
}
