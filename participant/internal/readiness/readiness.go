// Package readiness tells when an instance has loaded the replicas that the
// controller gives it. It works those out from the same rules as the controller.
package readiness

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/participant/internal/replica"
	"github.com/strand/strand/spectator"
)

// Working out the requirements costs by their number, and the record of holders changes with
// each batch of a load. So snapshots are taken up less often the more replicas there are.
const (
	restPerReplica = 20 * time.Microsecond
	longestRest    = time.Second
)

// Progress is what a [Check] needs of an executor.Executor.
type Progress interface {
	State(replica.Key) string
	HasNoData(replica.Key) bool
	StateChanged() <-chan struct{}
}

// Handlers tells which resources the application can load at all.
type Handlers interface {
	HandlesModel(model, factory string) bool
}

// A Check is the readiness of one instance. It has no state of its own.
type Check struct {
	// Cluster is only forked. Ideal states can be large, so they must not come by the
	// participant's session, and only the end of a session removes its watches.
	Cluster  *core.Cluster
	Instance string
	// Storage is what the instance declares.
	Storage  rules.Storage
	Handlers Handlers
	Replicas *replica.Table
	Progress Progress
	Log      *zap.Logger
}

// Wait returns nil once each replica that is assigned to the instance is loaded, in
// ERROR, or has nothing to be loaded from. It follows changes of the assignment meanwhile.
func (c Check) Wait(ctx context.Context) error {
	own := (*helix.Cluster)(c.Cluster.Fork())
	defer own.Client().Close()
	listener := spectator.New(own).Listen(
		spectator.Controller(),
		spectator.Records(holders.Dir),
		spectator.IdealStates(),
		spectator.StateModels(),
		spectator.Record(layout.InstanceConfigs.Child(c.Instance)),
	)
	defer listener.Close()
	if err := listener.Start(ctx); err != nil {
		return err
	}
	if _, err := listener.Sync(ctx); err != nil {
		return err
	}

	ctx, cancel := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer cancel()
	changed := concur.NewSignal()
	watcher.Go(func() {
		for range listener.Watch(ctx) {
			changed.Fire()
		}
	})

	return c.follow(ctx, listener, changed)
}

// follow compares the replicas with the newest snapshot, whenever either changes.
func (c Check) follow(ctx context.Context, listener *spectator.Listener, changed concur.Signal) error {
	var (
		snap *spectator.Snapshot
		// waiting is what is left of snap's requirements. Each is dropped once it is
		// met, so that a load of many replicas does not check them many times over.
		waiting []requirement
		read    guards
		// restUntil is when to take up a newer snapshot.
		restUntil time.Time
	)
	for {
		if snap != listener.Snapshot() {
			err := concur.Sleep(ctx, time.Until(restUntil))
			if err != nil {
				return err
			}
			snap, err = c.snapshot(ctx, listener)
			if err != nil {
				return err
			}
			waiting = c.required(snap)
			restUntil = time.Now().Add(min(time.Duration(len(waiting))*restPerReplica, longestRest))
			read = guards{snap: snap, byResource: map[string]guard{}}
			c.Log.Debug("waiting for replicas", zap.Int("assigned", len(waiting)))
		}
		for len(waiting) > 0 {
			settled, err := c.settled(ctx, listener, read, waiting[0])
			if err != nil {
				return err
			}
			if !settled {
				break
			}
			waiting = waiting[1:]
		}
		if len(waiting) == 0 {
			return nil
		}
		select {
		case <-changed:
		case <-c.Progress.StateChanged():
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// settled reports whether there is no point in waiting for a replica any longer.
func (c Check) settled(ctx context.Context, listener *spectator.Listener, read guards, r requirement) (bool, error) {
	if r.metBy(c.Progress.State(r.key)) || c.Progress.HasNoData(r.key) {
		return true, nil
	}
	return c.awaitsHolder(ctx, listener, read, r.key)
}

// otherInstances takes two watches for each instance of the cluster. So it is
// listened to only once some resource depends on it.
func otherInstances() spectator.Topic {
	return spectator.Topics(spectator.LiveInstances(), spectator.InstanceConfigs())
}

// snapshot returns the newest snapshot, with the other instances if they matter.
func (c Check) snapshot(ctx context.Context, listener *spectator.Listener) (*spectator.Snapshot, error) {
	snap := listener.Snapshot()
	if snap.Has(otherInstances()) || !slices.ContainsFunc(c.assignments(snap), assignment.dependsOnOthers) {
		return snap, nil
	}
	listener.Add(otherInstances())
	return listener.Sync(ctx)
}

func (c Check) required(snap *spectator.Snapshot) []requirement {
	live := c.liveConfigs(snap)
	held := map[string][]string{}
	for _, r := range c.Replicas.All() {
		held[r.Resource] = append(held[r.Resource], r.Partition)
	}
	leader, err := snap.Leader()
	keepsHeld := err != nil || rules.GuardsData(leader.Field) // The next leader may be one that does.
	var all []requirement
	for _, a := range c.assignments(snap) {
		a.live = live
		a.held = held[a.resource]
		a.keepsHeld = keepsHeld
		all = append(all, a.required()...)
	}
	return all
}

// assignments returns one for each resource that the application can load, as yet
// without the live instances and the held partitions.
func (c Check) assignments(snap *spectator.Snapshot) []assignment {
	var all []assignment
	for resource, ideal := range snap.IdealStates().All() {
		definition, err := snap.StateModels().Get(ideal.Model())
		factory := cmp.Or(ideal.Field(field.Factory), message.DefaultFactory)
		if err != nil || !c.Handlers.HandlesModel(ideal.Model(), factory) {
			continue
		}
		all = append(all, newAssignment(c.Instance, resource, ideal, definition))
	}
	return all
}

// liveConfigs returns the configs of this instance, and of the other live ones if
// those are listened to.
func (c Check) liveConfigs(snap *spectator.Snapshot) map[string]*instanceconfig.Config {
	configs := map[string]*instanceconfig.Config{}
	if snap.Has(otherInstances()) {
		for instance := range snap.LiveInstances().All() {
			if config, err := snap.InstanceConfigs().Get(instance); err == nil {
				configs[instance] = config
			}
		}
	}
	own, err := snap.Record(layout.InstanceConfigs.Child(c.Instance))
	if err != nil {
		// An instance without a config is given nothing, which would let it serve
		// empty as soon as the config is back. So it goes on waiting as an enabled one.
		own = instanceconfig.New(c.Instance)
	}
	configs[c.Instance] = instanceconfig.Parse(own)
	return configs
}
