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
