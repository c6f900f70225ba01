package controller_test

import (
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/controller"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/diagnose"
	"github.com/strand/strand/internal/helix/history"
	"github.com/strand/strand/internal/helix/offer"
	"github.com/strand/strand/spectator"
)

const (
	leaderNode   = "CONTROLLER/LEADER"
	offerNode    = "CONTROLLER/STRAND_OFFER"
	historyNode  = "CONTROLLER/HISTORY"
	workflowNode = "CONFIGS/RESOURCE/flow"
)

var (
	// brisk makes one short offer after another.
	brisk = offer.Pace{Interval: 5 * tick, Fair: 2 * tick, Longest: 5 * tick, Respected: time.Hour}
	// standing makes an offer that stands until it is taken.
	standing = offer.Pace{Interval: time.Hour, Fair: time.Hour, Longest: time.Hour, Respected: time.Hour}
)

func (r *rig) startAt(pace offer.Pace, name string, opts ...controller.Option) *running {
	return r.startWith(offer.WithPace(r.Context(), pace), r.cluster(r.zk.Addr()), name, opts...)
}

func (r *rig) addWorkflow() { r.set(workflowNode, "Dag", "{}") }

func (r *rig) awaitOffer() {
	r.Helper()
	r.await("an offer", func() bool { return r.has(offerNode) && !r.has(leaderNode) })
}

// countOffers counts the attempts to delete the leader's node.
func (r *rig) countOffers() *atomic.Int64 {
	var n atomic.Int64
	r.zk.Intercept(func(req helixtest.Request) error {
		if isOffer(req) {
			n.Add(1)
		}
		return nil
	})
	return &n
}

func isOffer(req helixtest.Request) bool {
	return req.Op == helixtest.OpDelete && req.Path == "/demo/"+leaderNode
}

func (r *rig) awaitMore(offers *atomic.Int64, n int64) {
	r.Helper()
	goal := offers.Load() + n
	r.await("more offers", func() bool { return offers.Load() >= goal })
}

// javaTakesTheNode creates the leader's node as soon as it is free. Like Java, it does
// not write the history in the same transaction.
func (r *rig) javaTakesTheNode() {
	r.Helper()
	store := r.cluster(r.zk.Addr()).Store()
	record := helix.NewRecord("java")
	record.Simple["SESSION_ID"] = "fe"
	r.await("the leader's node to be free", func() bool { return store.Create(r.Context(), leaderNode, record) == nil })
}

func (r *rig) javaNotesItsTerm() {
	terms := r.get(historyNode)
	terms.Lists["HISTORY"] = append(terms.Lists["HISTORY"], "{CONTROLLER=java, VERSION=1.4.3}")
	r.put(historyNode, terms)
}

func (r *rig) awaitLeader(c *running, name string) {
	r.Helper()
	r.await(name+" to be known as the leader", func() bool { return c.Status().Leader == name })
}

func (r *rig) listen(topic spectator.Topic) *spectator.Listener {
	l := spectator.New(r.cluster(r.zk.Addr())).Listen(topic)
	require.NoError(r, l.Start(r.Context()))
	r.Cleanup(func() { require.NoError(r, l.Close()) })
	return l
}

func TestAWinnerOffersBeforeItWrites(t *testing.T) {
	r := emptyRig(t, "a")
	r.masterSlave("db", "a")
	r.addWorkflow()
	c := r.startAt(standing, "c")
	r.javaTakesTheNode()
	r.javaNotesItsTerm()
	r.awaitLeader(c, "java")
	require.Empty(t, r.queue("a"))
	require.False(t, r.has("EXTERNALVIEW/db"))
	require.False(t, r.has(offerNode))
	require.Empty(t, c.Status().Problems)

	// Java goes, and so does the need for it.
	r.zk.Delete("/demo/" + workflowNode)
	r.zk.Delete("/demo/" + leaderNode)
	r.converge("db", one("db_0", "a", "MASTER"))
	require.Equal(t, 2, c.Status().Terms)
}

