package core

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"
	"weak"

	"github.com/klauspost/compress/gzip"
	"go.uber.org/zap"

	"github.com/strand/strand/internal/zk/zkconn"
)

// The default limits. The first is Java Helix's.
const (
	DefaultMaxStored   = 1_024_000
	DefaultMaxInflated = 256 << 20
)

// maxDeflateRatio is the most by which deflate can shrink anything.
const maxDeflateRatio = 1032

// ErrBadRecord reports a znode whose data is not the record that belongs there.
var ErrBadRecord = errors.New("bad record")

// A Codec turns a record's JSON into a znode's data and back, within limits.
type Codec struct {
	MaxStored   int
	MaxInflated int
	Log         *zap.Logger
}

// Decode unpacks the data of the znode at path within the codec's limit, and gives
// the JSON to parse, which must keep no part of it. Its error names the path.
func Decode[T any](c Codec, path string, data []byte, parse func(json []byte) (T, error)) (T, error) {
	var none T
	var buffer *bytes.Buffer
	if isGzip(data) {
		buffer = spareBuffer()
		defer spareBuffers.Put(weak.Make(buffer)) //nolint:staticcheck // It is one word, like any pointer.
	}
	json, err := c.unpack(data, buffer)
	if err != nil {
		return none, ReadError(path, err)
	}
	value, err := parse(json)
	if err != nil {
		return none, ReadError(path, err)
	}
	return value, nil
}

// spareBuffers has weak pointers to buffers of JSON that has been parsed. To allocate many
// megabytes for each version of a record would keep the collector busy, and to hold on to them
// would double a router's heap. This way each lasts until the next collection.
var spareBuffers sync.Pool

func spareBuffer() *bytes.Buffer {
	spare, _ := spareBuffers.Get().(weak.Pointer[bytes.Buffer])
	if buffer := spare.Value(); buffer != nil {
		buffer.Reset()
		return buffer
	}
	return new(bytes.Buffer)
}

// ReadError says of err that it came from reading the znode at path.
func ReadError(path string, err error) error { return fmt.Errorf("read %s: %w", path, err) }

// Unpack returns the JSON in a znode's data. That is never gzip again, so whoever
// is given it has nothing left to inflate.
func (c Codec) Unpack(data []byte) ([]byte, error) { return c.unpack(data, nil) }

// unpack inflates into an empty buffer, or if that is nil into a new one.
func (c Codec) unpack(data []byte, buffer *bytes.Buffer) ([]byte, error) {
	if !isGzip(data) {
		return data, nil
	}
	json, err := c.inflate(data, cmp.Or(buffer, new(bytes.Buffer)))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadRecord, err)
	}
	// Java inflates once, so it cannot read such a node either.
	if isGzip(json) {
		return nil, fmt.Errorf("%w: it is gzipped twice", ErrBadRecord)
	}
	return json, nil
}

func isGzip(data []byte) bool { return bytes.HasPrefix(data, []byte{0x1f, 0x8b}) }

func (c Codec) inflate(data []byte, json *bytes.Buffer) ([]byte, error) {
	r, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	// The trailer states the inflated size, so a bomb is refused unopened. A trailer
	// that lies gains nothing: we allocate no more than the data could hold, and read
	// only one byte past what it says.
	stated := int64(binary.LittleEndian.Uint32(data[len(data)-4:]))
	size := min(stated, int64(len(data))*maxDeflateRatio)
	if size > int64(c.MaxInflated) {
		return nil, fmt.Errorf("%w: inflates to %d bytes, and the limit is %d", zkconn.ErrTooLarge, size, c.MaxInflated)
	}
	json.Grow(int(size) + 1 + bytes.MinRead)
	n, err := json.ReadFrom(io.LimitReader(r, size+1))
	if err != nil {
		return nil, err
	}
	if n > size {
		return nil, errors.New("gzip data is longer than its trailer says")
	}
	return json.Bytes(), nil
}
