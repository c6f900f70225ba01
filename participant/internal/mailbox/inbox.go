package mailbox

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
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
	// Each of our own deletes changes the queue, and listing it costs by its length. So once
	// it has been longer than shortQueue, it is followed by events that name each message.
	// Where the server has none, a long queue is listed less often: five times a second at 10,000.
	shortQueue     = 500
	pausePerQueued = 20 * time.Microsecond

	// messagesPerRead is how many messages one request asks for.
	messagesPerRead = 50
)

// An Inbox reads the instance's queue. Messages are not marked as read in
// ZooKeeper, which would cost a write each, so it remembers which it has returned.
//
// One goroutine calls [Inbox.Next], and any may call the other methods.
type Inbox struct {
	session  *session.Session
	models   *session.Models
	handlers Handlers
	onLength func(length int)

	// watch tells when the queue must be listed, and wake when the index may have changed.
	watch *session.Watch
	wake  concur.Signal
	index index

	// followsEvents is whether the session has a recursive watch on the queue.
	followsEvents atomic.Bool
	// lastListing is when the queue was last listed, or zero before it has been.
	lastListing time.Time
}

// NewInbox returns an inbox that calls onLength with the queue's length after each change.
func NewInbox(s *session.Session, models *session.Models, handlers Handlers, onLength func(length int)) *Inbox {
	return &Inbox{
		session:  s,
		models:   models,
		handlers: handlers,
		onLength: onLength,
		watch:    session.NewWatch(s.Abs(layout.Messages(s.Instance))),
		wake:     concur.NewSignal(),
	}
}

// Watch returns the watch on the queue, which must be told of the session's events.
func (in *Inbox) Watch() *session.Watch { return in.watch }

// Notify must be told of the session's events too, for those of single messages.
func (in *Inbox) Notify(e zkconn.Event) {
	// A session ends if its next server cannot restore a recursive watch, and every replica
	// would be reset. The queue is listed after an outage anyway, and is then watched anew.
	if e.Kind == zkconn.SessionSuspended && in.followsEvents.Swap(false) {
		in.session.ZK.UnwatchTree(in.watch.Path)
	}
	dir, name := core.Split(e.Path)
	if dir != in.watch.Path {
		return
	}
	switch e.Kind {
	case zkconn.NodeCreated:
		in.index.created(name)
	case zkconn.NodeDeleted:
		in.index.deleted(name)
	default:
		return
	}
	in.Wake()
}

// Wake ends the wait of [Inbox.Next].
func (in *Inbox) Wake() { in.wake.Fire() }

// Forget is told of messages that we have deleted or rewritten. What is then found under
// their names is returned, unless it has been already.
func (in *Inbox) Forget(names []string) {
	in.index.recheck(names)
	in.Wake()
}

// Repeat has those of some messages returned again that are still in the queue.
func (in *Inbox) Repeat(names []string) {
	for _, name := range names {
		in.index.created(name)
	}
	in.Wake()
}

// Next returns the messages that it has not returned before, oldest first. Each call
// but the first waits for the queue to change, and there may be no new ones even so.
// It fails only when ctx ends or the instance is evicted.
func (in *Inbox) Next(ctx context.Context) ([]*Message, error) {
	if in.lastListing.IsZero() || in.awaitChange(ctx) {
		if err := in.session.RetryUntilDone(ctx, "list messages", func() error { return in.list(ctx) }); err != nil {
			return nil, err
		}
	}
	in.onLength(in.index.len())

	names := in.index.takeToRead()
	var read []*Message
	err := in.session.RetryUntilDone(ctx, "read messages", func() (err error) {
		read, err = in.readAll(ctx, names)
		return err
	})
	if err != nil {
		return nil, err
	}
	messages := in.index.keepNew(names, read)
	if slices.Contains(read, nil) {
		in.onLength(in.index.len())
	}
	slices.SortFunc(messages, func(a, b *Message) int {
		return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Zxid, b.Zxid), cmp.Compare(a.Partition, b.Partition))
	})
	err = in.session.RetryUntilDone(ctx, "read state models", func() error { return in.addDefinitions(ctx, messages) })
	return messages, err
}

