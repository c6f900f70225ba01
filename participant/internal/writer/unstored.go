package writer

import (
	"time"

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
