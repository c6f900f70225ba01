package core

import (
	"context"
	"errors"
	"fmt"

	"go.uber.org/zap"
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
	// Allowance is what a gzipped record is held to.
	Allowance Allowance
	Log       *zap.Logger
}

// With returns the codec with another allowance.
func (c Codec) With(a Allowance) Codec {
	c.Allowance = a
	return c
}

// trustsRecords reports whether the user has raised the limit, which lifts every [Allowance].
func (c Codec) trustsRecords() bool { return c.MaxInflated > DefaultMaxInflated }

// Decode unpacks the data of the znode at path within the codec's limits, and gives the JSON
// to parse, which must keep no part of it and decode nothing else. It may wait for the [budget].
// Its error names the path, and is an [ErrBadRecord] unless it is parse's or the context's.
func Decode[T any](
	ctx context.Context, c Codec, path string, data []byte, parse func(json []byte) (T, error),
) (value T, err error) {
	if !IsGzip(data) {
		value, err = parse(data)
		return value, atPath(path, err)
	}
	size, err := c.admit(data)
	if err != nil {
		return value, ReadError(path, err)
	}
	release, err := budget.reserve(ctx, size, c.Allowance.memory(len(data), size))
	if err != nil {
		return value, ReadError(path, err)
	}
	defer release()
	err = c.Inflate(data, func(json []byte) (err error) {
		if !c.trustsRecords() {
			err = c.Allowance.checkMemory(len(data), json)
		}
		if err == nil {
			value, err = parse(json)
		}
		return err
	})
	return value, atPath(path, err)
}

// admit returns the size of gzipped data's JSON, if that is within the codec's limits.
func (c Codec) admit(data []byte) (int, error) {
	size, err := c.checkedSize(data)
	if err != nil || c.trustsRecords() {
		return size, err
	}
	return size, c.Allowance.checkText(len(data), size)
}

// DecodePartitions is [Decode] for a view, an ideal state or a current state. Those keep a small part
// of their text, and only their parser knows which. So it is given the data still gzipped, and holds
// itself to [Kept] as it goes. The codec's allowance limits only the text.
func DecodePartitions[T any](
	ctx context.Context, c Codec, path string, data []byte, parse func(data []byte) (T, error),
) (value T, err error) {
	if !IsGzip(data) || c.trustsRecords() {
		return Decode(ctx, c, path, data, parse)
	}
	size, err := c.admit(data)
	if err != nil {
		return value, ReadError(path, err)
	}
	release, err := budget.reserve(ctx, size, Kept.memory(len(data), size))
	if err != nil {
		return value, ReadError(path, err)
	}
	defer release()
	value, err = parse(data)
	return value, atPath(path, err)
}

// ReadError says of err that it came from reading the znode at path.
func ReadError(path string, err error) error { return fmt.Errorf("read %s: %w", path, err) }

// atPath is [ReadError] for an error that may be nil.
func atPath(path string, err error) error {
	if err == nil {
		return nil
	}
	return ReadError(path, err)
}
