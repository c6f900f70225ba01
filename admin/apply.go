package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/remotes"
	"github.com/strand/strand/internal/helix/rules"
)

// An ApplyOption changes what [Admin.Apply] does.
type ApplyOption func(*applier)

// WithPrune deletes what [Admin.Export] would have and the definition lacks. A section that is nil
// is still left alone. Losing a partition's last copy by it needs consent, like any [DataLoss].
func WithPrune() ApplyOption { return func(a *applier) { a.prune = true } }

// Applied is what [Admin.Apply] has done.
type Applied struct {
	// Created says that there was no such cluster.
	Created bool
	// Changes is sorted by path.
	Changes []Change
	// Kept holds what the cluster has and the definition lacks, and [WithPrune] would delete.
	Kept []Place
}

// Apply gives the cluster all that a definition has, and creates it if need be. What the definition
// leaves out stays. A list or a map of a setting, an instance's tags or capacity, a resource's
// weights, a partition's placement, a hold and a secondary are each one value, and are replaced whole.
//
// It is one change, of which nothing is written if any part is refused; the error is then a
// [*DefinitionError] where one part is to blame. A change that is too large for one transaction
// may be cut short, and the same call then finishes it.
func (a *Admin) Apply(ctx context.Context, def Definition, opts ...ApplyOption) (Applied, error) {
	var applied Applied
	err := a.change(ctx, named("apply to cluster", a.cluster.Name()), func(t *txn) error {
		ap := &applier{txn: t, wanted: def}
		for _, opt := range opts {
			opt(ap)
		}
		if err := ap.run(); err != nil {
			return err
		}
		clear(t.givenUp) // Leaving a partition out is not the same as naming it to be deleted.
		applied = Applied{Created: ap.created, Changes: t.differences.sorted(), Kept: ap.kept}
		return nil
	})
	if err != nil {
		return Applied{}, def.locate(err)
	}
	return applied, nil
}

// An applier stages what differs between a definition and a cluster. It touches nothing else, so a
// stored value that no method would accept today is no obstacle.
type applier struct {
	*txn
	wanted Definition
	prune  bool

	stored  *contents
	created bool
	kept    []Place
}

func (a *applier) run() error {
	exists, err := a.exists(a.admin.configPath())
	if err != nil {
		return err
	}
	if !exists {
		a.created = true
		if err := a.createCluster(); err != nil {
			return err
		}
	}
	a.stored, err = a.readContents()
	if err != nil {
		return err
	}
	// Each step comes after those that it depends on, which is also the order of the writes.
	steps := []func() error{
		a.pruneResources, a.applyModels, a.applyConfigAndInstances, a.applyResources, a.pruneModels,
		a.applyHolds, a.applySecondaries,
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// prunes reports whether to delete something that the definition lacks, and else notes it as kept.
func (a *applier) prunes(at Place) bool {
	if !a.prune {
		a.kept = append(a.kept, at)
	}
	return a.prune
}

// pruneEach removes what is stored and not wanted, if the definition has the section at all.
func pruneEach[W, S any](
	a *applier,
	at Place,
	wanted map[string]W,
	stored map[string]S,
	remove func(name string) error,
) error {
	if wanted == nil {
		return nil
	}
	for _, name := range missingFrom(wanted, stored) {
		if !a.prunes(at.child(name)) {
			continue
		}
		if err := remove(name); err != nil {
			return faultAt(at.child(name), fmt.Errorf("it cannot be pruned: %w", err))
		}
	}
	return nil
}

// missingFrom returns the sorted keys of stored that wanted lacks.
func missingFrom[W, S any](wanted map[string]W, stored map[string]S) []string {
	return slices.DeleteFunc(sortedKeys(stored), func(name string) bool {
		_, found := wanted[name]
		return found
	})
}

// pruneSettings adds to an edit the removal of some fields.
func (a *applier) pruneSettings(edit settingsEdit, extra []string, at Place) {
	for _, name := range extra {
		if a.prunes(at.child(name)) {
			edit[name] = fieldEdit{}
		}
	}
}

func (a *applier) applyModels() error {
	for _, name := range sortedKeys(a.wanted.Models) {
		if err := a.applyModel(name, a.wanted.Models[name]); err != nil {
			return faultAt(inModels.child(name), err)
		}
	}
	return nil
}

// applyModel replaces a model only where it could be dropped and added again.
func (a *applier) applyModel(name string, model *helix.StateModel) error {
	if model == nil || model.Name() != name {
		return fmt.Errorf("%w: it holds no model of that name", helix.ErrInvalid)
	}
	a.stored.models[name] = model
	if err := a.addModel(model); !errors.Is(err, helix.ErrExists) {
		return err
	}
	if err := a.refuseModelInUse(name); err != nil {
		return fmt.Errorf("it differs from the stored model, which is %w", err)
	}
	stored, err := a.read(layout.StateModels.Child(name))
	if err != nil {
		return err
	}
	return a.write(stored, model.Record())
}

func (a *applier) pruneModels() error {
	return pruneEach(a, inModels, a.wanted.Models, a.stored.ownModels, a.dropStateModel)
}

func (a *applier) applyHolds() error {
	for _, name := range sortedKeys(a.wanted.Holds) {
		hold := a.wanted.Holds[name]
		if stored, held := a.stored.holds[name]; held && stored == hold {
			continue
		}
		if err := a.setHold(name, hold.Revision, hold.Reason); err != nil {
			at := inHolds.child(name)
			if rules.CheckHold(name, 0) == nil && rules.CheckHold(name, hold.Revision) != nil {
				at = at.child("revision")
			}
			return faultAt(at, err)
		}
	}
	return pruneEach(a, inHolds, a.wanted.Holds, a.stored.holds, a.releaseHold)
}

func (a *applier) applySecondaries() error {
	primary := a.cluster.Name()
	var changed []Remote
	for _, alias := range sortedKeys(a.wanted.Secondaries) {
		remote := a.wanted.Secondaries[alias]
		remote.Alias = alias
		if stored, found := a.stored.secondaries[alias]; found && stored == remote {
			continue
		}
		if remote.CopyOf == ThisCluster {
			remote.CopyOf = primary
		}
		changed = append(changed, remote)
	}
	var pruned []string
	err := pruneEach(a, inSecondaries, a.wanted.Secondaries, a.stored.secondaries, func(alias string) error {
		pruned = append(pruned, alias)
		return nil
	})
	if err != nil || len(changed)+len(pruned) == 0 {
		return err
	}
	return faultAt(inSecondaries, a.upsert(property(remotes.Path), func(r *helix.Record) error {
		for _, remote := range changed {
			remotes.Reserve(r, remote.Alias)
		}
		for _, remote := range changed {
			if err := remotes.Put(r, primary, remotes.Remote(remote)); err != nil {
				return faultAt(inSecondaries.child(remote.Alias), err)
			}
		}
		return remotes.Remove(r, primary, pruned...)
	}))
}
