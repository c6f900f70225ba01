package writer

import (
	"errors"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
)

// Unstored says, by resource, why some of its states cannot be stored at present. The map
// is not the caller's to change.
func (w *Writer) Unstored() map[string]error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.unstored
}

// UnstoredChanged yields a value, to one receiver, after [Writer.Unstored] has changed.
func (w *Writer) UnstoredChanged() <-chan struct{} { return w.news }

// LeaveRoom is told what an earlier session could not store, before [Writer.Opening]. The entries
// that are carried over are short, so more of them may fit than could ever grow to be loaded.
func (w *Writer) LeaveRoom(unstored map[string]error) {
	for resource, err := range unstored {
		if errors.Is(err, helix.ErrTooLarge) {
			w.edit(w.statePath(resource), func(d *draft) { d.full = true })
		}
	}
}

// settle tells the ledger how a round has gone, and makes known what it cannot store.
func (w *Writer) settle(due round) {
	news := w.ledger.settle(due, w.committer.rejections, time.Now())
	clear(w.committer.rejections)
	if !news {
		return
	}
	unstored := map[string]error{}
	for path, err := range w.ledger.troubles {
		if dir, resource := core.Split(path); dir == w.statesDir {
			unstored[resource] = err
		}
	}
	w.mu.Lock()
	w.unstored = unstored
	w.mu.Unlock()
	w.news.Fire()

	for _, path := range due.attempted {
		if err := w.ledger.troubles[path]; err != nil {
			w.session.WillRetry("store states", err)
		}
	}
}
