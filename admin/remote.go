package admin

import (
	"context"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/remotes"
)

// A Remote is the settings of one secondary cluster. It has the fields of federation.Remote,
// which explains them, and converts to and from that type.
type Remote struct {
	Alias      string
	Cluster    string
	Connect    string
	Required   bool
	CopyOf     string
	Preference int
	Timeout    time.Duration
}

// AddRemote stores a secondary, in place of any with its alias. Its CopyOf must name this
// cluster or a secondary that is already stored, or the error is a [helix.ErrInvalid].
func (a *Admin) AddRemote(ctx context.Context, remote Remote) error {
	return a.change(ctx, named("add secondary", remote.Alias), func(t *txn) error {
		return t.upsert(property(remotes.Path), func(r *helix.Record) error {
			return remotes.Put(r, t.cluster.Name(), remotes.Remote(remote))
		})
	})
}

// RemoveRemote removes a stored secondary, a malformed one too. It returns a
// [helix.ErrNotFound] if there is none with that alias, and a [helix.ErrInvalid] while
// another stored secondary is a copy of it.
func (a *Admin) RemoveRemote(ctx context.Context, alias string) error {
	return a.change(ctx, named("remove secondary", alias), func(t *txn) error {
		return t.upsert(property(remotes.Path), func(r *helix.Record) error {
			if !remotes.Has(r, alias) {
				return helix.ErrNotFound
			}
			return remotes.Remove(r, t.cluster.Name(), alias)
		})
	})
}
