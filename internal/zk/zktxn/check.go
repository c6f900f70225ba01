package zktxn

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/zk/zkconn"
)

// checksInFlight is how many nodes [Check] reads at once.
const checksInFlight = 64

type verb int

const (
	create verb = iota
	set
	remove
)

// A Write is a change to one node, with what the node was before it. It takes both
// to tell later whether the change was made.
type Write struct {
	verb verb
	path string
	data []byte
	read zkconn.Stat
}

// Create makes a persistent node. The caller must have seen that there is none, or
// know so, since [Check] would take an older node with the same data for this one.
func Create(path string, data []byte) Write { return Write{verb: create, path: path, data: data} }

// Set replaces the data of a node that is still at the version of read. A caller
// that follows only the version may leave the rest of read zero.
func Set(path string, data []byte, read zkconn.Stat) Write {
	return Write{verb: set, path: path, data: data, read: read}
}

// Delete deletes a node that is still at the version of read.
func Delete(path string, read zkconn.Stat) Write { return Write{verb: remove, path: path, read: read} }

// Op returns the operation that makes the change.
func (w Write) Op() zkconn.Op {
	switch w.verb {
	case create:
		return zkconn.CreateOp(w.path, w.data, zkconn.Persistent)
	case set:
		return zkconn.SetOp(w.path, w.data, w.read.Version)
	default:
		return zkconn.DeleteOp(w.path, w.read.Version)
	}
}

// A Fate is what became of a transaction whose reply was lost.
type Fate int

// The fates.
const (
	// Unknown means that later writers have covered the traces.
	Unknown Fate = iota
	Applied
	NotApplied
)

// Check finds the fate of one transaction from its writes. A transaction is atomic,
// so one node that it has not changed shows that it was not applied. It was applied
// only if every node has both the data and the version that it would have given it.
// The data alone would not do: a write may store the bytes that were there.
//
// A writer whose other nodes do not keep a trace, as messages do not, can add to
// each transaction a [Set] of a node that it alone writes, and check only that.
//
// ZooKeeper does not record who wrote a node, which leaves two things out of reach.
// If another client made the very same changes from the same versions, they pass
// for ours. And a node that was created and has been deleted again passes for one
// that was never created.
func Check(ctx context.Context, session *zkconn.Session, writes ...Write) (Fate, error) {
	// This may be another server, which has yet to hear of the transaction.
	if err := zkconn.Ignore(session.Sync(ctx, "/"), zkconn.ErrNotFound); err != nil {
		return Unknown, err
	}
	fates := make([]Fate, len(writes))
	err := concur.ForEach(len(writes), checksInFlight, func(i int) (err error) {
		fates[i], err = writes[i].check(ctx, session)
		return err
	})
	switch {
	case err != nil:
		return Unknown, err
	case slices.Contains(fates, NotApplied):
		return NotApplied, nil
	case slices.Contains(fates, Unknown):
		return Unknown, nil
	default:
		return Applied, nil
	}
}

func (w Write) check(ctx context.Context, session *zkconn.Session) (Fate, error) {
	data, stat, err := session.Get(ctx, w.path)
	switch {
	case err == nil:
		return w.fateIfPresent(data, stat), nil
	case errors.Is(err, zkconn.ErrNotFound):
		return w.fateIfMissing(), nil
	case errors.Is(err, zkconn.ErrDenied):
		return Unknown, nil
	default:
		return Unknown, err
	}
}

func (w Write) fateIfMissing() Fate {
	switch w.verb {
	case create:
		return NotApplied
	case remove:
		return Applied
	default:
		return Unknown
	}
}

func (w Write) fateIfPresent(data []byte, stat zkconn.Stat) Fate {
	// A node that is deleted and made anew counts its versions from 0 again.
	replaced := w.read.Czxid != 0 && stat.Czxid != w.read.Czxid
	if w.verb == remove {
		if replaced {
			return Applied
		}
		return NotApplied
	}

	var written int32 // The version that the write gives its node.
	if w.verb == set {
		written = w.read.Version + 1
	}
	switch {
	case replaced:
		return Unknown
	case stat.Version == written && bytes.Equal(data, w.data):
		return Applied
	case stat.Version == written: // Another writer took that version.
		return NotApplied
	case w.verb == set && stat.Version == w.read.Version:
		return NotApplied
	default:
		return Unknown
	}
}
