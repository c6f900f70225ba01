package admin

import (
	"maps"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/rules/field"
)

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
		if err := pruneEach(a, inInstances, a.wanted.Instances, a.stored.instances, a.pruneInstance); err != nil {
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

// pruneInstance refuses to drop an instance on which the definition itself places a replica.
func (a *applier) pruneInstance(id string) error {
	for _, name := range sortedKeys(a.wanted.Resources) {
		if partition, placed := a.wanted.Resources[name].partitionOn(id); placed {
			return invalidAt(inResources.child(name, "placement", partition),
				"it names %q, which would be pruned, since it is not among the instances", id)
		}
	}
	return a.dropInstance(id)
}

// partitionOn returns the first partition whose placement names an instance.
func (r ResourceDefinition) partitionOn(id string) (string, bool) {
	for _, partition := range r.placedPartitions() {
		if _, hasState := r.States[partition][id]; hasState || slices.Contains(r.Lists[partition], id) {
			return partition, true
		}
	}
	return "", false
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
	follow("capacity", true, wanted.Capacity != nil && !maps.Equal(wanted.Capacity, stored.Capacity),
		onlyCapacity(wanted.Capacity), nil)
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

// onlyCapacity is the edit that replaces an instance's capacity whole.
func onlyCapacity(capacity map[string]int) instanceconfig.Edit {
	return func(r *helix.Record) error {
		return instanceconfig.Apply(r, instanceconfig.MapField(field.Capacity, nil), instanceconfig.Capacity(capacity))
	}
}
