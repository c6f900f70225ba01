package core

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"sync"

	"github.com/klauspost/compress/flate"
)

// PieceSize is about how much JSON is worth deflating by itself. A smaller piece is
// quicker to deflate again, but each has to spell out the names that all of them repeat.
const PieceSize = 128 << 10

// A Deflated is a stretch of JSON as deflate blocks that refer to nothing before them,
// end on a byte's boundary, and do not end the stream. So such stretches can be put one
// after another, in a gzip file like any other.
type Deflated struct {
	blocks []byte
	// The length and the CRC-32 of the JSON.
	size int
	crc  uint32
	// shift is what a CRC is multiplied by when that many bytes follow.
	shift uint32
}

const (
	// gzipHeader names deflate, and no file, time or system.
	gzipHeader = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff"
	// lastBlock is an empty block that ends a deflate stream.
	lastBlock = "\x03\x00"
	// trailerSize is that of the CRC and the length.
	trailerSize = 8
)

// deflateLevel is the quickest at which views and current states come out as small as
// Java makes them.
const deflateLevel = 7

// deflaters are reused, since each has about a megabyte of tables.
var deflaters = sync.Pool{New: func() any {
	w, _ := flate.NewWriter(nil, deflateLevel) // It fails only on a bad level.
	return w
}}

// Deflate compresses a stretch of JSON.
func Deflate(json []byte) Deflated {
	w := deflaters.Get().(*flate.Writer)
	defer deflaters.Put(w)
	var blocks bytes.Buffer
	w.Reset(&blocks)
	_, _ = w.Write(json) // A bytes.Buffer takes everything.
	_ = w.Flush()
	return Deflated{blocks: blocks.Bytes(), size: len(json), crc: crc32.ChecksumIEEE(json), shift: crcShift(len(json))}
}

func gzipWhole(json []byte) []byte { return gzipOf([]Deflated{Deflate(json)}) }

func gzipPieces(pieces []Piece) []byte {
	parts := make([]Deflated, len(pieces))
	for i, piece := range pieces {
		parts[i] = piece.Deflated()
	}
	return gzipOf(parts)
}

// gzipOf returns a gzip file of one member.
func gzipOf(parts []Deflated) []byte {
	stored := len(gzipHeader) + len(lastBlock) + trailerSize
	for _, part := range parts {
		stored += len(part.blocks)
	}
	data := append(make([]byte, 0, stored), gzipHeader...)
	var crc, size uint32
	for _, part := range parts {
		data = append(data, part.blocks...)
		crc = crcMultiply(crc, part.shift) ^ part.crc
		size += uint32(part.size)
	}
	data = append(data, lastBlock...)
	data = binary.LittleEndian.AppendUint32(data, crc)
	return binary.LittleEndian.AppendUint32(data, size)
}

// A CRC is a polynomial in x over the field of two elements, modulo [crc32.IEEE], with x⁰ in
// its highest bit. That of a followed by n bytes b is crc(a)·x⁸ⁿ + crc(b), so the CRC of a
// whole record takes no look at the pieces that have not changed.
const (
	crcOne     = 1 << 31
	crcOneByte = crcOne >> 8 // x⁸
)

// crcShift returns x⁸ⁿ, by repeated squaring.
func crcShift(n int) uint32 {
	shift := uint32(crcOne)
	for square := uint32(crcOneByte); n > 0; n /= 2 {
		if n%2 == 1 {
			shift = crcMultiply(shift, square)
		}
		square = crcMultiply(square, square)
	}
	return shift
}

func crcMultiply(a, b uint32) (product uint32) {
	for term := uint32(crcOne); term != 0; term >>= 1 {
		if a&term != 0 {
			product ^= b
		}
		overflow := b & 1
		b = b>>1 ^ overflow*crc32.IEEE // b·x
	}
	return product
}
