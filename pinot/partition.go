package pinot

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/twmb/murmur3"

	"github.com/strand/strand/helix"
)

// A Partitioning maps a column's values to partitions. Its names are read in any
// case, and an empty option is the function's default. It is comparable, so the
// segments that share one need a value hashed only once.
type Partitioning struct {
	// Function is Modulo, Murmur, Murmur2, Murmur3, FNV, HashCode, ByteArray or
	// BoundedColumnValue.
	Function string
	// Count is the number of partitions.
	Count int
	// Normalizer brings a hash into range: MASK, POSITIVE_MODULO, ABS,
	// PRE_MODULO_ABS or NO_OP.
	Normalizer string
	// Variant is x86_32 for Murmur3, and fnv1a_32, fnv1_32, fnv1a_64 or fnv1_64
	// for FNV.
	Variant string
	// Seed is Murmur3's.
	Seed int32
	// RawBytes makes the Murmur and FNV functions read a value as hexadecimal.
	RawBytes bool
	// Values lists those of BoundedColumnValue, split at any character of Delimiter.
	Values, Delimiter string
}

// Partition returns the partition of a value, given in its string form.
//
// The error is a [helix.ErrInvalid] for a value that the function cannot take,
// and an [errors.ErrUnsupported] for an unknown function or option. Murmur3's
// variant x64_32, which is not the standard hash, is unsupported. After an error
// the value may lie in any segment.
func (p Partitioning) Partition(value string) (int, error) {
	if p.Count <= 0 {
		return 0, fmt.Errorf("%w: %d partitions", helix.ErrInvalid, p.Count)
	}
	if strings.EqualFold(p.Function, "BoundedColumnValue") {
		return p.position(value), nil
	}
	h, normalizer, err := p.hash(value)
	if err != nil {
		return 0, err
	}
	return h.normalize(cmp.Or(p.Normalizer, normalizer), int64(p.Count))
}

func (p Partitioning) position(value string) int {
	position := 0
	for listed := range strings.FieldsFuncSeq(p.Values, func(r rune) bool { return strings.ContainsRune(p.Delimiter, r) }) {
		if position++; strings.EqualFold(listed, value) {
			return position
		}
	}
	return 0
}

// hash returns a value's hash, and the function's default normalizer.
func (p Partitioning) hash(value string) (digest, string, error) {
	is := func(name string) bool { return strings.EqualFold(p.Function, name) }
	switch {
	case is("Modulo"):
		n, err := strconv.ParseInt(value, 10, 64)
		if err != nil {
			return digest{}, "", fmt.Errorf("%w: Modulo needs an integer, not %q", helix.ErrInvalid, value)
		}
		return digest{n, math.MaxInt64}, "POSITIVE_MODULO", nil
	case is("HashCode"):
		return narrow(javaStringHash(value)), "PRE_MODULO_ABS", nil
	case is("ByteArray"):
		return narrow(javaBytesHash(value)), "PRE_MODULO_ABS", nil
	case is("Murmur"), is("Murmur2"), is("Murmur3"), is("FNV"):
	default:
		return digest{}, "", unsupported("partition function", p.Function)
	}
	if p.RawBytes {
		raw, err := hex.DecodeString(value)
		if err != nil {
			return digest{}, "", fmt.Errorf("%w: %s needs hexadecimal bytes, not %q", helix.ErrInvalid, p.Function, value)
		}
		value = string(raw)
	}
	switch {
	case is("FNV"):
		h, err := fnvHash(p.Variant, value)
		return h, "MASK", err
	case !is("Murmur3"):
		return narrow(murmur2(value)), "MASK", nil
	case p.Variant == "" || strings.EqualFold(p.Variant, "x86_32"):
		return narrow(murmur3.SeedStringSum32(uint32(p.Seed), value)), "MASK", nil
	default:
		return digest{}, "", unsupported("Murmur3 variant", p.Variant)
	}
}

func unsupported(what, name string) error {
	return fmt.Errorf("%w: %s %q", errors.ErrUnsupported, what, name)
}

// A digest is a hash as Java's int or long, with that type's largest value.
type digest struct{ value, largest int64 }

func narrow(h uint32) digest { return digest{int64(int32(h)), math.MaxInt32} }

func (d digest) normalize(normalizer string, count int64) (int, error) {
	remainder := d.value % count
	switch strings.ToUpper(normalizer) {
	case "MASK":
		return int(d.value & d.largest % count), nil
	case "POSITIVE_MODULO":
		return int((remainder + count) % count), nil
	case "PRE_MODULO_ABS":
		if d.value == -d.largest-1 { // It has no absolute value.
			return 0, nil
		}
		return int(max(remainder, -remainder)), nil
	case "ABS":
		return int(max(remainder, -remainder)), nil
	case "NO_OP":
		return int(int32(d.value)), nil
	default:
		return 0, unsupported("partition normalizer", normalizer)
	}
}
