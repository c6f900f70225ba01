// Package znrecord turns znodes into records and back: within a client's size
// limits, and with a record that lies in buckets as one whole. It does no I/O.
// Package zktxn, beneath it, commits the bytes. A large record that is written again
// and again is kept in an [Encoder].
//
// Data from ZooKeeper is read by [Decode], [core.Decode] or [core.DecodePartitions], and
// never given to helix.ParseRecord or its like directly: those know no client's limits, and
// take nothing from the budget that all decoding shares.
package znrecord

import (
	"context"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
)

// Decode returns the record in the data of the znode at an absolute path. Its error
// names the path, and is a [helix.ErrBadRecord] unless the context has ended.
func Decode(ctx context.Context, codec core.Codec, path string, data []byte) (*helix.Record, error) {
	return core.Decode(ctx, codec, path, data, helix.ParseRecord)
}

// DecodeOrNew is [Decode] for a znode that Java may have made with no data, as it
// does a history. That gives an empty record with the id.
func DecodeOrNew(ctx context.Context, codec core.Codec, path string, data []byte, id string) (*helix.Record, error) {
	if len(data) == 0 {
		return helix.NewRecord(id), nil
	}
	return Decode(ctx, codec, path, data)
}
