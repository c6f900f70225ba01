package core

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"

	"github.com/strand/strand/internal/zk/zkconn"
)

// maxDeflateRatio is the most by which deflate can shrink anything.
const maxDeflateRatio = 1032

// IsGzip reports whether a znode's data is compressed.
func IsGzip(data []byte) bool { return bytes.HasPrefix(data, []byte{0x1f, 0x8b}) }

// InflatedSize returns the most JSON that will be read from a znode's data. Gzip's trailer states
// it, so a bomb is known unopened. A trailer that lies gains nothing: it is not believed beyond
// what the data could hold, and data that holds more than it says is refused.
func InflatedSize(data []byte) int64 {
	if !IsGzip(data) || len(data) < trailerSize {
		return int64(len(data))
	}
	stated := int64(binary.LittleEndian.Uint32(data[len(data)-4:]))
	return min(stated, int64(len(data))*maxDeflateRatio)
}

func (c Codec) checkedSize(data []byte) (int, error) {
	size := InflatedSize(data)
	if size > int64(c.MaxInflated) {
		return 0, fmt.Errorf("%w: %w: inflates to %d bytes, and the limit is %d",
			ErrBadRecord, zkconn.ErrTooLarge, size, c.MaxInflated)
	}
	return int(size), nil
}

// Inflate lends the JSON in gzipped data to use. That is never gzip again, so use has nothing left
// to inflate. It takes nothing from the [budget], which is for its caller to do.
func (c Codec) Inflate(data []byte, use func(json []byte) error) error {
	size, err := c.checkedSize(data)
	if err != nil {
		return err
	}
	lane := budget.laneFor(size)
	buffer := lane.takeBuffer(size + 1)
	defer lane.returnBuffer(buffer)
	json, err := inflate(data, (*buffer)[:size+1])
	if err != nil {
		return fmt.Errorf("%w: %w", ErrBadRecord, err)
	}
	// Java inflates once, so it cannot read such a node either.
	if IsGzip(json) {
		return fmt.Errorf("%w: it is gzipped twice", ErrBadRecord)
	}
	return use(json)
}

// Unpack returns the JSON in a znode's data, which is the caller's to keep.
func (c Codec) Unpack(data []byte) (json []byte, err error) {
	if !IsGzip(data) {
		return data, nil
	}
	err = c.Inflate(data, func(lent []byte) error {
		json = bytes.Clone(lent)
		return nil
	})
	return json, err
}

// inflate reads data into a buffer that is one byte longer than the JSON should be.
func inflate(data, buffer []byte) ([]byte, error) {
	r, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	for filled := 0; filled < len(buffer); {
		n, err := r.Read(buffer[filled:])
		filled += n
		if errors.Is(err, io.EOF) && filled < len(buffer) {
			return buffer[:filled], nil
		}
		if err != nil && filled < len(buffer) {
			return nil, err
		}
	}
	return nil, errors.New("gzip data is longer than its trailer says")
}
