package admin

import (
	"context"
	"errors"
	"fmt"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/roster"
	"github.com/strand/strand/internal/helix/rules"
)

// Instances returns the sorted ids of the instances that have a config.
func (a *Admin) Instances(ctx context.Context) ([]string, error) {
	return a.list(ctx, "instances", layout.InstanceConfigs)
}

// AddInstance adds an instance. Its host and port come from an id such as
// "a_7001" unless an edit sets them. It returns a [helix.ErrExists] if the id has
// a config.
//
// An instance whose domain names the place of a working one is its twin. As in Java, it
// is added with the operation [instanceconfig.Unknown], ready to be swapped in. A third
// in one place is a [helix.ErrInvalid], and under Helix 1.3 so is a twin. So is an instance
// with no domain, in a cluster that has a topology and shows a sign of Java.
func (a *Admin) AddInstance(ctx context.Context, id string, edits ...instanceconfig.Edit) error {
	return a.change(ctx, named("add instance", id), func(t *txn) error { return t.addInstance(id, edits...) })
}

func (t *txn) addInstance(id string, edits ...instanceconfig.Edit) error {
	path := layout.InstanceConfigs.Child(id)
	if err := t.mustBeFree(path); err != nil {
		return err
	}
	config := instanceconfig.New(id)
	if err := instanceconfig.Apply(config, edits...); err != nil {
		return t.plan.Abort(err)
	}
	if err := t.normalize(rules.InstanceConfig, instanceconfig.New(id), config); err != nil {
		return err
	}
	check := roster.NewCheck(t.cluster, t.plan)
	if err := check.Admit(t.ctx, id, config); err != nil {
		return err
	}
	check.Guard(t.plan)
	for _, dir := range layout.InstanceDirs(id) {
		if err := t.makeDir(dir); err != nil {
			return err
		}
	}
	err := t.upsert(layout.History(id), func(r *helix.Record) error {
		r.ID = id // Java names it for the instance, and not for its node.
		return nil
	})
	if err != nil {
		return err
	}
	return t.write(missing(path), config)
}

// DropInstance deletes an instance, or what an earlier drop left of it. It
// returns an [ErrInUse] if the instance is live. Ideal states that name it are
// left as they are.
//
// Its copies are given up. If one is a partition's last, that is a [DataLoss] and needs
// consent. The partition then goes on as after [Admin.AcceptDataLoss].
func (a *Admin) DropInstance(ctx context.Context, id string) error {
	return a.change(ctx, named("drop instance", id), func(t *txn) error { return t.dropInstance(id) })
}

func (t *txn) dropInstance(id string) error {
	liveNode := layout.LiveInstances.Child(id)
	live, err := t.exists(liveNode)
	if err != nil {
		return err
	}
	if live {
		return fmt.Errorf("%w: it is live", ErrInUse)
	}
	t.plan.GuardAbsent(t.abs(liveNode))
	// Java cannot join with a config that has no directories, so the config goes first.
	return t.drop(layout.InstanceConfigs.Child(id), layout.Instances.Child(id))
}

// UpdateInstance applies edits to an instance's config, in one write. They
// include [instanceconfig.AddTags], [instanceconfig.RemoveTags] and
// [instanceconfig.SetOperation]. It refuses what [instanceconfig.Update] does.
func (a *Admin) UpdateInstance(ctx context.Context, id string, edits ...instanceconfig.Edit) error {
	return a.change(ctx, named("update instance", id), func(t *txn) error { return t.editInstance(id, edits...) })
}

func (t *txn) editInstance(id string, edits ...instanceconfig.Edit) error {
	before, err := t.read(layout.InstanceConfigs.Child(id))
	if err != nil {
		return err
	}
	after := before.record.Clone()
	if err := instanceconfig.Apply(after, edits...); err != nil {
		return t.plan.Abort(err)
	}
	if err := t.normalize(rules.InstanceConfig, before.record, after); err != nil {
		return err
	}
	check := roster.NewCheck(t.cluster, t.plan)
	if err := check.Change(t.ctx, id, before.record, after); err != nil {
		return err
	}
	if after.Equal(before.record) {
		return nil
	}
	check.Guard(t.plan)
	return t.write(before, after)
}

// SetOperation sets an instance's operation as a user. What automation has asked
// for stays, and as in Java an instance that is disabled stays so when it is evacuated.
// [instanceconfig.ByAdmin] overrules both.
func (a *Admin) SetOperation(ctx context.Context, id string, op instanceconfig.Operation, reason string) error {
	return a.UpdateInstance(ctx, id, instanceconfig.SetOperation(op, instanceconfig.ByUser, reason))
}

// DisableInstance holds all of an instance's replicas in their initial state.
func (a *Admin) DisableInstance(ctx context.Context, id, reason string) error {
	return a.SetOperation(ctx, id, instanceconfig.Disable, reason)
}

// EnableInstance ends a user's operation on an instance. If another source's
// operation would still hold, it changes nothing and returns an [ErrInUse].
func (a *Admin) EnableInstance(ctx context.Context, id string) error {
	enable := instanceconfig.SetOperation(instanceconfig.Enable, instanceconfig.ByUser, "")
	return a.UpdateInstance(ctx, id, enable, mustBeEnabled)
}

func mustBeEnabled(config *helix.Record) error {
	if op := instanceconfig.Parse(config).Operation(); op != instanceconfig.Enable {
		return fmt.Errorf("%w: another source holds it in operation %s, which only source %s overrules",
			ErrInUse, op, instanceconfig.ByAdmin)
	}
	return nil
}

// DisablePartitions holds some of a resource's partitions in their initial state
// on one instance.
func (a *Admin) DisablePartitions(ctx context.Context, id, resource string, partitions ...string) error {
	return a.change(ctx, named("disable partitions on", id), func(t *txn) error {
		stored, err := t.readIdealState(resource)
		if err != nil {
			return err
		}
		for _, partition := range partitions {
			if !hasPartition(stored.merged, partition) {
				return fmt.Errorf("partition %q of %q: %w", partition, resource, helix.ErrNotFound)
			}
		}
		return t.editInstance(id, instanceconfig.DisablePartitions(resource, partitions...))
	})
}

// EnablePartitions undoes [Admin.DisablePartitions].
func (a *Admin) EnablePartitions(ctx context.Context, id, resource string, partitions ...string) error {
	return a.UpdateInstance(ctx, id, instanceconfig.EnablePartitions(resource, partitions...))
}

// candidates returns the instances that new replicas may go to, sorted. One that
// is down or disabled is among them, since it is expected back.
func (t *txn) candidates(tag string) (ids []string, _ error) {
	names, err := t.children(layout.InstanceConfigs)
	if err != nil {
		return nil, err
	}
	for _, id := range names {
		n, err := t.read(layout.InstanceConfigs.Child(id))
		if errors.Is(err, helix.ErrNotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		config := instanceconfig.Parse(n.record)
		if rules.Assignable(config) && rules.MayUse(tag, config) {
			ids = append(ids, id)
		}
	}
	return ids, nil
}
