package participant

import (
	"context"
	"errors"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/participant/internal/session"
)

// ErrKilled reports that an operator has forced the instance out, as Java's
// forceKillInstance does. The participant has ended its leases and reset its replicas,
// and does not join again. A new one can, and gets no replicas until it is enabled, unless
// the instance has also been dropped and so joins as a new one.
var ErrKilled = errors.New("an operator has force-killed the instance")

// wasKilled reports whether a term was ended by a force-kill. That is one transaction,
// which deletes the live node and sets the operation to UNKNOWN. A live node that is only
// deleted is how an operator has a participant start afresh. A participant that was cut off
// meanwhile may find that the operator has gone on to drop the instance.
//
// It waits through an outage, since to rejoin without knowing would undo the kill.
func (p *Participant) wasKilled(ctx context.Context, own *core.Cluster, t *term) bool {
	if !errors.Is(context.Cause(t.ctx), session.ErrEvicted) {
		return false
	}
	// A new session may be on a server that has yet to hear of the transaction.
	catchUp := func(s *zkconn.Session) error { return s.Sync(ctx, own.Root()) }
	if err := zkconn.Retry(ctx, own.Link(), catchUp); err != nil {
		return false
	}
	cluster := (*helix.Cluster)(own)
	config, err := instanceconfig.Get(ctx, cluster, p.id)
	if errors.Is(err, helix.ErrNotFound) {
		return cluster.Check(ctx) == nil // A cluster that is gone may be made again.
	}
	return err == nil && config.Operation() == instanceconfig.Unknown
}

// stayOut shows that the instance was killed, and returns when ctx ends.
func (p *Participant) stayOut(ctx context.Context) {
	p.log.Warn("force-killed, and staying out until restarted")
	p.board.Fail(ErrKilled)
	<-ctx.Done()
}
