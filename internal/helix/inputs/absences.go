package inputs

import (
	"time"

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

// LastHeld returns the partitions of a resource that a lost instance had, from a
// snapshot that has its [spectator.Sessions]. A session's current states stay in
// ZooKeeper until the next one carries them over, so every reader finds the same
// answer. What cannot be read counts as not held, and so is placed anew.
func LastHeld(snap *spectator.Snapshot, instance, resource string) map[string]bool {
	held := map[string]bool{}
	sessions := layout.Sessions(instance)
	for _, session := range snap.Records(sessions).Names() {
		state, err := snap.Records(sessions.Child(session)).Get(resource)
		if err != nil {
			continue
		}
		for partition := range state.Maps {
			held[partition] = true
		}
	}
	return held
}
