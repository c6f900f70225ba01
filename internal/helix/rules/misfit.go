package rules

import (
	"maps"
	"slices"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/spelling"
)

// A misfit is a value that is well formed, and has no effect beside the other settings. Each
// function here returns a record's misfit, or nil. Admin refuses one that a change brings about,
// and diagnose reports one that is stored.

// levels returns the names of the topology's levels.
func (t Topology) levels() []string {
	return strings.FieldsFunc(strings.TrimSpace(t.path), func(r rune) bool { return r == '/' })
}

// ZoneMisfit finds a FAULT_ZONE_TYPE that is no level of the topology. Where a cluster names no
// levels, those of its instances' domains count.
func ZoneMisfit(config *helix.Record, instances []*instanceconfig.Config) *SettingError {
	t := parseTopology(config)
	levels, whose := t.levels(), "the "+field.Topology+" "+t.path
	if len(levels) == 0 {
		levels, whose = domainLevels(instances), "any instance's "+field.Domain
	}
	if t.zoneType == "" || slices.Contains(levels, t.zoneType) {
		return nil
	}
	if len(levels) == 0 { // Nothing is known yet, but for the name that nearly every cluster uses.
		const usual = "zone"
		if _, near := spelling.Nearest(t.zoneType, []string{usual}); !near || t.zoneType == usual {
			return nil
		}
		levels, whose = []string{usual}, "a "+field.Topology+", since none is set"
	}
	nearest, _ := spelling.Nearest(t.zoneType, levels)
	return refuse("%.80q is no level of %s", t.zoneType, whose).
		suggest(nearest).at(ClusterConfig, config.ID, field.FaultZoneType)
}

func domainLevels(instances []*instanceconfig.Config) []string {
	levels := map[string]string{}
	for _, config := range instances {
		domain, _ := config.Domain() // One that cannot be read names no level.
		maps.Copy(levels, domain)
	}
	return slices.Sorted(maps.Keys(levels))
}

// spellZoneType gives a fault zone the letter case of its level in the topology.
func spellZoneType(config *helix.Record) {
	t := parseTopology(config)
	levels := t.levels()
	i := slices.IndexFunc(levels, func(level string) bool { return strings.EqualFold(level, t.zoneType) })
	if i >= 0 && !slices.Contains(levels, t.zoneType) {
		config.Simple[field.FaultZoneType] = levels[i]
	}
}

// DomainMisfit finds a DOMAIN that lacks the level of the cluster's fault zones. Its instance would
// get no replica from Strand's controller, and share one default zone under Java's.
func (t Topology) DomainMisfit(config *instanceconfig.Config) *SettingError {
	domain, _ := config.Domain()
	hasZones := t.Aware && slices.Contains(t.levels(), t.zoneType)
	if !hasZones || len(domain) == 0 || domain[t.zoneType] != "" {
		return nil
	}
	err := refuse("%.80q lacks the level %s, which is the cluster's fault zone", config.Field(field.Domain), t.zoneType)
	if _, near := spelling.Nearest(t.zoneType, slices.Sorted(maps.Keys(domain))); near {
		err.Nearest = t.zoneType
	}
	return err.at(InstanceConfig, config.ID(), field.Domain)
}

// MissingZone finds an instance that is in none of the cluster's fault zones, for whatever reason.
// Admin lets one without a DOMAIN pass, since it may bring its own when it starts.
func (t Topology) MissingZone(config *instanceconfig.Config) *SettingError {
	if _, err := t.Zone(config); err == nil {
		return nil
	}
	return refuse("it names no fault zone, and so with %s the instance gets no new replica", field.TopologyAware).
		at(InstanceConfig, config.ID(), field.Domain)
}

// CheckZoneKept refuses a change of the cluster's config that brings about an instance's
// [Topology.DomainMisfit].
func CheckZoneKept(before, after *helix.Record, config *instanceconfig.Config) *SettingError {
	t := parseTopology(after)
	if t.DomainMisfit(config) == nil || parseTopology(before).DomainMisfit(config) != nil {
		return nil
	}
	nearest, _ := spelling.Nearest(t.zoneType, domainLevels([]*instanceconfig.Config{config}))
	const format = "the %s %.80q of instance %s lacks the level %s, so it would be in no fault zone"
	return refuse(format, field.Domain, config.Field(field.Domain), config.ID(), t.zoneType).
		suggest(nearest).at(ClusterConfig, after.ID, field.FaultZoneType)
}