// awaitChange waits for the queue to change, and reports whether it must be listed.
func (in *Inbox) awaitChange(ctx context.Context) (mustList bool) {
	select {
	case <-in.watch.Changed:
		mustList = true
	case <-in.wake:
	case <-ctx.Done():
	}
	if in.followsEvents.Load() {
		return mustList
	}
	// Most of what was to be read again has been deleted, which one listing shows.
	if !mustList && !in.index.hasToRead() {
		return false
	}
	in.pause(ctx)
	return true
}

// pause waits for a long queue's next listing. That is done in steps, since the pause
// shrinks as the queue drains.
func (in *Inbox) pause(ctx context.Context) {
	for ctx.Err() == nil {
		queued := in.index.countSettled()
		if queued <= shortQueue || time.Since(in.lastListing) >= time.Duration(queued)*pausePerQueued {
			return
		}
		_ = concur.Sleep(ctx, shortQueue*pausePerQueued)
	}
}

func (in *Inbox) list(ctx context.Context) error {
	// This listing answers every signal that has been fired so far.
	in.watch.Changed.Clear()
	in.wake.Clear()
	children := in.session.ZK.ChildrenW
	if in.followsEvents.Load() {
		children = in.session.ZK.Children
	}
	listing, stat, err := children(ctx, in.watch.Path)
	if errors.Is(err, helix.ErrNotFound) {
		return session.ErrEvicted
	}
	if err != nil {
		return err
	}
	in.watch.NoteRead(stat)
	in.index.listed(listing)
	in.lastListing = time.Now()

	// The listing's own watch tells of whatever comes before the events begin. If they
	// cannot be had, listing goes on.
	if len(listing) > shortQueue && !in.followsEvents.Load() && in.session.ZK.WatchesTrees() {
		in.followsEvents.Store(in.session.ZK.WatchTree(ctx, in.watch.Path) == nil)
	}
	return nil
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
		r, err := in.decode(ctx, paths[i], read)
		switch {
		case err == nil:
			m := Parse(names[i], read.Stat.Czxid, r)
			if !handles(in.handlers, m) {
				m.dropContent()
			}
			m.modified = read.Stat.Mzxid
			results[i] = m
		case errors.Is(err, helix.ErrNotFound):
			results[i] = nil
		case session.Unusable(err) || errors.Is(err, helix.ErrDenied):
			results[i] = &Message{Node: names[i], Stored: helix.NewRecord(names[i]), Unreadable: true}
			results[i].modified = read.Stat.Mzxid
			in.session.Log.Warn("a message is unreadable", zap.Error(err))
		default:
			return err
		}
	}
	return nil
}

func (in *Inbox) decode(ctx context.Context, path string, read zkconn.Read) (*helix.Record, error) {
	if read.Err != nil {
		return nil, read.Err
	}
	return znrecord.Decode(ctx, in.session.Cluster.Codec(), path, read.Data)
}

// addDefinitions gives each transition that has a handler its state model, as that was when the
// message was read or later.
func (in *Inbox) addDefinitions(ctx context.Context, messages []*Message) error {
	if err := in.models.Refresh(ctx); err != nil {
		return err
	}
	missing := map[string]bool{} // So that a missing model is asked for once for all.
	for _, m := range messages {
		handled := m.Type == message.TypeTransition && in.handlers.HandlesModel(m.Model, m.FactoryName())
		if !handled {
			continue
		}
		if !missing[m.Model] {
			definition, err := in.models.Get(ctx, m.Model)
			if err != nil {
				return err
			}
			m.Definition = definition
			missing[m.Model] = definition == nil
		}
		m.modelMissing = m.Definition == nil
	}
	return nil
}
