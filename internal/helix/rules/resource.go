package rules

import (
	"cmp"
	"slices"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/rules/field"
)

// A Resource is the settings in effect for one resource. Each is taken from the
// records that Java's controller looks in, in the order in which it looks.
type Resource struct {
	// Mode is empty for a resource whose ideal state has been dropped.
	Mode    helix.Mode
	Model   string
	Factory string // Empty for the default one.
	Enabled bool

	// Tag, unless it is empty, keeps FULL_AUTO placement to the instances that have it.
	Tag string
	// MaxPerInstance limits the replicas that FULL_AUTO gives one instance, or is Unset.
	MaxPerInstance int
	// Delay is how long a lost or disabled instance keeps its place in FULL_AUTO, or 0.
	Delay time.Duration
	// Priority orders resources under a throttle, the greatest first.
	Priority int

	// Batch has transitions that are alike sent in one message.
	Batch         bool
	BucketSize    int
	PublishesView bool

	fields    Fields // Those of the ideal state.
	config    *helix.Record
	timeouts  map[string]string // The cluster's.
	minActive int
	noData    bool
	// restartDelay stands in for Delay, for an instance that left for a restart.
	restartDelay time.Duration
	// These two are the cluster's.
	onDemand      time.Time
	batchDisabled map[string]string
}

// NewResource works out a resource's settings. Config is its resource config, or nil.
func NewResource(ideal *helix.IdealState, config *helix.Record, cluster Cluster) Resource {
	r := newResource(ideal.Field, config, cluster)
	r.Mode = ideal.Mode()
	r.Model = ideal.Model()
	r.Enabled = ideal.Enabled()
	r.noData = HoldsNoData(ideal)
	if r.IsWAGED() {
		r.followWAGED(cluster)
	}
	return r
}

// DroppedResource is [NewResource] for one whose ideal state is gone. The current
// states of its replicas keep the settings that it takes to drop them.
func DroppedResource(states map[string]*helix.CurrentState, config *helix.Record, cluster Cluster) Resource {
	// Should they differ, the greatest is taken, so that any controller takes the same.
	greatest := func(name string) string {
		var value string
		for _, state := range states {
			value = max(value, state.Field(name))
		}
		return value
	}
	r := newResource(greatest, config, cluster)
	r.Model = greatest(field.Model)
	return r
}

func newResource(fields Fields, config *helix.Record, cluster Cluster) Resource {
	r := Resource{
		Factory:        fields(field.Factory),
		Tag:            fields(field.GroupTag),
		MaxPerInstance: count(fields(field.MaxPartitionsPerInstance)),
		Batch:          cluster.batch || flag(fields(field.BatchMessageMode), false),
		BucketSize:     BucketSize(fields),
		PublishesView:  PublishesView(fields),
		fields:         fields,
		config:         config,
		timeouts:       cluster.timeouts,
		minActive:      Unset,
		batchDisabled:  cluster.batchDisabled,
		onDemand:       cluster.onDemand,
		Priority:       cluster.priority(fields, config),
	}
	r.Delay, r.restartDelay = delays(fields, cluster)
	if config != nil {
		r.minActive = count(config.Simple[field.MinActiveReplicas])
	}
	if r.minActive == Unset {
		r.minActive = count(fields(field.MinActiveReplicas))
	}
	return r
}

// WithoutFields returns the settings without their way to the ideal state's fields. They are
// then fit only to be compared, deeply, with others whose fields are known to be the same.
func (r Resource) WithoutFields() Resource {
	r.fields = nil
	return r
}

// BucketSize returns how many partitions lie in each bucket of a record, or 0 if
// it is not in buckets. Like Java, it takes a value that is no number for none.
func BucketSize(fields Fields) int { return max(count(fields(field.BucketSize)), 0) }

// PublishesView reports whether a resource with these fields has an external view.
func PublishesView(fields Fields) bool { return !flag(fields(field.ExternalViewDisabled), false) }

// Replicas returns how many replicas each partition should have, or Unset. Usable
// is the number of instances that can take one, which the resource may ask for.
func (r Resource) Replicas(model Model, usable int) int {
	if r.FillsEveryInstance(model) {
		return max(usable, 1)
	}
	replicas := count(r.fields(field.Replicas))
	if replicas <= 0 {
		return replicas
	}
	// As in Java, the states that have a number are filled even if that takes more.
	return max(replicas, min(model.fixedPlaces(), usable))
}

