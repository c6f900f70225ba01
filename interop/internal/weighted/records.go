//go:build interop

package weighted

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/rules/field"
)

// Config returns the cluster config. It states no preference and no delay.
func (c Cluster) Config() *helix.Record {
	r := helix.NewRecord("weighted")
	r.Lists[field.CapacityKeys] = c.Shape.Keys
	if c.Shape.Zones > 0 {
		r.Simple[field.TopologyAware] = "true"
		r.Simple[field.Topology] = "/zone/instance"
		r.Simple[field.FaultZoneType] = "zone"
	}
	return r
}

// InstanceConfigs returns the config of each instance, lost or not.
func (c Cluster) InstanceConfigs() (configs []*helix.Record) {
	for _, instance := range c.Instances {
		r := instanceconfig.New(instance.Name)
		if c.Shape.Zones > 0 {
			r.Simple[field.Domain] = "zone=" + instance.Zone + ",instance=" + instance.Name
		}
		for k, key := range c.Shape.Keys {
			r.SetEntry(field.Capacity, key, strconv.Itoa(instance.Capacity[k]))
		}
		configs = append(configs, r)
	}
	return configs
}

// Resources returns the ideal states, and in the same order the resource configs.
func (c Cluster) Resources() (ideals, configs []*helix.Record) {
	for partitions := range slices.Chunk(c.Partitions, c.Shape.Partitions/c.Shape.Resources) {
		ideal := helix.NewRecord(partitions[0].Resource)
		ideal.Simple[field.RebalanceMode] = string(helix.FullAuto)
		ideal.Simple[field.RebalancerClass] = "org.apache.helix.controller.rebalancer.waged.WagedRebalancer"
		ideal.Simple[field.ModelRef] = helix.MasterSlave().Name()
		ideal.Simple[field.Partitions] = strconv.Itoa(len(partitions))
		ideal.Simple[field.Replicas] = strconv.Itoa(Replicas)

		// Helix's setter insists on an entry for other partitions, although there are none.
		config := helix.NewRecord(ideal.ID)
		config.SetEntry(field.PartitionWeights, field.OtherPartitions, c.weightText(partitions[0]))
		for _, partition := range partitions {
			ideal.Lists[partition.Name] = []string{}
			ideal.Maps[partition.Name] = map[string]string{}
			config.SetEntry(field.PartitionWeights, partition.Name, c.weightText(partition))
		}
		ideals = append(ideals, ideal)
		configs = append(configs, config)
	}
	return ideals, configs
}

func (c Cluster) weightText(partition Partition) string {
	var members []string
	for k, key := range c.Shape.Keys {
		members = append(members, fmt.Sprintf("%q:%d", key, partition.Weight[k]))
	}
	return "{" + strings.Join(members, ",") + "}"
}
