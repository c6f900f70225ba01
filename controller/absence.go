package controller

import (
	"context"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/helix/history"
	"github.com/strand/strand/internal/helix/inputs"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/znrecord"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/spectator"
)

// An absence is what is known of a configured instance that is not live. None of it
// is watched, since none of it changes until the instance is back.
type absence struct {
	// since is when this term saw it go, or else what its history says.
	since time.Time
	// recorded says that there is no need to look at its history again.
	recorded bool
	// sessions has the current states that it left behind. It is nil until needed.
	sessions *spectator.Snapshot
	// held keeps what has been decoded of those.
	held map[incarnation]planner.Past
}

// An incarnation tells a resource from an earlier one of the same name.
type incarnation struct {
	resource string
	created  time.Time
}

// noteAbsences finds out when each lost instance went, and returns the writes
// that tell later leaders. A participant that crashes cannot record that itself.
func (t *term) noteAbsences(ctx context.Context) ([]write, error) {
	var unrecorded []*planner.Instance
	for _, name := range t.shared.Names {
		instance := t.shared.Instances[name]
		if instance.Live() || t.opaque[name] != nil {
			continue
		}
		if t.absences[name] == nil {
			t.absences[name] = &absence{}
		}
		if !t.absences[name].recorded {
			unrecorded = append(unrecorded, instance)
		}
	}

	marks := make([][]zkconn.Op, len(unrecorded))
	err := concur.ForEach(len(unrecorded), inFlight, func(i int) error {
		instance := unrecorded[i]
		recorded, mark, err := t.readOfflineTime(ctx, instance.Name)
		if interrupted(ctx, err) {
			return err
		}
		// A history that is missing or corrupt only makes the delay start now.
		a := t.absences[instance.Name]
		a.since = firstKnown(a.since, recorded, t.shared.Now)
		a.recorded = mark == nil
		instance.OfflineSince = a.since
		marks[i] = mark
		return nil
	})
	if err != nil {
		return nil, err
	}

	var writes []write
	for i, mark := range marks {
		if mark != nil {
			writes = append(writes, write{
				about:     subject{instance: unrecorded[i].Name},
				mayBeGone: true,
				prepare:   func(context.Context) ([]zkconn.Op, error) { return mark, nil },
			})
		}
	}
	return writes, nil
}

// firstKnown returns the first of some times that is not zero.
func firstKnown(times ...time.Time) time.Time {
	for _, t := range times {
		if !t.IsZero() {
			return t
		}
	}
	return time.Time{}
}

// readOfflineTime returns when an instance's history says that it went offline. If it
// does not say, it returns the operation that marks it as offline from now.
func (t *term) readOfflineTime(ctx context.Context, instance string) (time.Time, []zkconn.Op, error) {
	path := layout.Abs(t.cluster, layout.History(instance))
	data, stat, err := t.fence.session.Get(ctx, path)
	if err != nil {
		return time.Time{}, nil, err
	}
	record, err := znrecord.DecodeOrNew(t.cluster.Codec(), path, data, instance)
	if err != nil {
		return time.Time{}, nil, err
	}
	if since := history.OfflineSince(record); !since.IsZero() {
		return since, nil, nil
	}
	// It may be back already: a participant goes live, and then clears the mark.
	_, err = t.fence.session.Stat(ctx, layout.Abs(t.cluster, layout.LiveInstances.Child(instance)))
	if !isMissing(err) {
		return time.Time{}, nil, err
	}
	history.NoteOffline(record, t.shared.Now)
	data, err = t.cluster.Codec().Encode(path, record)
	if err != nil {
		return time.Time{}, nil, err
	}
	return time.Time{}, []zkconn.Op{zkconn.SetOp(path, data, stat.Version)}, nil
}

// pasts returns what a resource's plan needs to know of the instances' earlier sessions.
func (t *term) pasts(ctx context.Context, r *planner.Resource) (map[string]planner.Past, error) {
	key := incarnation{resource: r.Name, created: t.snap.IdealStates().Stat(r.Name).Created}
	return t.reader.Pasts(t.snap, &t.shared, r, func(instance string) (planner.Past, error) {
		a := t.absences[instance]
		if a == nil {
			return planner.Past{}, nil // Its live node cannot be read.
		}
		if a.sessions == nil {
			sessions, err := spectator.New((*helix.Cluster)(t.cluster)).Read(ctx, spectator.Sessions(instance))
			if err != nil {
				return planner.Past{}, err
			}
			a.sessions = sessions
			a.held = map[incarnation]planner.Past{}
		}
		if _, decoded := a.held[key]; !decoded {
			a.held[key] = inputs.PastOfLost(a.sessions, instance, r, key.created)
		}
		return a.held[key], nil
	})
}
