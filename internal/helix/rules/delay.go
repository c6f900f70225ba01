package rules

import (
	"strconv"
	"time"

	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/rules/field"
)

// delay returns a resource's rebalance delay. Its own time overrules the
// cluster's, and either of them can switch the delay off.
func delay(ideal Fields, cluster Cluster) time.Duration {
	if !cluster.delayEnabled || !flag(ideal(field.DelayEnabled), true) {
		return 0
	}
	if own := duration(ideal(field.RebalanceDelay)); own >= 0 {
		return own
	}
	return max(cluster.delay, 0)
}

// Delays reports whether an instance keeps its place in the resource for a while
// when it is lost or disabled.
func (r Resource) Delays(config *instanceconfig.Config) bool {
	return r.Delay > 0 && Assignable(config) && flag(config.Field(field.DelayEnabled), true)
}

// AwaitedUntil returns when an instance that is lost or disabled loses its place in
// the resource. It is the zero time if the instance has no place to keep.
// OfflineSince is when it was lost, and the zero time if it is live.
//
// The delay runs from the earlier of being lost and being disabled.
func (r Resource) AwaitedUntil(config *instanceconfig.Config, offlineSince time.Time) time.Time {
	if !r.Delays(config) {
		return time.Time{}
	}
	since := offlineSince
	if disabled, ok := disabledSince(config); ok && (since.IsZero() || disabled.Before(since)) {
		since = disabled
	}
	if since.IsZero() {
		return time.Time{}
	}
	return since.Add(r.Delay)
}

// disabledSince reports false unless the instance is disabled, and its config says when.
func disabledSince(config *instanceconfig.Config) (time.Time, bool) {
	millis, err := strconv.ParseInt(config.Field(field.EnabledTime), 10, 64)
	return time.UnixMilli(millis), roleOf(config).Disabled && err == nil && millis > 0
}
