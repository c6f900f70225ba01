// Package znrecord turns znodes into records and back: within a client's size
// limits, and with a record that lies in buckets as one whole. It does no I/O.
// Package zktxn, beneath it, commits the bytes. A large record that is written again
// and again is kept in an [Encoder].
//
// Data from ZooKeeper is read by [Decode] or by [core.Decode], and never given to
// helix.ParseRecord or its like directly: those know no client, and so would inflate
// it up to the default limit.
package znrecord

import (
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
)

// Decode returns the record in the data of the znode at an absolute path. Its error
// names the path, and is a [helix.ErrBadRecord].
func Decode(codec core.Codec, path string, data []byte) (*helix.Record, error) {
	return core.Decode(codec, path, data, helix.ParseRecord)
}

// DecodeOrNew is [Decode] for a znode that Java may have made with no data, as it
// does a history. That gives an empty record with the id.
func DecodeOrNew(codec core.Codec, path string, data []byte, id string) (*helix.Record, error) {
	if len(data) == 0 {
		return helix.NewRecord(id), nil
	}
	return Decode(codec, path, data)
}
