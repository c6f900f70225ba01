package session

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/zk/zkconn"
)

// Models reads the state models that a session uses, and watches each for a replacement.
//
// A watch's event comes before any later reply. So after a message has been read,
// [Models.Refresh] finds every change that was made before that message was sent.
//
// The join uses it first, and after that only the goroutine that reads messages. Any
// may call Notify and Watches.
type Models struct {
	session *Session
	// byName keeps a model's last usable definition while it is missing or unreadable, since
	// to replace one may be to delete it and add it again.
	byName   map[string]*rules.Model
	replaced []*rules.Model

	mu      sync.Mutex
	watches map[string]*Watch // By the model's name. Only the one user changes it.
}

// NewModels returns a cache that has read nothing.
func NewModels(s *Session) *Models {
	return &Models{session: s, byName: map[string]*rules.Model{}, watches: map[string]*Watch{}}
}

// Get returns a state model, or nil if the session has seen no usable one of that name.
// Such a model is looked for again the next time.
func (m *Models) Get(ctx context.Context, name string) (*rules.Model, error) {
	if m.byName[name] == nil {
		if err := m.read(ctx, name); err != nil {
			return nil, err
		}
	}
	return m.byName[name], nil
}

// Refresh reads the models that may have changed. It makes no request if none has.
func (m *Models) Refresh(ctx context.Context) error {
	for name, w := range m.watches {
		select {
		case <-w.Changed:
		default:
			continue
		}
		if err := m.read(ctx, name); err != nil {
			w.Changed.Fire()
			return err
		}
	}
	return nil
}

// TakeReplaced returns the definitions that have replaced others, or their absence, since it was last called.
func (m *Models) TakeReplaced() []*rules.Model {
	replaced := m.replaced
	m.replaced = nil
	return replaced
}

// Notify must be told of the session's events. It reports whether a model may have changed.
func (m *Models) Notify(e zkconn.Event) (changed bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, w := range m.watches {
		w.Notify(e)
		changed = changed || len(w.Changed) > 0
	}
	return changed
}

// Watches returns the watches so far, for [Session.Audit].
func (m *Models) Watches() []*Watch {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.watches))
}

func (m *Models) read(ctx context.Context, name string) error {
	lookedBefore := m.watches[name] != nil
	definition, err := m.watchAndGet(ctx, name)
	if Unusable(err) || errors.Is(err, helix.ErrDenied) {
		m.session.Log.Warn("state model is missing or unreadable", zap.String("model", name), zap.Error(err))
		return nil
	}
	if err != nil {
		return err
	}
	known := m.byName[name]
	if known != nil && known.Record().Equal(definition.Record()) {
		return nil
	}
	model := rules.NewModel(definition)
	m.byName[name] = &model
	if lookedBefore { // Even if it was missing then, replicas may have an earlier session's definition.
		m.session.Log.Info("state model has changed", zap.String("model", name))
		m.replaced = append(m.replaced, &model)
	}
	return nil
}

// watchAndGet sets the watch by a request of its own, since a read sets none on a missing node.
func (m *Models) watchAndGet(ctx context.Context, name string) (*helix.StateModel, error) {
	if err := helix.CheckName(name); err != nil {
		return nil, err
	}
	path := layout.StateModels.Child(name)
	w := m.watches[name]
	if w == nil {
		w = NewWatch(m.session.Abs(path))
		m.mu.Lock()
		m.watches[name] = w
		m.mu.Unlock()
	}
	err := m.session.Retry(ctx, func() error {
		stat, err := m.session.ZK.StatW(ctx, w.Path)
		w.NoteRead(stat)
		return zkconn.Ignore(err, helix.ErrNotFound)
	})
	if err != nil {
		return nil, err
	}
	return helix.Get(ctx, m.session.Store, path, helix.ParseStateModel)
}