// MinimumMisfit finds a minimum of active replicas that no partition can ever have. Ideal is the
// resource's ideal state, whose partitions count only if it is not FULL_AUTO.
func (r Resource) MinimumMisfit(ideal *helix.Record) *SettingError {
	most := count(r.fields(field.Replicas))
	if most <= 0 || r.minActive <= most { // With no number, it is on every instance or not set up yet.
		return nil
	}
	if r.Mode != helix.FullAuto { // Its placement decides, whatever the count says.
		for _, list := range ideal.Lists {
			most = max(most, len(list))
		}
		for _, states := range ideal.Maps {
			most = max(most, len(states))
		}
	}
	if r.minActive <= most {
		return nil
	}
	kind := IdealState
	if r.config != nil && count(r.config.Simple[field.MinActiveReplicas]) != Unset {
		kind = ResourceConfig
	}
	return refuse("%d is more than the number of replicas, which is %d", r.minActive, most).
		at(kind, ideal.ID, field.MinActiveReplicas)
}

// MinimumForDelay returns the minimum of active replicas that a resource needs for its rebalance
// delay to act, and false if it needs none or none is safe to assume.
//
// With no minimum, either kind of controller takes all replicas for it, and so replaces a lost one
// at once. The minimum returned is the one that a planned stop keeps to anyway. For a lone replica
// that would be 0, which leaves the partition unserved, so only its operator may choose it.
func (r Resource) MinimumForDelay() (int, bool) {
	replicas := count(r.fields(field.Replicas))
	return r.MustStayUp(replicas), r.delayLacksMinimum() && replicas > 1
}

func (r Resource) delayLacksMinimum() bool {
	return r.Mode == helix.FullAuto && r.Delay > 0 && r.minActive == Unset
}

// DelayMisfit finds a rebalance delay that does not act for want of a minimum of active replicas.
func (r Resource) DelayMisfit(resource string) *SettingError {
	minimum, needed := r.MinimumForDelay()
	hasOwnDelay := duration(r.fields(field.RebalanceDelay)) > 0
	isLone := count(r.fields(field.Replicas)) == 1
	switch {
	case needed:
		return refuse("it is not set, so a lost replica is replaced at once, in spite of the rebalance delay; "+
			"set it to %d (--min-active %[1]d)", minimum).at(IdealState, resource, field.MinActiveReplicas)
	case r.delayLacksMinimum() && hasOwnDelay && isLone:
		return refuse("a lone replica is replaced at once; to leave its partition unserved during the delay, "+
			"set %s to 0 as well (--min-active 0)", field.MinActiveReplicas).
			at(IdealState, resource, field.RebalanceDelay)
	default:
		return nil
	}
}

// UnreadDelay finds a rebalance delay of the resource's own that nothing reads. That is no fault in
// a stored record, which may have had another mode.
func (r Resource) UnreadDelay(resource string) *SettingError {
	switch {
	case duration(r.fields(field.RebalanceDelay)) <= 0:
		return nil
	case r.Mode == helix.SemiAuto || r.Mode == helix.Customized:
		return refuse("only a %s resource is delayed, and this one is %s", helix.FullAuto, r.Mode).
			at(IdealState, resource, field.RebalanceDelay)
	case r.IsWAGED():
		return refuse("a WAGED resource has only the cluster's delay, which is %s", field.DelayTime).
			at(IdealState, resource, field.RebalanceDelay)
	case hasOlderRebalancer(r.fields):
		return refuse("the resource's AutoRebalancer knows no delay; remove %s", field.RebalancerClass).
			at(IdealState, resource, field.RebalanceDelay)
	default:
		return nil
	}
}

// MisplacedDelay finds a rebalance delay in a resource's config, unless it is a copy of the ideal state's.
func MisplacedDelay(ideal, config *helix.Record) *SettingError {
	delay := duration(config.Simple[field.RebalanceDelay])
	if delay <= 0 || delay == duration(ideal.Simple[field.RebalanceDelay]) {
		return nil
	}
	return refuse("only the ideal state's is read, so put it among the resource's own settings").
		at(ResourceConfig, config.ID, field.RebalanceDelay)
}

// Overruled finds a field that a change gives to a WAGED resource's ideal state, and that its
// resource config overrules. That is no fault in a stored record.
func (r Resource) Overruled(before *helix.Record) *SettingError {
	if !r.IsWAGED() || r.config == nil {
		return nil
	}
	for _, name := range []string{field.GroupTag, field.MaxPartitionsPerInstance} {
		given := r.fields(name)
		inEffect, stated := r.config.Simple[name]
		if stated && given != "" && given != before.Simple[name] && given != inEffect {
			return refuse("for WAGED the resource config's holds, which is %.80q", inEffect).
				at(IdealState, before.ID, name)
		}
	}
	return nil
}
