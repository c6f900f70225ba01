package session

import (
	"context"
	"errors"

	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules"
)

// Models reads each state model's definition once in a session. It has no lock:
// the join uses it first, and after that only the goroutine that reads messages.
type Models struct {
	session *Session
	byName  map[string]*rules.Model
}

// NewModels returns a cache that has read nothing.
func NewModels(s *Session) *Models {
	return &Models{session: s, byName: map[string]*rules.Model{}}
}

// Get returns a state model, or nil if the cluster has no usable one of that name.
// Such a model is looked for again the next time.
func (m *Models) Get(ctx context.Context, name string) (*rules.Model, error) {
	if known := m.byName[name]; known != nil {
		return known, nil
	}
	definition, err := helix.Get(ctx, m.session.Store, layout.StateModels.Child(name), helix.ParseStateModel)
	if Unusable(err) || errors.Is(err, helix.ErrDenied) {
		m.session.Log.Warn("state model is missing or unreadable", zap.String("model", name), zap.Error(err))
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	model := rules.NewModel(definition)
	m.byName[name] = &model
	return &model, nil
}
