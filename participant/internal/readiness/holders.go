package readiness

import (
	"context"
	"slices"

	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/participant/internal/replica"
	"github.com/strand/strand/spectator"
)

// A guard is what keeps Strand's controller from loading one resource's replicas on an
// instance that has no source for them. The zero guard keeps none from being loaded.
type guard struct {
	holders holders.Table
	model   rules.Model
	serving rules.Serving
	// source is where the replicas' states are read.
	source spectator.Source
}

// guardOf reads a resource's guard. A record that cannot be read excuses no replica.
func (c Check) guardOf(snap *spectator.Snapshot, resource string) guard {
	leader, err := snap.Leader()
	if err != nil || !rules.GuardsData(leader.Field) {
		return guard{}
	}
	ideal, err := snap.IdealStates().Get(resource)
	if err != nil {
		return guard{}
	}
	options, err := rules.ParseOptions(ideal.Field)
	if err != nil || options.StorageOn(c.Storage) == rules.Rebuildable {
		return guard{}
	}
	model, err := snap.StateModels().Get(ideal.Model())
	if err != nil {
		return guard{}
	}
	record, err := snap.Records(holders.Dir).Get(resource)
	if err != nil {
		return guard{}
	}
	table, _ := holders.Parse(record)
	source := spectator.FromExternalViews(resource)
	view, _ := snap.ExternalViews().Get(resource) // Nil until it is listened to.
	if !rules.PublishesView(ideal.Field) || rules.Reduced(view.Field) != nil {
		source = spectator.FromCurrentStates()
	}
	return guard{holders: table, model: rules.NewModel(model), serving: rules.NewServing(ideal, model), source: source}
}

// needsSource reports whether an instance can load a partition only from another's copy.
// A current copy that it no longer holds is none.
func (g guard) needsSource(partition, instance string, held bool) bool {
	entry := g.holders[partition]
	if entry.Restored != nil {
		return true // No copy counts until the other instances are back.
	}
	mark := entry.Marks[instance]
	ownDiskWillDo := mark == holders.First || (mark == holders.Current && held)
	return !ownDiskWillDo && (entry.Has(holders.Current) || entry.Has(holders.First))
}

// hasSource reports whether a current copy of a partition serves, or is a first one that
// does and so is about to be current.
func (g guard) hasSource(key replica.Key, replicas spectator.ReplicaTable) bool {
	copies := g.holders[key.Partition].With(holders.Current, holders.First)
	for instance, state := range replicas.Replicas(key.Resource, key.Partition) {
		loaded := g.serving.Serves(key.Partition, state) || (g.model.Leaders() > 0 && g.model.Follows(state))
		if loaded && slices.Contains(copies, instance) {
			return true
		}
	}
	return false
}

// guards holds the guards that have been read from one snapshot.
type guards struct {
	snap       *spectator.Snapshot
	byResource map[string]guard
}

// awaitsHolder reports whether the controller will not load a replica until one of its
// partition's holders is back. The others' states are listened to only once that matters.
func (c Check) awaitsHolder(
	ctx context.Context, listener *spectator.Listener, read guards, key replica.Key,
) (bool, error) {
	g, known := read.byResource[key.Resource]
	if !known {
		g = c.guardOf(read.snap, key.Resource)
		read.byResource[key.Resource] = g
	}
	if !g.needsSource(key.Partition, c.Instance, c.Progress.State(key) != "") {
		return false, nil
	}
	states := spectator.Replicas(g.source)
	if read.snap.Has(states) {
		return !g.hasSource(key, read.snap.Replicas(g.source)), nil
	}
	listener.Add(states)
	_, err := listener.Sync(ctx) // The snapshot that has them brings the question up again.
	return false, err
}
