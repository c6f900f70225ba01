package spectator

import (
	"iter"
	"slices"
	"sync"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/pmap"
)

// A Source is where a [ReplicaTable] takes its replicas from.
type Source struct{ *origin }

type origin struct {
	views helix.Path // Empty for current states.
	topic Topic
}

func newSource(views helix.Path, topic Topic) Source {
	return Source{&origin{views, Topics(InstanceConfigs(), topic)}}
}

// FromExternalViews takes replicas from the external views of the named
// resources, or else of all. It is the usual source.
func FromExternalViews(resources ...string) Source {
	if len(resources) == 0 {
		return allExternalViews
	}
	return newSource(layout.ExternalViews, ExternalViews(resources...))
}

var allExternalViews = newSource(layout.ExternalViews, ExternalViews()) // So that naming it costs nothing.

// FromTargetViews takes replicas from where the controller is taking them.
func FromTargetViews() Source { return newSource(layout.TargetViews, TargetViews()) }

// FromCustomizedViews takes replicas from one type of customized state.
func FromCustomizedViews(stateType string) Source {
	return newSource(layout.CustomizedViews.Child(stateType), CustomizedViews(stateType))
}

// FromCurrentStates takes replicas from the live instances' own reports. It
// needs no controller, but a watch for each resource of each instance.
func FromCurrentStates() Source { return newSource("", CurrentStates()) }

// Replicas is the topic of [Snapshot.Replicas].
func Replicas(source Source) Topic { return source.topic }

// A ReplicaTable tells which instances hold which partitions in which states, as
// Java's RoutingTableProvider does. It leaves out instances that have no config
// or are not routable. It keeps disabled ones, and states such as OFFLINE and
// ERROR: choose by state.
type ReplicaTable struct {
	snap *Snapshot
	*origin
}

// Replicas returns the replica table of one source.
func (s *Snapshot) Replicas(source Source) ReplicaTable { return ReplicaTable{s, source.origin} }

func (s *Snapshot) isRoutable(instance string) bool {
	config, ok := s.InstanceConfigs().lookup(instance)
	return ok && rules.Routable(config)
}

// routableIn returns a function that works out, on its first call, which instances are
// routable. A lookup then costs one probe of a plain map for each replica.
func routableIn(configs pmap.Map[*node]) func() map[string]bool {
	return sync.OnceValue(func() map[string]bool {
		routable := make(map[string]bool, configs.Len())
		for instance, n := range configs.All() {
			routable[instance] = rules.Routable(formOf[instanceconfig.Config](&n.Value))
		}
		return routable
	})
}

func (t ReplicaTable) view(resource string) (view *helix.View) {
	switch t.views {
	case layout.ExternalViews:
		view, _ = t.snap.externalViews.lookup(resource)
	case "":
		if h, ok := t.snap.holders.Get(resource); ok {
			view = h.view()
		}
	default:
		view, _ = newSet(t.snap, t.views, pickView).lookup(resource)
	}
	return view
}

// Resources returns the sorted resources that have a partition in the table.
func (t ReplicaTable) Resources() []string {
	names := newSet(t.snap, t.views, pickView).Names()
	if t.views == "" {
		names = t.snap.Reported()
	}
	return slices.DeleteFunc(names, t.isEmpty)
}

func (t ReplicaTable) isEmpty(resource string) bool {
	for range t.Partitions(resource) {
		return false
	}
	return true
}

// Partitions yields, in order, a resource's partitions that have a replica in
// the table.
func (t ReplicaTable) Partitions(resource string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for partition, replicas := range t.view(resource).All() {
			if t.anyRoutable(replicas) && !yield(partition) {
				return
			}
		}
	}
}

func (t ReplicaTable) anyRoutable(replicas helix.Replicas) bool {
	for instance := range replicas.All() {
		if t.routable(instance) {
			return true
		}
	}
	return false
}

// Replicas yields, in order, the instances of a partition with their states.
func (t ReplicaTable) Replicas(resource, partition string) iter.Seq2[string, string] {
	return func(yield func(instance, state string) bool) {
		for instance, state := range t.view(resource).Replicas(partition).All() {
			if t.routable(instance) && !yield(instance, state) {
				return
			}
		}
	}
}

// Instances yields, in order, the instances that hold a partition in a state. A
// loop over it allocates nothing.
func (t ReplicaTable) Instances(resource, partition, state string) iter.Seq[string] {
	return func(yield func(string) bool) { t.instances(resource, partition, state, yield) }
}

func (t ReplicaTable) instances(resource, partition, state string, yield func(string) bool) {
	replicas := t.view(resource).Replicas(partition)
	for i := range replicas.Len() {
		r := replicas.At(i)
		if r.State == state && t.routable(r.Instance) && !yield(r.Instance) {
			return
		}
	}
}

func (t ReplicaTable) routable(instance string) bool {
	return t.snap.routable()[instance]
}

// Errors returns why the table may lack something: each error names a view,
// current state or config that could not be read, or with [helix.ErrTooLarge] a
// view that was reduced to fit its znode. If the snapshot does not have the
// source's topic, the one error is [helix.ErrNotReady].
func (t ReplicaTable) Errors() []error {
	if !t.snap.Has(t.topic) {
		return []error{helix.ErrNotReady}
	}
	errs := appendErrors(nil, t.snap.InstanceConfigs())
	if t.views != "" {
		views := newSet(t.snap, t.views, pickView)
		for resource, view := range views.All() {
			if err := rules.Reduced(view.Field); err != nil {
				errs = append(errs, views.readError(resource, err))
			}
		}
		return appendErrors(errs, views)
	}
	live := t.snap.LiveInstances()
	errs = appendErrors(errs, live)
	for instance := range live.All() {
		errs = appendErrors(errs, t.snap.CurrentStates(instance))
	}
	return errs
}

func appendErrors[T any](errs []error, s Set[T]) []error {
	for _, err := range s.Errors() {
		errs = append(errs, err)
	}
	return errs
}
