package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/zk/zkconn"
)

// Clusters returns the sorted names of the clusters that a client can reach.
func Clusters(ctx context.Context, client *helix.Client) ([]string, error) {
	var names []string
	err := zkconn.Retry(ctx, (*core.Client)(client).Link(), func(s *zkconn.Session) (err error) {
		names, _, err = s.Children(ctx, "/")
		return zkconn.Ignore(err, helix.ErrNotFound) // A chroot that nobody has made yet.
	})
	if err != nil {
		return nil, fmt.Errorf("list clusters: %w", err)
	}
	var clusters []string
	for _, name := range names {
		err := client.Cluster(name).Check(ctx)
		switch {
		case err == nil:
			clusters = append(clusters, name)
		case errors.Is(err, helix.ErrNoCluster), zkconn.Forbidden(err): // Another application's node.
		default:
			return nil, fmt.Errorf("list clusters: %w", err)
		}
	}
	return clusters, nil
}

// A ClusterOption sets up a new cluster.
type ClusterOption func(*newCluster)

type newCluster struct {
	config *helix.Record
	models map[string]*helix.StateModel
}

// WithAutoJoin lets a participant join without [Admin.AddInstance].
func WithAutoJoin() ClusterOption { return WithClusterField(field.AutoJoin, "true") }

// WithClusterField sets a field of the cluster's config, as [Admin.SetClusterField] does.
func WithClusterField(name, value string) ClusterOption {
	return func(c *newCluster) { c.config.Simple[name] = value }
}

// WithStateModels adds state models beside the built-in ones. Each must pass [helix.StateModel.Validate].
func WithStateModels(models ...*helix.StateModel) ClusterOption {
	return func(c *newCluster) {
		for _, m := range models {
			c.models[m.Name()] = m
		}
	}
}

func (a *Admin) configPath() helix.Path { return layout.ClusterConfigs.Child(a.cluster.Name()) }

// CreateCluster creates the cluster with Helix's built-in state models, in one
// transaction, so that nobody sees half of it. It returns a [helix.ErrExists] if
// the name is taken.
func (a *Admin) CreateCluster(ctx context.Context, opts ...ClusterOption) error {
	return a.change(ctx, named("create cluster", a.cluster.Name()), func(t *txn) error {
		return t.createCluster(opts...)
	})
}

func (t *txn) createCluster(opts ...ClusterOption) error {
	name := t.cluster.Name()
	c := newCluster{config: helix.NewRecord(name), models: map[string]*helix.StateModel{}}
	WithStateModels(helix.BuiltInModels()...)(&c)
	for _, opt := range opts {
		opt(&c)
	}
	states, err := checkModels(c.models)
	if err != nil {
		return err
	}
	if err := rules.Normalize(rules.ClusterConfig, nil, c.config); err != nil {
		return err
	}
	if err := t.spellCapacityKeys(rules.ClusterConfig, helix.NewRecord(name), c.config); err != nil {
		return err
	}
	known := func() ([]string, error) { return states, nil }
	if err := rules.SpellTimeouts(rules.ClusterConfig, helix.NewRecord(name), c.config, known); err != nil {
		return err
	}
	history := helix.NewRecord("HISTORY")
	history.Lists[name] = []string{}
	records := map[helix.Path]*helix.Record{t.admin.configPath(): c.config, layout.ControllerHistory: history}
	for name, model := range c.models {
		records[layout.StateModels.Child(name)] = model.Record()
	}

	if err := t.createRoot(); err != nil {
		return err
	}
	for _, path := range append(core.RequiredNodes(name), string(layout.CustomizedStateConfig)) {
		if records[helix.Path(path)] == nil {
			t.createDir(helix.Path(path))
		}
	}
	for path, r := range records {
		if err := t.write(missing(path), r); err != nil {
			return err
		}
	}
	if !t.plan.Atomic() {
		return fmt.Errorf("%w: its config and state models do not fit in one transaction", helix.ErrTooLarge)
	}
	return nil
}

// createRoot accepts an empty node, which an operator may have made to set an ACL.
func (t *txn) createRoot() error {
	stat, err := t.plan.Stat(t.ctx, t.cluster.Root())
	switch {
	case errors.Is(err, helix.ErrNotFound):
		t.createDir("")
		t.needsChroot = true
		return nil
	case err != nil:
		return err
	case stat.NumChildren > 0 || stat.DataLength > 0:
		return fmt.Errorf("%s: %w", t.cluster.Root(), helix.ErrExists)
	default:
		return nil
	}
}

// DropCluster deletes the cluster, or what an earlier drop left of it. It returns
// an [ErrInUse] while an instance or a controller is live, and a
// [helix.ErrNoCluster] for a node that is not Helix's.
func (a *Admin) DropCluster(ctx context.Context) error {
	return a.failed(ctx, named("drop cluster", a.cluster.Name()), a.Allowing(AnyHarm).dropCluster(ctx))
}

