package inputs

import (
	"maps"
	"slices"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/history"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/spectator"
)

// offlineSince returns when a lost instance went, from a snapshot that has its
// [spectator.Sessions]. If its history does not say, no controller has noticed yet,
// and the one that does will start the delay then. So that is taken to be now.
func offlineSince(snap *spectator.Snapshot, instance string, now time.Time) time.Time {
	record, err := snap.Record(layout.History(instance))
	if err != nil {
		return now
	}
	if since := history.OfflineSince(record); !since.IsZero() {
		return since
	}
	return now
}

// LastHeld returns what a lost instance reported of a resource, from a snapshot that
// has its [spectator.Sessions]. A session's current states stay in ZooKeeper until the
// next one carries them over, so every reader finds the same answer. What cannot be
// read counts as not held.
//
// Created is when the resource's ideal state was. An earlier report is of another
// resource of that name, which was dropped while the instance was away.
func LastHeld(snap *spectator.Snapshot, instance, resource string, created time.Time) *helix.CurrentState {
	dir := layout.Sessions(instance)
	var sessions []spectator.Set[*helix.Record]
	for _, session := range snap.Records(dir).Names() {
		sessions = append(sessions, snap.Records(dir.Child(session)))
	}
	slices.SortStableFunc(sessions, func(a, b spectator.Set[*helix.Record]) int {
		return a.Stat(resource).Modified.Compare(b.Stat(resource).Modified)
	})

	held := helix.NewRecord(resource)
	for _, session := range sessions {
		state, err := session.Get(resource)
		if err == nil && !session.Stat(resource).Modified.Before(created) {
			maps.Copy(held.Maps, state.Maps)
		}
	}
	return helix.NewCurrentState(held)
}
