package pinot

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"slices"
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

	// customOptions is the rest of a stored config, in a form that can be compared. It
	// is set only for a function that is not one of Pinot's own.
	customOptions string
}

// Pinot's own partition functions.
const (
	moduloFunction    = "Modulo"
	murmurFunction    = "Murmur"
	murmur2Function   = "Murmur2" // Another name for Murmur.
	murmur3Function   = "Murmur3"
	fnvFunction       = "FNV"
	hashCodeFunction  = "HashCode"
	byteArrayFunction = "ByteArray"
	boundedFunction   = "BoundedColumnValue"
)

// The normalizers.
const (
	maskNormalizer           = "MASK"
	positiveModuloNormalizer = "POSITIVE_MODULO"
	absNormalizer            = "ABS"
	preModuloAbsNormalizer   = "PRE_MODULO_ABS"
	noNormalizer             = "NO_OP"
)

// The default variants.
const (
	standardMurmur3 = "x86_32"
	standardFNV     = "fnv1a_32"
)

// builtInFunction returns the constant for a function's name, or "" if it is not
// one of Pinot's own.
func builtInFunction(name string) string {
	if strings.EqualFold(name, murmur2Function) {
		return murmurFunction
	}
	for _, function := range [...]string{
		murmurFunction, murmur3Function, moduloFunction, fnvFunction,
		hashCodeFunction, byteArrayFunction, boundedFunction,
	} {
		if strings.EqualFold(name, function) {
			return function
		}
	}
	return ""
}

// effective returns the partitioning as its function reads it: with the function's
// constant, with the defaults filled in, and without the options that it ignores. A
// custom function may read any option, so it is returned as it is.
func (p Partitioning) effective() Partitioning {
	e := Partitioning{Function: builtInFunction(p.Function), Count: p.Count}
	switch e.Function {
	case moduloFunction:
		e.Normalizer = cmp.Or(p.Normalizer, positiveModuloNormalizer)
	case hashCodeFunction, byteArrayFunction:
		e.Normalizer = cmp.Or(p.Normalizer, preModuloAbsNormalizer)
	case murmurFunction:
		e.Normalizer = cmp.Or(p.Normalizer, maskNormalizer)
		e.RawBytes = p.RawBytes
	case murmur3Function:
		e.Normalizer = cmp.Or(p.Normalizer, maskNormalizer)
		e.RawBytes = p.RawBytes
		e.Variant = cmp.Or(p.Variant, standardMurmur3)
		e.Seed = p.Seed
	case fnvFunction:
		e.Normalizer = cmp.Or(p.Normalizer, maskNormalizer)
		e.RawBytes = p.RawBytes
		e.Variant = cmp.Or(p.Variant, standardFNV)
	case boundedFunction:
		e.Values = p.Values
		e.Delimiter = p.Delimiter
	default:
		return p
	}
	return e
}

// SameFunction reports whether two partitionings, if they had the same Count, would
// give every value the same partition. It compares the function, and each option that
// the function reads, such as a seed.
func (p Partitioning) SameFunction(other Partitioning) bool {
	a, b := p.effective(), other.effective()
	if a.Function == boundedFunction && b.Function == boundedFunction {
		return slices.EqualFunc(a.boundedValues(), b.boundedValues(), strings.EqualFold)
	}
	return strings.EqualFold(a.Function, b.Function) &&
		strings.EqualFold(a.Normalizer, b.Normalizer) &&
		strings.EqualFold(a.Variant, b.Variant) &&
		a.Seed == b.Seed &&
		a.RawBytes == b.RawBytes &&
		a.Values == b.Values &&
		a.Delimiter == b.Delimiter &&
		a.customOptions == b.customOptions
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
	p = p.effective()
	if p.Function == boundedFunction {
		return p.position(value), nil
	}
	h, err := p.hash(value)
	if err != nil {
		return 0, err
	}
	return h.normalize(p.Normalizer, int64(p.Count))
}

func (p Partitioning) isDelimiter(r rune) bool { return strings.ContainsRune(p.Delimiter, r) }

func (p Partitioning) boundedValues() []string { return strings.FieldsFunc(p.Values, p.isDelimiter) }

// position counts the listed values from 1. All others are in partition 0.
func (p Partitioning) position(value string) int {
	position := 0
	for listed := range strings.FieldsFuncSeq(p.Values, p.isDelimiter) {
		position++
		if strings.EqualFold(listed, value) {
			return position
		}
	}
	return 0
}

// hash is for an effective partitioning.
func (p Partitioning) hash(value string) (digest, error) {
	switch p.Function {
	case moduloFunction:
		n, err := strconv.ParseInt(value, 10, 64)
		if err != nil {
			return digest{}, fmt.Errorf("%w: Modulo needs an integer, not %q", helix.ErrInvalid, value)
		}
		return longDigest(n), nil
	case hashCodeFunction:
		return intDigest(javaStringHash(value)), nil
	case byteArrayFunction:
		return intDigest(javaBytesHash(value)), nil
	case murmurFunction, murmur3Function, fnvFunction:
		return p.hashBytes(value)
	}
	return digest{}, unsupported("partition function", p.Function)
}

// hashBytes is hash for the functions that can take raw bytes.
func (p Partitioning) hashBytes(value string) (digest, error) {
	if p.RawBytes {
		raw, err := hex.DecodeString(value)
		if err != nil {
			return digest{}, fmt.Errorf("%w: %s needs hexadecimal bytes, not %q", helix.ErrInvalid, p.Function, value)
		}
		value = string(raw)
	}
	switch p.Function {
	case murmurFunction:
		return intDigest(murmur2(value)), nil
	case fnvFunction:
		return fnvHash(p.Variant, value)
	}
	if !strings.EqualFold(p.Variant, standardMurmur3) {
		return digest{}, unsupported("Murmur3 variant", p.Variant)
	}
	return intDigest(murmur3.SeedStringSum32(uint32(p.Seed), value)), nil
}

func unsupported(what, name string) error {
	return fmt.Errorf("%w: %s %q", errors.ErrUnsupported, what, name)
}

// A digest is a hash as Java's int or long.
type digest struct {
	value   int64
	largest int64 // Of the type. It is also the mask that clears the sign.
}

func intDigest(h uint32) digest { return digest{value: int64(int32(h)), largest: math.MaxInt32} }
func longDigest(h int64) digest { return digest{value: h, largest: math.MaxInt64} }

func (d digest) normalize(normalizer string, count int64) (int, error) {
	remainder := d.value % count // It has the sign of the value, as in Java.
	switch strings.ToUpper(normalizer) {
	case maskNormalizer:
		return int((d.value & d.largest) % count), nil
	case positiveModuloNormalizer:
		return int((remainder + count) % count), nil
	case preModuloAbsNormalizer:
		if smallest := -d.largest - 1; d.value == smallest { // It has no absolute value.
			return 0, nil
		}
		return int(max(remainder, -remainder)), nil
	case absNormalizer:
		return int(max(remainder, -remainder)), nil
	case noNormalizer:
		return int(int32(d.value)), nil
	}
	return 0, unsupported("partition normalizer", normalizer)
}
