//go:build interop

package interop_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/interop/internal/java"
	"github.com/strand/strand/participant"
)

// mixedModels gives each model's states for a preference list of three.
var mixedModels = map[string][]string{
	"MasterSlave":   {"MASTER", "SLAVE", "SLAVE"},
	"LeaderStandby": {"LEADER", "STANDBY", "STANDBY"},
	"OnlineOffline": {"ONLINE", "ONLINE", "ONLINE"},
}

var mixedNodes = []string{"go_0", "java_1", "go_2"}

// mixed is two Go participants and a Java one under a Java controller. Each
// model has a resource of its name, and partition i prefers node i.
type mixed struct {
	java.Cluster
	root       *testing.T
	zk         string
	controller java.Controller
	javaNode   java.Participant
	first      *participant.Participant // go_0
	last       *participant.Participant // go_2, which reaches ZooKeeper through the proxy
	proxy      *helixtest.Proxy

	failing     atomic.Bool // go_0 cannot load.
	transitions atomic.Int64
}

func TestParticipantAmongJava(t *testing.T) {
	zk := java.NewZooKeeper(t).Addr()
	c := &mixed{Cluster: java.NewPeer(t, zk).Cluster("mixed"), root: t, zk: zk, proxy: helixtest.NewProxy(t, zk)}
	// Each step leaves the cluster converged for the next.
	runSteps(t, []step{
		{"converges", c.converges},
		{"messages", c.messages},
		{"customized state", c.customizedState},
		{"error and reset", c.errorAndReset},
		{"expiry", c.expiry},
		{"kill", c.kill},
		{"one id by Java, Go and Java", c.succession},
		{"batches and buckets", c.batchesAndBuckets},
		{"freeze", c.freeze},
		{"relays", c.relays},
		{"drop", c.drop},
	})
}

func (c *mixed) startGo(
	ctx context.Context, t *testing.T, id, zk string, timeout time.Duration,
) *participant.Participant {
	client, err := helix.NewClient(zk, helix.WithSessionTimeout(timeout))
	require.NoError(t, err)
	c.root.Cleanup(func() { client.Close() })
	opts := []participant.Option{participant.WithMessageHandler(participant.UserMessage, c.answer)}
	for model := range mixedModels {
		opts = append(opts, participant.WithModel(model, func(_ context.Context, tr participant.Transition) error {
			c.transitions.Add(1)
			if id == "go_0" && tr.From == helix.Offline && c.failing.Load() {
				return errors.New("disk full")
			}
			return nil
		}))
	}
	p, err := participant.New(client.Cluster(c.Name()), id, opts...)
	require.NoError(t, err)
	c.root.Cleanup(func() { p.Close() })
	require.NoError(t, p.Start(ctx))
	return p
}

func (c *mixed) answer(_ context.Context, m participant.Message) (map[string]string, error) {
	if reason := m.Fields["FAIL"]; reason != "" {
		return nil, errors.New(reason)
	}
	return map[string]string{"PAYLOAD": m.Fields["PAYLOAD"], "PARTITION": m.Partition}, nil
}

func mixedPreference(partition int) []string {
	return slices.Concat(mixedNodes[partition%3:], mixedNodes[:partition%3])
}

func mixedIdeal(resource, model string, partitions int, fields ...string) java.Record {
	simple := idealFields("SEMI_AUTO", model, partitions, 3)
	ideal := java.Record{ID: resource, Lists: map[string][]string{}, Simple: simple}
	for i := range partitions {
		ideal.Lists[fmt.Sprint(resource, "_", i)] = mixedPreference(i)
	}
	for field := range slices.Chunk(fields, 2) {
		ideal.Simple[field[0]] = field[1]
	}
	return ideal
}

