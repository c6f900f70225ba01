package participant

import (
	"context"

	"github.com/strand/strand/participant/internal/config"
	"github.com/strand/strand/participant/internal/readiness"
	"github.com/strand/strand/participant/internal/session"
	"github.com/strand/strand/participant/internal/writer"
)

// A readinessGate lets routers in once a session's replicas are loaded.
type readinessGate struct {
	session *session.Session
	check   readiness.Check
	writer  *writer.Writer
	config  *config.Keeper
	board   *board
}

// run returns nil when it has done that, and fails only if the term ends first.
func (g *readinessGate) run(ctx context.Context) error {
	err := g.session.RetryUntilDone(ctx, "read the ideal states", func() error { return g.check.Wait(ctx) })
	if err != nil {
		return err
	}
	// The states go first, so that no router is let in ahead of them.
	if err := g.writer.Flush(ctx); err != nil {
		return err
	}
	if err := g.config.Loaded(ctx); err != nil {
		return err
	}
	g.session.Log.Info("replicas are loaded")
	// Both are asked under the board's lock, so this cannot undo a Leave or an expiry.
	g.board.update(func(s *Status) { s.Serving = g.config.Serving() && ctx.Err() == nil })
	return nil
}
