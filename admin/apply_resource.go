package admin

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/spelling"
	"github.com/strand/strand/pinot"
)

func (a *applier) pruneResources() error {
	return pruneEach(a, inResources, a.wanted.Resources, a.stored.resources, a.dropResource)
}

func (a *applier) applyResources() error {
	for _, name := range sortedKeys(a.wanted.Resources) {
		r := resourceApplier{applier: a, name: name, at: inResources.child(name), def: a.wanted.Resources[name]}
		if err := r.run(); err != nil {
			return faultAt(r.at, err)
		}
	}
	return nil
}

// A resourceApplier stages what differs in one resource.
type resourceApplier struct {
	*applier
	name string
	at   Place
	def  ResourceDefinition
}

func (r resourceApplier) run() error {
	if pinots := r.stored.pinot; pinots.hasResource(r.name) {
		if pinots.runs {
			return pinotsAt(r.at)
		}
		return invalidAt(r.at, "it belongs to the cluster's tables, and so is no part of a definition")
	}
	present, err := r.readResource(r.name)
	if errors.Is(err, helix.ErrNotFound) {
		return r.add()
	}
	if err != nil {
		return err
	}
	if present.partOfJava() {
		return javasAt(r.at)
	}
	if model := present.ideal.Model(); cmp.Or(r.def.Model, model) != model {
		return invalidAt(r.at.child("model"), "it is %s, and a resource's state model cannot change", model)
	}
	if mode := present.ideal.Mode(); cmp.Or(r.def.Mode, mode) != mode {
		if err := r.update(WithMode(r.def.Mode)); err != nil {
			return faultAt(r.at.child("mode"), err)
		}
		present, err = r.readResource(r.name)
		if err != nil {
			return err
		}
	}
	if err := r.applyConfig(present.config); err != nil {
		return err
	}
	return r.applyIdealState(present)
}

func (r resourceApplier) update(opts ...ResourceOption) error {
	if len(opts) == 0 {
		return nil
	}
	stored, err := r.readIdealState(r.name)
	if err != nil {
		return err
	}
	return r.changeResource(stored, opts)
}

func (r resourceApplier) add() error {
	present, err := r.create()
	if err != nil {
		return err
	}
	if present.partOfJava() {
		return javasAt(r.at)
	}
	return r.applyIdealState(present)
}

func javasAt(at Place) error {
	return invalidAt(at, "Java's controller keeps such a resource, so it is no part of a definition")
}

// create stages the resource with no partitions. Its config comes first, so that a change which is
// cut short leaves no partition unweighed.
func (r resourceApplier) create() (storedResource, error) {
	mode := cmp.Or(r.def.Mode, helix.FullAuto)
	placedByHand := len(r.def.Lists)+len(r.def.States) > 0
	sized := r.def.Partitions != nil && r.def.Replicas != ""
	switch {
	case r.def.Model == "":
		return storedResource{}, invalidAt(r.at, "a new resource needs a model")
	case oldModes[mode] == "" && mode != helix.UserDefined:
		return storedResource{}, invalidAt(r.at.child("mode"), "no resource can be added in mode %q", mode)
	case !placedByHand && !sized: // Helix would take the resource, and silently place nothing.
		return storedResource{}, invalidAt(r.at, "a new resource needs partitions and replicas, or a placement")
	}
	if err := r.needModel(r.def.Model); err != nil {
		return storedResource{}, faultAt(r.at.child("model"), err)
	}
	stored := newIdealState(r.name, r.def.Model, mode)
	if mode == helix.UserDefined {
		delete(stored.merged.Simple, field.IdealStateMode) // It has no older name.
	}
	leftOver, err := r.readOrNew(layout.ResourceConfigs.Child(r.name))
	if err != nil {
		return storedResource{}, err
	}
	if err := r.applyConfig(readSettings(rules.ResourceConfig, leftOver.record)); err != nil {
		return storedResource{}, err
	}
	if err := r.changeResource(stored, nil); err != nil {
		return storedResource{}, err
	}
	return r.readResource(r.name)
}

// needModel sees to it that a model is stored. Those that no definition lists are added on demand.
func (a *applier) needModel(name string) error {
	if a.stored.models[name] != nil {
		return nil
	}
	for _, model := range append(helix.BuiltInModels(), pinot.SegmentModel(), pinot.BrokerModel()) {
		if model.Name() == name {
			return a.ensureModel(model)
		}
	}
	if nearest, near := spelling.Nearest(name, sortedKeys(a.stored.models)); near {
		return fmt.Errorf("%w: there is no state model %q; did you mean %s?", helix.ErrInvalid, name, nearest)
	}
	return fmt.Errorf("%w: there is no state model %q", helix.ErrInvalid, name)
}

func (r resourceApplier) applyConfig(stored storedSettings) error {
	edit, err := r.configEdit(stored)
	if err != nil || len(edit) == 0 {
		return err
	}
	before, err := r.readOrNew(layout.ResourceConfigs.Child(r.name))
	if err != nil {
		return err
	}
	after := before.record.Clone()
	edit.applyTo(after)
	return r.writeResourceConfig(before, after)
}

// applyIdealState takes two steps. The first brings the placement that is given, and the second
// adds the partitions that have none, which a SEMI_AUTO resource then places by itself.
func (r resourceApplier) applyIdealState(present storedResource) error {
	edit, err := r.settingsEdit(present)
	if err != nil {
		return err
	}
	added, removed, err := r.partitionChanges(present)
	if err != nil {
		return err
	}
	if err := r.checkNotWeighed(removed); err != nil {
		return err
	}
	placing, err := r.placementOptions(present)
	if err != nil {
		return err
	}
	var opts []ResourceOption
	if len(edit) > 0 {
		opts = append(opts, withSettings(edit))
	}
	if len(removed) > 0 {
		opts = append(opts, WithoutPartitions(removed...))
	}
	if err := r.update(append(opts, placing...)...); err != nil {
		return err
	}
	if len(added) == 0 {
		return nil
	}
	return faultAt(r.at.child("partitions"), r.update(withNamedPartitions(added)))
}

func (r resourceApplier) settingsEdit(present storedResource) (settingsEdit, error) {
	edit, extra, err := present.settings.diff(r.def.Settings, r.at.child("settings"))
	if err != nil {
		return nil, err
	}
	implied, err := r.impliesMinimum(present)
	if err != nil {
		return nil, err
	}
	extra = slices.DeleteFunc(extra, func(name string) bool { return implied && name == field.MinActiveReplicas })
	r.pruneSettings(edit, extra, r.at.child("settings"))
	return edit, nil
}

// impliesMinimum reports that the stored minimum of active replicas is the one that a rebalance delay
// brings with it. Pruning would only bring that back, so a definition need not have it.
func (r resourceApplier) impliesMinimum(present storedResource) (bool, error) {
	stored := &helix.Record{ID: r.name, Simple: present.record.Simple}
	pruned := stored.Clone()
	delete(pruned.Simple, field.MinActiveReplicas)
	err := r.normalize(rules.IdealState, stored, pruned)
	return pruned.Equal(stored), err
}

func withSettings(edit settingsEdit) ResourceOption {
	return func(d *draft) error {
		edit.applyTo(d.record)
		for _, option := range []string{field.RequiredCapabilities, field.WarmUp, field.Storage} {
			if _, edited := edit[option]; edited {
				return withOptions(func(*rules.Options) {})(d) // It stores their format too.
			}
		}
		return nil
	}
}