// reaches waits for a resource's external view. The odd nodes are out of the
// running, each in the state given, or absent if that is "".
func (c *mixed) reaches(
	ctx context.Context, t *testing.T, resource, model string, partitions int, odd map[string]string,
) {
	t.Helper()
	want := map[string]map[string]string{}
	for i := range partitions {
		replicas, states := map[string]string{}, mixedModels[model]
		for _, node := range mixedPreference(i) {
			if state, isOdd := odd[node]; !isOdd {
				replicas[node], states = states[0], states[1:]
			} else if state != "" {
				replicas[node] = state
			}
		}
		want[fmt.Sprint(resource, "_", i)] = replicas
	}
	view := func(ctx context.Context) (map[string]map[string]string, error) { return c.ExternalView(ctx, resource) }
	javaReports(ctx, t, want, view)
}

func (c *mixed) allReach(ctx context.Context, t *testing.T, odd map[string]string) {
	t.Helper()
	for model := range mixedModels {
		c.reaches(ctx, t, model, model, 3, odd)
	}
}

// leads waits until a Go participant has, or has not, the lease on a partition.
func leads(
	t *testing.T, p *participant.Participant, resource string, partition int, want bool,
) (lease participant.Lease) {
	t.Helper()
	require.Eventually(t, func() (ok bool) {
		lease, ok = p.Lease(resource, fmt.Sprint(resource, "_", partition))
		return ok == want
	}, time.Minute, 10*time.Millisecond)
	return lease
}

func (c *mixed) converges(ctx context.Context, t *testing.T) {
	require.NoError(t, c.Create(ctx))
	require.NoError(t, c.SetConfig(ctx, map[string]string{"allowParticipantAutoJoin": "true"}))
	require.NoError(t, c.AggregateCustomizedStates(ctx, "lag"))
	require.NoError(t, c.AddInstance(ctx, "go_0"))
	c.first = c.startGo(ctx, t, "go_0", c.zk, 30*time.Second)
	c.last = c.startGo(ctx, t, "go_2", c.proxy.Addr(), 4*time.Second)
	var err error
	c.javaNode, err = c.StartParticipant(ctx, "java_1")
	require.NoError(t, err)
	for model := range mixedModels {
		require.NoError(t, c.SetIdealState(ctx, mixedIdeal(model, model, 3)))
	}
	c.controller, err = c.StartController(ctx, "controller")
	require.NoError(t, err)
	c.allReach(ctx, t, nil)
	require.NoError(t, c.AwaitConverged(ctx))
	leads(t, c.first, "MasterSlave", 0, true)
	leads(t, c.first, "LeaderStandby", 0, true)
	leads(t, c.first, "MasterSlave", 1, false)

	for class, path := range map[string]string{
		"LiveInstance":       "LIVEINSTANCES/go_2",
		"InstanceConfig":     "CONFIGS/PARTICIPANT/go_2",
		"ParticipantHistory": "INSTANCES/go_2/HISTORY",
		"CurrentState":       "INSTANCES/go_0/CURRENTSTATES/" + c.first.Status().ZooKeeper.Session + "/MasterSlave",
	} {
		reading, err := c.Read(ctx, class, path)
		require.NoError(t, err)
		assert.True(t, reading.Valid, class)
	}
}

