package routing

import (
	"slices"
	"strconv"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing/internal/replicas"
	"github.com/strand/strand/spectator"
)

// A resourceBuilder builds a plain resource, from nothing each time.
type resourceBuilder struct {
	name     string
	settings *settings
}

// sources has all state models, since which one is needed is known only once the
// ideal state has been read. They are few, and all resources share their watches.
func (b resourceBuilder) sources() sources {
	return recordSources(viewPaths(b.name)...).withDir(layout.StateModels, spectator.StateModels())
}

func (resourceBuilder) changed(helix.Path) {}
func (resourceBuilder) expiry() time.Time  { return time.Time{} }

func (b resourceBuilder) build(s *state, _ time.Time) (*entry, error) {
	ideal, external, err := readViews(s.snap, b.name)
	if err != nil {
		return nil, err
	}
	model, _ := s.snap.StateModels().Get(ideal.Model()) // Nil unless it can be read.
	r := &Resource{
		name:        b.name,
		model:       model,
		leaderState: rules.LeaderState(model),
		names:       partitionNames(ideal, external),
		partitionOf: b.settings.partitionOf,
	}
	d := &definition{
		name:     b.name,
		selector: pinot.Balanced,
		custom:   b.settings.selectors[pinot.Balanced],
		fixed:    b.settings.fixedReplica,
	}
	instances := replicas.InstancesIn(external)
	addTable := func(state string, accept func(partition, actual string) bool) {
		t := &table{definition: d, disabled: !ideal.Enabled(), external: external, resource: r, state: state}
		t.reduced = reductionOf(b.name, external)
		t.replicas = replicas.InState(r.names, instances, external, accept)
		r.states = append(r.states, t)
	}
	addTable(AnyState, rules.NewServing(ideal, model).Serves)
	for _, state := range statesIn(external) {
		addTable(state, func(_, actual string) bool { return actual == state })
	}
	addTable("", func(_, _ string) bool { return false })

	r.byNumber = slices.Clone(r.states[0].replicas.Online)
	slices.SortFunc(r.byNumber, func(a, b int32) int { return rules.KeyOrder(r.names[a], r.names[b]) })
	return &entry{resource: r}, nil
}

// mostDeclared bounds the partitions that a count alone makes a router name.
const mostDeclared = 1 << 18

// partitionNames returns a resource's partitions, sorted. Keys depend on their number, so
// that must change neither with the external view, which lacks the partitions whose holders
// are down, nor with an ideal state that has lost some of its placements.
func partitionNames(ideal *helix.IdealState, external *helix.View) []string {
	names := ideal.Partitions()
	if len(names) == 0 {
		for name := range external.All() {
			names = append(names, name)
		}
	}
	declared := rules.DeclaredPartitions(ideal)
	if declared <= len(names) || declared > mostDeclared {
		return names
	}
	numbered := make([]string, declared)
	for i := range numbered {
		numbered[i] = ideal.View().Resource() + "_" + strconv.Itoa(i)
	}
	slices.Sort(numbered)
	for _, name := range names {
		if _, found := slices.BinarySearch(numbered, name); !found {
			return names // They are not named as Helix names them, so the rest cannot be guessed.
		}
	}
	return numbered
}

// statesIn returns each state that some replica of a view is in.
func statesIn(view *helix.View) []string {
	var states []string
	for _, replicas := range view.All() {
		for _, state := range replicas.All() {
			if state != "" && !slices.Contains(states, state) {
				states = append(states, state)
			}
		}
	}
	return states
}
