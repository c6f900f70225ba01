package core

import (
	"fmt"

	"go.uber.org/zap"

	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/zk/zkconn"
)

// A Record is a *helix.Record.
type Record interface {
	MarshalJSON() ([]byte, error)
	Flags
}

// Flags is a record's simple fields, which say whether it asks to be compressed.
type Flags interface {
	Bool(field string, fallback bool) bool
}

// A Piece is a stretch of a record's JSON.
type Piece interface {
	// Size returns how many bytes AppendTo appends.
	Size() int
	AppendTo(json []byte) []byte
	// Deflated returns what [Deflate] makes of those bytes. A piece that lasts keeps that.
	Deflated() Deflated
}

// Literal is a piece that keeps nothing.
type Literal []byte

// Size implements [Piece].
func (l Literal) Size() int { return len(l) }

// AppendTo implements [Piece].
func (l Literal) AppendTo(json []byte) []byte { return append(json, l...) }

// Deflated implements [Piece].
func (l Literal) Deflated() Deflated { return Deflate(l) }

// Encode returns the data to store at path. Like Java it compresses a record
// that asks for it, or that would not fit. But gzip that its readers would refuse is never
// stored: such a record is left plain if it fits, and is too large if not.
func (c Codec) Encode(path string, r Record) ([]byte, error) {
	json, err := r.MarshalJSON()
	if err != nil {
		return nil, WriteError(path, err)
	}
	data, err := c.Pack(path, r, []Piece{Literal(json)})
	switch {
	case err != nil:
		return nil, err
	case !IsGzip(data) || c.trustsRecords() || strictestAt(path).admits(len(data), json):
		return data, nil
	case len(json) <= c.MaxStored:
		return json, nil
	default:
		return nil, fmt.Errorf("write %s: %w: %d bytes of JSON shrink to %d, and readers refuse so much repetition",
			path, zkconn.ErrTooLarge, len(json), len(data))
	}
}

// Pack is [Codec.Encode] for a record whose JSON is in pieces.
func (c Codec) Pack(path string, flags Flags, pieces []Piece) ([]byte, error) {
	size := 0
	for _, piece := range pieces {
		size += piece.Size()
	}
	if size > c.MaxInflated {
		return nil, fmt.Errorf("write %s: %w: %d bytes of JSON, and readers take %d",
			path, zkconn.ErrTooLarge, size, c.MaxInflated)
	}
	if !flags.Bool(field.Compression, false) && size <= c.MaxStored {
		return join(pieces, size), nil
	}
	var data []byte
	if size > PieceSize {
		data = gzipPieces(pieces)
	}
	// One stream is somewhat smaller, so cutting a record into pieces never costs it its place.
	if data == nil || len(data) > c.MaxStored {
		data = gzipWhole(join(pieces, size))
	}
	if len(data) > c.MaxStored {
		return nil, fmt.Errorf("write %s: %w: %d bytes after gzip, and the limit is %d",
			path, zkconn.ErrTooLarge, len(data), c.MaxStored)
	}
	if c.NearLimit(data) {
		c.Log.Warn("record is near the size limit",
			zap.String("path", path), zap.Int("bytes", len(data)), zap.Int("limit", c.MaxStored))
	}
	return data, nil
}

// NearLimit reports whether a znode's data takes over four fifths of the limit after gzip.
// Plain JSON never does: it is gzipped once it passes the limit, which saves more than a fifth.
func (c Codec) NearLimit(data []byte) bool { return IsGzip(data) && len(data) > c.MaxStored/10*8 }

func join(pieces []Piece, size int) []byte {
	json := make([]byte, 0, size)
	for _, piece := range pieces {
		json = piece.AppendTo(json)
	}
	return json
}

// WriteError says of err that it came from writing the znode at path.
func WriteError(path string, err error) error { return fmt.Errorf("write %s: %w", path, err) }
