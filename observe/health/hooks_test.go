package health_test

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/strand/strand/admin"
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

// A bench is a cluster with one instance, on which one role has a faulty hook.
type bench struct {
	*helixtest.Cluster
	t         *testing.T
	fault     func()
	logs      *observer.ObservedLogs
	resources int
}

// A role starts on a bench with the fault in its hooks. Works fails unless it still does its job.
type role func(b *bench) (check health.Check, works func())

// roles holds them by the text that names their hook.
var roles = map[string]role{
	"Status hook": func(b *bench) (health.Check, func()) {
		return b.rejoining(helix.Hooks{Status: func(helix.Status) { b.fault() }})
	},
	"Session hook": func(b *bench) (health.Check, func()) {
		return b.rejoining(helix.Hooks{Session: func(helix.SessionEvent) { b.fault() }})
	},
	"Join hook": func(b *bench) (health.Check, func()) {
		return b.serving(participant.Hooks{Join: func(time.Duration, error) { b.fault() }})
	},
	"Transition hook": func(b *bench) (health.Check, func()) {
		return b.serving(participant.Hooks{
			Transition: func(participant.Transition, participant.Outcome, time.Duration) { b.fault() },
		})
	},
	"QueueDepth hook": func(b *bench) (health.Check, func()) {
		return b.serving(participant.Hooks{QueueDepth: func(int) { b.fault() }})
	},
	"Pass hook": func(b *bench) (health.Check, func()) {
		return b.leading(controller.Hooks{Pass: func(controller.Pass) { b.fault() }})
	},
	"Leadership hook": func(b *bench) (health.Check, func()) {
		return b.leading(controller.Hooks{Leadership: func(bool) { b.fault() }})
	},
	"Rebuilt hook":   (*bench).routing,
	"Connected hook": (*bench).federating,
}

func newBench(t *testing.T, fault func()) *bench {
	core, logs := observer.New(zap.ErrorLevel)
	cluster := helixtest.NewCluster(t, helixtest.WithClientOptions(helix.WithLogger(zap.New(core))))
	return &bench{Cluster: cluster, t: t, fault: fault, logs: logs}
}

func (b *bench) start(part interface {
	Start(context.Context) error
	Close() error
}) {
	b.t.Cleanup(func() { assert.NoError(b.t, part.Close()) })
	require.NoError(b.t, part.Start(testenv.Context(b.t)))
}

// loadResource adds a resource, and returns its name once it is served.
func (b *bench) loadResource() string {
	ctx := testenv.Context(b.t)
	b.resources++
	name := fmt.Sprint("db", b.resources)
	err := b.Admin().AddResource(ctx, name, "MasterSlave", helix.FullAuto,
		admin.WithPartitions(1), admin.WithReplicas(1))
	require.NoError(b.t, err)
	require.NoError(b.t, b.WaitConverged(ctx, name))
	return name
}

func (b *bench) rejoining(hooks helix.Hooks) (health.Check, func()) {
	p := newParticipant(must(b.Connect(helix.WithHooks(hooks))))
	b.start(p)
	return health.Participant(p), func() {
		joins := p.Status().Joins
		require.NoError(b.t, b.ExpireSession("a_1"))
		testenv.Eventually(b.t, func() bool { return p.Status().Joins > joins }, "it rejoins")
	}
}

func (b *bench) serving(hooks participant.Hooks) (health.Check, func()) {
	p := newParticipant(b.Helix(), participant.WithHooks(hooks))
	b.start(p)
	return health.Participant(p), func() { b.loadResource() }
}

func (b *bench) leading(hooks controller.Hooks) (health.Check, func()) {
	require.NoError(b.t, b.Controller().Close())
	b.start(newParticipant(b.Helix()))
	c := must(controller.New(b.Helix(), "faulty", controller.WithHooks(hooks)))
	b.start(c)
	return health.Controller(c), func() { b.loadResource() }
}