func (c *mixed) messages(ctx context.Context, t *testing.T) {
	masters := java.Criteria{
		Instance:        "go%",
		Resource:        "MasterSlave",
		Partition:       "%",
		State:           "MASTER",
		SessionSpecific: true,
	}
	delivery, err := c.javaNode.Send(ctx, masters, map[string]string{"PAYLOAD": "héllo"}, time.Minute)
	require.NoError(t, err)
	result := func(partition string) map[string]string {
		return map[string]string{"PAYLOAD": "héllo", "PARTITION": partition, "SUCCESS": "true", "INTERRUPTED": "false"}
	}
	assert.ElementsMatch(t, []java.Reply{
		{From: "go_0", Result: result("MasterSlave_0")}, {From: "go_2", Result: result("MasterSlave_2")},
	}, delivery.Replies)

	failing := map[string]string{"FAIL": "no"}
	toFirst := java.Criteria{Instance: "go_0", Source: "LIVEINSTANCES"}
	delivery, err = c.controller.Send(ctx, toFirst, failing, time.Minute)
	require.NoError(t, err)
	require.Len(t, delivery.Replies, 1)
	assert.Subset(t, delivery.Replies[0].Result, map[string]string{"SUCCESS": "false", "ERRORINFO": "no"})

	toMaster := participant.Criteria{Resource: "MasterSlave", Partition: "MasterSlave_1", State: "MASTER"}
	replies, err := c.first.Ask(ctx, toMaster, participant.Message{Fields: map[string]string{"PAYLOAD": "héllo"}})
	require.NoError(t, err)
	echo := map[string]string{"INSTANCE": "java_1", "PAYLOAD": "héllo"}
	assert.Equal(t, []participant.Reply{{Instance: "java_1", Result: echo}}, replies)
	replies, err = c.first.Ask(ctx, participant.Criteria{AnySession: true},
		participant.Message{Fields: map[string]string{"FAIL": "no"}})
	require.NoError(t, err)
	require.Len(t, replies, 2)
	assert.Error(t, replies[0].Err)
	assert.Error(t, replies[1].Err)

	// Both pick the same recipients for the same criteria.
	for _, to := range []participant.Criteria{
		{Resource: "MasterSlave"},
		{Resource: "%", Partition: "%"},
		{Resource: "MasterSlave", State: "%"},
	} {
		to.Instance, to.Self = "%", true
		sent, err := c.first.Send(ctx, to, participant.Message{})
		require.NoError(t, err)
		same := java.Criteria{
			Instance:    "%",
			Resource:    to.Resource,
			Partition:   to.Partition,
			State:       to.State,
			IncludeSelf: true,
		}
		delivery, err := c.javaNode.Send(ctx, same, map[string]string{}, 0)
		require.NoError(t, err)
		assert.Equal(t, delivery.Sent, sent, "%+v", to)
	}
}

func (c *mixed) customizedState(ctx context.Context, t *testing.T) {
	require.NoError(t, c.first.SetCustomizedState(ctx,
		participant.CustomizedState{Type: "lag", Resource: "MasterSlave", Partition: "MasterSlave_1", State: "BEHIND"}))
	javaReports(ctx, t, "BEHIND", func(ctx context.Context) (string, error) {
		view, err := c.Read(ctx, "CustomizedView", "CUSTOMIZEDVIEW/lag/MasterSlave")
		return view.Record.Maps["MasterSlave_1"]["go_0"], err
	})
}

func (c *mixed) errorAndReset(ctx context.Context, t *testing.T) {
	require.NoError(t, c.EnableInstance(ctx, "go_0", false))
	c.allReach(ctx, t, map[string]string{"go_0": "OFFLINE"})
	c.failing.Store(true)
	require.NoError(t, c.EnableInstance(ctx, "go_0", true))
	c.allReach(ctx, t, map[string]string{"go_0": "ERROR"})
	c.failing.Store(false)
	for model := range mixedModels {
		require.NoError(t, c.ResetPartitions(ctx, "go_0", model, model+"_0", model+"_1", model+"_2"))
	}
	c.allReach(ctx, t, nil)
}

// expire cuts go_2 off until ZooKeeper has ended its session, and runs a check meanwhile.
func (c *mixed) expire(ctx context.Context, t *testing.T, meanwhile func()) {
	joins := c.last.Status().Joins
	c.proxy.Silence()
	c.awaitDead(ctx, t, "go_2")
	meanwhile()
	c.proxy.Restore()
	require.Eventually(t, func() bool { return c.last.Status().Joins > joins }, time.Minute, 10*time.Millisecond)
}

