package spectator

import (
	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/offer"
	"github.com/strand/strand/pinot"
)

// LiveInstances returns the running participants by id.
func (s *Snapshot) LiveInstances() Set[*helix.LiveInstance] {
	return newSet(s, layout.LiveInstances, pickLive)
}

// InstanceConfigs returns the configs by instance id.
func (s *Snapshot) InstanceConfigs() Set[*instanceconfig.Config] {
	return newSet(s, layout.InstanceConfigs, formOf[instanceconfig.Config])
}

// IdealStates returns the ideal states by resource.
func (s *Snapshot) IdealStates() Set[*helix.IdealState] {
	return newSet(s, layout.IdealStates, formOf[helix.IdealState])
}

// ExternalViews returns the external views by resource.
func (s *Snapshot) ExternalViews() Set[*helix.View] {
	return newSet(s, layout.ExternalViews, pickView)
}

// TargetViews returns, by resource, the views that the controller is heading for.
func (s *Snapshot) TargetViews() Set[*helix.View] { return newSet(s, layout.TargetViews, pickView) }

// CustomizedViews returns the views of one type of customized state by resource.
func (s *Snapshot) CustomizedViews(stateType string) Set[*helix.View] {
	return newSet(s, layout.CustomizedViews.Child(stateType), pickView)
}

// StateModels returns the stored state models by name.
func (s *Snapshot) StateModels() Set[*helix.StateModel] {
	return newSet(s, layout.StateModels, formOf[helix.StateModel])
}

// CurrentStates returns what an instance's live session reports, by resource.
// An instance that is not live reports nothing.
func (s *Snapshot) CurrentStates(instance string) Set[*helix.CurrentState] {
	return s.sessionStates(instance, layout.Sessions(instance))
}

// TaskStates is [Snapshot.CurrentStates] for Helix's Task framework.
func (s *Snapshot) TaskStates(instance string) Set[*helix.CurrentState] {
	return s.sessionStates(instance, layout.TaskSessions(instance))
}

func (s *Snapshot) sessionStates(instance string, sessions helix.Path) Set[*helix.CurrentState] {
	live, ok := s.LiveInstances().lookup(instance)
	if !ok {
		return emptySet(s, sessions, pickState)
	}
	return newSet(s, sessions.Child(live.Session()), pickState)
}

// CustomizedStates returns an instance's customized states of one type, by resource.
func (s *Snapshot) CustomizedStates(instance, stateType string) Set[*helix.CurrentState] {
	return newSet(s, layout.CustomizedStates(instance).Child(stateType), pickState)
}

// Leader returns the leading controller. With none, it is [helix.ErrNotFound]. A Strand
// controller that offers its lead to Java's counts as leading until one has taken it.
func (s *Snapshot) Leader() (*helix.LiveInstance, error) {
	return offer.Leader(func(path helix.Path) (*helix.LiveInstance, error) {
		dir, name := core.Split(string(path))
		return newSet(s, helix.Path(dir), pickLive).Get(name)
	})
}

// ClusterConfig returns the cluster's config.
func (s *Snapshot) ClusterConfig() (*helix.Record, error) {
	return s.Records(layout.ClusterConfigs).Get(s.Cluster())
}

// ResourceConfigs returns the resource configs by resource.
func (s *Snapshot) ResourceConfigs() Set[*helix.Record] { return s.Records(layout.ResourceConfigs) }

// HolderRecords returns, by resource, the records of holders that Strand's controller keeps.
// They have a map and a list for each partition, and so the form of an ideal state.
func (s *Snapshot) HolderRecords() Set[*helix.IdealState] {
	return newSet(s, holders.Dir, formOf[helix.IdealState])
}

// Messages returns an instance's queued messages by id.
func (s *Snapshot) Messages(instance string) Set[*helix.Record] {
	return s.Records(layout.Messages(instance))
}

// Property returns one record of the property store.
func (s *Snapshot) Property(path helix.Path) (*helix.Record, error) { return s.Record(property(path)) }

// Properties returns the records in a directory of the property store.
func (s *Snapshot) Properties(dir helix.Path) Set[*helix.Record] { return s.Records(property(dir)) }

// Segments returns the metadata of a Pinot table's segments, by name. What cannot be read of
// one is left unknown, as by [pinot.ParseSegment].
func (s *Snapshot) Segments(table string) Set[*pinot.Segment] {
	return newSet(s, property(pinot.SegmentsDir(table)), formOf[pinot.Segment])
}

// Record returns any watched record by its path within the cluster.
func (s *Snapshot) Record(path helix.Path) (*helix.Record, error) {
	dir, name := core.Split(string(path))
	return s.Records(helix.Path(dir)).Get(name)
}

// Records returns the watched records in any directory of the cluster. Each read
// of one decodes a new copy, which is the caller's to change.
func (s *Snapshot) Records(dir helix.Path) Set[*helix.Record] {
	return Set[*helix.Record]{snap: s, path: string(dir), dir: s.tree.Dir(string(dir)), decode: decoder.record}
}

func pickView(v *value) *helix.View          { return formOf[helix.View](v) }
func pickLive(v *value) *helix.LiveInstance  { return formOf[helix.LiveInstance](v) }
func pickState(v *value) *helix.CurrentState { return formOf[helix.CurrentState](v) }
