package participant_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/participant"
)

func TestNewRefusesBadOptions(t *testing.T) {
	r := newRig(t)
	for want, opt := range map[string]participant.Option{
		"is nil":          participant.WithModel("OnlineOffline", nil),
		"two handlers":    participant.WithModel("MasterSlave", r.handle),
		"holds a slash":   participant.WithModel("a/b", r.handle),
		"workers is 0":    participant.WithWorkers(0),
		"port 70000":      participant.WithConfig(instanceconfig.Address("a", 70000)),
		"protocol's own":  participant.WithMessageHandler("TASK_REPLY", echo),
		"live field":      participant.WithLiveField("SESSION_ID", "mine"),
		"registry is nil": participant.WithCapabilities(nil),
	} {
		_, err := participant.New(r.cluster, id, participant.WithModel("MasterSlave", r.handle), opt)
		assert.ErrorIs(t, err, helix.ErrInvalid)
		assert.ErrorContains(t, err, want)
	}
	for _, id := range []string{"..", "Controller"} {
		_, err := participant.New(r.cluster, id)
		assert.ErrorIs(t, err, helix.ErrInvalid, id)
	}
}

func TestJoinAndClose(t *testing.T) {
	r := newRig(t)
	p := r.build(id, participant.WithLiveField("rack", "7"))
	assert.Equal(t, helix.Idle, p.Status().ZooKeeper.Connection)
	require.NoError(t, p.Start(t.Context()))
	assert.NoError(t, p.Start(t.Context()))
	assert.Equal(t, 1, r.Stats().Sessions, "a second Start does nothing")

	status := p.Status()
	assert.True(t, status.Joined && status.Serving)
	assert.Equal(t, r.session(), status.ZooKeeper.Session)
	assert.Subset(t, r.record(livePath).Simple, map[string]string{
		"SESSION_ID": r.session(), "HELIX_VERSION": "1.4.3-strand", "CURRENT_TASK_THREAD_POOL_SIZE": "0", "rack": "7",
	})
	assert.Equal(t, map[string]string{"HELIX_HOST": "server-1", "HELIX_PORT": "12000"}, r.record(configPath).Simple)
	dirs := strings.Fields("CURRENTSTATES CUSTOMIZEDSTATES ERRORS HISTORY MESSAGES STATUSUPDATES TASKCURRENTSTATES")
	assert.Equal(t, dirs, r.Children(home))
	history := r.record(home + "/HISTORY")
	assert.Equal(t, "-1", history.Simple["LAST_OFFLINE_TIME"])
	entry := `^\{DATE=[-\d]{10}T[:\d]{12}, VERSION=\S+, HOST=\S+, SESSION=` + r.session() + `, TIME=\d+\}$`
	assert.Regexp(t, entry, history.Lists["HISTORY"][0])

	r.walk("db_0", "OFFLINE", "SLAVE")
	state := r.statePath("db")
	require.NoError(t, p.Close())
	require.NoError(t, p.Close())
	assert.Contains(t, r.log(), "db_0 reset from SLAVE")
	assert.False(t, r.exists(livePath))
	assert.True(t, r.exists(state))
	assert.Positive(t, r.record(home+"/HISTORY").Int("LAST_OFFLINE_TIME", 0))
	assert.ErrorIs(t, p.Start(t.Context()), helix.ErrClosed)
	last := slices.Collect(p.Watch(t.Context()))
	require.Len(t, last, 1)
	assert.Equal(t, helix.Closed, last[0].ZooKeeper.Connection)

	for range 25 {
		require.NoError(t, r.start().Close())
	}
	assert.Len(t, r.record(home + "/HISTORY").Lists["HISTORY"], 20)
	assert.Len(t, r.Children(home+"/CURRENTSTATES"), 1)
}

