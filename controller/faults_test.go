package controller_test

import (
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/helix/message"
)

func isSend(req helixtest.Request) bool {
	inQueue := strings.Contains(req.Path, "/INSTANCES/") && strings.Contains(req.Path, "/MESSAGES/")
	return req.Op == helixtest.OpCreate && inQueue
}

// pair is a converged cluster in which a is db's master, and b its slave.
func pair(t *testing.T) (*rig, *running) {
	r := emptyRig(t, "a", "b")
	r.masterSlave("db", "a", "b")
	c := r.start("c")
	r.converge("db", one("db_0", "a", "MASTER", "b", "SLAVE"))
	return r, c
}

// holdFirst holds up the first request that matches, until release is called.
func (r *rig) holdFirst(match func(helixtest.Request) bool) (arrived <-chan struct{}, release func()) {
	in, out := make(chan struct{}), make(chan struct{})
	var taken atomic.Bool
	r.zk.Intercept(func(req helixtest.Request) error {
		if match(req) && taken.CompareAndSwap(false, true) {
			close(in)
			<-out
		}
		return nil
	})
	release = sync.OnceFunc(func() { close(out) })
	r.Cleanup(release)
	return in, release
}

func TestDeposedLeaderChangesNothing(t *testing.T) {
	r := emptyRig(t, "a")
	c := r.start("old")
	arrived, release := r.holdFirst(func(req helixtest.Request) bool { return req.Op == helixtest.OpCheck })
	r.masterSlave("db", "a")
	<-arrived

	// As Java takes over, after an operator has deleted the leader's node.
	r.zk.Delete("/demo/CONTROLLER/LEADER")
	r.set("CONTROLLER/LEADER", "SESSION_ID", "fe")
	r.set("CONTROLLER/HISTORY", "written by", "java")
	release()
	r.await("the old leader to notice", func() bool { return !c.Status().Leading && c.Status().Leader == "LEADER" })
	require.Empty(t, r.queue("a"))
	require.False(t, r.has("EXTERNALVIEW/db"))

	r.zk.Delete("/demo/CONTROLLER/LEADER")
	r.converge("db", one("db_0", "a", "MASTER"))
	require.Equal(t, 2, c.Status().Terms)
}

func TestOperatorsWriteToHistoryKeepsTheTerm(t *testing.T) {
	r, c := pair(t)
	r.set("CONTROLLER/HISTORY", "written by", "an operator")
	r.kill("a")
	r.converge("db", one("db_0", "b", "MASTER"))
	require.Equal(t, 1, c.Status().Terms)
	require.Equal(t, "an operator", r.get("CONTROLLER/HISTORY").Simple["written by"])
}

func TestNewSessionSyncsBeforeItReads(t *testing.T) {
	r, c := pair(t)
	old := r.zk.Owner("/demo/CONTROLLER/LEADER")
	var elected, synced, early atomic.Bool
	r.zk.Intercept(func(req helixtest.Request) error {
		switch {
		case req.Session == old || synced.Load():
		case !elected.Load():
			elected.Store(req.Op == helixtest.OpCreate && strings.HasSuffix(req.Path, "/LEADER"))
		case req.Op == helixtest.OpSync:
			synced.Store(true)
		case !strings.HasPrefix(req.Path, "/demo/CONTROLLER/"):
			early.Store(true)
		}
		return nil
	})
	r.masterSlave("db", "b", "a")
	r.awaitQueue("a", 1)
	r.zk.ExpireSession(old)
	r.await("a second term", func() bool { return c.Status().Terms == 2 && synced.Load() })
	r.settle()
	require.False(t, early.Load(), "a read came before the sync")
	require.Len(t, r.queue("a"), 1, "the last term's message is pending")
	require.Empty(t, r.queue("b"))
	r.converge("db", one("db_0", "a", "SLAVE", "b", "MASTER"))
}

func TestLostRepliesAreSettled(t *testing.T) {
	r := emptyRig(t, "a", "b")
	var wins, sends atomic.Int32
	r.zk.Intercept(func(req helixtest.Request) error {
		if req.Op == helixtest.OpCreate && strings.HasSuffix(req.Path, "/LEADER") && wins.Add(1) == 1 {
			return helixtest.ErrLoseReply
		}
		if isSend(req) && sends.Add(1) == 3 { // The promotion.
			return helixtest.ErrLoseReply
		}
		return nil
	})
	c := r.start("c")
	require.True(t, c.Status().Leading)
	r.masterSlave("db", "a", "b")
	r.awaitQueue("b", 1)
	r.store(r.awaitQueue("a", 1)[0])
	r.awaitQueue("a", 2)

	r.masterSlave("db", "b", "a")
	r.store(r.queue("b")[0])
	r.settle()
	require.EqualValues(t, 3, sends.Load(), "the promotion of a is pending, so b must wait")
	r.converge("db", one("db_0", "a", "SLAVE", "b", "MASTER"))
	require.Equal(t, []string{"c"}, r.get("CONTROLLER/HISTORY").Lists["demo"])
}

