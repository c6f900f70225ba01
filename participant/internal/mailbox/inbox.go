package mailbox

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/helix/znrecord"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/participant/internal/session"
)

const (
	// Each of our own deletes changes the queue, and listing it costs by its
	// length. So a long queue is listed less often: five times a second at 10,000.
	shortQueue     = 500
	pausePerQueued = 20 * time.Microsecond

	// messagesPerRead is how many messages one request asks for.
	messagesPerRead = 50
)

// An Inbox reads the instance's queue. Messages are not marked as read in
// ZooKeeper, which would cost a write each, so it remembers which it has returned.
//
// One goroutine calls [Inbox.Next], and any may call [Inbox.Forget]. Nothing else
// is locked or called under its lock.
type Inbox struct {
	session  *session.Session
	watch    *session.Watch
	models   *session.Models
	handlers Handlers
	onListed func(length int)

	// lastFetch is when Next last returned messages, or zero before it has.
	lastFetch time.Time

	mu sync.Mutex
	// seen is the messages that were in the last listing, and are not to be read again.
	seen map[string]struct{}
}

// NewInbox returns an inbox that calls onListed with the length of each listing.
func NewInbox(s *session.Session, models *session.Models, handlers Handlers, onListed func(length int)) *Inbox {
	return &Inbox{
		session:  s,
		watch:    session.NewWatch(s.Abs(layout.Messages(s.Instance))),
		models:   models,
		handlers: handlers,
		onListed: onListed,
	}
}

// Watch returns the watch on the queue, which must be told of the session's events.
func (in *Inbox) Watch() *session.Watch { return in.watch }

// Next returns the messages that it has not returned before, oldest first. Each call
// but the first waits for the queue to change, and there may be no new ones even so.
// It fails only when ctx ends or the instance is evicted.
func (in *Inbox) Next(ctx context.Context) ([]*Message, error) {
	if !in.lastFetch.IsZero() {
		in.awaitChange(ctx)
	}
	var messages []*Message
	err := in.session.RetryUntilDone(ctx, "read messages", func() (err error) {
		messages, err = in.fetch(ctx)
		return err
	})
	in.lastFetch = time.Now()
	return messages, err
}

// awaitChange waits for the queue to change and, if it is long, for its pause too.
// The pause is taken in steps, since it shrinks as the queue drains.
func (in *Inbox) awaitChange(ctx context.Context) {
	in.watch.Changed.Await(ctx)
	for ctx.Err() == nil {
		queued := in.countSeen()
		pause := time.Duration(queued) * pausePerQueued
		if queued <= shortQueue || time.Since(in.lastFetch) >= pause {
			return
		}
		_ = concur.Sleep(ctx, shortQueue*pausePerQueued)
	}
}

// Forget lets messages that were deleted or rewritten be read again. A name can
// come back: a controller repeats a relayed message under the same one.
func (in *Inbox) Forget(names []string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, name := range names {
		delete(in.seen, name)
	}
	in.watch.Changed.Fire()
}

// fetch lists the queue and reads what is new. It counts nothing as seen unless it
// succeeds, so it can be repeated.
func (in *Inbox) fetch(ctx context.Context) ([]*Message, error) {
	listing, stat, err := in.session.ZK.ChildrenW(ctx, in.watch.Path)
	if errors.Is(err, helix.ErrNotFound) {
		return nil, session.ErrEvicted
	}
	if err != nil {
		return nil, err
	}
	in.watch.NoteRead(stat)
	in.onListed(len(listing))

	names := in.unseen(listing)
	results, err := in.readAll(ctx, names)
	if err != nil {
		return nil, err
	}
	messages := slices.DeleteFunc(results, func(m *Message) bool { return m == nil })
	if err := in.addDefinitions(ctx, messages); err != nil {
		return nil, err
	}
	in.markSeen(messages)
	slices.SortFunc(messages, func(a, b *Message) int {
		return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Zxid, b.Zxid))
	})
	return messages, nil
}

// readAll returns the message of each name, or nil where that is gone.
func (in *Inbox) readAll(ctx context.Context, names []string) ([]*Message, error) {
	results := make([]*Message, len(names))
	requests := (len(names) + messagesPerRead - 1) / messagesPerRead
	err := concur.ForEach(requests, session.InFlight/messagesPerRead, func(request int) error {
		from := request * messagesPerRead
		to := min(from+messagesPerRead, len(names))
		return in.session.Retry(ctx, func() error { return in.readTogether(ctx, names[from:to], results[from:to]) })
	})
	return results, err
}

func (in *Inbox) readTogether(ctx context.Context, names []string, results []*Message) error {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = core.Join(in.watch.Path, name)
	}
	for i, read := range in.session.ZK.GetMany(ctx, paths) {
		r, err := in.decode(paths[i], read)
		switch {
		case err == nil:
			m := Parse(names[i], read.Stat.Czxid, r)
			if !handles(in.handlers, m) {
				m.dropContent()
			}
			results[i] = m
		case errors.Is(err, helix.ErrNotFound):
			results[i] = nil
		case session.Unusable(err) || errors.Is(err, helix.ErrDenied):
			results[i] = &Message{Node: names[i], Stored: helix.NewRecord(names[i]), Unreadable: true}
			in.session.Log.Warn("a message is unreadable", zap.Error(err))
		default:
			return err
		}
	}
	return nil
}

func (in *Inbox) decode(path string, read zkconn.Read) (*helix.Record, error) {
	if read.Err != nil {
		return nil, read.Err
	}
	return znrecord.Decode(in.session.Cluster.Codec(), path, read.Data)
}

// addDefinitions gives each transition that has a handler its state model.
func (in *Inbox) addDefinitions(ctx context.Context, messages []*Message) error {
	missing := map[string]bool{} // So that a missing model is asked for once in a listing.
	for _, m := range messages {
		handled := m.Type == message.TypeTransition && in.handlers.HandlesModel(m.Model, m.FactoryName())
		if !handled || missing[m.Model] {
			continue
		}
		definition, err := in.models.Get(ctx, m.Model)
		if err != nil {
			return err
		}
		m.Definition = definition
		missing[m.Model] = definition == nil
	}
	return nil
}

// unseen returns the new names in a sorted listing, and forgets those that are gone.
func (in *Inbox) unseen(listing []string) []string {
	in.mu.Lock()
	defer in.mu.Unlock()
	var names []string
	for _, name := range listing {
		if _, seen := in.seen[name]; !seen {
			names = append(names, name)
		}
	}
	stillListed := len(listing) - len(names)
	if len(in.seen) > stillListed {
		maps.DeleteFunc(in.seen, func(name string, _ struct{}) bool {
			_, listed := slices.BinarySearch(listing, name)
			return !listed
		})
	}
	return names
}

func (in *Inbox) markSeen(messages []*Message) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.seen) == 0 { // A map never gives back the memory of a burst.
		in.seen = make(map[string]struct{}, len(messages))
	}
	for _, m := range messages {
		in.seen[m.Node] = struct{}{}
	}
}

func (in *Inbox) countSeen() int {
	in.mu.Lock()
	defer in.mu.Unlock()
	return len(in.seen)
}
