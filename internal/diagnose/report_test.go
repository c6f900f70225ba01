package diagnose_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/diagnose"
	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/spectator"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func examine(t *testing.T, env *testenv.Env, now time.Time) *diagnose.Report {
	t.Helper()
	l := spectator.New(env.Cluster).Listen(diagnose.Topic())
	defer l.Close()
	require.NoError(t, l.Start(testenv.Context(t)))
	return diagnose.Cluster(l.Snapshot(), now)
}

func summaries(r *diagnose.Report) (lines []string) {
	for _, p := range r.Problems {
		lines = append(lines, fmt.Sprintf("%v: %s", p.Severity, p.Summary))
	}
	return lines
}

func TestAReplicaThatNoRouterListsServesNothing(t *testing.T) {
	env := testenv.New(t, "master-slave-semi-auto")
	setAside := instanceconfig.SetOperation(instanceconfig.Unknown, instanceconfig.ByAdmin, "")
	require.NoError(t, instanceconfig.Update(testenv.Context(t), env.Cluster, "server-1_12000", setAside))

	report := examine(t, env, time.Now())
	require.Equal(t, diagnose.NoTopState, report.Problems[0].Kind, summaries(report))
}

func TestClustersRecordedFromJava(t *testing.T) {
	for tree, want := range map[string][]string{
		"bucketized":                nil,
		"compressed":                nil,
		"leader-standby-semi-auto":  nil,
		"master-slave-semi-auto":    nil,
		"online-offline-customized": nil,
		"empty-cluster":             {"critical: no controller leads, so nothing fails over"},
		"error-replica":             {"warning: cache has 1 replica in ERROR"},
		"maintenance":               {"warning: the cluster is in maintenance: rack move"},
		"message-dropped":           {"warning: cache has not converged"},
		"session-3-down": {
			"critical: db has 2 partitions with no active replica",
			"warning: server-1_12000 is offline",
			"warning: server-2_12000 is offline",
			"warning: db has not converged",
		},
	} {
		t.Run(tree, func(t *testing.T) {
			assert.Equal(t, want, summaries(examine(t, testenv.New(t, tree), time.Now())))
		})
	}
}

func TestAHealthyClusterIsDescribed(t *testing.T) {
	r := examine(t, testenv.New(t, "master-slave-semi-auto"), time.Now())
	assert.Equal(t, diagnose.OK, r.Health)
	assert.Equal(t, "controller-1", r.Leader)
	assert.Equal(t, 3, r.Live())
	assert.Equal(t, 4, r.Instances[0].Replicas)
	assert.Equal(t, []diagnose.Resource{{
		Name: "db", Model: "MasterSlave", Mode: helix.SemiAuto, Enabled: true, Partitions: 4, Converged: true,
		States: map[string]int{helix.Master: 4, helix.Slave: 8},
	}}, r.Resources)
	text, err := json.Marshal(r)
	require.NoError(t, err)
	assert.Contains(t, string(text), `"health":"ok"`)
	assert.Contains(t, string(text), `"problems":[]`)
}

func TestALostMasterCountsThoughTheViewStillShowsIt(t *testing.T) {
	env := testenv.New(t, "master-slave-semi-auto")
	env.Put("/demo/CONTROLLER/PAUSE", []byte(`{"id":"pause","simpleFields":{"REASON":"audit"}}`))
	env.Delete("/demo/LIVEINSTANCES/server-2_12000")
	r := examine(t, env, time.Now())
	assert.Equal(t, []string{
		"critical: db has 1 partition with no MASTER",
		"warning: the cluster is paused, so nothing fails over: audit",
		"warning: server-2_12000 is offline",
		"warning: db has not converged",
	}, summaries(r))
	assert.Equal(t, 1, r.Resources[0].Unserved)
	assert.Equal(t, diagnose.Critical, r.Resources[0].Health)
}

