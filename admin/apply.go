package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/remotes"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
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
// leaves out stays. A list or a map of a setting, an instance's tags, a partition's placement, a
// hold and a secondary are each one value, and are replaced whole.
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
func pruneEach[W, S any](a *applier, at Place, wanted map[string]W, stored map[string]S, remove func(string) error) error {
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

// applyConfigAndInstances deals with both at once, since a topology and its instances' domains are
// each checked against the other. The instances are judged under the new config, which is then
// taken back, and staged for good once it can be judged with the new domains.
func (a *applier) applyConfigAndInstances() error {
	edit, err := a.configEdit()
	if err != nil {
		return err
	}
	if len(edit) == 0 {
		return a.applyInstances()
	}
	config, err := a.read(a.admin.configPath())
	if err != nil {
		return err
	}
	change := func(r *helix.Record) error {
		edit.applyTo(r)
		return nil
	}
	if err := a.edit(config, change); err != nil {
		return faultAt(inSettings, err)
	}
	if err := a.applyInstances(); err != nil {
		return err
	}
	staged, err := a.read(config.path)
	if err != nil {
		return err
	}
	if err := a.write(staged, config.record); err != nil {
		return err
	}
	return faultAt(inSettings, a.editClusterConfig(change))
}

func (a *applier) configEdit() (settingsEdit, error) {
	if a.wanted.Settings == nil {
		return nil, nil
	}
	edit, extra, err := a.stored.settings.diff(a.wanted.Settings, inSettings)
	if err != nil {
		return nil, err
	}
	for _, name := range sortedKeys(edit) {
		if a.stored.pinot.hasSetting(name) {
			return nil, pinotsAt(inSettings.child(edit[name].typedName))
		}
	}
	a.pruneSettings(edit, slices.DeleteFunc(extra, a.stored.pinot.hasSetting), inSettings)
	return edit, nil
}

// applyInstances prunes first, so that a new instance can take the place of one that goes.
func (a *applier) applyInstances() error {
	if !a.stored.pinot.runs {
		if err := pruneEach(a, inInstances, a.wanted.Instances, a.stored.instances, a.dropInstance); err != nil {
			return err
		}
	}
	for _, id := range sortedKeys(a.wanted.Instances) {
		if err := a.applyInstance(id, a.wanted.Instances[id]); err != nil {
			return faultAt(inInstances.child(id), err)
		}
	}
	return nil
}

func (a *applier) applyInstance(id string, wanted InstanceDefinition) error {
	at := inInstances.child(id)
	stored, exists := a.stored.instances[id]
	var edits []instanceconfig.Edit
	// follow adds the edit that sets a field, or for one that is not given, the edit that prunes it.
	follow := func(key string, given, differs bool, set, remove instanceconfig.Edit) {
		switch {
		case !differs:
		case given:
			edits = append(edits, func(r *helix.Record) error { return faultAt(at.child(key), set(r)) })
		case !a.stored.pinot.runs && a.prunes(at.child(key)):
			edits = append(edits, remove)
		}
	}
	follow("tags", wanted.Tags != nil, !slices.Equal(distinct(wanted.Tags), stored.Tags),
		instanceconfig.Tags(wanted.Tags...), instanceconfig.Tags())
	follow("domain", wanted.Domain != "", wanted.Domain != stored.Domain,
		instanceconfig.Domain(wanted.Domain), instanceconfig.RemoveField(field.Domain))
	follow("zone", wanted.Zone != "", wanted.Zone != stored.Zone,
		instanceconfig.Field(field.ZoneID, wanted.Zone), instanceconfig.RemoveField(field.ZoneID))
	switch {
	case exists && len(edits) == 0:
		return nil
	case a.stored.pinot.runs:
		return pinotsAt(at)
	case exists:
		return a.editInstance(id, edits...)
	default:
		return a.addInstance(id, edits...)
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
			return faultAt(inHolds.child(name), err)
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
		if remote == a.stored.secondaries[alias] && alias != "" {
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

// refusals are the errors that the content of a definition can cause, unlike a lost connection.
var refusals = []error{helix.ErrInvalid, helix.ErrExists, helix.ErrBadRecord, helix.ErrTooLarge, ErrInUse}

// faultAt puts a refusal down to a place, unless it has one.
func faultAt(at Place, err error) error {
	_, located := errors.AsType[*DefinitionError](err)
	if located || !slices.ContainsFunc(refusals, func(refusal error) bool { return errors.Is(err, refusal) }) {
		return err
	}
	if bad, isSetting := errors.AsType[*rules.SettingError](err); isSetting {
		if bad.Record != "" {
			return err // See [Definition.locate], which is more exact.
		}
		err = withoutField(err)
	}
	return &DefinitionError{Place: at, Err: err}
}

func invalidAt(at Place, format string, args ...any) error {
	return &DefinitionError{Place: at, Err: fmt.Errorf("%w: %s", helix.ErrInvalid, fmt.Sprintf(format, args...))}
}

// locate finds the place of a field that was refused in a staged record.
func (d Definition) locate(err error) error {
	bad, isSetting := errors.AsType[*rules.SettingError](err)
	if !isSetting {
		return err
	}
	keys := map[string]string{
		field.Tags: "tags", field.Domain: "domain", field.ZoneID: "zone",
		field.Replicas: "replicas", field.Partitions: "partitions", field.RebalanceMode: "mode",
	}
	resource := d.Resources[bad.Record]
	var at Place
	switch {
	case bad.Kind == rules.ClusterConfig:
		at = inSettings.child(bad.Field)
	case bad.Kind == rules.InstanceConfig:
		at = inInstances.child(bad.Record, cmp.Or(keys[bad.Field], bad.Field))
	case bad.Kind == rules.ResourceConfig:
		at = inResources.child(bad.Record, "config", bad.Field)
	case keys[bad.Field] != "":
		at = inResources.child(bad.Record, keys[bad.Field])
	case resource.Lists[bad.Field] != nil || resource.States[bad.Field] != nil:
		at = inResources.child(bad.Record, "placement", bad.Field)
	default:
		at = inResources.child(bad.Record, "settings", bad.Field)
	}
	return &DefinitionError{Place: at, Err: withoutField(bad)}
}
