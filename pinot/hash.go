package pinot

import (
	"hash"
	"hash/fnv"
	"strings"
	"unicode/utf16"
)

// murmur2 is 32-bit MurmurHash2 with Kafka's seed.
func murmur2(data string) uint32 {
	const seed, m = 0x9747b28c, 0x5bd1e995
	h := seed ^ uint32(len(data))
	for ; len(data) >= 4; data = data[4:] {
		k := littleEndian(data[:4]) * m
		k ^= k >> 24
		h = (h * m) ^ (k * m)
	}
	if data != "" {
		h ^= littleEndian(data)
		h *= m
	}
	h ^= h >> 13
	h *= m
	return h ^ (h >> 15)
}

func littleEndian(data string) (n uint32) {
	for i := range len(data) {
		n |= uint32(data[i]) << (8 * i)
	}
	return n
}

// javaStringHash is Java's String.hashCode, which is over UTF-16 units.
func javaStringHash(text string) (h uint32) {
	for _, r := range text {
		if utf16.RuneLen(r) == 1 {
			h = 31*h + uint32(r)
			continue
		}
		high, low := utf16.EncodeRune(r)
		h = 31*h + uint32(high)
		h = 31*h + uint32(low)
	}
	return h
}

// javaBytesHash is Java's Arrays.hashCode, whose bytes are signed.
func javaBytesHash(data string) uint32 {
	h := uint32(1)
	for i := range len(data) {
		h = 31*h + uint32(int8(data[i]))
	}
	return h
}

func fnvHash(variant, data string) (digest, error) {
	sum32 := func(h hash.Hash32) (digest, error) {
		_, err := h.Write([]byte(data))
		return intDigest(h.Sum32()), err
	}
	sum64 := func(h hash.Hash64) (digest, error) {
		_, err := h.Write([]byte(data))
		return longDigest(int64(h.Sum64())), err
	}
	switch strings.ToLower(variant) {
	case standardFNV:
		return sum32(fnv.New32a())
	case "fnv1_32":
		return sum32(fnv.New32())
	case "fnv1a_64":
		return sum64(fnv.New64a())
	case "fnv1_64":
		return sum64(fnv.New64())
	default:
		return digest{}, unsupported("FNV variant", variant)
	}
}
