//go:build interop

package java

import (
	"context"
	"io"
	"testing"
	"time"
)

// startTimeout leaves room for the first build, which downloads Helix.
const startTimeout = 8 * time.Minute

// NewZooKeeper starts a standalone server for the length of a test.
func NewZooKeeper(tb testing.TB, opts ...Option) *ZooKeeper {
	tb.Helper()
	return startFor(tb, func(ctx context.Context) (*ZooKeeper, error) { return StartZooKeeper(ctx, opts...) })
}

// NewEnsemble starts an ensemble for the length of a test.
func NewEnsemble(tb testing.TB, opts ...Option) *Ensemble {
	tb.Helper()
	return startFor(tb, func(ctx context.Context) (*Ensemble, error) { return StartEnsemble(ctx, opts...) })
}

// NewPeer starts a peer for the length of a test.
func NewPeer(tb testing.TB, zkAddr string, opts ...Option) *Peer {
	tb.Helper()
	return startFor(tb, func(ctx context.Context) (*Peer, error) { return StartPeer(ctx, zkAddr, opts...) })
}

type child interface {
	io.Closer
	Stderr() string
}

func startFor[C child](tb testing.TB, start func(context.Context) (C, error)) C {
	tb.Helper()
	ctx, cancel := context.WithTimeout(tb.Context(), startTimeout)
	defer cancel()
	c, err := start(ctx)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := c.Close(); err != nil {
			tb.Error(err)
		}
		if text := c.Stderr(); tb.Failed() && text != "" {
			tb.Logf("standard error of %T:\n%s", c, text)
		}
	})
	return c
}
