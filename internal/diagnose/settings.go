package diagnose

import (
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/spectator"
)

// examineSettings reports the stored values that admin would have refused: one problem for the
// cluster's config, and one for each instance, resource and state model that has any.
func (r *Report) examineSettings(snap *spectator.Snapshot) {
	config, err := snap.ClusterConfig()
	if err != nil {
		config = helix.NewRecord(snap.Cluster()) // It is reported as unreadable.
	}
	cluster, _ := rules.ParseCluster(config) // What it passes over is among the bad values.

	var instances []*instanceconfig.Config
	for _, instance := range snap.InstanceConfigs().All() {
		instances = append(instances, instance)
	}
	bad := append(rules.BadValues(rules.ClusterConfig, nil, config), rules.ZoneMisfit(config, instances))
	bad = append(bad, rules.KeyMisfits(config)...)
	r.addBadSettings(Problem{}, "the cluster's config", bad)

	isPlacedByZone := func(resource Resource) bool { return resource.Mode == helix.FullAuto }
	zonesMatter := slices.ContainsFunc(r.Resources, isPlacedByZone)
	for id, instance := range snap.InstanceConfigs().All() {
		misfit := cluster.Topology.DomainMisfit(instance)
		if _, err := snap.LiveInstances().Get(id); err == nil && zonesMatter && misfit == nil {
			misfit = cluster.Topology.MissingZone(instance)
		}
		bad := rules.BadValues(rules.InstanceConfig, nil, instance.Record())
		bad = append(bad, misspelt(cluster.Capacities.UnreadCapacities(instance))...)
		r.addBadSettings(Problem{Instance: id}, id, append(bad, misfit))
	}
	for i, resource := range r.Resources {
		bad := badSettingsOf(snap, resource.Name, cluster)
		reported := r.addBadSettings(Problem{Resource: resource.Name}, resource.Name, bad)
		if reported {
			r.Resources[i].Health = max(resource.Health, Warning)
		}
	}
	for name, model := range snap.StateModels().All() {
		r.examineModel(name, model)
	}
}

func badSettingsOf(snap *spectator.Snapshot, resource string, cluster rules.Cluster) []*rules.SettingError {
	ideal, err := snap.IdealStates().Get(resource)
	if err != nil {
		return nil
	}
	head := &helix.Record{ID: resource, Simple: ideal.View().Fields()}
	bad := rules.BadValues(rules.IdealState, nil, head)
	config, err := snap.ResourceConfigs().Get(resource)
	if err == nil {
		bad = append(bad, rules.BadValues(rules.ResourceConfig, nil, config)...)
	}
	settings := rules.NewResource(ideal, config, cluster)
	if settings.MinimumMisfit(head) != nil { // Only now are the partitions worth copying.
		bad = append(bad, settings.MinimumMisfit(ideal.Record()))
	}
	mayHave := func(partition string) bool { return ideal.Preference(partition) != nil || ideal.View().Has(partition) }
	bad = append(bad, misspelt(cluster.Capacities.UnreadWeights(config, mayHave))...)
	bad = append(bad, settings.MissingWeights(resource, cluster.Capacities)...)
	return append(bad, settings.DelayMisfit(resource))
}

// misspelt keeps those of some unread keys that seem to be meant for another. The rest do no harm:
// a service may state a key before the cluster has it, and a record may keep one that has gone.
func misspelt(unread []*rules.SettingError) []*rules.SettingError {
	return slices.DeleteFunc(unread, func(e *rules.SettingError) bool { return e.Nearest == "" })
}

// addBadSettings adds one problem for a subject's bad settings, of which any may be nil. It reports
// whether there was one.
func (r *Report) addBadSettings(p Problem, subject string, bad []*rules.SettingError) bool {
	for _, err := range bad {
		if err != nil {
			p.note(err.Detail())
		}
	}
	if p.Count == 0 {
		return false
	}
	p.Severity, p.Kind = Warning, BadSetting
	p.Summary = subject + " has " + p.of("bad setting")
	r.add(p)
	return true
}

// examineModel reports a state model that cannot be run. It does no harm until a resource has it.
func (r *Report) examineModel(name string, model *helix.StateModel) {
	err := model.Validate()
	if err == nil {
		return
	}
	p := Problem{Severity: Notice, Kind: BadSetting, Summary: "state model " + name + " cannot be run"}
	p.note(err.Error())
	for i, resource := range r.Resources {
		if resource.Model == name {
			p.Severity = Warning
			r.Resources[i].Health = max(resource.Health, Warning)
		}
	}
	r.add(p)
}
