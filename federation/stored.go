package federation

import (
	"context"
	"errors"
	"fmt"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/remotes"
)

// storedPath is that of the stored secondaries in the primary's property store.
const storedPath = remotes.Path

// AddRemote stores a secondary in the primary, in place of any with its alias.
// Every router with [WithStoredRemotes] picks it up. Its CopyOf must name the primary
// or a secondary that is already stored, or the error is a [helix.ErrInvalid].
func AddRemote(ctx context.Context, primary *helix.Cluster, remote Remote) error {
	if err := remote.checkBeside(primary.Name()); err != nil {
		return err
	}
	err := primary.PropertyStore().Upsert(ctx, storedPath, func(r *helix.Record) error {
		return remotes.Put(r, primary.Name(), remotes.Remote(remote))
	})
	if err != nil {
		return fmt.Errorf("add secondary %s: %w", remote.Alias, orNoCluster(ctx, primary, err))
	}
	return nil
}

// RemoveRemote removes a stored secondary, a malformed one too. It returns a
// [helix.ErrNotFound] if there is none with that alias, and a [helix.ErrInvalid] while
// another stored secondary is a copy of it.
func RemoveRemote(ctx context.Context, primary *helix.Cluster, alias string) error {
	seen := false // After a lost reply, it may be our own write that removed it.
	err := primary.PropertyStore().Update(ctx, storedPath, func(r *helix.Record) error {
		seen = seen || remotes.Has(r, alias)
		return remotes.Remove(r, primary.Name(), alias)
	})
	if err == nil && !seen {
		err = helix.ErrNotFound
	}
	if err != nil {
		return fmt.Errorf("remove secondary %q: %w", alias, orNoCluster(ctx, primary, err))
	}
	return nil
}

// orNoCluster tells a missing cluster from a missing record or entry.
func orNoCluster(ctx context.Context, primary *helix.Cluster, err error) error {
	if !errors.Is(err, helix.ErrNotFound) {
		return err
	}
	if clusterErr := primary.Check(ctx); clusterErr != nil {
		return clusterErr
	}
	return err
}

// Remotes returns the stored secondaries, sorted by alias. If some entries are
// malformed it returns the rest, and a [helix.ErrBadRecord] that names each. That also
// names any copy of a cluster that is not stored, which is still returned: it works
// for a router that is given the original in code, and is unavailable for any other.
func Remotes(ctx context.Context, primary *helix.Cluster) ([]Remote, error) {
	entries, err := helix.Get(ctx, primary.PropertyStore(), storedPath, func(r *helix.Record) ([]entry, error) {
		return readEntries(r, primary.Name())
	})
	if errors.Is(err, helix.ErrNotFound) {
		err = primary.Check(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("list secondaries: %w", err)
	}
	found := []Remote{}
	var problems []error
	for _, e := range entries {
		if e.err != nil {
			problems = append(problems, e.err)
			continue
		}
		found = append(found, e.Remote)
		if e.lacksOriginal(primary.Name(), entries) {
			problems = append(problems, remotes.BadEntry(e.Alias, e.unknownOriginalError()))
		}
	}
	return found, errors.Join(problems...)
}

func readEntries(r *helix.Record, primary string) ([]entry, error) {
	stored, err := remotes.Read(r, primary)
	var entries []entry
	for _, e := range stored {
		entries = append(entries, entry{Remote: Remote(e.Remote), stored: true, err: e.Err})
	}
	return entries, err
}