func TestOffersThatNobodyTakesDisturbNothing(t *testing.T) {
	r := emptyRig(t, "a")
	r.masterSlave("db", "a")
	r.addWorkflow()
	var announcements atomic.Int64
	hooks := controller.WithHooks(controller.Hooks{Leadership: func(bool) { announcements.Add(1) }})
	offers := r.countOffers()
	first := r.startAt(brisk, "first", hooks)
	second := r.startAt(brisk, "second", hooks)
	r.converge("db", one("db_0", "a", "MASTER"))
	problem := r.awaitProblem(first, "", "")
	require.ErrorIs(t, problem, errors.ErrUnsupported)
	require.ErrorContains(t, problem, "flow is a workflow")
	r.settle()

	l := r.listen(diagnose.Topic())
	terms := r.get(historyNode)
	planned := first.resources.Load()
	var idealReads atomic.Int64
	r.zk.Intercept(func(req helixtest.Request) error {
		if strings.HasPrefix(req.Path, "/demo/IDEALSTATES") {
			idealReads.Add(1)
		}
		return nil
	})
	goal := offers.Load() + 30
	r.await("thirty offers", func() bool {
		report := diagnose.Cluster(l.Snapshot(), time.Now())
		require.Equal(t, "first", report.Leader)
		require.Equal(t, diagnose.NeedsJava, report.Problems[0].Kind)
		require.True(t, first.Status().Leading)
		require.Len(t, first.Status().Problems, 1)
		require.Equal(t, "first", second.Status().Leader)
		return offers.Load() >= goal
	})
	require.EqualValues(t, 1, announcements.Load())
	require.Equal(t, 1, first.Status().Terms)
	require.Zero(t, second.Status().Terms)
	require.Equal(t, terms, r.get(historyNode))
	require.True(t, history.HoldersKept(terms))
	require.Equal(t, planned, first.resources.Load(), "no resource is planned again")
	require.Zero(t, idealReads.Load())

	r.zk.Delete("/demo/" + workflowNode)
	r.await("the problem to go", func() bool { return len(first.Status().Problems) == 0 })
	made := offers.Load()
	require.Never(t, func() bool { return offers.Load() > made }, 20*brisk.Interval, tick)
	require.True(t, r.has(leaderNode))
}

func TestAnOfferIsNoElectionToAdmin(t *testing.T) {
	r, _ := pairAt(t, brisk)
	offers := r.countOffers()
	l := r.listen(admin.Topic())
	settled := time.Now()
	r.await("the clock to move", func() bool { return time.Since(settled) > 5*time.Millisecond })
	r.addWorkflow()
	r.await("ten offers", func() bool {
		verdict, err := admin.CheckStop(l.Snapshot(), settled.Add(time.Hour), time.Hour, "b")
		require.NoError(t, err)
		require.True(t, verdict.Safe(), verdict)
		progress, err := admin.CheckConverged(l.Snapshot())
		require.NoError(t, err)
		require.True(t, progress.Done(), progress)
		require.Empty(t, progress.Hindrance)
		return offers.Load() >= 10
	})
}

// pairAt returns a cluster in which a is the master of db_0 and b follows.
func pairAt(t *testing.T, pace offer.Pace) (*rig, *running) {
	r := emptyRig(t, "a", "b")
	r.masterSlave("db", "a", "b")
	c := r.startAt(pace, "c")
	r.converge("db", one("db_0", "a", "MASTER", "b", "SLAVE"))
	r.settle()
	return r, c
}

func TestAClusterOnOfferCannotBeDropped(t *testing.T) {
	r := emptyRig(t)
	r.addWorkflow()
	r.startAt(standing, "c")
	r.awaitOffer()
	require.ErrorIs(t, admin.New(r.cluster(r.zk.Addr())).DropCluster(t.Context()), admin.ErrInUse)
}

func TestAFailOverEndsAnOffer(t *testing.T) {
	// With no time needed to be fair, every offer gives way, and none runs out.
	r, c := pairAt(t, offer.Pace{Interval: 5 * tick, Longest: time.Hour})
	r.addWorkflow()
	r.awaitOffer()
	r.kill("a")
	r.converge("db", one("db_0", "b", "MASTER"))
	require.Equal(t, 1, c.Status().Terms)
}

func TestABusyClusterStillGivesJavaItsChance(t *testing.T) {
	pace := offer.Pace{Interval: 5 * tick, Fair: 100 * time.Millisecond, Longest: time.Hour}
	r, _ := pairAt(t, pace)
	var opened atomic.Pointer[time.Time]
	var fairOffers atomic.Int64
	r.zk.Intercept(func(req helixtest.Request) error {
		now := time.Now()
		switch {
		case isOffer(req):
			opened.Store(&now)
		case req.Op == helixtest.OpCreate && req.Path == "/demo/"+leaderNode && now.Sub(*opened.Load()) >= pace.Fair:
			fairOffers.Add(1)
		}
		return nil
	})
	r.addWorkflow()
	r.await("three fair offers", func() bool {
		r.set("CONFIGS/RESOURCE/db", "touched", time.Now().String())
		return fairOffers.Load() >= 3
	})
	r.kill("a")
	r.converge("db", one("db_0", "b", "MASTER"))
}

