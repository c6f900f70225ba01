package config_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/participant/internal/config"
	"github.com/strand/strand/participant/internal/session"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const livePath = "/demo/LIVEINSTANCES/me"

type ignoreFailures struct{}

func (ignoreFailures) Fail(error) {}

// newSession returns a session of a live instance that has a plain config.
func newSession(t *testing.T, env *testenv.Env) *session.Session {
	env.Write("CONFIGS/PARTICIPANT", instanceconfig.New("me"))
	env.Put(livePath, nil)
	cluster := (*core.Cluster)(env.Cluster)
	zk, err := cluster.Link().Connected(testenv.Context(t))
	require.NoError(t, err)
	return session.New(cluster, zk, "me", zap.NewNop(), ignoreFailures{})
}

func settings() config.Settings {
	return config.Settings{Own: helix.NewRecord("me"), Departure: new(config.Departure)}
}

func marked(t *testing.T, env *testenv.Env) bool {
	stored, err := instanceconfig.Get(t.Context(), env.Cluster, "me")
	require.NoError(t, err)
	return stored.NotServing(nil)
}

func TestSetUpMakesOnlyWhatIsMissing(t *testing.T) {
	env := testenv.New(t, "empty-cluster")
	s := newSession(t, env)
	env.Put("/demo/INSTANCES/me/MESSAGES", nil)
	sets := env.Count(helixtest.OpSet)

	ops, err := config.NewKeeper(s, settings()).SetUp(t.Context())
	require.NoError(t, err)
	_, err = s.ZK.Multi(t.Context(), ops...)
	require.NoError(t, err)
	assert.Len(t, env.Children("/demo/INSTANCES/me"), 6)
	assert.Zero(t, sets.Load(), "a config that is right is not written")
}

func TestLoadingDoesNotUndoLeaving(t *testing.T) {
	for _, leaving := range []bool{false, true} {
		env := testenv.New(t, "empty-cluster")
		wanted := settings()
		wanted.WaitsForLoad = true
		keeper := config.NewKeeper(newSession(t, env), wanted)
		require.NoError(t, keeper.Sync(t.Context()))
		require.True(t, marked(t, env))

		wanted.Departure.Hidden.Store(leaving)
		require.NoError(t, keeper.Loaded(testenv.Context(t)))
		assert.Equal(t, leaving, marked(t, env))
		assert.Equal(t, leaving, !keeper.Serving())
	}
}

func TestNothingIsWrittenWithoutTheLiveNode(t *testing.T) {
	env := testenv.New(t, "empty-cluster")
	wanted := settings()
	wanted.Departure.Hidden.Store(true)
	keeper := config.NewKeeper(newSession(t, env), wanted)
	env.Delete(livePath)
	assert.ErrorIs(t, keeper.Sync(t.Context()), helix.ErrNotFound)
	assert.False(t, marked(t, env))
	assert.Len(t, keeper.Watch().Changed, 1, "a failed Sync is left to Run")
}
