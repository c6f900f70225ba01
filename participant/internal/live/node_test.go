package live_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/participant/internal/live"
	"github.com/strand/strand/participant/internal/session"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	livePath  = "/demo/LIVEINSTANCES/me"
	statesDir = "/demo/states"
)

type ignoreFailures struct{}

func (ignoreFailures) Fail(error) {}

func newNode(t *testing.T, env *testenv.Env) *live.Node {
	cluster := (*core.Cluster)(env.Connect(env.Addr()))
	zk, err := cluster.Link().Connected(testenv.Context(t))
	require.NoError(t, err)
	return live.NewNode(session.New(cluster, zk, "me", zap.NewNop(), ignoreFailures{}), nil, nil)
}

func plainClaim() live.Claim {
	return live.Claim{
		SetUp:     func(context.Context) ([]zkconn.Op, error) { return nil, nil },
		StatesDir: zkconn.CreateOp(statesDir, nil, zkconn.Persistent),
	}
}

func TestClaimTellsHowManyStatesWentWithIt(t *testing.T) {
	for _, when := range testenv.Moments {
		t.Run(string(when), func(t *testing.T) {
			env := testenv.New(t, "empty-cluster")
			claim := plainClaim()
			for i := range 5 {
				path := fmt.Sprint(statesDir, "/", i)
				claim.States = append(claim.States, zkconn.CreateOp(path, make([]byte, 400_000), zkconn.Persistent))
			}
			node := newNode(t, env)
			testenv.CutAt(t, env.Server, when, livePath, nil)
			stored, err := node.Claim(testenv.Context(t), claim)
			require.NoError(t, err)
			assert.Equal(t, 2, stored)
			assert.Len(t, env.Children(statesDir), stored)
		})
	}
}

func TestOnlyARaceForTheConfigIsTriedAgain(t *testing.T) {
	env := testenv.New(t, "empty-cluster")
	ctx := testenv.Context(t)
	node := newNode(t, env)
	outdated := []zkconn.Op{zkconn.CheckOp("/demo", 99)}

	claim := plainClaim()
	claim.Conditions = outdated
	_, err := node.Claim(ctx, claim)
	assert.ErrorIs(t, err, helix.ErrConflict)
	assert.Zero(t, env.Owner(livePath))

	claim = plainClaim()
	attempts := 0
	claim.SetUp = func(context.Context) ([]zkconn.Op, error) {
		attempts++
		if attempts < 3 {
			return outdated, nil
		}
		return nil, nil
	}
	_, err = node.Claim(ctx, claim)
	require.NoError(t, err)
	assert.Equal(t, 3, attempts)

	_, err = newNode(t, env).Claim(ctx, plainClaim())
	assert.ErrorIs(t, err, live.ErrDuplicate)
}

// countedLeases always wants renewals.
type countedLeases struct{ renewals int }

func (*countedLeases) WantsRenewals() bool            { return true }
func (*countedLeases) RenewalNeeded() <-chan struct{} { return nil }
func (l *countedLeases) Renew(time.Time)              { l.renewals++ }

func TestAnothersNodeRenewsNoLease(t *testing.T) {
	env := testenv.New(t, "empty-cluster")
	ctx := testenv.Context(t)
	ousted := newNode(t, env)
	_, err := ousted.Claim(ctx, plainClaim())
	require.NoError(t, err)
	env.Delete(livePath)
	env.Delete(statesDir)
	_, err = newNode(t, env).Claim(ctx, plainClaim())
	require.NoError(t, err)

	var leases countedLeases
	assert.ErrorIs(t, ousted.Guard(ctx, &leases), session.ErrEvicted)
	assert.Zero(t, leases.renewals)
	ousted.RecordOffline()
	_, recorded := env.Get("/demo/INSTANCES/me/HISTORY")
	assert.False(t, recorded, "the history is the new holder's")
}
