package rules

import (
	"strings"
	"time"

	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/rules/field"
)

// DefaultRestartDelay is how long an instance that left for a restart keeps its places,
// where no record gives a rebalance delay.
const DefaultRestartDelay = 5 * time.Minute

// delays returns a resource's rebalance delay, and that after leaving for a restart. Its
// own time overrules the cluster's, and either of them can switch both delays off.
func delays(ideal Fields, cluster Cluster) (always, afterLeaving time.Duration) {
	enabled := flag(ideal(field.DelayEnabled), true) && !flag(ideal(field.DelayDisabled), false)
	if !cluster.delayEnabled || !enabled {
		return 0, 0
	}
	if hasOlderRebalancer(ideal) {
		return 0, DefaultRestartDelay
	}
	if own := duration(ideal(field.RebalanceDelay)); own >= 0 {
		return own, own
	}
	if cluster.delay >= 0 {
		return cluster.delay, cluster.delay
	}
	return 0, DefaultRestartDelay
}

// Delays reports whether an instance keeps its place in the resource for a while
// when it is lost or disabled.
func (r Resource) Delays(config *instanceconfig.Config) bool {
	return r.Delay > 0 && mayBeAwaited(config)
}

func mayBeAwaited(config *instanceconfig.Config) bool {
	return Assignable(config) && flag(config.Field(field.DelayEnabled), true)
}

// AwaitedUntil returns when an instance that is lost or disabled loses its place in
// the resource. It is the zero time if the instance has no place to keep.
// OfflineSince is when it was lost, and the zero time if it is live.
//
// The delay runs from the earlier of being lost and being disabled. It ends early if
// an operator has asked for a rebalance on demand since then.
func (r Resource) AwaitedUntil(config *instanceconfig.Config, offlineSince time.Time) time.Time {
	delay := r.Delay
	if !offlineSince.IsZero() && LeftForRestart(config) {
		delay = r.restartDelay
	}
	if delay == 0 || !mayBeAwaited(config) {
		return time.Time{}
	}
	since := offlineSince
	if roleOf(config).Disabled {
		since = Earliest(since, instant(config.Field(field.EnabledTime)), r.disabledInBatch(config.ID()))
	}
	if since.IsZero() || since.Before(r.onDemand) {
		return time.Time{}
	}
	return since.Add(delay)
}

// disabledInBatch returns when the cluster config says that an instance was disabled, or
// the zero time. Older releases kept that there, as one of "KEY=VALUE,KEY=VALUE".
func (r Resource) disabledInBatch(instance string) time.Time {
	for pair := range strings.SplitSeq(r.batchDisabled[instance], ",") {
		if millis, found := strings.CutPrefix(strings.TrimSpace(pair), field.BatchDisabledTime+"="); found {
			return instant(millis)
		}
	}
	return time.Time{}
}
