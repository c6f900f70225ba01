package admin

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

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
	if r.stored.pinot.hasResource(r.name) {
		return invalidAt(r.at, "it is Pinot's, or a table's, and so is no part of a definition")
	}
	present, err := r.readResource(r.name)
	if errors.Is(err, helix.ErrNotFound) {
		present, err = r.create()
	}
	if err != nil {
		return err
	}
	if owner := r.stored.whoseResource(present.ideal); owner != "" {
		return invalidAt(r.at, "%s keeps such a resource, so it is no part of a definition", owner)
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

// create stages the resource with no partitions. The rest then follows as for any other.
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

// settingsEdit returns what is to change in one of the resource's two records.
func (r resourceApplier) settingsEdit(key string, stored storedSettings, wanted Settings) (settingsEdit, error) {
	edit, extra, err := stored.diff(wanted, r.at.child(key))
	if err != nil {
		return nil, err
	}
	r.pruneSettings(edit, extra, r.at.child(key))
	return edit, nil
}

func (r resourceApplier) applyConfig(stored storedSettings) error {
	edit, err := r.settingsEdit("config", stored, r.def.Config)
	if err != nil || len(edit) == 0 {
		return err
	}
	before, err := r.readOrNew(layout.ResourceConfigs.Child(r.name))
	if err != nil {
		return err
	}
	after := before.record.Clone()
	edit.applyTo(after)
	if err := r.normalize(rules.ResourceConfig, before.record, after); err != nil {
		return err
	}
	if len(fieldsIn(after)) == 0 { // Even an empty config would lift the resource's timeouts.
		return r.removeTrees(before.path)
	}
	return r.write(before, after)
}

// applyIdealState takes two steps. The first brings the placement that is given, and the second
// adds the partitions that have none, which a SEMI_AUTO resource then places by itself.
func (r resourceApplier) applyIdealState(present storedResource) error {
	edit, err := r.settingsEdit("settings", present.settings, r.def.Settings)
	if err != nil {
		return err
	}
	added, removed, err := r.partitionChanges(present)
	if err != nil {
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

// withNamedPartitions adds those of some partitions that the resource lacks.
func withNamedPartitions(names []string) ResourceOption {
	return func(d *draft) error {
		for _, name := range names {
			if err := helix.CheckName(name); err != nil {
				return err
			}
			d.addPartition(name)
		}
		return nil
	}
}

// placedPartitions returns the sorted partitions of the definition's placement.
func (r resourceApplier) placedPartitions() []string {
	return union(sortedKeys(r.def.Lists), sortedKeys(r.def.States))
}

// partitionChanges returns the partitions to add, and those to remove.
func (r resourceApplier) partitionChanges(present storedResource) (added, removed []string, _ error) {
	wanted, err := r.wantedPartitions(present)
	if err != nil || wanted == nil {
		return nil, nil, err
	}
	for _, name := range r.placedPartitions() {
		if !wanted[name] {
			return nil, nil, invalidAt(r.at.child("placement", name), "it is not among the resource's partitions")
		}
	}
	stored := setOf(present.ideal.Partitions())
	for _, name := range missingFrom(wanted, stored) {
		if r.prunes(r.at.child("partitions", name)) {
			removed = append(removed, name)
		}
	}
	onlyDeclared := len(stored) == 0 && len(r.placedPartitions()) == 0 && r.def.Partitions.Names == nil &&
		r.def.Partitions.Count == present.partitions().Count
	if onlyDeclared { // As after Java's addResource, and so as it was exported.
		return nil, nil, nil
	}
	return missingFrom(stored, wanted), removed, nil
}

// wantedPartitions returns the set of the partitions that the definition means, or nil if it does not say.
func (r resourceApplier) wantedPartitions(present storedResource) (map[string]bool, error) {
	at := r.at.child("partitions")
	given, stored := r.def.Partitions, present.partitions()
	switch {
	case given == nil && len(r.placedPartitions()) == 0:
		return nil, nil
	case given == nil:
		return setOf(r.placedPartitions()), nil
	case given.Names != nil && len(distinct(given.Names)) < len(given.Names):
		return nil, invalidAt(at, "it names a partition twice")
	case given.Names != nil:
		return setOf(given.Names), nil
	case given.Count < 0 || given.Count > max(MaxPartitions, stored.Count):
		return nil, invalidAt(at, "%d is not from 0 to %d", given.Count, MaxPartitions)
	case stored.Names != nil && given.Count == len(stored.Names):
		return setOf(stored.Names), nil
	case stored.Names != nil:
		return nil, invalidAt(at, "its %s are not numbered from %s_0 up, so list them by name",
			counted(len(stored.Names), "partition"), r.name)
	case given.Count < stored.Count && !r.prune:
		return nil, invalidAt(at, "it has %d, and only pruning removes partitions, with their data", stored.Count)
	default:
		return setOf(numbered(r.name, given.Count)), nil
	}
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

// placementOptions returns the options that bring in the placement and the replica count. If
// either differs it gives both whole, so that they are checked against each other.
func (r resourceApplier) placementOptions(present storedResource) ([]ResourceOption, error) {
	replicas, err := r.wantedReplicas()
	if err != nil {
		return nil, faultAt(r.at.child("replicas"), err)
	}
	differs := replicas != "" && replicas != present.replicas()
	var opts []ResourceOption
	for _, partition := range sortedKeys(r.def.Lists) {
		list := r.def.Lists[partition]
		differs = differs || present.ideal.Mode() != helix.SemiAuto || !slices.Equal(list, present.record.Lists[partition])
		opts = append(opts, optionAt(r.at.child("placement", partition), WithPreference(partition, list...)))
	}
	for _, partition := range sortedKeys(r.def.States) {
		states := r.def.States[partition]
		differs = differs || present.ideal.Mode() != helix.Customized || !maps.Equal(states, present.record.Maps[partition])
		opts = append(opts, optionAt(r.at.child("placement", partition), WithPlacement(partition, states)))
	}
	if !differs {
		return nil, nil
	}
	if err := r.checkListLengths(replicas); err != nil {
		return nil, err
	}
	if replicas != "" {
		opts = append(opts, withReplicaText(replicas))
	}
	return opts, nil
}

func (r resourceApplier) wantedReplicas() (string, error) {
	_, replicas, err := parseSetting(rules.IdealState, field.Replicas, Setting{Text: r.def.Replicas})
	return replicas.Text, err
}

// checkListLengths finds the list that is to blame, which the check of the whole ideal state would
// name only in its text.
func (r resourceApplier) checkListLengths(replicas string) error {
	want, err := strconv.Atoi(replicas)
	if err != nil {
		return nil //nolint:nilerr // With no number, the lists set it.
	}
	for _, partition := range sortedKeys(r.def.Lists) {
		if n := len(r.def.Lists[partition]); n != want {
			return invalidAt(r.at.child("placement", partition), "it has %s for %s: change the lists too, "+
				"or leave the placement out to have it worked out", counted(n, "instance"), counted(want, "replica"))
		}
	}
	return nil
}

// withReplicaText is [WithReplicas] that also takes 0 and ANY_LIVEINSTANCE, as Java stores them.
func withReplicaText(replicas string) ResourceOption {
	if n, err := strconv.Atoi(replicas); err == nil && n != 0 {
		return WithReplicas(n)
	}
	return func(d *draft) error {
		d.rebalance = d.rebalance || d.record.Simple[field.Replicas] != replicas
		d.record.Simple[field.Replicas] = replicas
		return nil
	}
}

func optionAt(at Place, opt ResourceOption) ResourceOption {
	return func(d *draft) error { return faultAt(at, opt(d)) }
}