func TestChangeDuringAShortDisconnect(t *testing.T) {
	r := emptyRig(t, "a", "b")
	r.masterSlave("db", "a", "b")
	proxy := helixtest.NewProxy(t, r.zk.Addr())
	c := r.startOn(r.cluster(proxy.Addr()), "c")
	r.converge("db", one("db_0", "a", "MASTER", "b", "SLAVE"))

	proxy.Cut()
	r.await("the cut", func() bool { return c.Status().ZooKeeper.Connection == helix.Suspended })
	r.kill("a")
	proxy.Restore()
	r.converge("db", one("db_0", "b", "MASTER"))
	require.Equal(t, 1, c.Status().Terms)
}

func TestNoActionWhileReadsFail(t *testing.T) {
	r, _ := pair(t)
	var failures atomic.Int32
	restore := r.zk.Intercept(func(req helixtest.Request) error {
		if req.Op == helixtest.OpGet && strings.HasSuffix(req.Path, "/PARTICIPANT/b") {
			failures.Add(1)
			return errors.New("out of order")
		}
		return nil
	})
	r.set("CONFIGS/PARTICIPANT/b", "anything", "new")
	r.await("a failure", func() bool { return failures.Load() > 0 })
	r.kill("a")
	r.await("more failures", func() bool { return failures.Load() > 3 })
	require.Empty(t, r.queue("b"))
	restore()
	r.converge("db", one("db_0", "b", "MASTER"))
}

func TestCloseWhileZooKeeperIsAway(t *testing.T) {
	r, c := pair(t)
	r.zk.Stop()
	require.NoError(t, c.Close())
	require.Equal(t, helix.Closed, c.Status().ZooKeeper.Connection)
}

func TestMessageCreatesNoParents(t *testing.T) {
	r := emptyRig(t, "a", "b")
	r.zk.Delete("/demo/INSTANCES/b")
	c := r.start("c")
	r.masterSlave("db", "a", "b")
	r.converge("db", one("db_0", "a", "MASTER"))
	require.ErrorIs(t, r.awaitProblem(c, "", "b"), helix.ErrNotFound)
	require.False(t, r.has("INSTANCES/b"))

	r.zk.Put("/demo/INSTANCES/b/MESSAGES", nil)
	r.converge("db", one("db_0", "a", "MASTER", "b", "SLAVE"))
	r.await("no problem", func() bool { return len(c.Status().Problems) == 0 })
}

func TestRefusedViewIsWrittenLater(t *testing.T) {
	r, c := pair(t)
	allow := r.zk.Intercept(func(req helixtest.Request) error {
		if req.Op == helixtest.OpSet && req.Path == "/demo/EXTERNALVIEW/db" {
			return helixtest.ErrDeny
		}
		return nil
	})
	r.kill("b")
	require.ErrorIs(t, r.awaitProblem(c, "db", ""), helix.ErrDenied)
	allow()
	r.awaitView("db", one("db_0", "a", "MASTER"))
	r.await("no problem", func() bool { return len(c.Status().Problems) == 0 })
}

func TestOversizedViewStopsNoOtherResource(t *testing.T) {
	r := emptyRig(t, "a")
	c := r.startOn(r.cluster(r.zk.Addr(), helix.WithMaxRecordSize(2000)), "c")
	var noise strings.Builder
	for range 300 {
		noise.WriteString(message.NewID())
	}
	r.ideal("big", helix.SemiAuto, "MasterSlave", nil, "NOISE", noise.String())
	r.masterSlave("db", "a")
	r.converge("db", one("db_0", "a", "MASTER"))
	require.ErrorIs(t, r.awaitProblem(c, "big", ""), helix.ErrTooLarge)
	require.Equal(t, 1, c.Status().ZooKeeper.Sessions)
}

