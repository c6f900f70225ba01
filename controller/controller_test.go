package controller_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/strand/strand/controller"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/testkit/recorded"
)

func TestLifeCycle(t *testing.T) {
	r := emptyRig(t)
	cluster := r.cluster(r.zk.Addr())
	_, err := controller.New(cluster, "a/b")
	require.ErrorIs(t, err, helix.ErrInvalid)
	_, err = controller.New(cluster, "c", controller.WithMaxPending(0))
	require.ErrorIs(t, err, helix.ErrInvalid)

	var terms []bool
	c, err := controller.New(cluster, "c", controller.WithHooks(controller.Hooks{Leadership: func(leading bool) {
		terms = append(terms, leading)
	}}))
	require.NoError(t, err)
	r.zk.Delete("/demo/PROPERTYSTORE")
	require.ErrorIs(t, c.Start(t.Context()), helix.ErrNoCluster)
	require.Zero(t, r.zk.Stats().Sessions)

	r.zk.Put("/demo/PROPERTYSTORE", nil)
	ctx, cancel := context.WithCancel(t.Context())
	require.NoError(t, c.Start(ctx))
	cancel()
	require.NoError(t, c.Start(t.Context()))
	require.Equal(t, 1, r.zk.Stats().Sessions, "a second Start does nothing")
	r.settle()
	require.True(t, c.Status().Leading)
	require.Equal(t, c.Status().ZooKeeper.Session, r.get("CONTROLLER/LEADER").Simple["SESSION_ID"])

	require.NoError(t, c.Close())
	require.NoError(t, c.Close())
	require.False(t, r.has("CONTROLLER/LEADER"))
	require.False(t, c.Status().Leading)
	require.Equal(t, []bool{true, false}, terms)
	require.ErrorIs(t, c.Start(t.Context()), helix.ErrClosed)
}

func TestStandbyWatchesOneNode(t *testing.T) {
	r := emptyRig(t, "a", "b")
	r.set("CONTROLLER/LEADER", "SESSION_ID", "1")
	require.False(t, r.start("standby").Status().Leading)
	require.Equal(t, 1, r.zk.Stats().Watches)
}

func TestStandbyTakesOver(t *testing.T) {
	r := emptyRig(t, "a", "b")
	first := r.start("first")
	r.masterSlave("db", "a", "b")
	r.converge("db", one("db_0", "a", "MASTER", "b", "SLAVE"))
	r.settle()

	second := r.start("second")
	require.False(t, second.Status().Leading)
	require.Equal(t, "first", second.Status().Leader)

	require.NoError(t, first.Close())
	r.kill("a")
	r.converge("db", one("db_0", "b", "MASTER"))
	history := r.get("CONTROLLER/HISTORY")
	require.Equal(t, []string{"first", "second"}, history.Lists["demo"])
	require.Regexp(t, `^\{DATE=\d{4}-\d\d-\d\d-\d\d:\d\d:\d\d, CONTROLLER=second, VERSION=1\.4\.\S+, TIME=\d{13}\}$`,
		history.Lists["HISTORY"][1])
}

func TestCustomizedFromBirthToDrop(t *testing.T) {
	r := emptyRig(t, "a", "b")
	r.start("c")
	ideal := helix.NewRecord("cache")
	ideal.Simple = map[string]string{
		"REBALANCE_MODE": "CUSTOMIZED", "STATE_MODEL_DEF_REF": "OnlineOffline", "BUCKET_SIZE": "0",
	}
	ideal.Maps = one("cache_0", "a", "ONLINE", "gone", "ONLINE")
	r.put("IDEALSTATES/cache", ideal)
	r.converge("cache", one("cache_0", "a", "ONLINE"))
	require.Equal(t, ideal.Simple, r.get("EXTERNALVIEW/cache").Simple)

	ideal.Maps = one("cache_0", "b", "ONLINE")
	r.put("IDEALSTATES/cache", ideal)
	r.converge("cache", ideal.Maps)

	r.zk.Put("/demo/EXTERNALVIEW/cache", []byte("scribbled on"))
	r.awaitView("cache", ideal.Maps)

	r.set("IDEALSTATES/cache", "EXTERNAL_VIEW_DISABLED", "true")
	r.await("no view", func() bool { return !r.has("EXTERNALVIEW/cache") })
	r.put("IDEALSTATES/cache", ideal)
	r.awaitView("cache", ideal.Maps)

	r.zk.Delete("/demo/IDEALSTATES/cache")
	r.await("no view", func() bool { r.obey(); return !r.has("EXTERNALVIEW/cache") })
	require.False(t, r.has(r.statePath("b", "cache")))
}

