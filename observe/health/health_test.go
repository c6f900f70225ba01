package health_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/strand/strand/controller"
	"github.com/strand/strand/federation"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/observe/health"
	"github.com/strand/strand/participant"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func probe(h http.Handler) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
	return w
}

// standing returns "ready", "live" or "dead".
func standing(check health.Check) string {
	switch {
	case probe(health.Live(check)).Code != http.StatusOK:
		return "dead"
	case probe(health.Ready(check)).Code != http.StatusOK:
		return "live"
	}
	return "ready"
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newParticipant(cluster *helix.Cluster, opts ...participant.Option) *participant.Participant {
	succeed := func(context.Context, participant.Transition) error { return nil }
	opts = append(opts, participant.WithModel("MasterSlave", succeed))
	return must(participant.New(cluster, "a_1", opts...))
}

func TestAnOutageOfZooKeeperFailsNoProbe(t *testing.T) {
	c, ctx := helixtest.NewCluster(t), testenv.Context(t)
	s := spectator.New(c.Helix())
	p := newParticipant(c.Helix())
	l := s.Listen(spectator.LiveInstances())
	r := must(routing.New(s))
	f := must(federation.New(must(routing.New(s))))
	candidate := must(controller.New(c.Helix(), "second"))
	parts := []struct {
		life interface {
			Start(context.Context) error
			Close() error
		}
		check health.Check
	}{
		{p, health.Participant(p)}, {l, health.Listener(l)}, {r, health.Router(r)},
		{f, health.Federation(f)}, {candidate, health.Controller(candidate)},
	}
	for _, part := range parts {
		defer part.life.Close()
		assert.Equal(t, "live", standing(part.check), part.check.Name)
		require.NoError(t, part.life.Start(ctx))
		assert.Equal(t, "ready", standing(part.check), part.check.Name)
	}

	c.Server().Stop()
	testenv.Eventually(t, func() bool {
		return l.Snapshot().Stale() &&
			p.Status().ZooKeeper.Connection == helix.Suspended &&
			candidate.Status().ZooKeeper.Connection == helix.Suspended
	}, "all notice the outage")
	for _, part := range parts {
		assert.Equal(t, "ready", standing(part.check), part.check.Name)
	}

	require.NoError(t, c.Server().Restart())
	for _, part := range parts {
		require.NoError(t, part.life.Close())
		assert.Equal(t, "dead", standing(part.check), part.check.Name)
	}
}

func TestAParticipantIsNotReadyWhileExpiredOrLeaving(t *testing.T) {
	c, ctx := helixtest.NewCluster(t), testenv.Context(t)
	p := newParticipant(c.Helix())
	defer p.Close()
	require.NoError(t, p.Start(ctx))
	check := health.Participant(p)

	admit := c.Server().Intercept(func(r helixtest.Request) error {
		if r.Op == helixtest.OpCreate && r.Path == "/test/LIVEINSTANCES/a_1" {
			return helixtest.ErrDeny
		}
		return nil
	})
	require.NoError(t, c.ExpireSession("a_1"))
	testenv.Eventually(t, func() bool { return standing(check) == "live" }, "it is not ready")
	assert.Contains(t, probe(health.Ready(check)).Body.String(), "not joined")
	admit()
	testenv.Eventually(t, func() bool { return standing(check) == "ready" }, "it rejoins")

	require.NoError(t, p.Leave(ctx, func(context.Context) error {
		assert.Equal(t, "live", standing(check))
		return nil
	}))
}

func TestOnlyARequiredSecondaryBearsOnReadiness(t *testing.T) {
	c := helixtest.NewCluster(t)
	west := federation.Remote{Alias: "west", Cluster: "absent", Connect: c.Server().Addr()}
	f := must(federation.New(must(routing.New(spectator.New(c.Helix()))), federation.WithRemotes(west)))
	defer f.Close()
	require.NoError(t, f.Start(testenv.Context(t)))
	check := health.Federation(f)
	assert.Equal(t, "ready", standing(check))

	west.Required = true
	require.NoError(t, f.SetRemotes(west))
	assert.Equal(t, "live", standing(check))
	assert.Contains(t, probe(health.Ready(check)).Body.String(), "cluster west is unavailable")

	spare := federation.Remote{Alias: "spare", Cluster: "test", Connect: c.Server().Addr(), CopyOf: "west"}
	require.NoError(t, f.SetRemotes(west, spare))
	testenv.Eventually(t, func() bool { return standing(check) == "ready" }, "the copy stands in")
}

func TestAClosedFederationIsDeadWhileItsPrimaryRuns(t *testing.T) {
	c, ctx := helixtest.NewCluster(t), testenv.Context(t)
	primary := must(routing.New(spectator.New(c.Helix())))
	defer primary.Close()
	require.NoError(t, primary.Start(ctx))
	f := must(federation.New(primary))
	require.NoError(t, f.Start(ctx))
	assert.Equal(t, "ready", standing(health.Federation(f)))

	require.NoError(t, f.Close())
	assert.Equal(t, "dead", standing(health.Federation(f)))
	assert.Equal(t, "ready", standing(health.Router(primary)))
}
