// Package testenv gives the lower packages' tests a recorded cluster on an
// embedded server, with no controller to change it.
package testenv

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/testkit/recorded"
)

// Patience bounds a wait that should take moments, on however busy a machine.
const Patience = 30 * time.Second

// An Env is the cluster "demo" on a server of its own.
type Env struct {
	*helixtest.Server
	Cluster *helix.Cluster
	t       testing.TB
}

// New loads the named recorded tree.
func New(t testing.TB, tree string, opts ...helix.Option) *Env {
	t.Helper()
	e := &Env{Server: helixtest.NewServer(t), t: t}
	require.NoError(t, e.Load(recorded.Open(tree)))
	e.Cluster = e.Connect(e.Addr(), opts...)
	return e
}

// Connect returns the cluster through a new client of addr.
func (e *Env) Connect(addr string, opts ...helix.Option) *helix.Cluster {
	e.t.Helper()
	client, err := helix.NewClient(addr, opts...)
	require.NoError(e.t, err)
	e.t.Cleanup(func() { require.NoError(e.t, client.Close()) })
	return client.Cluster("demo")
}

// Write stores a record in a directory of the cluster, under its id.
func (e *Env) Write(dir string, r *helix.Record) {
	e.t.Helper()
	json, err := r.MarshalJSON()
	require.NoError(e.t, err)
	e.Put("/demo/"+dir+"/"+r.ID, json)
}

// Count counts the requests of some kinds from now on.
func (e *Env) Count(ops ...helixtest.Op) *atomic.Int64 {
	var count atomic.Int64
	e.Intercept(func(r helixtest.Request) error {
		if slices.Contains(ops, r.Op) {
			count.Add(1)
		}
		return nil
	})
	return &count
}

// Context returns a context that ends with the test, or with patience.
func Context(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	t.Cleanup(cancel)
	return ctx
}

// Eventually waits for a condition.
func Eventually(t testing.TB, condition func() bool, what string) {
	t.Helper()
	require.Eventually(t, condition, Patience, 2*time.Millisecond, what)
}