// In each tree a Java controller had done all that it could.
func TestRecordedTreesNeedNothing(t *testing.T) {
	for _, tree := range []string{
		"online-offline-customized", "master-slave-semi-auto", "leader-standby-semi-auto", "compressed", "bucketized",
		"customized-state", "maintenance", "error-replica", "message-transition", "message-batch",
		"message-cancellation", "message-dropped", "message-error-reset",
		"session-1-before", "session-2-expired", "session-3-down", "session-4-restarted",
	} {
		t.Run(tree, func(t *testing.T) {
			r := newRig(t, tree)
			r.zk.Delete("/demo/CONTROLLER/LEADER")
			r.zk.Delete("/demo/CUSTOMIZEDVIEW")
			for _, name := range r.zk.Children("/demo/EXTERNALVIEW") {
				if r.has("IDEALSTATES/" + name) { // Else only the view remembers the fields.
					r.zk.Delete("/demo/EXTERNALVIEW/" + name)
				}
			}
			c := r.start("c")
			r.settle()
			require.Zero(t, c.messages.Load())
			require.Empty(t, c.Status().Problems)

			store, compared := r.cluster(r.zk.Addr()).Store(), 0
			for _, node := range recorded.Nodes(tree) {
				path := strings.TrimPrefix(node.Path, "/demo/")
				isView := strings.HasPrefix(path, "EXTERNALVIEW/") || strings.HasPrefix(path, "CUSTOMIZEDVIEW/")
				if node.Data == nil || !isView {
					continue
				}
				ours, err := store.Get(t.Context(), helix.Path(path))
				require.NoError(t, err)
				r.zk.Put("/demo/PROPERTYSTORE/java", node.Data)
				java, err := store.Get(t.Context(), "PROPERTYSTORE/java")
				require.NoError(t, err)
				require.Equal(t, java, ours, path)
				compared++
			}
			require.Positive(t, compared)
		})
	}
}

func TestMessageFields(t *testing.T) {
	r := emptyRig(t, "a")
	c := r.start("c")
	r.ideal("db", helix.SemiAuto, "OnlineOffline", [][]string{{"a"}, {"a"}, {"a"}},
		"BATCH_MESSAGE_MODE", "true", "BUCKET_SIZE", "0",
		"STATE_MODEL_FACTORY_NAME", "mine", "OFFLINE-ONLINE_TIMEOUT", "1500")
	m := r.awaitQueue("a", 1)[0]
	require.WithinDuration(t, time.Now(), m.Created, patience)
	require.Equal(t, message.Message{
		ID: m.ID, Created: m.Created, Type: "STATE_TRANSITION", Target: "a", TargetSession: r.sessions["a"],
		Source: "c", SourceSession: c.Status().ZooKeeper.Session, Resource: "db", Partition: "db_0",
		Batch: []string{"db_0", "db_1", "db_2"},
		From:  "OFFLINE", To: "ONLINE", Model: "OnlineOffline", Factory: "mine", Timeout: 1500 * time.Millisecond,
	}, m)
	r.settle()
	require.Len(t, r.queue("a"), 1)
}

