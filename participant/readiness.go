package participant

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/spectator"
)

// A duty is a replica that must be loaded before the instance serves.
type duty struct {
	key
	model *helix.StateModel
	// state is the one wanted, or "" for any that the controller assigns.
	state string
	// movable says that the controller may drop the replica in place of loading it.
	movable bool
}

// met reports whether a replica in the given state, "" for none, is as loaded as
// it will get. Waiting for one in ERROR would keep all the others from serving.
func (d duty) met(state string) bool {
	switch state {
	case "":
		return d.movable
	case helix.Error, d.state:
		return true
	}
	return d.state == "" && slices.ContainsFunc(d.model.States(), func(s helix.State) bool {
		return s.Name == state && s.Count != helix.Unassigned
	})
}

// dutiesOf returns what one ideal state asks of an instance. Where the controller
// does the placing, the ideal state does not tell, and the instance goes by the
// partitions that it holds.
func dutiesOf(resource string, ideal *helix.IdealState, model *helix.StateModel, config *instanceconfig.Config, held []string) (duties []duty) {
	if !ideal.Enabled() || !config.Enabled() {
		return nil
	}
	add := func(partition, state string, movable bool) {
		if !config.PartitionDisabled(resource, partition) {
			duties = append(duties, duty{key{resource, partition}, model, state, movable})
		}
	}
	switch ideal.Mode() {
	case helix.Customized:
		for partition, replicas := range ideal.View().All() {
			if state := replicas.State(config.ID()); state != "" && state != model.Initial() && state != helix.Dropped {
				add(partition, state, false)
			}
		}
	case helix.SemiAuto:
		for _, partition := range ideal.Partitions() {
			list := ideal.Preference(partition)
			if hasPlace(model, slices.Index(list, config.ID())) || slices.Contains(list, "ANY_LIVEINSTANCE") && hasPlace(model, math.MaxInt) {
				add(partition, "", false)
			}
		}
	default:
		for _, partition := range held {
			add(partition, "", true)
		}
	}
	return duties
}

// hasPlace reports whether a model has a state for the instance at some position
// of a preference list.
func hasPlace(model *helix.StateModel, position int) bool {
	if position < 0 {
		return false
	}
	for _, s := range model.States() {
		if s.Count < 0 || position < int(s.Count) {
			return true
		}
		position -= int(s.Count)
	}
	return false
}

func (t *term) duties(snap *spectator.Snapshot) (duties []duty) {
	config := instanceconfig.New(t.p.id)
	if r, err := snap.Record(layout.InstanceConfigs.Child(t.p.id)); err == nil {
		config = r
	}
	parsed := instanceconfig.Parse(config)
	held := map[string][]string{}
	for r := range t.p.Replicas() {
		held[r.Resource] = append(held[r.Resource], r.Partition)
	}
	for resource, ideal := range snap.IdealStates().All() {
		model, err := snap.StateModels().Get(ideal.Model())
		f := factory{ideal.Model(), cmp.Or(ideal.Field(message.FieldFactory), message.DefaultFactory)}
		if err == nil && t.p.handlers[f] != nil {
			duties = append(duties, dutiesOf(resource, ideal, model, parsed, held[resource])...)
		}
	}
	return duties
}

// awaitReadiness lets the instance serve once its replicas are loaded.
func (t *term) awaitReadiness() {
	if !t.persist("read the ideal states", t.awaitLoads) || t.writer.flush(t.ctx) != nil {
		return
	}
	t.loading.Store(false)
	if t.persist("mark the instance as serving", func() error {
		_, err := t.syncConfig(t.ctx)
		return err
	}) {
		t.log.Info("replicas are loaded")
		t.p.board.update(func(s *Status) { s.Serving = t.serving() && t.ctx.Err() == nil })
	}
}

func (t *term) awaitLoads() error {
	listener := spectator.New((*helix.Cluster)(t.p.cluster)).Listen(
		spectator.IdealStates(), spectator.StateModels(), spectator.Record(layout.InstanceConfigs.Child(t.p.id)))
	defer listener.Close()
	if err := listener.Start(t.ctx); err != nil {
		return err
	}
	if _, err := listener.Sync(t.ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(t.ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer cancel()
	watcher.Go(func() {
		for range listener.Watch(ctx) {
			t.progress.Fire()
		}
	})

	var (
		snap   *spectator.Snapshot
		duties []duty
	)
	for t.progress.Await(ctx) {
		if newest := listener.Snapshot(); newest != snap {
			snap, duties = newest, t.duties(newest)
			t.log.Debug("waiting for replicas", zap.Int("assigned", len(duties)))
		}
		for len(duties) > 0 && duties[0].met(t.p.State(duties[0].resource, duties[0].partition)) {
			duties = duties[1:]
		}
		if len(duties) == 0 {
			return nil
		}
	}
	return ctx.Err()
}
