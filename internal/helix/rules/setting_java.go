package rules

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules/field"
)

// JavaSettings returns the sorted names of the settings in a record whose values need Java.
// It leaves out those that act only with a [Feature]: the resource, workflow or job that
// brings the feature in is named instead.
func JavaSettings(kind RecordKind, record *helix.Record) []string {
	var resource Resource
	if kind == IdealState {
		// Its simple fields decide, so the partitions need not be indexed.
		ideal := helix.NewIdealState(&helix.Record{ID: record.ID, Simple: record.Simple})
		resource = NewResource(ideal, nil, Cluster{})
	}
	var names []string
	for _, s := range settingsOf(kind) {
		switch {
		case s.refusal != nil && s.refusal(resource) != "":
			names = append(names, s.Name)
		case s.Treatment == NeedsJava && s.OnlyWith == "":
			names = append(names, s.fieldsIn(record)...)
		}
	}
	slices.Sort(names)
	return names
}

// fieldsIn returns the names under which a record has the setting. An empty list or
// map asks for nothing.
func (s Setting) fieldsIn(record *helix.Record) []string {
	prefix, isFamily := strings.CutSuffix(s.Name, "*")
	if isFamily && s.Shape == SimpleField {
		var names []string
		for name := range record.Simple {
			if strings.HasPrefix(name, prefix) {
				names = append(names, name)
			}
		}
		return names
	}
	var present bool
	switch s.Shape {
	case SimpleField:
		_, present = record.Simple[s.Name]
	case ListField:
		present = len(record.Lists[s.Name]) > 0
	case MapField:
		present = len(record.Maps[s.Name]) > 0
	}
	if !present {
		return nil
	}
	return []string{s.Name}
}

// NeedsJava returns an [errors.ErrUnsupported] if only Java's controller can run the
// resource as asked, because Java code chooses its replicas or fills in its messages. A setting of
// the cluster or of an instance is never the reason: a resource is better run without
// that setting than left with no fail-over.
func (r Resource) NeedsJava() error {
	for i := range idealStateSettings {
		refusal := idealStateSettings[i].refusal
		if refusal == nil {
			continue
		}
		if why := refusal(r); why != "" {
			return fmt.Errorf("%w: %s", errors.ErrUnsupported, why)
		}
	}
	return nil
}

// Untouchable is [Resource.NeedsJava], but for the resources of which Java's code chooses
// only the placement. Strand's controller runs those as Java's does in maintenance: their
// replicas stay where they are, and still fail over.
func (r Resource) Untouchable() error {
	if r.Mode == helix.FullAuto && whyRebalancerNeedsJava(r) == "" && !r.PartOfJava() {
		return nil
	}
	return r.NeedsJava()
}

// PartOfJava reports a job or a queue that Java's controller keeps for its own work. Even its
// view is not Strand's to write.
func (r Resource) PartOfJava() bool { return r.IsTask() || whyModelNeedsJava(r) != "" }

// The state models that are parts of Java's controller.
const (
	taskModel      = "Task"
	schedulerModel = "SchedulerTaskQueue"
)

const ofTaskFramework = "it belongs to the Task framework"

// IsTask reports a job of Helix's Task framework, which has no lasting replicas.
func (r Resource) IsTask() bool { return r.Mode == helix.Task || r.Model == taskModel }

func whyModelNeedsJava(r Resource) string {
	switch {
	case r.Model == taskModel:
		return ofTaskFramework
	case strings.EqualFold(r.Model, schedulerModel):
		return "it is a queue of Java's message scheduler"
	default:
		return ""
	}
}

func whyModeNeedsJava(r Resource) string {
	switch r.Mode {
	case helix.Task:
		return ofTaskFramework
	case helix.UserDefined:
		return r.needsRebalancer()
	default:
		return ""
	}
}

func (r Resource) needsRebalancer() string {
	return fmt.Sprintf("it needs the Java rebalancer %q", r.fields(field.RebalancerClass))
}

// The packages of Helix's own rebalancers and strategies.
const (
	helixRebalancers = "org.apache.helix.controller.rebalancer."
	helixStrategies  = helixRebalancers + "strategy."
	wagedRebalancer  = helixRebalancers + "waged.WagedRebalancer"
)

func whyRebalancerNeedsJava(r Resource) string {
	if r.Mode != helix.FullAuto || r.hasPlainRebalancer() || r.IsWAGED() {
		return "" // SEMI_AUTO and CUSTOMIZED load no class.
	}
	return r.needsRebalancer()
}

// hasPlainRebalancer reports a rebalancer that leaves placement to the resource's strategy.
func (r Resource) hasPlainRebalancer() bool {
	switch r.fields(field.RebalancerClass) {
	case "", helixRebalancers + "DelayedAutoRebalancer", helixRebalancers + "AutoRebalancer":
		return true
	default:
		return false
	}
}

// strategy returns the class by which Java would place the resource. It is "" for
// the default, and where no strategy is used.
func (r Resource) strategy() string {
	if r.Mode != helix.FullAuto || !r.hasPlainRebalancer() {
		return ""
	}
	class := r.fields(field.RebalanceStrategy)
	if strings.EqualFold(class, "DEFAULT") || class == helixStrategies+"AutoRebalanceStrategy" {
		return ""
	}
	return class
}

// crushStrategies spread replicas over zones in proportion to instances' weights.
var crushStrategies = []string{
	helixStrategies + "CrushRebalanceStrategy",
	helixStrategies + "CrushEdRebalanceStrategy",
	helixStrategies + "MultiRoundCrushRebalanceStrategy",
	helixStrategies + "ConstraintRebalanceStrategy",
}

// whyStrategyNeedsJava accepts the strategies that promise only an even spread, as Strand's
// placement does. Helix's other two keep to a cap that all resources share.
func whyStrategyNeedsJava(r Resource) string {
	class := r.strategy()
	if class == "" || slices.Contains(crushStrategies, class) {
		return ""
	}
	return fmt.Sprintf("it needs the Java strategy %q", class)
}
