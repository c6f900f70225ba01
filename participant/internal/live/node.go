// Package live is an instance's live node under one session: taking it, making sure
// that it is still ours, and noting its coming and going in the instance's history.
package live

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/participant/internal/session"
)

// A Node is the live node of one session. It is safe for concurrent use, and has no lock.
type Node struct {
	session *session.Session
	watch   *session.Watch
	// What the application adds to the record.
	fields, capabilities map[string]string
	// claimed is set once the node is known to be ours. Before that, the deletion of
	// a node at its path is that of a predecessor's.
	claimed atomic.Bool
}

// NewNode returns a node that has yet to be claimed. Capabilities is nil for an
// instance that advertises none.
func NewNode(s *session.Session, fields, capabilities map[string]string) *Node {
	return &Node{session: s, watch: session.NewWatch(s.LivePath), fields: fields, capabilities: capabilities}
}

// Watch returns the watch on the node, which must be told of the session's events.
func (n *Node) Watch() *session.Watch { return n.watch }

// DeletedBy reports whether an event of the session is the deletion of our node.
func (n *Node) DeletedBy(e zkconn.Event) bool {
	return e.Kind == zkconn.NodeDeleted && e.Path == n.watch.Path && n.claimed.Load()
}

// Reserved reports whether a simple field is Helix's or Strand's to set.
func Reserved(name string) bool {
	return slices.Contains([]string{
		field.Session, field.HelixVersion, field.Process, field.TaskThreads, field.Status,
		field.Rebuildable, field.Reporting, layout.ClaimField,
	}, name)
}

// Record returns what the node holds.
func (n *Node) Record(frozen bool) *helix.Record {
	r := helix.NewRecord(n.session.Instance)
	maps.Copy(r.Simple, n.fields)
	r.Simple[field.Session] = n.session.Name
	r.Simple[field.HelixVersion] = layout.HelixVersion
	r.Simple[field.Process] = fmt.Sprintf("%d@%s", os.Getpid(), hostname())
	// Without this a Java controller assumes 40, and sends tasks that would never run.
	r.Simple[field.TaskThreads] = "0"
	if frozen {
		r.Simple[field.Status] = field.StatusFrozen
	}
	layout.Confirm(r, n.capabilities)
	return r
}

func hostname() string {
	name, err := os.Hostname()
	if err != nil {
		return "UnknownHostname" // As in Java.
	}
	return name
}

// Leases is what [Node.Guard] needs of a lease.Table.
type Leases interface {
	WantsRenewals() bool
	RenewalNeeded() <-chan struct{}
	Renew(until time.Time)
}

// Guard watches the claimed node, and renews the leases while there are any. It
// returns a [session.ErrEvicted] if the node is no longer ours, or the cause of ctx.
func (n *Node) Guard(ctx context.Context, leases Leases) error {
	renewer := renewer{node: n}
	renew := func() error {
		until, err := renewer.renew(ctx)
		if err == nil {
			leases.Renew(until)
		}
		return err
	}
	for {
		var renewalDue <-chan time.Time
		check := func() error { return n.checkOwner(ctx) }
		if leases.WantsRenewals() {
			renewalDue = time.After(renewalInterval(n.session.ZK.Timeout()))
			check = renew
		}
		if err := n.session.RetryUntilDone(ctx, "check the live node", check); err != nil {
			return err
		}
		select {
		case <-renewalDue:
		case <-leases.RenewalNeeded():
		case <-n.watch.Changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// checkOwner also sets the watch.
func (n *Node) checkOwner(ctx context.Context) error {
	stat, err := n.session.ZK.StatW(ctx, n.watch.Path)
	if errors.Is(err, helix.ErrNotFound) {
		return session.ErrEvicted
	}
	if err != nil {
		return err
	}
	if !n.ours(stat) {
		return session.ErrEvicted
	}
	n.watch.NoteRead(stat)
	return nil
}

func (n *Node) ours(stat zkconn.Stat) bool { return stat.Owner == n.session.ZK.ID() }