func TestMessagesAreStuckOnlyAfterAWhile(t *testing.T) {
	env := testenv.New(t, "message-user-defined")
	assert.Empty(t, examine(t, env, time.Now()).Problems)
	r := examine(t, env, time.Now().Add(diagnose.StuckAfter))
	assert.Equal(t, []string{"warning: server-2_12000 has had 1 message for over a minute"}, summaries(r))
	assert.Contains(t, r.Problems[0].Examples[0], "PING")
}

func TestInstancesSetAsideAreOnlyNoted(t *testing.T) {
	lines := summaries(examine(t, testenv.New(t, "instance-configs"), time.Now()))
	assert.Contains(t, lines, "notice: server-1_12000 is offline, disabled")
	assert.Contains(t, lines, "notice: server-4_12000 is offline, evacuating")
	assert.NotContains(t, lines, "warning: server-1_12000 is offline")
}

func TestAnUnreadableRecordIsNamedAndProvesNoOutage(t *testing.T) {
	env := testenv.New(t, "master-slave-semi-auto")
	sessions := "/demo/INSTANCES/server-1_12000/CURRENTSTATES"
	path := sessions + "/" + env.Children(sessions)[0] + "/db"
	env.Put(path, []byte("{"))
	r := examine(t, env, time.Now())
	assert.Equal(t, []string{"warning: 1 record cannot be read", "warning: db has not converged"}, summaries(r))
	assert.Contains(t, r.Problems[0].Examples[0], path)
}

func TestAViewThatWouldTakeTooMuchMemoryIsNamed(t *testing.T) {
	env := testenv.New(t, "master-slave-semi-auto")
	const path = "/demo/EXTERNALVIEW/bomb"
	env.Put(path, testenv.Gzip([]byte(`{"simpleFields":{"a":"`+strings.Repeat("x", 2<<20)+`"}}`)))
	r := examine(t, env, time.Now())
	assert.Equal(t, []string{"warning: 1 record cannot be read", "warning: bomb has not converged"}, summaries(r))
	assert.Contains(t, r.Problems[0].Examples[0], path)
	assert.Contains(t, r.Problems[0].Examples[0], "bytes of memory")
}

func TestBlockersAndHolds(t *testing.T) {
	env, ctx := testenv.New(t, "master-slave-semi-auto"), testenv.Context(t)
	require.NoError(t, instanceconfig.Update(ctx, env.Cluster, "server-1_12000", func(r *helix.Record) error {
		r.Simple["pinotVersion"] = "1.6.0"
		r.Maps["capabilities"] = map[string]string{"pinotVersion": "1.6.0", "JOIN": "2"}
		return nil
	}))
	require.NoError(t, admin.New(env.Cluster).SetHold(ctx, "JOIN", 1, "canary"))
	r := examine(t, env, time.Now())
	assert.Equal(t, []string{
		"notice: JOIN revision 2 is waiting for 2 servers", "notice: JOIN is held at revision 1: canary",
	}, summaries(r))
	require.Len(t, r.Gates, 1)
	g := r.Gates[0]
	assert.Equal(t, []int{0, 2, 1, 3, 3}, []int{g.Minimum, g.Target, g.Ready, g.Total, len(g.Blockers)})
}

func TestUnreadAndStaleViews(t *testing.T) {
	env := testenv.New(t, "master-slave-semi-auto")
	l := spectator.New(env.Cluster).Listen(diagnose.Topic())
	defer l.Close()
	assert.Equal(t, diagnose.Unread, diagnose.Cluster(l.Snapshot(), time.Now()).Problems[0].Kind)

	require.NoError(t, l.Start(testenv.Context(t)))
	env.Stop()
	testenv.Eventually(t, func() bool { return l.Snapshot().Stale() }, "the view turns stale")
	r := diagnose.Cluster(l.Snapshot(), time.Now())
	assert.Equal(t, diagnose.StaleView, r.Problems[0].Kind)
	assert.Equal(t, 3, r.Live(), "the last view is still described")
	assert.False(t, r.Resources[0].Converged)
}
