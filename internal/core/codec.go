package core

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"go.uber.org/zap"

	"github.com/strand/strand/internal/zk/zkconn"
)

// The default limits. The first is Java Helix's.
const (
	DefaultMaxStored   = 1_024_000
	DefaultMaxInflated = 256 << 20
)

// ErrBadRecord reports a znode whose data is not the record that belongs there.
var ErrBadRecord = errors.New("bad record")

// A Codec turns a record's JSON into a znode's data and back, within limits.
type Codec struct {
	MaxStored   int
	MaxInflated int
	Log         *zap.Logger
}

// A Record is a *helix.Record.
type Record interface {
	MarshalJSON() ([]byte, error)
	Bool(field string, fallback bool) bool
}

// Encode returns the data to store at path. Like Java it compresses a record
// that asks for it, or that would not fit.
func (c Codec) Encode(path string, r Record) ([]byte, error) {
	json, err := r.MarshalJSON()
	if err != nil {
		return nil, fmt.Errorf("write %s: %w", path, err)
	}
	if len(json) > c.MaxInflated {
		return nil, fmt.Errorf("write %s: %w: %d bytes of JSON, and readers take %d", path, zkconn.ErrTooLarge, len(json), c.MaxInflated)
	}
	if !r.Bool("enableCompression", false) && len(json) <= c.MaxStored {
		return json, nil
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(json) // A bytes.Buffer takes everything.
	_ = w.Close()

	size := packed.Len()
	if size > c.MaxStored {
		return nil, fmt.Errorf("write %s: %w: %d bytes after gzip, and the limit is %d", path, zkconn.ErrTooLarge, size, c.MaxStored)
	}
	if size > c.MaxStored/10*8 {
		c.Log.Warn("record is near the size limit", zap.String("path", path), zap.Int("bytes", size), zap.Int("limit", c.MaxStored))
	}
	return packed.Bytes(), nil
}

// Unpack returns the JSON in a znode's data.
func (c Codec) Unpack(data []byte) ([]byte, error) {
	if !bytes.HasPrefix(data, []byte{0x1f, 0x8b}) {
		return data, nil
	}
	r, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadRecord, err)
	}
	// The trailer states the inflated size, so a bomb is refused unopened. We
	// read no further than it says, and deflate shrinks by 1,032 times at most.
	size := min(int64(binary.LittleEndian.Uint32(data[len(data)-4:])), int64(len(data))*1032)
	if size > int64(c.MaxInflated) {
		return nil, fmt.Errorf("%w: %w: inflates to %d bytes, and the limit is %d", ErrBadRecord, zkconn.ErrTooLarge, size, c.MaxInflated)
	}
	json := bytes.NewBuffer(make([]byte, 0, size+1+bytes.MinRead))
	n, err := json.ReadFrom(io.LimitReader(r, size+1))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadRecord, err)
	}
	if n > size {
		return nil, fmt.Errorf("%w: gzip data is longer than its trailer says", ErrBadRecord)
	}
	return json.Bytes(), nil
}