// In each case a is the master, and b is asked to be.
func TestUnreadableIsUnknownNotEmpty(t *testing.T) {
	for name, test := range map[string]struct {
		path               func(*rig) string
		resource, instance string // What is reported.
	}{
		"ideal state":   {func(*rig) string { return "IDEALSTATES/db" }, "db", ""},
		"state model":   {func(*rig) string { return "STATEMODELDEFS/MasterSlave" }, "db", ""},
		"current state": {func(r *rig) string { return r.statePath("a", "db") }, "db", ""},
		"config":        {func(*rig) string { return "CONFIGS/PARTICIPANT/a" }, "", "a"},
		"live instance": {func(*rig) string { return "LIVEINSTANCES/a" }, "db", ""},
	} {
		t.Run(name, func(t *testing.T) {
			r, c := pair(t)
			path := "/demo/" + test.path(r)
			good, _ := r.zk.Get(path)
			r.zk.Put(path, []byte(`{"id": `))
			require.ErrorIs(t, r.awaitProblem(c, test.resource, test.instance), helix.ErrBadRecord)
			if name != "ideal state" {
				r.masterSlave("db", "b", "a")
			}
			r.settle()
			require.Empty(t, r.queue("a"))
			require.Empty(t, r.queue("b"))
			require.Equal(t, one("db_0", "a", "MASTER", "b", "SLAVE"), r.view("db"))

			r.ideal("other", helix.SemiAuto, "LeaderStandby", [][]string{{"b"}})
			r.converge("other", one("other_0", "b", "LEADER"))

			r.zk.Put(path, good)
			r.masterSlave("db", "b", "a")
			r.converge("db", one("db_0", "a", "SLAVE", "b", "MASTER"))
			r.await("no problem", func() bool { return len(c.Status().Problems) == 0 })
		})
	}
}

func TestUnreadableMessageMayBeAPromotion(t *testing.T) {
	r := emptyRig(t, "a", "b", "c")
	r.masterSlave("db", "a", "b", "c")
	c := r.start("c")
	r.converge("db", one("db_0", "a", "MASTER", "b", "SLAVE", "c", "SLAVE"))
	const secret = "/demo/INSTANCES/c/MESSAGES/secret"
	r.zk.Intercept(func(req helixtest.Request) error {
		if req.Path == secret {
			return helixtest.ErrDeny
		}
		return nil
	})
	r.zk.Put(secret, []byte("{}"))
	require.ErrorIs(t, r.awaitProblem(c, "", "c"), helix.ErrDenied)
	r.kill("a")
	r.settle()
	require.Empty(t, r.queue("b"))
	r.zk.Delete(secret)
	r.converge("db", one("db_0", "b", "MASTER", "c", "SLAVE"))
}

func TestMalformedMessageDelaysNoFailOver(t *testing.T) {
	r := emptyRig(t, "a", "b", "c")
	r.masterSlave("db", "a", "b", "c")
	c := r.start("c")
	r.converge("db", one("db_0", "a", "MASTER", "b", "SLAVE", "c", "SLAVE"))
	r.zk.Put("/demo/INSTANCES/c/MESSAGES/torn", []byte("{"))
	require.ErrorIs(t, r.awaitProblem(c, "", "c"), helix.ErrBadRecord)
	r.kill("a")
	r.converge("db", one("db_0", "b", "MASTER", "c", "SLAVE"))
}

func TestCrashIsStamped(t *testing.T) {
	r, _ := pair(t)
	r.kill("b")
	r.await("the stamp", func() bool { return r.get("INSTANCES/b/HISTORY").Int("LAST_OFFLINE_TIME", -1) > 0 })
	history := r.get("INSTANCES/b/HISTORY")
	stamp := time.UnixMilli(history.Int("LAST_OFFLINE_TIME", 0))
	require.WithinDuration(t, time.Now(), stamp, patience)
	require.Len(t, history.Lists["OFFLINE"], 1)
	require.Regexp(t, `^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d:\d{3}$`, history.Lists["OFFLINE"][0])
	r.kill("a")
	r.settle()
	require.Equal(t, history, r.get("INSTANCES/b/HISTORY"))
}

func TestMessageThatCameAndWentIsNotSentAgain(t *testing.T) {
	r, c := pair(t)
	r.settle()
	// The participant is done before the controller has listed its queue.
	r.zk.Intercept(func(req helixtest.Request) error {
		isQueue := strings.HasPrefix(req.Path, "/demo/INSTANCES/") && strings.HasSuffix(req.Path, "/MESSAGES")
		if req.Op == helixtest.OpChildren && isQueue {
			for _, m := range r.queue(strings.Split(req.Path, "/")[3]) {
				r.store(m)
				r.discard(m)
			}
		}
		return nil
	})
	before := c.messages.Load()
	r.masterSlave("db", "b", "a")
	r.awaitView("db", one("db_0", "a", "SLAVE", "b", "MASTER"))
	r.settle()
	require.EqualValues(t, 2, c.messages.Load()-before)
}