// FillsEveryInstance reports whether each partition is to be on all the instances that can
// take it. The ideal state may say so, or the model, by a state with the count N. That
// overrules any number of replicas but 0, which marks a resource that is not set up yet.
func (r Resource) FillsEveryInstance(model Model) bool {
	text := r.fields(field.Replicas)
	onAll := func(state helix.State) bool { return state.Count == helix.AllCandidates }
	return text == field.AnyLiveInstance || (count(text) > 0 && slices.ContainsFunc(model.states, onAll))
}

// MinActive returns how many replicas of a partition must serve, or the fallback
// if no record says. Java's callers differ in that: placement assumes all of them,
// and the check before a stop assumes no minimum.
func (r Resource) MinActive(fallback int) int {
	if r.minActive == Unset {
		return fallback
	}
	return r.minActive
}

// MustStayUp returns how many replicas of a partition a planned stop must leave, out of
// the number that it should have. Unless a record says, that is a majority where a
// majority can spare one, and else the last.
func (r Resource) MustStayUp(replicas int) int {
	fallback := 1
	if replicas >= 3 {
		fallback = replicas/2 + 1
	}
	return max(r.MinActive(fallback), 1)
}

// Obeys reports whether an instance follows a CUSTOMIZED placement that names it. One that
// is not [Assignable] gets no new replica, but keeps one that it has: nothing else would
// take that one's place until the placement is changed.
func Obeys(config *instanceconfig.Config, hasReplica bool) bool {
	return Assignable(config) || (config != nil && hasReplica)
}

// MayUse reports whether an instance is in a group, which with no tag is everyone.
func MayUse(tag string, config *instanceconfig.Config) bool { return tag == "" || config.HasTag(tag) }

// Keeps reports whether FULL_AUTO placement lets an instance keep the resource's replicas
// for good. Any other is to be emptied.
func (r Resource) Keeps(config *instanceconfig.Config) bool {
	return Assignable(config) && MayUse(r.Tag, config)
}

// OnEveryInstance reports whether a preference list stands for all the instances
// that are live and [Assignable], in the order of their names.
func OnEveryInstance(list []string) bool { return len(list) == 1 && list[0] == field.AnyLiveInstance }

// Timeout returns how long a transition may take, or 0 for no limit. As in Java, a
// resource config, once it exists, overrules all else even if it sets no limit. One that
// exists only to give Strand's controller weights does not.
func (r Resource) Timeout(hop helix.Hop) time.Duration {
	var text string
	if r.config != nil && !r.onlyWeighs() {
		text = timeoutIn(r.config.Maps[field.Timeouts], hop)
	} else {
		text = cmp.Or(r.fields(field.TransitionTimeout(hop.From, hop.To)), timeoutIn(r.timeouts, hop))
	}
	return max(duration(text), 0)
}

// timeoutIn finds the entry that fits a transition most closely.
func timeoutIn(timeouts map[string]string, hop helix.Hop) string {
	return cmp.Or(
		timeouts[hop.From+"."+hop.To],
		timeouts["*."+hop.To],
		timeouts[hop.From+".*"],
		timeouts["*.*"],
	)
}

// HasDefaultStrategy reports whether Java's controller would place the resource by
// its default strategy, the only one that is known to leave no instance idle.
func (r Resource) HasDefaultStrategy() bool {
	strategy := r.fields(field.RebalanceStrategy)
	return strategy == "" || strategy == "DEFAULT"
}

// Options returns what the resource asks of Strand's controller alone.
func (r Resource) Options() (Options, error) {
	options, err := ParseOptions(r.fields)
	if r.noData {
		options.Storage = Rebuildable
	}
	return options, err
}

// Wants reports whether a partition of an ideal state should have a replica in some
// such state. Only a CUSTOMIZED ideal state can say that it should not.
func Wants(ideal *helix.IdealState, partition string, such func(state string) bool) bool {
	if ideal.Mode() != helix.Customized {
		return true
	}
	for _, state := range ideal.View().Replicas(partition).All() {
		if such(state) {
			return true
		}
	}
	return false
}
