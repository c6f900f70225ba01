package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
)

// ErrInUse reports a change that was refused because something live depends on
// what it would change.
var ErrInUse = errors.New("in use")

// An Admin changes one cluster. It holds nothing that needs closing.
type Admin struct {
	cluster *helix.Cluster
	// allowed is the harm that the caller accepts. It has no bearing where confirm is set.
	allowed Harm
	confirm func(Preview) error
	// rehearsal is set in a dry run, and takes the writes in place of ZooKeeper.
	rehearsal *rehearsal
}

// New returns the admin of a cluster, which need not exist yet.
func New(cluster *helix.Cluster) *Admin { return &Admin{cluster: cluster} }

// Cluster returns the cluster that the admin changes.
func (a *Admin) Cluster() *helix.Cluster { return a.cluster }

func (a *Admin) core() *core.Cluster { return (*core.Cluster)(a.cluster) }

// failed names the operation in an error. Where a record is missing only because
// the cluster is, it says that instead.
func (a *Admin) failed(ctx context.Context, operation string, err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, helix.ErrNotFound) {
		if cause := a.cluster.Check(ctx); errors.Is(cause, helix.ErrNoCluster) {
			err = cause
		}
	}
	return fmt.Errorf("%s: %w", operation, err)
}

func (a *Admin) list(ctx context.Context, what string, dir helix.Path) ([]string, error) {
	names, err := a.cluster.Store().List(ctx, dir)
	return names, a.failed(ctx, "list "+what, err)
}

func named(operation, name string) string { return fmt.Sprintf("%s %q", operation, name) }

// distinct returns names sorted, each once.
func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

// abridged lists the first few of some names.
func abridged(names []string) string {
	const shown = 5
	if len(names) <= shown {
		return fmt.Sprintf("%q", names)
	}
	return fmt.Sprintf("%q and %d more", names[:shown], len(names)-shown)
}
