package participant

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/helix/warmup"
)

const (
	// Each of our own deletes changes the queue, and listing it costs by its
	// length. So a long queue is listed less often: five times a second at 10,000.
	shortQueue     = 500
	pausePerQueued = 20 * time.Microsecond

	readTogether = 50 // Messages in one request.

	syncInterval = 2 * time.Second
	maxRetries   = 10
)

// seen is the messages in the queue that have been read.
type seen struct {
	mu    sync.Mutex
	names map[string]struct{}
}

// diff returns the new names in a sorted listing, and forgets those that are gone.
func (s *seen) diff(listing []string) (unseen []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range listing {
		if _, ok := s.names[name]; !ok {
			unseen = append(unseen, name)
		}
	}
	if len(s.names) > len(listing)-len(unseen) {
		maps.DeleteFunc(s.names, func(name string, _ struct{}) bool {
			_, present := slices.BinarySearch(listing, name)
			return !present
		})
	}
	return unseen
}

func (s *seen) add(names []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.names) == 0 { // A map never gives back the memory of a burst.
		s.names = make(map[string]struct{}, len(names))
	}
	for _, name := range names {
		s.names[name] = struct{}{}
	}
}

func (s *seen) len() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.names)
}

// forget lets the messages that were deleted or rewritten be read again. An id
// can come back: a controller repeats a relayed message under the same one.
func (t *term) forget(writes []*write) {
	t.seen.mu.Lock()
	defer t.seen.mu.Unlock()
	var forgot bool
	for _, w := range writes {
		if w.message != "" && w.err == nil {
			delete(t.seen.names, w.message)
			forgot = true
		}
	}
	if forgot {
		t.queue.changed.Fire()
	}
}

// intake reads new messages and acts on them.
func (t *term) intake() {
	defer t.reportDepth(0)
	for {
		var batch []*incoming
		if !t.persist("read messages", func() (err error) {
			batch, err = t.fetch()
			return err
		}) {
			return
		}
		listed := time.Now()
		t.act(batch)
		if !t.queue.changed.Await(t.ctx) {
			return
		}
		for n := t.seen.len(); n > shortQueue && time.Since(listed) < time.Duration(n)*pausePerQueued; n = t.seen.len() {
			if concur.Sleep(t.ctx, shortQueue*pausePerQueued) != nil {
				return
			}
		}
	}
}

func (t *term) reportDepth(n int) {
	for _, h := range t.p.hooks {
		if h.QueueDepth != nil {
			h.QueueDepth(n)
		}
	}
}

// fetch returns the messages not read before, oldest first.
func (t *term) fetch() ([]*incoming, error) {
	listing, stat, err := t.session.ChildrenW(t.ctx, t.queue.path)
	if errors.Is(err, helix.ErrNotFound) {
		return nil, errEvicted
	} else if err != nil {
		return nil, err
	}
	t.queue.read.Store(lastChange(stat))
	t.reportDepth(len(listing))

	names := t.seen.diff(listing)
	batch, gone := make([]*incoming, len(names)), make([]bool, len(names))
	if err := concur.ForEach((len(names)+readTogether-1)/readTogether, inFlight/readTogether, func(n int) error {
		from := n * readTogether
		return t.retry(t.ctx, func() error {
			return t.readMessages(names[from:min(from+readTogether, len(names))], batch[from:], gone[from:])
		})
	}); err != nil {
		return nil, err
	}
	batch = slices.DeleteFunc(batch, func(m *incoming) bool { return m == nil })
	if err := t.findModels(batch); err != nil {
		return nil, err
	}
	present := names[:0]
	for i, name := range names {
		if !gone[i] {
			present = append(present, name)
		}
	}
	t.seen.add(present)
	slices.SortFunc(batch, func(a, b *incoming) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.zxid, b.zxid)) })
	return batch, nil
}

