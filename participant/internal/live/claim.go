package live

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/internal/zk/zktxn"
	"github.com/strand/strand/participant/internal/session"
)

// ErrDuplicate reports that another session holds the live node.
var ErrDuplicate = errors.New("instance is already live")

// AwaitVacancy waits out the live node of a process that died. If one is still there
// after the limit, the error is an [ErrDuplicate].
func (n *Node) AwaitVacancy(ctx context.Context, limit time.Duration) error {
	timeout := time.After(limit)
	overdue := false
	for {
		var stat zkconn.Stat
		err := n.session.Retry(ctx, func() (err error) {
			stat, err = n.session.ZK.StatW(ctx, n.watch.Path)
			return err
		})
		if errors.Is(err, helix.ErrNotFound) {
			return nil
		}
		if err != nil {
			return err
		}
		holder := core.SessionName(stat.Owner)
		duplicate := fmt.Errorf("%w: session %s holds %s", ErrDuplicate, holder, n.watch.Path)
		if overdue {
			return duplicate
		}
		n.session.Log.Info("waiting for another session's live node to go",
			zap.String("holder", holder), zap.Duration("limit", limit))
		select {
		case <-n.watch.Changed:
		case <-n.session.ZK.Context().Done(): // The next look returns the reason.
		case <-timeout:
			overdue = true // It gets one last look.
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", duplicate, ctx.Err())
		}
	}
}

// A Claim is what goes into one transaction with the creation of the live node. So
// nobody sees the instance live without it, and a failed claim changes nothing.
type Claim struct {
	Frozen bool
	// Conditions are checks. If one fails, so does the claim.
	Conditions []zkconn.Op
	// SetUp returns the writes to the instance's directories and config, from what it
	// reads. It is called again if another writer comes between.
	SetUp func(context.Context) ([]zkconn.Op, error)
	// StatesDir creates the session's directory of current states.
	StatesDir zkconn.Op
	// States fill that directory. The transaction takes as many as fit, or none if one is refused.
	States []zkconn.Op
	// NeedsAllStates says that the controller must not plan by some of them alone. If they
	// do not all fit, the live node says so until [Node.NoteReported].
	NeedsAllStates bool
}

// Claim makes the instance live, and returns how many of the states it has stored.
func (n *Node) Claim(ctx context.Context, c Claim) (stored int, err error) {
	sent := false
	err = n.session.RetryConfigWrite(ctx, func() error {
		if sent {
			// The last attempt may have succeeded without our hearing so. Unlike a
			// persistent node, a live node tells for certain, by its owner.
			if held, err := n.held(ctx); held || err != nil {
				return err
			}
		}
		setUp, err := c.SetUp(ctx)
		if err != nil {
			return err
		}
		create, err := n.creation(setUp, c)
		if err != nil {
			return err
		}
		sent = true
		stored, err = n.sendClaim(ctx, create, setUp, c)
		return err
	})
	if err != nil {
		return 0, err
	}
	n.claimed.Store(true)
	return stored, nil
}

// creation returns the operation that creates the live node.
func (n *Node) creation(setUp []zkconn.Op, c Claim) (zkconn.Op, error) {
	record := n.Record(c.Frozen)
	create := func() (zkconn.Op, error) {
		data, err := n.session.Cluster.Codec().Encode(n.watch.Path, record)
		return zkconn.CreateOp(n.watch.Path, data, zkconn.Ephemeral), err
	}
	plain, err := create()
	if err != nil || !c.NeedsAllStates {
		return plain, err
	}
	all := slices.Concat([]zkconn.Op{plain}, c.Conditions, setUp, []zkconn.Op{c.StatesDir}, c.States)
	if n.session.ZK.Fits(all...) == len(all) {
		return plain, nil
	}
	record.Simple[field.Reporting] = "1"
	return create()
}

// NoteReported says in the live node that the states which its claim left over are stored.
func (n *Node) NoteReported(ctx context.Context, frozen bool) error {
	data, err := n.session.Cluster.Codec().Encode(n.watch.Path, n.Record(frozen))
	if err != nil {
		return err
	}
	return n.session.Retry(ctx, func() error {
		_, err := n.session.ZK.Set(ctx, n.watch.Path, data, zkconn.AnyVersion)
		return err
	})
}

// sendClaim sends one transaction. It returns how many states went with it, even
// along with an error, since the transaction may have been applied all the same.
func (n *Node) sendClaim(ctx context.Context, create zkconn.Op, setUp []zkconn.Op, c Claim) (states int, err error) {
	required := slices.Concat([]zkconn.Op{create}, c.Conditions, setUp, []zkconn.Op{c.StatesDir})
	states, err = zktxn.SendAlong(ctx, n.session.ZK, required, c.States)

	failed, refused := errors.AsType[*zktxn.Refusal](err)
	if refused && !failed.Guard && !c.NeedsAllStates && !c.Frozen {
		// One resource must not keep the instance out. Its writer finds out which it is.
		c.States = nil
		return n.sendClaim(ctx, create, setUp, c)
	}
	if !refused || !failed.Guard {
		return states, err
	}
	setUpStart := 1 + len(c.Conditions)
	inSetUp := failed.Index >= setUpStart && failed.Index < setUpStart+len(setUp)
	switch {
	case failed.Index == 0 && errors.Is(err, helix.ErrExists):
		return states, fmt.Errorf("%w: another session has just created %s", ErrDuplicate, n.watch.Path)
	case inSetUp && session.IsAny(err, helix.ErrConflict, helix.ErrExists):
		return states, session.ErrConfigChanged
	default:
		return states, err
	}
}

// held reports whether the live node is there and ours.
func (n *Node) held(ctx context.Context) (bool, error) {
	stat, err := n.session.ZK.Stat(ctx, n.watch.Path)
	if err != nil {
		return false, zkconn.Ignore(err, helix.ErrNotFound)
	}
	return n.ours(stat), nil
}
