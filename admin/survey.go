package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/inputs"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/spectator"
)

// Topic returns what a snapshot must have for [CheckConverged] and [CheckStop].
// With resources named, it serves only to check their convergence. It still has every ideal
// state then, since FULL_AUTO resources and those with weights are planned together.
func Topic(resources ...string) spectator.Topic {
	if len(resources) == 0 {
		return inputs.TopicWithViews()
	}
	return spectator.Topics(inputs.TopicWithViews(resources...), inputs.Topic())
}

// readFor reads what it takes to survey the named resources, or else all. That is less than
// [Topic] unless one of them is planned together with others.
func (a *Admin) readFor(ctx context.Context, resources ...string) (*spectator.Snapshot, error) {
	snap, err := a.snapshot(ctx, inputs.TopicWithViews(resources...))
	if err != nil || !lacksOthers(snap, resources) {
		return snap, err
	}
	return a.snapshot(ctx, Topic(resources...))
}

// lacksOthers reports whether some resources are planned together with others that a snapshot does not show.
func lacksOthers(snap *spectator.Snapshot, resources []string) bool {
	return !snap.Has(inputs.Topic()) && inputs.AnyJoint(snap, resources)
}

// A Replica names one instance's copy of a partition.
type Replica struct {
	Resource, Partition, Instance string
}

// A survey is a snapshot, with what is true of it across all resources.
type survey struct {
	snap    *spectator.Snapshot
	cluster *planner.Cluster
	queues  *inputs.Queues
	// hidden says why some live instance's replicas or transitions cannot be known.
	hidden error

	// read holds the resources that have been read, and jointPlans the plans of all that are
	// planned together. That is nil until one of them is asked for.
	read       map[string]*planner.Resource
	jointPlans map[string]*planner.Result
}

func newSurvey(snap *spectator.Snapshot, now time.Time, resources ...string) (*survey, error) {
	if !snap.Has(inputs.TopicWithViews(resources...)) || lacksOthers(snap, resources) {
		return nil, fmt.Errorf("%w: the snapshot lacks a part of the admin's topic", helix.ErrNotReady)
	}
	if snap.Stale() {
		cause := cmp.Or(snap.Err(), helix.ErrUnavailable)
		return nil, fmt.Errorf("%w: the snapshot is stale: %w", helix.ErrNotReady, cause)
	}
	cluster, queues := inputs.ReadCluster(snap, now)
	return &survey{
		snap:    snap,
		cluster: cluster,
		queues:  queues,
		hidden:  hidden(snap, queues),
		read:    map[string]*planner.Resource{},
	}, nil
}

func hidden(snap *spectator.Snapshot, queues *inputs.Queues) error {
	if err := inputs.Hidden(snap); err != nil {
		return err
	}
	for _, id := range snap.LiveInstances().Names() {
		if err := queues.Hidden(id); err != nil {
			return err
		}
	}
	return nil
}

// liveConfig returns an instance's config if it is live and has one, and else nil.
func (s *survey) liveConfig(id string) *instanceconfig.Config {
	if instance := s.cluster.Instances[id]; instance.Live() {
		return instance.Config
	}
	return nil
}

// liveNode returns an instance's live instance, or nil.
func (s *survey) liveNode(id string) *helix.LiveInstance {
	live, _ := s.snap.LiveInstances().Get(id)
	return live
}

// A resource is one resource of a survey, which has an ideal state.
type resource struct {
	*planner.Resource
	*survey
	model   rules.Model
	serving rules.Serving
	view    *helix.View // Nil if there is none.
	// held is the live instances' states, by partition and instance.
	held map[string]map[string]string
	// moving holds the state that each replica with a pending transition is sent to.
	moving map[planner.Replica]string
}

// The reasons why a resource is not surveyed, other than a record's being unreadable.
var (
	errNoIdealState = errors.New("it has no ideal state")
	errTask         = errors.New("it is a job of the Task framework, which has no lasting replicas")
)

// input returns what the planner is given of a resource, but for its pasts.
func (s *survey) input(name string) *planner.Resource {
	if input := s.read[name]; input != nil {
		return input
	}
	input, err := inputs.Resource(s.snap, s.cluster, s.queues, name)
	input.Problem = cmp.Or(err, s.unreadableState(name))
	s.read[name] = input
	return input
}

// unreadableState returns why some instance's current state of a resource cannot be read, or nil.
func (s *survey) unreadableState(resource string) error {
	for _, id := range s.cluster.Names {
		if _, err := s.snap.CurrentStates(id).Get(resource); err != nil && !isMissing(err) {
			return err
		}
	}
	return nil
}

func (s *survey) resource(name string) (*resource, error) {
	input := s.input(name)
	switch err := input.Problem; {
	case input.Settings.IsTask():
		return nil, errTask
	case isMissing(s.snap.IdealStates().Err(name)):
		return nil, errNoIdealState
	case isMissing(err):
		// To the caller, "not found" would mean the resource itself.
		return nil, fmt.Errorf("%w: a record that it needs is missing: %s", helix.ErrBadRecord, err.Error())
	case err != nil:
		return nil, err
	case s.hidden != nil:
		return nil, s.hidden
	}
	view, err := s.snap.ExternalViews().Get(name)
	if err != nil && !isMissing(err) {
		return nil, err
	}

	r := &resource{
		Resource: input,
		survey:   s,
		model:    rules.NewModel(input.Model),
		serving:  rules.NewServing(input.Ideal, input.Model),
		view:     view,
		held:     map[string]map[string]string{},
		moving:   map[planner.Replica]string{},
	}
	for id, reported := range input.States {
		for partition, state := range reported.All() {
			if r.held[partition] == nil {
				r.held[partition] = map[string]string{}
			}
			r.held[partition][id] = state
		}
	}
	for m := range input.Pending.All() {
		if m.MovesFrom(r.state(m.Partition, m.Instance)) {
			r.moving[m.Replica] = m.To
		}
	}
	return r, nil
}

// state returns a replica's state, which is the initial one if none is reported.
func (r *resource) state(partition, id string) string {
	return cmp.Or(r.held[partition][id], r.model.Initial())
}

// disabled reports whether a replica is to be held in the initial state.
func (r *resource) disabled(partition, id string) bool {
	return !r.Settings.Enabled || rules.Disabled(r.liveConfig(id), r.Name, partition)
}

// preference returns the instances that a SEMI_AUTO or pinned partition may use, best first.
func (r *resource) preference(partition string) []string {
	if r.Settings.Mode == helix.FullAuto {
		return r.cluster.Expand(r.Settings.PinnedList(partition))
	}
	return r.cluster.Expand(r.Ideal.Preference(partition))
}

// followsList reports whether an operator's list places a partition now.
func (r *resource) followsList(partition string) bool {
	pinned := r.placesReplicas() && len(r.Settings.PinnedList(partition)) > 0
	return pinned || r.Settings.Mode == helix.SemiAuto
}

func isMissing(err error) bool { return errors.Is(err, helix.ErrNotFound) }

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func union(lists ...[]string) []string {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Compact(all)
}
