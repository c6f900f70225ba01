package controller

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/spectator"
)

const offlineTimeField = "LAST_OFFLINE_TIME"

// An absence is what is known of a configured instance that is not live.
type absence struct {
	lost    time.Time // When this term saw it go, or else what its history says.
	stamped bool      // Whether its history is known to say so.
	// held holds, by resource and partition, what it had. It is read when first needed.
	held map[[2]string]bool
}

// noteAbsences finds out when each lost instance went, and returns the writes
// that tell later leaders. A participant that crashes cannot record that itself.
func (t *term) noteAbsences(ctx context.Context) ([]write, error) {
	stamps := make([][]zkconn.Op, len(t.shared.Names))
	var group errgroup.Group
	group.SetLimit(inFlight)
	for n, name := range t.shared.Names {
		i := t.shared.Instances[name]
		if i.Session != "" || t.opaque[name] != nil {
			continue
		}
		if t.absences[name] == nil {
			t.absences[name] = &absence{}
		}
		a := t.absences[name]
		if a.stamped {
			continue
		}
		group.Go(func() (err error) {
			if stamps[n], err = t.stamp(ctx, name, a); interrupted(ctx, err) {
				return err
			}
			// A history that is missing or corrupt only makes the delay start now.
			if a.lost.IsZero() {
				a.lost = t.shared.Now
			}
			i.OfflineSince, a.stamped = a.lost, stamps[n] == nil
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	var writes []write
	for n, ops := range stamps {
		if ops != nil {
			writes = append(writes, write{
				about: subject{instance: t.shared.Names[n]}, mayBeGone: true,
				prepare: func(context.Context) ([]zkconn.Op, error) { return ops, nil },
			})
		}
	}
	return writes, nil
}

// stamp reads an instance's history, and returns the operation that marks it
// offline unless it is marked.
func (t *term) stamp(ctx context.Context, instance string, a *absence) ([]zkconn.Op, error) {
	path := layout.Abs(t.cluster, layout.History(instance))
	data, stat, err := t.fence.session.Get(ctx, path)
	if err != nil {
		return nil, err
	}
	history, err := t.fence.decode(data, instance)
	if err != nil {
		return nil, err
	}
	if recorded := message.Time(history, offlineTimeField); !recorded.IsZero() {
		if a.lost.IsZero() {
			a.lost = recorded
		}
		return nil, nil
	}
	// It may be back already: a participant goes live, and then clears the mark.
	if _, err := t.fence.session.Stat(ctx, layout.Abs(t.cluster, layout.LiveInstances.Child(instance))); !isMissing(err) {
		return nil, err
	}
	const kept = 20
	now := t.shared.Now.UTC()
	history.Simple[offlineTimeField] = message.Millis(now)
	appendKeeping(history, "OFFLINE", now.Format("2006-01-02T15:04:05:")+now.Format(".000")[1:], kept)
	if data, err = t.cluster.Codec().Encode(path, history); err != nil {
		return nil, err
	}
	return []zkconn.Op{zkconn.SetOp(path, data, stat.Version)}, nil
}

// held reports whether a lost instance had a partition. Its last session's
// current states stay in ZooKeeper, so any leader finds the same answer.
func (t *term) held(ctx context.Context, instance, resource, partition string) (bool, error) {
	a := t.absences[instance]
	if a == nil {
		return false, nil
	}
	if a.held == nil {
		held, err := t.readHeld(ctx, instance)
		if interrupted(ctx, err) {
			return false, err
		}
		a.held = held // What cannot be read is placed anew.
	}
	return a.held[[2]string{resource, partition}], nil
}

func (t *term) readHeld(ctx context.Context, instance string) (map[[2]string]bool, error) {
	held := map[[2]string]bool{}
	sessions, _, err := t.fence.session.Children(ctx, layout.Abs(t.cluster, layout.Sessions(instance)))
	if err != nil {
		return held, err
	}
	for _, session := range sessions {
		dir := layout.Sessions(instance).Child(session)
		snap, err := spectator.New((*helix.Cluster)(t.cluster)).Read(ctx, spectator.Records(dir))
		if err != nil {
			return held, err
		}
		for resource, r := range snap.Records(dir).All() {
			for partition := range r.Maps {
				held[[2]string{resource, partition}] = true
			}
		}
	}
	return held, nil
}