func TestBucketsFollowTheView(t *testing.T) {
	r := newRig(t, "bucketized")
	r.zk.Delete("/demo/CONTROLLER/LEADER")
	r.start("c")
	r.settle()
	require.Len(t, r.zk.Children("/demo/EXTERNALVIEW/cache"), 3)

	r.zk.Delete("/demo/IDEALSTATES/cache/cache_p4-p5")
	holder := ""
	r.await("a message", func() bool {
		for _, name := range r.zk.Children("/demo/LIVEINSTANCES") {
			if len(r.queue(name)) > 0 {
				holder = name
			}
		}
		return holder != ""
	})
	require.Equal(t, 2, r.queue(holder)[0].BucketSize)

	for _, name := range r.zk.Children("/demo/LIVEINSTANCES") {
		r.kill(name)
	}
	r.await("no buckets", func() bool { return len(r.zk.Children("/demo/EXTERNALVIEW/cache")) == 0 })
	require.True(t, r.has("EXTERNALVIEW/cache"))
}

func TestOnlyTouchedResourcesAreComputed(t *testing.T) {
	r := emptyRig(t, "a", "b")
	for i := range 50 {
		r.masterSlave(fmt.Sprint("idle", i), "a")
	}
	r.masterSlave("db", "b")
	c := r.start("c")
	r.await("all masters", func() bool { r.obey(); r.settle(); return len(r.queue("a"))+len(r.queue("b")) == 0 })

	before := c.resources.Load()
	r.kill("b")
	r.awaitView("db", states{})
	r.settle()
	require.Less(t, c.resources.Load()-before, int64(5))
}

const greedy = "org.apache.helix.controller.rebalancer.strategy.GreedyRebalanceStrategy"

func TestUnsupportedResourcesAreLeftAloneAndLoggedOnce(t *testing.T) {
	r := emptyRig(t, "a")
	lists := [][]string{{"a"}}
	r.ideal("greedy", helix.FullAuto, "MasterSlave", lists, "REPLICAS", "1", "REBALANCE_STRATEGY", greedy)
	r.ideal("custom", helix.UserDefined, "MasterSlave", lists, "REBALANCER_CLASS_NAME", "com.example.Mine")
	r.ideal("job", helix.Task, "Task", lists)
	r.set("EXTERNALVIEW/job", "by", "java")
	core, logs := observer.New(zap.WarnLevel)
	c := r.startOn(r.cluster(r.zk.Addr(), helix.WithLogger(zap.New(core))), "c")
	for _, name := range []string{"greedy", "custom", "job"} {
		require.ErrorIs(t, r.awaitProblem(c, name, ""), errors.ErrUnsupported)
	}
	r.configure("anything", "new")
	r.settle()
	require.Zero(t, c.messages.Load())
	require.Equal(t, "java", r.get("EXTERNALVIEW/job").Simple["by"])
	require.Equal(t, 1, logs.FilterField(zap.String("resource", "greedy")).Len())

	r.zk.Delete("/demo/IDEALSTATES/job")
	r.await("two problems, and the cluster's", func() bool { return len(c.Status().Problems) == 3 })
}

func TestAResourceThatNeedsJavaDoesNotOutliveItsMasterInTheView(t *testing.T) {
	for setting, want := range map[string]states{
		"REBALANCE_STRATEGY":    one("db_0", "b", "MASTER"),
		"REBALANCER_CLASS_NAME": one("db_0", "b", "SLAVE"),
	} {
		t.Run(setting, func(t *testing.T) {
			r := emptyRig(t, "a", "b", "spare")
			r.masterSlave("db", "a", "b")
			c := r.start("c")
			r.converge("db", one("db_0", "a", "MASTER", "b", "SLAVE"))
			r.ideal("db", helix.FullAuto, "MasterSlave", [][]string{{}},
				"REPLICAS", "2", setting, "com.example.Mine")
			require.ErrorIs(t, r.awaitProblem(c, "db", ""), errors.ErrUnsupported)

			r.kill("a")
			r.converge("db", want)
			r.settle()
			require.Empty(t, r.queue("b"))
			require.Empty(t, r.queue("spare"), "only Java may place a replica")
		})
	}
}

