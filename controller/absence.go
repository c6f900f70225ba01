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
	var unrecorded, undated []string
	for _, name := range t.shared.Names {
		if t.shared.Instances[name].Live() || t.opaque[name] != nil {
			continue
		}
		if t.absences[name] == nil {
			t.absences[name] = &absence{}
		}
		if !t.absences[name].recorded {
			unrecorded = append(unrecorded, name)
		}
		if t.absences[name].since.IsZero() {
			undated = append(undated, name)
		}
	}

	// No read is needed for an instance that this term saw go, so a fail-over waits for none.
	err := concur.ForEach(len(undated), inFlight, func(i int) error { return t.dateAbsence(ctx, undated[i]) })
	if err != nil {
		return nil, err
	}
	var writes []write
	for _, name := range unrecorded {
		t.shared.Instances[name].OfflineSince = t.absences[name].since
		if !t.absences[name].recorded {
			writes = append(writes, t.markOffline(name))
		}
	}
	return writes, nil
}

// dateAbsence reads when an instance went. A history that is missing or corrupt only makes
// the delay start now.
func (t *term) dateAbsence(ctx context.Context, instance string) error {
	since, mark, err := t.readOfflineTime(ctx, instance)
	if interrupted(ctx, err) {
		return err
	}
	if since.IsZero() {
		since = t.shared.Now
	}
	a := t.absences[instance]
	a.since = since
	a.recorded = mark == nil
	return nil
}

// markOffline returns the write that notes a loss in an instance's history, unless that has it.
func (t *term) markOffline(instance string) write {
	prepare := func(ctx context.Context) ([]zkconn.Op, error) {
		_, mark, err := t.readOfflineTime(ctx, instance)
		if interrupted(ctx, err) {
			return nil, err
		}
		return mark, nil
	}
	a := t.absences[instance]
	done := func() { a.recorded = true }
	return write{about: subject{instance: instance}, mayBeGone: true, prepare: prepare, onSuccess: done}
}

// readOfflineTime returns when an instance's history says that it went offline. If it
// does not say, it returns the operation that marks it as offline from now.
func (t *term) readOfflineTime(ctx context.Context, instance string) (time.Time, []zkconn.Op, error) {
	path := layout.Abs(t.cluster, layout.History(instance))
	data, stat, err := t.fence.session.Get(ctx, path)
	if err != nil {
		return time.Time{}, nil, err
	}
	record, err := znrecord.DecodeOrNew(ctx, t.cluster.Codec(), path, data, instance)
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
