package rules

import (
	"math"
	"strconv"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules/field"
)

// balancing is the settings that hold back the moves of FULL_AUTO resources.
type balancing struct {
	errorThreshold int
	// extraReplicas is the limit of the throttle for each partition, or Unset.
	extraReplicas int
	priorityField string
}

func parseBalancing(config *helix.Record, throttles []Throttle) balancing {
	b := balancing{
		errorThreshold: errorThreshold(config),
		extraReplicas:  Unset,
		priorityField:  config.Simple[field.PriorityField],
	}
	for _, throttle := range throttles {
		limitsMoves := throttle.Scope == PerPartition && throttle.kind == loadBalance
		if limitsMoves && (b.extraReplicas == Unset || throttle.Limit < b.extraReplicas) {
			b.extraReplicas = throttle.Limit
		}
	}
	return b
}

// errorThreshold takes the newer of two fields. Java reads 0 in the older one as unset.
func errorThreshold(config *helix.Record) int {
	if threshold := count(config.Simple[field.ErrorThreshold]); threshold != Unset {
		return threshold
	}
	return max(count(config.Simple[field.OldErrorThreshold]), 1)
}

// HaltsMoves reports whether a resource stops moving replicas that serve, while so many of
// its partitions have one in ERROR. Whatever made those fail may do the same to a new one.
func (b balancing) HaltsMoves(failedPartitions int) bool { return failedPartitions > b.errorThreshold }

// ExtraReplicas returns how many replicas a partition may have beyond its count while it
// moves, or Unset. That is all that a throttle with the scope PARTITION means in Helix.
func (b balancing) ExtraReplicas() int { return b.extraReplicas }

// priority reads the field that the cluster names, from the resource config before the
// ideal state. A resource with no number there comes last.
func (b balancing) priority(ideal Fields, config *helix.Record) int {
	if b.priorityField == "" {
		return 0
	}
	text := ideal(b.priorityField)
	if config != nil && config.Simple[b.priorityField] != "" {
		text = config.Simple[b.priorityField]
	}
	priority, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil {
		return math.MinInt
	}
	return priority
}

// PinnedList returns the preference list by which a resource config overrules the
// placement of a FULL_AUTO partition. An empty one pins nothing, and so drops nothing.
func (r Resource) PinnedList(partition string) []string {
	if r.config == nil || r.Mode != helix.FullAuto || hasOlderRebalancer(r.fields) {
		return nil
	}
	return r.config.Lists[partition]
}

// hasOlderRebalancer reports whether an ideal state names the rebalancer that came before
// delays and pinned lists, and knows neither.
func hasOlderRebalancer(ideal Fields) bool {
	return ideal(field.RebalancerClass) == "org.apache.helix.controller.rebalancer.AutoRebalancer"
}