func TestPendingMessagesAreCapped(t *testing.T) {
	r := emptyRig(t, "a")
	const partitions = 50_000
	lists := make([][]string, partitions)
	for i := range lists {
		lists[i] = []string{"a"}
	}
	r.ideal("db", helix.SemiAuto, "OnlineOffline", lists)
	leftover := message.Transition(message.Message{
		Target: "a", TargetSession: "old", Resource: "db", Partition: "db_0", From: "OFFLINE", To: "ONLINE",
	})
	r.put("INSTANCES/a/MESSAGES/"+leftover.ID, leftover)
	c := r.start("c", controller.WithMaxPending(20))
	r.settle()
	require.Len(t, r.queue("a"), 21)
	r.obey()
	r.awaitQueue("a", 20)
	r.settle()
	require.Len(t, r.queue("a"), 20)
	require.GreaterOrEqual(t, c.messages.Load(), int64(40))
}

func TestFinishedMessageIsPurged(t *testing.T) {
	r := emptyRig(t, "a")
	r.start("c")
	r.masterSlave("db", "a")
	first := r.awaitQueue("a", 1)[0]
	r.store(first)
	r.awaitQueue("a", 2) // The promotion does not wait for it to go.

	current := r.get(r.statePath("a", "db"))
	current.Maps["db_0"]["END_TIME"] = message.Millis(time.Now().Add(-time.Minute + 50*time.Millisecond))
	r.put(r.statePath("a", "db"), current)
	r.await("the purge", func() bool { return len(r.queue("a")) == 1 })
	require.Equal(t, "MASTER", r.queue("a")[0].To)
}

func TestTargetAndCustomizedViews(t *testing.T) {
	r := emptyRig(t, "a", "b")
	r.start("c")
	r.masterSlave("db", "a", "b")
	r.configure("TARGET_EXTERNALVIEW_ENABLED", "true")
	r.await("the target view", func() bool { return r.get("TARGETEXTERNALVIEW/db").Maps["db_0"]["a"] == "MASTER" })

	report := helix.NewRecord("db")
	report.Maps = states{"db_0": {"CURRENT_STATE": "DONE"}, "unknown": {"CURRENT_STATE": "DONE"}}
	r.put("INSTANCES/a/CUSTOMIZEDSTATES/push/db", report)
	config := helix.NewRecord("CustomizedStateConfig")
	config.Lists["AGGREGATION_ENABLED_TYPES"] = []string{"push"}
	r.put("CONFIGS/CUSTOMIZED_STATE/demo", config)
	r.await("the customized view", func() bool { return r.has("CUSTOMIZEDVIEW/push/db") })
	require.Equal(t, one("db_0", "a", "DONE"), r.get("CUSTOMIZEDVIEW/push/db").Maps)

	r.kill("a")
	r.await("the view to go", func() bool { return !r.has("CUSTOMIZEDVIEW/push/db") })
	r.zk.Delete("/demo/CONFIGS/CUSTOMIZED_STATE/demo")
	r.await("the type to go", func() bool { return !r.has("CUSTOMIZEDVIEW/push") })
}

func TestOwnMessagesAreNotReadBack(t *testing.T) {
	r := emptyRig(t, "a")
	var reads atomic.Int64
	r.zk.Intercept(func(req helixtest.Request) error {
		if req.Op == helixtest.OpGet && strings.Contains(req.Path, "/INSTANCES/a/MESSAGES/") {
			reads.Add(1)
		}
		return nil
	})
	c := r.start("c")
	r.masterSlave("db", "a")
	r.awaitQueue("a", 1)
	r.settle()
	require.EqualValues(t, 1, c.messages.Load(), "it knows that the message is pending")
	require.Zero(t, reads.Load())
}
