package planner

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
)

// Settings is what a controller takes from the cluster config.
type Settings struct {
	rules.Topology
	Cancellation bool
	TargetViews  bool
	Batch        bool
	// MaxOffline is how many instances may be offline or disabled before the
	// cluster enters maintenance, and ExitOffline how few before it leaves it
	// again. Negative means never.
	MaxOffline, ExitOffline int

	delay        time.Duration
	delayEnabled bool
	timeouts     map[string]string
	throttles    []throttle
}

// ParseSettings reads a cluster config. The error names what was passed over;
// the settings are usable even so.
func ParseSettings(r *helix.Record) (Settings, error) {
	parsed, _ := rules.ParseCluster(r)
	s := Settings{
		Cancellation: r.Bool("STATE_TRANSITION_CANCELLATION_ENABLED", false),
		TargetViews:  r.Bool("TARGET_EXTERNALVIEW_ENABLED", false),
		Batch:        r.Bool("BATCH_MESSAGE_MODE", false),
		MaxOffline:   int(r.Int("MAX_OFFLINE_INSTANCES_ALLOWED", -1)),
		ExitOffline:  int(r.Int("NUM_OFFLINE_INSTANCES_FOR_AUTO_EXIT", -1)),
		delay:        millis(r.Int("DELAY_REBALANCE_TIME", -1)),
		delayEnabled: r.Bool("DELAY_REBALANCE_ENABLED", true) && !r.Bool("DELAY_REBALANCE_DISABLED", false),
		Topology:     parsed.Topology,
		timeouts:     r.Maps["TIMEOUT"],
	}
	var errs []error
	for _, text := range r.Lists["STATE_TRANSITION_THROTTLE_CONFIGS"] {
		if t, err := parseThrottle(text); err != nil {
			errs = append(errs, err)
		} else {
			s.throttles = append(s.throttles, t)
		}
	}
	return s, errors.Join(errs...)
}

// Timeout returns how long a resource's transition may take, or 0 for no limit.
// As in Java, a resource config, once it exists, overrules all else.
func (s Settings) Timeout(r *Resource, hop helix.Hop) time.Duration {
	lookUp := func(timeouts map[string]string) string {
		return cmp.Or(timeouts[hop.From+"."+hop.To], timeouts["*."+hop.To], timeouts[hop.From+".*"], timeouts["*.*"])
	}
	text := cmp.Or(r.Field(hop.From+"-"+hop.To+"_TIMEOUT"), lookUp(s.timeouts))
	if r.Config != nil {
		text = lookUp(r.Config.Maps["TIMEOUT"])
	}
	return max(millis(number(text, 0)), 0)
}

// awaited reports whether an instance that is lost or disabled still keeps its
// place in a FULL_AUTO resource, and until when.
func (c *Cluster) awaited(ideal *helix.IdealState, i *Instance) (until time.Time, ok bool) {
	delay := millis(number(ideal.Field("REBALANCE_DELAY"), -1))
	if delay < 0 {
		delay = c.Settings.delay
	}
	if delay <= 0 || !c.Settings.delayEnabled || isFalse(ideal.Field("DELAY_REBALANCE_ENABLED")) ||
		i.Config == nil || !i.Config.Assignable() || isFalse(i.Config.Field("DELAY_REBALANCE_ENABLED")) {
		return time.Time{}, false
	}
	var since time.Time
	if !i.live() {
		since = i.OfflineSince
	}
	if !i.Config.Enabled() {
		disabled := time.UnixMilli(number(i.Config.Field("HELIX_ENABLED_TIMESTAMP"), 0))
		if since.IsZero() || disabled.Unix() > 0 && disabled.Before(since) {
			since = disabled
		}
	}
	until = since.Add(delay)
	return until, until.After(c.Now)
}

func isFalse(text string) bool { return strings.EqualFold(text, "false") }

func number(text string, fallback int64) int64 {
	n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if err != nil {
		return fallback
	}
	return n
}

// millis saturates, since Java's Long.MAX_VALUE is a common way to say "for ever".
func millis(n int64) time.Duration {
	const century = 100 * 365 * 24 * 3600 * 1000
	return time.Duration(min(max(n, -1), century)) * time.Millisecond
}