func (b *bench) routing() (health.Check, func()) {
	b.start(newParticipant(b.Helix()))
	hooks := routing.Hooks{Rebuilt: func(string, string, time.Duration, error) { b.fault() }}
	r := must(routing.New(spectator.New(b.Helix()), routing.WithHooks(hooks)))
	b.start(r)
	return health.Router(r), func() {
		ctx := testenv.Context(b.t)
		request := routing.Request{Table: b.loadResource(), State: "MASTER"}
		isServed := func() bool {
			require.NoError(b.t, r.Sync(ctx))
			return !must(r.Route(ctx, request)).Partial()
		}
		require.True(b.t, isServed())
		err := b.Admin().Allowing(admin.AnyHarm).DisablePartitions(ctx, "a_1", request.Table, request.Table+"_0")
		require.NoError(b.t, err)
		testenv.Eventually(b.t, func() bool { return !isServed() }, "plans follow the view")
	}
}

func (b *bench) federating() (health.Check, func()) {
	hooks := federation.Hooks{Connected: func(string, error) { b.fault() }}
	f := must(federation.New(must(routing.New(spectator.New(b.Helix()))), federation.WithHooks(hooks)))
	b.start(f)
	return health.Federation(f), func() {
		west := federation.Remote{Alias: "west", Cluster: "test", Connect: helixtest.NewCluster(b.t).Server().Addr()}
		require.NoError(b.t, f.SetRemotes(west))
		require.NoError(b.t, f.Wait(testenv.Context(b.t)))
	}
}

// blocker returns a fault that blocks until release is called. Defer that, so that it comes before any Close.
func blocker() (block, release func()) {
	released := make(chan struct{})
	return func() { <-released }, sync.OnceFunc(func() { close(released) })
}

func TestAHookThatPanicsOrExitsIsLoggedAndItsRoleGoesOn(t *testing.T) {
	for name, role := range roles {
		t.Run(name, func(t *testing.T) {
			var calls atomic.Int64
			b := newBench(t, func() {
				if calls.Add(1)%2 == 0 {
					runtime.Goexit()
				}
				panic("oops")
			})
			check, works := role(b)
			works()
			works()
			testenv.Eventually(t, func() bool { return standing(check) == "ready" }, "it is healthy")
			assert.NotZero(t, b.logs.FilterMessage("callback panicked").Len())
		})
	}
}

// The cases have the default patience, so they run side by side, however few the cores.
func TestAHookThatBlocks(t *testing.T) {
	var cases sync.WaitGroup
	defer cases.Wait()
	run := func(name string, f func(*testing.T)) { cases.Go(func() { t.Run(name, f) }) }

	for name, role := range roles {
		run("fails the probes, and freezes nothing/"+name, func(t *testing.T) {
			block, release := blocker()
			defer release()
			check, works := role(newBench(t, block))
			works()
			testenv.Eventually(t, func() bool { return standing(check) == "dead" }, "liveness fails")
			assert.ErrorContains(t, check.Err(), name)
			works()
			release()
			testenv.Eventually(t, func() bool { return standing(check) == "ready" }, "it recovers")
		})
	}

	run("costs a controller the lead, and does not hold up its Close", func(t *testing.T) {
		block, release := blocker()
		defer release()
		hooks := controller.WithHooks(controller.Hooks{Pass: func(controller.Pass) { block() }})
		c := helixtest.NewCluster(t)
		require.NoError(t, c.Controller().Close())
		faulty := must(controller.New(c.Helix(), "faulty", hooks))
		defer faulty.Close()
		require.NoError(t, faulty.Start(testenv.Context(t)))
		standby := must(controller.New(c.Helix(), "standby"))
		defer standby.Close()
		require.NoError(t, standby.Start(testenv.Context(t)))
		testenv.Eventually(t, func() bool { return standby.Status().Leading }, "the other takes over")
		assert.False(t, faulty.Status().Leading)
		assert.ErrorIs(t, faulty.Close(), helix.ErrStuck)
	})
}