func TestFailedStartLeavesNothing(t *testing.T) {
	r := newRig(t)
	p := r.build(id, participant.WithConfig(instanceconfig.SeedDomain("zone=a")))
	configure := func(fields ...string) {
		r.put("/demo/CONFIGS/CLUSTER/demo", with(helix.NewRecord("demo"), fields...))
	}
	refused := func(sentinel error, text string) {
		t.Helper()
		err := p.Start(t.Context())
		assert.ErrorIs(t, err, sentinel)
		assert.ErrorContains(t, err, text)
		assert.Empty(t, r.Children("/demo/INSTANCES"))
		r.await("the session to end", func() bool { return r.Stats().Sessions == 0 })
	}
	r.Delete("/demo/CONFIGS/CLUSTER/demo")
	refused(helix.ErrNoCluster, "demo")
	configure()
	refused(helix.ErrNotFound, "allowParticipantAutoJoin")
	aware := []string{"allowParticipantAutoJoin", "true", "TOPOLOGY_AWARE_ENABLED", "true"}
	configure(aware...)
	refused(helix.ErrInvalid, "HELIX_ZONE_ID")
	configure(append(aware, "TOPOLOGY", "/rack/host", "FAULT_ZONE_TYPE", "rack")...)
	refused(helix.ErrInvalid, "DOMAIN")
	r.Put(configPath, []byte("{"))
	refused(helix.ErrBadRecord, configPath)

	r.put(configPath, instanceconfig.New(id))
	require.NoError(t, p.Start(t.Context()))
}

func TestTakesOverFromJava(t *testing.T) {
	r := loadRig(t, "session-4-restarted")
	java := r.Owner(livePath)
	before, _ := r.Get(configPath)
	edit := participant.WithConfig(instanceconfig.Address("elsewhere", 1))

	err := r.build(id, edit, participant.WithTakeoverWait(20*time.Millisecond)).Start(t.Context())
	assert.ErrorIs(t, err, participant.ErrDuplicate)
	assert.ErrorContains(t, err, r.session())
	assert.Zero(t, r.Stats().Writes, "a duplicate changes nothing")
	after, _ := r.Get(configPath)
	assert.Equal(t, before, after)

	r.Put(r.statePath("corrupt"), []byte("{"))
	r.Put(home+"/TASKCURRENTSTATES/"+r.session(), nil)
	looks, started := r.count(helixtest.OpExists, livePath), make(chan error)
	p := r.build(id, edit)
	go func() { started <- p.Start(t.Context()) }()
	r.await("the wait", func() bool { return looks.Load() > 0 })
	r.ExpireSession(java)
	require.NoError(t, <-started)

	assert.Equal(t, []string{r.session()}, r.Children(home+"/CURRENTSTATES"))
	assert.Empty(t, r.Children(home+"/TASKCURRENTSTATES"))
	assert.Equal(t, r.session(), r.record(r.statePath("db")).Simple["SESSION_ID"])
	assert.Equal(t, "OFFLINE", r.stored("db_1"))
	assert.Len(t, r.record(home + "/HISTORY").Lists["HISTORY"], 4)
	r.awaitDrained()
	assert.Empty(t, r.log(), "the old session's messages are not run")
}

func TestJoinSettlesALostReply(t *testing.T) {
	r := newRig(t)
	creates := r.count(helixtest.OpCreate, livePath)
	r.failNext(1, helixtest.OpCreate, livePath, helixtest.ErrLoseReply)
	r.start()
	r.walk("db_0", "OFFLINE", "SLAVE")
	assert.EqualValues(t, 1, creates.Load())
}

func TestRestartWithManyPartitions(t *testing.T) {
	r := newRig(t)
	for resource := range 50 {
		old := with(helix.NewRecord(fmt.Sprint("db", resource)), "STATE_MODEL_DEF", "MasterSlave", "SESSION_ID", "abc")
		for i := range 1000 {
			old.SetEntry(fmt.Sprint(old.ID, "_", i), "CURRENT_STATE", []string{"MASTER", "ERROR"}[i%2])
		}
		r.put(home+"/CURRENTSTATES/abc/"+old.ID, old)
	}
	for _, m := range r.loads(3000, 50) {
		r.send(with(m, "TGT_SESSION_ID", "abc", "CREATE_TIMESTAMP", "1"))
	}
	p := r.start()
	assert.Len(t, slices.Collect(p.Replicas()), 50_000)
	for resource := range 50 {
		assert.Equal(t, "OFFLINE", r.stored(fmt.Sprint("db", resource, "_", 900+resource)))
	}
	r.awaitDrained()
	assert.Empty(t, r.log())
}