func TestNoWriteLandsBeforeJavaHasWrittenTheHistory(t *testing.T) {
	r := emptyRig(t, "a")
	c := r.start("c")
	arrived, release := r.holdFirst(func(req helixtest.Request) bool { return req.Op == helixtest.OpCheck })
	r.masterSlave("db", "a")
	<-arrived
	r.zk.Delete("/demo/" + leaderNode)
	r.javaTakesTheNode()
	release()
	r.awaitLeader(c, "java")
	require.Empty(t, r.queue("a"))
	require.False(t, r.has("EXTERNALVIEW/db"))
}

func TestAnOfferNeverDeletesJavasNode(t *testing.T) {
	r, c := pairAt(t, standing)
	arrived, release := r.holdFirst(isOffer)
	r.addWorkflow()
	<-arrived
	r.zk.Delete("/demo/" + leaderNode)
	r.javaTakesTheNode()
	release()
	r.awaitLeader(c, "java")
	require.Equal(t, "java", r.get(leaderNode).ID)
}

func TestJavasTermWithinAnOfferEndsOurs(t *testing.T) {
	r, c := pairAt(t, offer.Pace{Interval: time.Hour, Fair: tick, Longest: tick})
	arrived, release := r.holdFirst(func(req helixtest.Request) bool {
		return req.Op == helixtest.OpCreate && req.Path == "/demo/"+leaderNode
	})
	r.addWorkflow()
	<-arrived
	r.javaNotesItsTerm() // It has come and gone.
	release()
	r.await("a new term", func() bool { return c.Status().Terms == 2 })
}

func TestALostReplyInAnOfferKeepsTheTerm(t *testing.T) {
	for _, op := range []helixtest.Op{helixtest.OpDelete, helixtest.OpCreate} {
		t.Run(string(op), func(t *testing.T) {
			r, c := pairAt(t, brisk)
			offers := r.countOffers()
			var lost atomic.Bool
			r.zk.Intercept(func(req helixtest.Request) error {
				if req.Op == op && req.Path == "/demo/"+leaderNode && !lost.Swap(true) {
					return helixtest.ErrLoseReply
				}
				return nil
			})
			r.addWorkflow()
			r.awaitMore(offers, 3)
			r.kill("a")
			r.converge("db", one("db_0", "b", "MASTER"))
			require.True(t, lost.Load())
			require.Equal(t, 1, c.Status().Terms)
		})
	}
}

func TestARefusedOfferIsReportedAndKeepsTheTerm(t *testing.T) {
	r, c := pairAt(t, brisk)
	r.zk.Intercept(func(req helixtest.Request) error {
		if isOffer(req) {
			return helixtest.ErrDeny
		}
		return nil
	})
	r.addWorkflow()
	refused := func(p controller.Problem) bool { return strings.HasPrefix(p.Err.Error(), "offer the lead") }
	r.await("the refusal to be reported", func() bool { return slices.ContainsFunc(c.Status().Problems, refused) })
	r.kill("a")
	r.converge("db", one("db_0", "b", "MASTER"))
	require.Equal(t, 1, c.Status().Terms)
}

func TestALeaderLostInAnOfferIsReplaced(t *testing.T) {
	for name, lose := range map[string]func(*rig, *running) *running{
		"closed": func(r *rig, first *running) *running {
			second := r.startAt(brisk, "second")
			require.Equal(r, "first", second.Status().Leader)
			require.NoError(r, first.Close())
			return second
		},
		"stuck": func(r *rig, first *running) *running {
			impatient := brisk
			impatient.Respected = 10 * tick
			second := r.startAt(impatient, "second")
			r.awaitLeader(first, "second")
			return second
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := emptyRig(t, "a")
			r.masterSlave("db", "a")
			r.addWorkflow()
			first := r.startAt(standing, "first")
			r.awaitOffer()
			second := lose(r, first)
			r.converge("db", one("db_0", "a", "MASTER"))
			require.Equal(t, 1, second.Status().Terms)
		})
	}
}