// readMessages leaves a nil for each message that is gone or cannot be read.
func (t *term) readMessages(names []string, into []*incoming, gone []bool) error {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = core.Join(t.queue.path, name)
	}
	for i, read := range t.session.GetMany(t.ctx, paths) {
		var r *helix.Record
		err := read.Err
		if err == nil {
			r, err = t.decode(paths[i], read.Data)
		}
		switch into[i], gone[i] = nil, errors.Is(err, helix.ErrNotFound); {
		case err == nil:
			into[i] = newIncoming(names[i], read.Stat.Czxid, r)
		case !unusable(err) && !errors.Is(err, helix.ErrDenied):
			return err
		case !gone[i]:
			t.log.Warn("left an unreadable message in the queue", zap.Error(err))
		}
	}
	return nil
}

func (t *term) findModels(batch []*incoming) (err error) {
	missing := map[string]bool{}
	for _, m := range batch {
		if m.Type != message.TypeTransition || t.p.handlers[m.factory()] == nil || missing[m.Model] {
			continue
		}
		if m.model, err = t.model(t.ctx, m.Model); err != nil {
			return err
		}
		missing[m.Model] = m.model == nil
	}
	return nil
}

// act starts no handler before the whole batch is queued, so that a cancellation
// overtakes a transition that came with it.
func (t *term) act(batch []*incoming) {
	s := situation{settings: &t.p.settings, session: t.name, began: t.began, now: time.Now(), asked: t.p.asks.ours}
	for _, m := range batch {
		switch triage(m, s) {
		case leave:
			t.leave(m)
		case discard:
			t.discard(m)
		case resync:
			t.discard(m)
			t.requestSync(s.now)
		case reject:
			t.reject(m)
		case accept:
			t.accept(m)
		}
	}
	t.p.mu.Lock()
	defer t.p.mu.Unlock()
	t.dispatch()
}

// leave says why a new message stays in the queue. A transition that stays holds
// up its partition for good, so that shows in the status too.
func (t *term) leave(m *incoming) {
	if !message.IsNew(m.record) {
		return
	}
	t.log.Warn("no handler for a message", zap.String("message", m.node), zap.String("type", m.Type), zap.String("model", m.Model))
	if m.Type == message.TypeTransition {
		t.p.board.fail(fmt.Errorf("resource %q needs a handler for state model %q, factory %q", m.Resource, m.Model, m.factory().name))
	}
}

func (t *term) accept(m *incoming) {
	switch m.Type {
	case message.TypeTransition:
		t.queueTransitions(m)
	case message.TypeCancellation:
		t.cancelTransition(m)
	case message.TypeStatusChange:
		t.changeStatus(m)
	case message.TypeReply:
		t.p.asks.deliver(m)
		t.discard(m)
	case warmup.Name:
		t.queueWarmUp(m)
	default:
		t.queueMessage(m)
	}
}

func (t *term) removal(m *incoming) *write {
	return &write{verb: remove, path: core.Join(t.queue.path, m.node), message: m.node}
}

func (t *term) discard(m *incoming) { t.writer.submit(&change{writes: []*write{t.removal(m)}}) }

// reject rewrites the message with one attempt fewer, and so it is read again.
func (t *term) reject(m *incoming) {
	left := m.retries() - 1
	m.record.Simple[message.FieldRetries] = strconv.FormatInt(left, 10)
	if left <= 0 {
		m.record.Simple[message.FieldState] = message.StateUnprocessable
		t.log.Warn("message is unprocessable", zap.String("message", m.node), zap.String("type", m.Type))
	}
	for _, w := range t.encode(overwrite, core.Join(t.queue.path, m.node), m.record) {
		w.message = m.node
		t.writer.submit(&change{writes: []*write{w}})
	}
}

// requestSync has a Java controller read the live instances again.
func (t *term) requestSync(now time.Time) {
	if now.Sub(t.lastSync) < syncInterval {
		return
	}
	t.lastSync = now
	request := message.Message{
		ID: "SESSION-SYNC", Type: message.TypeSessionChange, Source: t.p.id, Target: "ANY", TargetSession: message.Any,
	}
	t.writer.submit(&change{writes: t.encode(post, t.abs(layout.ControllerMessages.Child(request.ID)), request.Record())})
}