func TestExpiry(t *testing.T) {
	r := newRig(t)
	p := r.start()
	for round := 1; round <= 3; round++ {
		r.walk("db_0", "OFFLINE", "SLAVE", "MASTER")
		r.expire()
		r.awaitJoins(p, round+1)
		assert.Equal(t, "OFFLINE", r.stored("db_0"))
		assert.Equal(t, "db_0 reset from MASTER", r.log()[3*round-1])
	}
	assert.ErrorContains(t, p.Status().Err, "expired")
	assert.Equal(t, 4, p.Status().ZooKeeper.Sessions)
}

// expireNext waits for a session after the given one, and expires it.
func (r *rig) expireNext(p *participant.Participant, sessions int) {
	r.Helper()
	r.awaitStatus(p, func(s participant.Status) bool { return s.ZooKeeper.Sessions > sessions })
	r.ExpireSessions()
}

func TestBlockedHandlerThroughExpiries(t *testing.T) {
	r := newRig(t)
	p := r.start()
	gate := make(chan struct{})
	r.on("db_0", func(context.Context, participant.Transition) error {
		<-gate
		return nil
	})
	r.send(r.transition("db_0", "OFFLINE", "SLAVE"))
	r.awaitCall("db_0 OFFLINE-SLAVE")
	for sessions := range 3 {
		r.expireNext(p, sessions)
	}
	assert.False(t, r.exists(livePath))
	close(gate)
	r.awaitJoins(p, 2)
	assert.Equal(t, "OFFLINE", r.stored("db_0"), "a transition that outlasts its session reports nothing")
	r.walk("db_1", "OFFLINE", "SLAVE")
	assert.Equal(t, []string{"db_0 OFFLINE-SLAVE", "db_0 reset from SLAVE", "db_1 OFFLINE-SLAVE"}, r.log())
}

func TestLiveOnlyAfterResets(t *testing.T) {
	r := newRig(t)
	gate := make(chan struct{})
	p := r.start(participant.WithReset(func(participant.Replica) { <-gate }))
	r.walk("db_0", "OFFLINE", "SLAVE")
	r.expireNext(p, 0)
	r.expireNext(p, 1)
	r.awaitStatus(p, func(s participant.Status) bool { return s.ZooKeeper.Sessions == 3 })
	assert.False(t, p.Status().Joined)
	assert.False(t, r.exists(livePath))

	var expired bool // Once more, in the middle of the join.
	r.Intercept(func(req helixtest.Request) error {
		r.mu.Lock()
		defer r.mu.Unlock()
		if req.Path == configPath && !expired {
			expired = true
			r.ExpireSession(req.Session)
		}
		return nil
	})
	close(gate)
	r.awaitJoins(p, 2)
	assert.Equal(t, 4, p.Status().ZooKeeper.Sessions)
	assert.Equal(t, r.session(), r.record(livePath).Simple["SESSION_ID"])
}

func TestFailedRejoinIsRetried(t *testing.T) {
	r := newRig(t)
	hooks := participant.Hooks{Join: func(_ time.Duration, err error) { r.note("joined: %t", err == nil) }}
	p := r.start(participant.WithHooks(hooks))
	r.failNext(2, helixtest.OpCreate, livePath, helixtest.ErrDeny)
	r.expire()
	r.awaitJoins(p, 2)
	assert.ErrorIs(t, p.Status().Err, helix.ErrDenied)
	r.await("the hook", func() bool { return len(r.log()) == 4 })
	assert.Equal(t, []string{"joined: true", "joined: false", "joined: false", "joined: true"}, r.log())
}

func TestOutageKeepsReplicas(t *testing.T) {
	r := newRig(t)
	p := r.start()
	release := r.hold("db_0")
	r.send(r.transition("db_0", "OFFLINE", "SLAVE"))
	r.awaitCall("db_0 OFFLINE-SLAVE")
	r.Stop()
	r.awaitStatus(p, func(s participant.Status) bool { return s.ZooKeeper.Connection == helix.Suspended })
	release()
	r.send(r.transition("db_1", "OFFLINE", "SLAVE"))
	require.NoError(t, r.Restart())
	r.awaitDrained()
	assert.Equal(t, []string{"SLAVE", "SLAVE"}, []string{r.stored("db_0"), r.stored("db_1")})
	assert.Equal(t, 1, p.Status().Joins)

	r.Stop()
	require.NoError(t, p.Close())
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	assert.ErrorIs(t, r.build(id).Start(ctx), helix.ErrUnavailable)
}