func (a *Admin) dropCluster(ctx context.Context) error {
	var dirs []string
	err := a.transact(ctx, func(t *txn) (err error) {
		dirs, err = t.clusterDirs(a.configPath())
		if err != nil {
			return err
		}
		if err := t.removeLiveInstances(); err != nil {
			return err
		}
		return t.removeController()
	})
	if err != nil {
		return err
	}
	// Nobody can join any more, so the rest can go piece by piece. The config marks
	// the tree as a cluster, and so goes last, with the root.
	for _, dir := range dirs {
		if dir == "CONFIGS" {
			continue
		}
		if err := a.deleteTree(ctx, helix.Path(dir)); err != nil {
			return err
		}
	}
	return a.deleteTree(ctx, "")
}

// clusterDirs lists the root, if it is that of a cluster or of its remains: if it
// has a cluster's config, or else nothing but what Helix makes.
func (t *txn) clusterDirs(config helix.Path) ([]string, error) {
	names, stat, err := t.list("")
	if err != nil {
		return nil, err
	}
	hasConfig, err := t.exists(config)
	if err != nil {
		return nil, err
	}
	known := core.RequiredNodes(t.cluster.Name())
	known = append(known, string(layout.TargetViews), string(layout.CustomizedViews), string(layout.Assignments))
	known = append(known, "STATUS")
	isForeign := func(name string) bool { return !slices.Contains(known, name) }
	holdsOtherData := stat.DataLength > 0 || slices.ContainsFunc(names, isForeign)
	if holdsOtherData && !hasConfig {
		return nil, fmt.Errorf("%w: %s holds something else", helix.ErrNoCluster, t.cluster.Root())
	}
	return names, nil
}

// removeLiveInstances deletes the directory that participants join by. ZooKeeper
// refuses that if one joins meanwhile.
func (t *txn) removeLiveInstances() error {
	live, stat, err := t.list(layout.LiveInstances)
	if err != nil {
		return zkconn.Ignore(err, helix.ErrNotFound)
	}
	if len(live) > 0 {
		return fmt.Errorf("%w: instances %s are live", ErrInUse, abridged(live))
	}
	t.remove(layout.LiveInstances, stat)
	return nil
}

// removeController does the same for the directory that controllers are elected in.
func (t *txn) removeController() error {
	names, stat, err := t.list(layout.Controller)
	if err != nil {
		return zkconn.Ignore(err, helix.ErrNotFound)
	}
	for _, name := range names {
		path := layout.Controller.Child(name)
		if path == layout.Leader || path == layout.Offer {
			return fmt.Errorf("%w: a controller leads it", ErrInUse)
		}
		if err := t.removeTrees(path); err != nil {
			return err
		}
	}
	t.remove(layout.Controller, stat)
	return nil
}

// ClusterConfig returns the cluster's config.
func (a *Admin) ClusterConfig(ctx context.Context) (*helix.Record, error) {
	r, err := a.cluster.Store().Get(ctx, a.configPath())
	return r, a.failed(ctx, "read cluster config", err)
}

// UpdateClusterConfig edits the cluster's config. Change may run several times. The fields that
// it sets are read as by [Admin.SetClusterField]. A topology that would put two working instances in
// one place is a [helix.ErrInvalid]. Where there is a sign of Java, so is one that its controller
// could not place them in.
func (a *Admin) UpdateClusterConfig(ctx context.Context, change func(*helix.Record) error) error {
	return a.change(ctx, "update cluster config", func(t *txn) error { return t.editClusterConfig(change) })
}

// SetClusterField sets a field of the cluster's config, or removes it if the value is "".
//
// A setting's name may be in any letter case, and its value as people write it: "10m", "yes", "A,B"
// for a list, "KEY=A,KEY=B" for a map, and "instance=2,cluster:load_balance=20" for throttles. It is
// stored as Java reads it. A value that would have no effect is a [helix.ErrInvalid], and so is a name
// that is nearly a setting's, unless "custom:" comes before it.
//
// A rebalance delay acts only on a resource with a minimum of active replicas. So setting one also
// gives each FULL_AUTO resource that has no minimum the one that [Admin.CanStop] assumes.
func (a *Admin) SetClusterField(ctx context.Context, name, value string) error {
	return a.UpdateClusterConfig(ctx, func(r *helix.Record) error {
		return rules.SetField(rules.ClusterConfig, r, name, value)
	})
}

func setField(r *helix.Record, name, value string) error {
	if name == "" {
		return fmt.Errorf("%w: a field needs a name", helix.ErrInvalid)
	}
	if value == "" {
		delete(r.Simple, name)
	} else {
		r.Simple[name] = value
	}
	return nil
}
