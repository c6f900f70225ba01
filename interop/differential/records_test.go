//go:build interop

package differential

import (
	"fmt"
	"strconv"

	"github.com/strand/strand/interop/internal/java"
)

const (
	tag    = "hot"
	anHour = "3600000"
	crush  = "org.apache.helix.controller.rebalancer.strategy.CrushEdRebalanceStrategy"
)

// fields are a record's simple fields.
type fields map[string]string

func (f fields) setIf(condition bool, name, value string) {
	if condition {
		f[name] = value
	}
}

func (f fields) setNumber(name string, number int) { f.setIf(number > 0, name, strconv.Itoa(number)) }

func clusterConfig(name string, s Settings) java.Record {
	// A participant would otherwise start a thread for each of its first 40 transitions.
	f := fields{"STATE_TRANSITION.maxThreads": "3"}
	f.setIf(s.Zoned, "TOPOLOGY_AWARE_ENABLED", "true")
	f.setIf(s.Zoned, "TOPOLOGY", "/zone/host")
	f.setIf(s.Zoned, "FAULT_ZONE_TYPE", "zone")
	f.setIf(s.Delay, "DELAY_REBALANCE_TIME", anHour)
	f.setIf(s.DelayOff, "DELAY_REBALANCE_DISABLED", "true")
	f.setIf(s.Cancellation, "STATE_TRANSITION_CANCELLATION_ENABLED", "true")
	f.setIf(s.Relay, "P2P_MESSAGE_ENABLED", "true")
	f.setIf(s.Persist != "", s.Persist, "true")
	f.setNumber("ERROR_OR_RECOVERY_PARTITION_THRESHOLD_FOR_LOAD_BALANCE", s.ErrorThreshold)
	f.setNumber("MAX_OFFLINE_INSTANCES_ALLOWED", s.MaxOffline)
	f.setIf(s.AutoExit, "NUM_OFFLINE_INSTANCES_FOR_AUTO_EXIT", strconv.Itoa(s.MaxOffline-1))
	f.setNumber("MAX_PARTITIONS_PER_INSTANCE", s.Limit)
	// A pass that leaves the baseline to another thread would look settled before it is.
	f.setIf(s.Keys > 0, "GLOBAL_REBALANCE_ASYNC_MODE", "false")

	config := java.Record{ID: name, Simple: f, Lists: map[string][]string{}}
	if t := s.Throttle; t.Max > 0 {
		const format = `{"REBALANCE_TYPE":%q,"THROTTLE_SCOPE":%q,"MAX_PARTITION_IN_TRANSITION":"%d"}`
		config.Lists["STATE_TRANSITION_THROTTLE_CONFIGS"] = []string{fmt.Sprintf(format, t.Type, t.Scope, t.Max)}
	}
	return config
}

func messageConstraint(most int) java.Record {
	perInstance := fields{"MESSAGE_TYPE": "STATE_TRANSITION", "INSTANCE": ".*", "CONSTRAINT_VALUE": strconv.Itoa(most)}
	return java.Record{ID: "MESSAGE_CONSTRAINT", Maps: map[string]map[string]string{"per instance": perInstance}}
}

// byKey names the amounts of the keys that the cluster has.
func (c Cluster) byKey(amounts Amounts) java.Amounts {
	named := java.Amounts{}
	for key, name := range capacityKeys[:c.Keys] {
		named[name] = amounts[key]
	}
	return named
}

func (c Cluster) weightsOf(r Resource) map[string]java.Amounts {
	weights := map[string]java.Amounts{"DEFAULT": c.byKey(defaultWeight)}
	for partition, weight := range r.Weights {
		weights[partition] = c.byKey(weight)
	}
	return weights
}

func (c Cluster) instanceConfig(in Instance) java.Record {
	f := fields{"HELIX_HOST": in.Name, "HELIX_PORT": "1", "DOMAIN": "zone=" + in.Zone + ",host=" + in.Host}
	config := java.Record{ID: in.Name, Simple: f}
	if in.Tagged {
		config.Lists = map[string][]string{"TAG_LIST": {tag}}
	}
	if in.Capacity != (Amounts{}) {
		capacity := fields{}
		for key, amount := range c.byKey(in.Capacity) {
			capacity.setNumber(key, amount)
		}
		config.Maps = map[string]map[string]string{"INSTANCE_CAPACITY_MAP": capacity}
	}
	return config
}