func TestCloseInterruptsStart(t *testing.T) {
	r := newRig(t)
	r.Stop()
	p, started := r.build(id), make(chan error)
	go func() { started <- p.Start(t.Context()) }()
	r.await("the attempt", func() bool { return p.Status().ZooKeeper.Connection != helix.Idle })
	require.NoError(t, p.Close())
	assert.ErrorIs(t, <-started, helix.ErrClosed)
}

func TestFreeze(t *testing.T) {
	r := newRig(t)
	p := r.start()
	change := func(status string) { r.run(r.message(message.TypeStatusChange, "TO_STATE", status)) }
	r.walk("db_0", "OFFLINE", "SLAVE", "MASTER")
	r.put("/demo/CONTROLLER/PAUSE", with(helix.NewRecord("pause"), "CLUSTER_FREEZE", "true"))
	change("FROZEN")
	assert.True(t, p.Status().Frozen)

	r.expire()
	r.awaitJoins(p, 2)
	assert.Equal(t, "FROZEN", r.record(livePath).Simple["STATUS"])
	change("NORMAL")
	assert.NotContains(t, r.record(livePath).Simple, "STATUS")
	assert.Equal(t, "MASTER", r.stored("db_0"))
	assert.NotContains(t, strings.Join(r.log(), ","), "reset")
	r.lease(p, "db_0")

	change("FROZEN")
	r.Delete("/demo/CONTROLLER/PAUSE")
	r.expire()
	r.awaitJoins(p, 3)
	assert.Equal(t, "OFFLINE", r.stored("db_0"), "another may have been promoted since the thaw")
	assert.False(t, p.Status().Frozen)
}

func TestFreezeThatCameTooLateKeepsNoMaster(t *testing.T) {
	r := newRig(t)
	p := r.start()
	r.walk("db_0", "OFFLINE", "SLAVE", "MASTER")
	r.run(r.message(message.TypeStatusChange, "TO_STATE", "FROZEN")) // The pause is over already.
	r.expire()
	r.awaitJoins(p, 2)
	assert.Equal(t, "OFFLINE", r.stored("db_0"))
	assert.Contains(t, r.log(), "db_0 reset from MASTER")
}

func TestResetIsToldHowFarATransitionCame(t *testing.T) {
	r := newRig(t)
	p := r.start()
	r.walk("db_0", "OFFLINE", "SLAVE")
	r.hold("db_1")
	r.send(r.transition("db_1", "OFFLINE", "SLAVE"))
	r.awaitCall("db_1 OFFLINE-SLAVE")

	// A promotion waits for the quorum before its handler is called.
	checks := r.count(helixtest.OpCheck, livePath)
	heal := r.Intercept(func(req helixtest.Request) error {
		if req.Op == helixtest.OpCheck && req.Path == livePath {
			return errDisk
		}
		return nil
	})
	r.send(r.transition("db_0", "SLAVE", "MASTER"))
	r.await("a renewal", func() bool { return checks.Load() > 0 })
	r.expire()
	heal()
	r.awaitJoins(p, 2)
	calls := []string{"db_0 OFFLINE-SLAVE", "db_0 reset from SLAVE", "db_1 OFFLINE-SLAVE", "db_1 reset from ERROR"}
	assert.ElementsMatch(t, calls, r.log())
}

func TestOverlappingStartsKeepTheirOwnContexts(t *testing.T) {
	r := newRig(t)
	r.Stop()
	p := r.build(id)
	start := func(ctx context.Context) <-chan error {
		result := make(chan error, 1)
		go func() { result <- p.Start(ctx) }()
		return result
	}
	firstCtx, cancelFirst := context.WithCancel(t.Context())
	defer cancelFirst()
	first := start(firstCtx)
	r.await("the first attempt", func() bool { return p.Status().ZooKeeper.Connection != helix.Idle })

	brief, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	second := start(brief)
	r.await("the second Start to end with its context", func() bool { return len(second) > 0 })
	assert.ErrorIs(t, <-second, context.DeadlineExceeded)

	third := start(t.Context())
	cancelFirst()
	assert.ErrorIs(t, <-first, context.Canceled)
	require.NoError(t, r.Restart())
	require.NoError(t, <-third, "the failure of one Start is not another's")

	r.Stop()
	assert.NoError(t, p.Start(brief), "a Start after a success does nothing, even in an outage")
}