func (c *mixed) awaitDead(ctx context.Context, t *testing.T, id string) {
	require.Eventually(t, func() bool {
		_, err := c.Read(ctx, "", "LIVEINSTANCES/"+id)
		return err != nil && strings.Contains(err.Error(), "no readable record")
	}, time.Minute, 50*time.Millisecond)
}

func (c *mixed) expiry(ctx context.Context, t *testing.T) {
	before := leads(t, c.last, "MasterSlave", 2, true)
	var heir participant.Lease
	c.expire(ctx, t, func() {
		assert.False(t, before.Valid(), "the lease ends before the session")
		c.allReach(ctx, t, map[string]string{"go_2": ""})
		heir = leads(t, c.first, "MasterSlave", 2, true)
	})
	c.allReach(ctx, t, nil)
	after := leads(t, c.last, "MasterSlave", 2, true)
	assert.False(t, heir.Valid())
	assert.IsIncreasing(t, []int64{before.Token(), heir.Token(), after.Token()})

	require.NoError(t, c.javaNode.ExpireSession(ctx))
	c.allReach(ctx, t, nil)
}

func (c *mixed) kill(ctx context.Context, t *testing.T) {
	// With its link cut it can tell ZooKeeper nothing, like a process that is killed.
	c.proxy.Cut()
	require.NoError(t, c.last.Close())
	c.proxy.Restore()
	c.last = c.startGo(ctx, t, "go_2", c.proxy.Addr(), 4*time.Second)
	c.allReach(ctx, t, nil)
	leads(t, c.last, "MasterSlave", 2, true)

	require.NoError(t, c.javaNode.Leave(ctx))
	c.allReach(ctx, t, map[string]string{"java_1": ""})
	doomed := java.NewPeer(t, c.zk)
	_, err := doomed.Cluster(c.Name()).StartParticipant(ctx, "java_1", java.WithSessionTimeout(4*time.Second))
	require.NoError(t, err)
	c.allReach(ctx, t, nil)
	doomed.Kill()
	c.allReach(ctx, t, map[string]string{"java_1": ""})
	leads(t, c.last, "LeaderStandby", 1, true)
}

func (c *mixed) succession(ctx context.Context, t *testing.T) {
	standIn := c.startGo(ctx, t, "java_1", c.zk, 30*time.Second)
	assert.Len(t, slices.Collect(standIn.Replicas()), 9, "Java's replicas are carried over")
	require.NoError(t, c.SetIdealState(ctx, mixedIdeal("passing", "OnlineOffline", 1)))
	c.reaches(ctx, t, "passing", "OnlineOffline", 1, nil)
	c.allReach(ctx, t, nil)
	require.NoError(t, standIn.Leave(ctx, nil))
	require.NoError(t, c.DropResource(ctx, "passing"))
	c.allReach(ctx, t, map[string]string{"java_1": ""})

	var err error
	c.javaNode, err = c.StartParticipant(ctx, "java_1")
	require.NoError(t, err)
	c.allReach(ctx, t, nil)
	// Java can know of that replica only from what Go stored.
	javaReports(ctx, t, true, func(ctx context.Context) (bool, error) {
		log, err := c.javaNode.Transitions(ctx)
		dropped := func(e java.Transition) bool { return e.Resource == "passing" && e.To == helix.Dropped }
		return slices.ContainsFunc(log, dropped), err
	})
	history, err := c.Read(ctx, "ParticipantHistory", "INSTANCES/java_1/HISTORY")
	require.NoError(t, err)
	sessions := history.Record.Lists["HISTORY"]
	assert.Contains(t, sessions[len(sessions)-2], "-strand")
}