func idealState(r Resource) java.Record {
	f := fields{"REBALANCE_MODE": string(r.Mode), "STATE_MODEL_DEF_REF": r.Model.Name}
	f["NUM_PARTITIONS"] = strconv.Itoa(r.Partitions)
	f.setNumber("REPLICAS", r.Replicas)
	f.setIf(r.Disabled, "HELIX_ENABLED", "false")
	f.setIf(r.Batch, "BATCH_MESSAGE_MODE", "true")
	f.setIf(r.Buckets, "BUCKET_SIZE", "2")
	f.setIf(r.Tagged, "INSTANCE_GROUP_TAG", tag)
	f.setIf(r.Delay, "REBALANCE_DELAY", anHour)
	f.setIf(r.Crush, "REBALANCE_STRATEGY", crush)
	f.setIf(r.WAGED, "REBALANCER_CLASS_NAME", java.WagedRebalancer)
	f.setNumber("MIN_ACTIVE_REPLICAS", r.MinActive)
	f.setNumber("MAX_PARTITIONS_PER_INSTANCE", r.Limit)

	ideal := java.Record{ID: r.Name, Simple: f, Lists: r.Lists, Maps: r.Maps}
	if r.Mode == FullAuto {
		ideal.Lists, ideal.Maps = map[string][]string{}, View{}
		for _, partition := range r.partitions() {
			ideal.Lists[partition], ideal.Maps[partition] = nil, nil
		}
	}
	return ideal
}

// resourceConfig is that of a FULL_AUTO resource.
func resourceConfig(r Resource) java.Record {
	f := fields{}
	f.setNumber("MIN_ACTIVE_REPLICAS", r.ConfigMinActive)
	return java.Record{ID: r.Name, Simple: f, Lists: r.Lists}
}

// twoLeadersDefinition is LeaderStandby with room for a second leader.
func twoLeadersDefinition() java.Record {
	const leader, standby = "LEADER", "STANDBY"
	return java.Record{
		ID:     twoLeaders.Name,
		Simple: fields{"INITIAL_STATE": offline},
		Lists: map[string][]string{
			"STATE_PRIORITY_LIST": {leader, standby, offline, dropped},
			"STATE_TRANSITION_PRIORITYLIST": {
				"LEADER-STANDBY", "STANDBY-LEADER", "OFFLINE-STANDBY", "STANDBY-OFFLINE", "OFFLINE-DROPPED",
			},
		},
		Maps: map[string]map[string]string{
			"LEADER.meta":  {"count": strconv.Itoa(twoLeaders.Leaders)},
			"STANDBY.meta": {"count": "R"},
			"OFFLINE.meta": {"count": "-1"},
			"DROPPED.meta": {"count": "-1"},
			"LEADER.next":  {standby: standby, offline: standby, dropped: standby},
			"STANDBY.next": {leader: leader, offline: offline, dropped: offline},
			"OFFLINE.next": {leader: standby, standby: standby, dropped: dropped},
		},
	}
}

// marked is the marker's state, from which no transition leads.
const marked = "MARKED"

func markerDefinition() java.Record {
	return java.Record{
		ID:     marker,
		Simple: fields{"INITIAL_STATE": offline},
		Lists: map[string][]string{
			"STATE_PRIORITY_LIST":           {marked, offline, dropped},
			"STATE_TRANSITION_PRIORITYLIST": {"OFFLINE-DROPPED"},
		},
		Maps: map[string]map[string]string{
			"MARKED.meta":  {"count": "R"},
			"OFFLINE.meta": {"count": "-1"},
			"DROPPED.meta": {"count": "-1"},
			"OFFLINE.next": {dropped: dropped},
		},
	}
}

func markerState(session, partition string) java.Record {
	return java.Record{
		ID:     marker,
		Simple: fields{"SESSION_ID": session, "STATE_MODEL_DEF": marker},
		Maps:   map[string]map[string]string{partition: {"CURRENT_STATE": marked}},
	}
}
