package participant

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/message"
)

const (
	lastOfflineField = "LAST_OFFLINE_TIME"
	historyLength    = 20
	// farewell bounds the last write. The controller makes up for a missing one.
	farewell = time.Second
)

// recordOnline adds the session to the instance's history. An offline time left
// standing would defeat the controller's delayed rebalance.
func (t *term) recordOnline(ctx context.Context) error {
	now := time.Now()
	return t.updateHistory(ctx, "-1", "HISTORY", fmt.Sprintf("{DATE=%s, VERSION=%s, HOST=%s, SESSION=%s, TIME=%s}",
		historyDate(now), layout.HelixVersion, hostname(), t.name, message.Millis(now)))
}

func (t *term) recordOffline() {
	ctx, cancel := context.WithTimeout(context.Background(), farewell)
	defer cancel()
	// Another process may hold the id by now, and then the history is its own.
	if stat, err := t.session.Stat(ctx, t.live.path); err != nil || stat.Owner != t.session.ID() {
		return
	}
	now := time.Now()
	if err := t.updateHistory(ctx, message.Millis(now), "OFFLINE", historyDate(now)); err != nil {
		t.log.Warn("cannot record the time of leaving", zap.Error(err))
	}
}

func (t *term) updateHistory(ctx context.Context, lastOffline, list, entry string) error {
	return t.store.Upsert(ctx, layout.History(t.p.id), func(r *helix.Record) error {
		r.ID, r.Simple[lastOfflineField] = t.p.id, lastOffline
		if entries := r.Lists[list]; !slices.Contains(entries, entry) {
			r.Lists[list] = append(entries[max(len(entries)+1-historyLength, 0):], entry)
		}
		return nil
	})
}

// historyDate is Java's yyyy-MM-dd'T'HH:mm:ss:SSS.
func historyDate(t time.Time) string {
	return strings.Replace(t.UTC().Format("2006-01-02T15:04:05.000"), ".", ":", 1)
}
