package admin

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/helix/warmup"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/spectator"
)

// Topic returns what a snapshot must have for [CheckConverged] and [CheckStop].
// With resources named, it serves only to check their convergence.
func Topic(resources ...string) spectator.Topic {
	return spectator.Topics(
		spectator.IdealStates(resources...), spectator.ExternalViews(resources...), spectator.StateModels(),
		spectator.CurrentStates(), spectator.Messages(), spectator.InstanceConfigs(),
		spectator.ClusterConfig(), spectator.Controller(), capability.Topic())
}

// A Replica names one instance's copy of a partition.
type Replica struct {
	Resource, Partition, Instance string
}

// A survey is a snapshot, with what is true of it across all resources.
type survey struct {
	snap    *spectator.Snapshot
	members map[string]member // The live instances that have a config.
	live    []string          // Their ids, sorted.
	pending map[Replica]string
	warming map[Replica]bool
	hidden  error
}

type member struct {
	config *instanceconfig.Config
	live   *helix.LiveInstance
}

func newSurvey(snap *spectator.Snapshot, resources ...string) (*survey, error) {
	if !snap.Has(Topic(resources...)) {
		return nil, fmt.Errorf("%w: the snapshot lacks a part of the admin's topic", helix.ErrNotReady)
	}
	if snap.Stale() {
		return nil, fmt.Errorf("%w: the snapshot is stale: %w", helix.ErrNotReady, cmp.Or(snap.Err(), helix.ErrUnavailable))
	}
	s := &survey{snap: snap, members: map[string]member{}, pending: pendingTransitions(snap), warming: map[Replica]bool{}, hidden: hidden(snap)}
	for id, live := range snap.LiveInstances().All() {
		if config, err := snap.InstanceConfigs().Get(id); err == nil {
			s.members[id], s.live = member{config, live}, append(s.live, id)
		}
		for _, r := range snap.Messages(id).All() {
			if r.Simple[message.FieldType] != warmup.Name {
				continue
			}
			if m := message.Parse(r); m.TargetSession == live.Session() {
				s.warming[Replica{m.Resource, m.Partition, id}] = true
			}
		}
	}
	return s, nil
}

// hidden returns why some live instance's replicas or transitions cannot be known.
// A message that is not a record hides nothing, since no participant can run it.
func hidden(snap *spectator.Snapshot) error {
	for _, err := range snap.LiveInstances().Errors() {
		return err
	}
	for _, id := range snap.LiveInstances().Names() {
		if err := snap.CurrentStates(id).Doubt(""); err != nil {
			return err
		}
		for _, err := range snap.Messages(id).Errors() {
			if !errors.Is(err, helix.ErrBadRecord) {
				return err
			}
		}
	}
	return nil
}

// pendingTransitions returns the state that each replica has been sent to. A
// message that the replica's state has outrun is only waiting to be deleted.
func pendingTransitions(snap *spectator.Snapshot) map[Replica]string {
	pending := map[Replica]string{}
	for id, live := range snap.LiveInstances().All() {
		for _, r := range snap.Messages(id).All() {
			m := message.Parse(r)
			if m.Type != message.TypeTransition || m.TargetSession != live.Session() {
				continue
			}
			reported, _ := snap.CurrentStates(id).Get(m.Resource)
			for _, partition := range m.Partitions() {
				state := reported.State(partition)
				if m.From == message.Any || strings.EqualFold(state, m.From) || state == "" && m.To != helix.Dropped {
					pending[Replica{m.Resource, partition, id}] = m.To
				}
			}
		}
	}
	return pending
}

// A resource is one resource of a survey.
type resource struct {
	*survey
	name  string
	ideal *helix.IdealState
	model *helix.StateModel
	view  *helix.View // Nil if there is none.
	// Held is the live instances' states, by partition and instance.
	held     map[string]map[string]string
	assigned map[string]bool // The states that a controller leaves replicas in.
}

// resource returns a [helix.ErrNotFound] only if there is no ideal state.
func (s *survey) resource(name string) (*resource, error) {
	ideal, err := s.snap.IdealStates().Get(name)
	if err != nil {
		return nil, err
	}
	if s.hidden != nil {
		return nil, s.hidden
	}
	r := &resource{survey: s, name: name, ideal: ideal, held: map[string]map[string]string{}, assigned: map[string]bool{}}
	if r.model, err = s.snap.StateModels().Get(ideal.Model()); errors.Is(err, helix.ErrNotFound) {
		return nil, fmt.Errorf("%w: its state model %q is missing", helix.ErrBadRecord, ideal.Model())
	} else if err != nil {
		return nil, err
	}
	for _, state := range r.model.States() {
		r.assigned[state.Name] = state.Count != helix.Unassigned
	}
	if r.view, err = s.snap.ExternalViews().Get(name); zkconn.Ignore(err, helix.ErrNotFound) != nil {
		return nil, err
	}
	for _, id := range s.snap.LiveInstances().Names() {
		reported, err := s.snap.CurrentStates(id).Get(name)
		if zkconn.Ignore(err, helix.ErrNotFound) != nil {
			return nil, err
		}
		for partition, state := range reported.All() {
			if r.held[partition] == nil {
				r.held[partition] = map[string]string{}
			}
			r.held[partition][id] = state
		}
	}
	return r, nil
}

// isTask reports a job of Helix's Task framework, which has no lasting replicas.
func (s *survey) isTask(name string) bool {
	const model = "Task"
	if ideal, err := s.snap.IdealStates().Get(name); err == nil {
		return ideal.Mode() == helix.Task || ideal.Model() == model
	}
	for _, reported := range s.snap.Holders(name) {
		return reported.Field("STATE_MODEL_DEF") == model
	}
	return false
}

// active reports whether a replica in a state is of use to clients.
func (r *resource) active(state string) bool {
	return r.assigned[state] && state != r.model.Initial() && state != helix.Error
}

func (r *resource) publishesView() bool {
	return !strings.EqualFold(r.ideal.Field("EXTERNAL_VIEW_DISABLED"), "true")
}

// disabled reports whether a replica is to be held in the initial state.
func (r *resource) disabled(partition, id string) bool {
	config := r.members[id].config
	return !r.ideal.Enabled() || config != nil && (config.Operation() == instanceconfig.Disable || config.PartitionDisabled(r.name, partition))
}

// inMaintenance reports whether FULL_AUTO replicas stay where they are.
func (s *survey) inMaintenance() bool {
	_, err := s.snap.Record(layout.Maintenance)
	return !errors.Is(err, helix.ErrNotFound)
}

// number returns a numeric field of the ideal state, or fallback if it is unset,
// as Java's -1 also means.
func (r *resource) number(field string, fallback int) int {
	if n, err := strconv.Atoi(r.ideal.Field(field)); err == nil && n >= 0 {
		return n
	}
	return fallback
}

// preference returns the instances that a SEMI_AUTO partition may use, best first.
func (r *resource) preference(partition string) []string {
	list := r.ideal.Preference(partition)
	if slices.Equal(list, []string{anyLiveInstance}) {
		return slices.DeleteFunc(slices.Clone(r.live), func(id string) bool { return !r.members[id].config.Assignable() })
	}
	return list
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func union(lists ...[]string) []string {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Compact(all)
}