func (c *mixed) batchesAndBuckets(ctx context.Context, t *testing.T) {
	require.NoError(t, c.SetIdealState(ctx, mixedIdeal("batched", "MasterSlave", 12, "BATCH_MESSAGE_MODE", "true")))
	require.NoError(t, c.SetIdealState(ctx, mixedIdeal("bucketed", "MasterSlave", 5, "BUCKET_SIZE", "2")))
	c.reaches(ctx, t, "batched", "MasterSlave", 12, nil)
	c.reaches(ctx, t, "bucketed", "MasterSlave", 5, nil)
	states := "INSTANCES/go_0/CURRENTSTATES/" + c.first.Status().ZooKeeper.Session
	batched, err := c.Read(ctx, "CurrentState", states+"/batched", "getBatchMessageMode")
	require.NoError(t, err)
	assert.Equal(t, "true", batched.Values["getBatchMessageMode"])
	bucket, err := c.Read(ctx, "CurrentState", states+"/bucketed/bucketed_p2-p3")
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"bucketed_2", "bucketed_3"}, slices.Collect(maps.Keys(bucket.Record.Maps)))
}

func (c *mixed) freeze(ctx context.Context, t *testing.T) {
	require.NoError(t, c.SetFrozen(ctx, true))
	javaReports(ctx, t, "CLUSTER_FREEZE COMPLETED", c.ManagementMode)
	before := c.transitions.Load()
	c.expire(ctx, t, func() {})
	assert.True(t, c.last.Status().Frozen)
	require.NoError(t, c.SetFrozen(ctx, false))
	javaReports(ctx, t, "NORMAL COMPLETED", c.ManagementMode)
	require.NoError(t, c.AwaitConverged(ctx))
	c.allReach(ctx, t, nil)
	assert.Equal(t, before, c.transitions.Load(), "a frozen instance keeps its replicas through an expiry")
}

func (c *mixed) relays(ctx context.Context, t *testing.T) {
	require.NoError(t, c.SetConfig(ctx, map[string]string{"P2P_MESSAGE_ENABLED": "true"}))
	require.NoError(t, c.SetIdealState(ctx, mixedIdeal("relayed", "MasterSlave", 3)))
	c.reaches(ctx, t, "relayed", "MasterSlave", 3, nil)
	javaSession, err := c.javaNode.Session(ctx)
	require.NoError(t, err)
	for _, hop := range []struct{ from, to, session, partition string }{
		{"go_0", "java_1", javaSession, "relayed_0"},
		{"java_1", "go_2", c.last.Status().ZooKeeper.Session, "relayed_1"},
	} {
		// The controller's own promotion can win the race, so the hand-over is repeated.
		javaReports(ctx, t, hop.from, func(ctx context.Context) (string, error) {
			promoted := func(node string) {
				javaReports(ctx, t, "MASTER", func(ctx context.Context) (string, error) {
					view, err := c.ExternalView(ctx, "relayed")
					return view[hop.partition][node], err
				})
			}
			disabled := c.EnablePartitions(ctx, hop.from, "relayed", false, hop.partition)
			promoted(hop.to)
			state, err := c.Read(ctx, "CurrentState", "INSTANCES/"+hop.to+"/CURRENTSTATES/"+hop.session+"/relayed")
			enabled := c.EnablePartitions(ctx, hop.from, "relayed", true, hop.partition)
			promoted(hop.from)
			t.Logf("%s promoted by %s", hop.to, state.Record.Maps[hop.partition]["TRIGGERED_BY"])
			return state.Record.Maps[hop.partition]["TRIGGERED_BY"], errors.Join(disabled, err, enabled)
		})
	}
}

func (c *mixed) drop(ctx context.Context, t *testing.T) {
	resources, err := c.Resources(ctx)
	require.NoError(t, err)
	for _, resource := range resources {
		require.NoError(t, c.DropResource(ctx, resource))
	}
	for _, p := range []*participant.Participant{c.first, c.last} {
		holdsNothing := func(t *assert.CollectT) { assert.Empty(t, slices.Collect(p.Replicas())) }
		require.EventuallyWithT(t, holdsNothing, time.Minute, 10*time.Millisecond)
		require.NoError(t, p.Close())
		require.NoError(t, c.DropInstance(ctx, p.ID()))
	}
}
