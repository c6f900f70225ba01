package health_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/observe/health"
	"github.com/strand/strand/participant"
)

func TestAStuckHandlerFailsLivenessUntilItReturns(t *testing.T) {
	c, ctx := helixtest.NewCluster(t), testenv.Context(t)
	gate := make(chan struct{})
	release := sync.OnceFunc(func() { close(gate) })
	var jammed atomic.Bool
	var lastLoad atomic.Pointer[participant.Location]
	handler := func(ctx context.Context, tr participant.Transition) error {
		switch {
		case tr.Partition != "db_0":
		case tr.From == helix.Offline:
			location, err := tr.Locate(ctx)
			lastLoad.Store(&location)
			return err
		case tr.To == helix.Master && !jammed.Swap(true):
			<-gate
		}
		return nil
	}
	p := must(participant.New(c.Helix(), "a_1", participant.WithModel("MasterSlave", handler),
		participant.WithReadiness(), participant.WithStopTimeout(100*time.Millisecond)))
	require.NoError(t, p.Start(ctx))
	defer p.Close()
	defer release()
	require.NoError(t, c.Admin().AddResource(ctx, "db", "MasterSlave", helix.FullAuto,
		admin.WithPartitions(2), admin.WithReplicas(1)))
	leads := func(partition string) bool {
		_, valid := p.Lease("db", partition)
		return valid
	}
	check := health.Participant(p)
	testenv.Eventually(t, func() bool { return jammed.Load() && leads("db_1") }, "a promotion hangs")
	assert.NoError(t, p.Status().Err, "its context lives")

	require.NoError(t, c.ExpireSession("a_1"))
	servesAgain := func() bool { return p.Status().Joins == 2 && p.Status().Serving && leads("db_1") }
	testenv.Eventually(t, servesAgain, "the other replica serves again")
	assert.Equal(t, "dead", standing(check))
	assert.Contains(t, probe(health.Live(check)).Body.String(), "transition SLAVE-MASTER of db_0 in db")
	assert.False(t, leads("db_0"))

	release()
	testenv.Eventually(t, func() bool { return leads("db_0") && standing(check) == "ready" }, "it recovers")
	assert.Equal(t, participant.Location{Current: true}, *lastLoad.Load(), "the only copy is still the current one")
}
