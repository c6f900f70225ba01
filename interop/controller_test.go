//go:build interop

package interop_test

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/controller"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/interop/internal/java"
)

func TestController(t *testing.T) {
	peer, client := startJava(t)
	newCluster := func(t *testing.T, name string) *javaNodes {
		return newJavaNodes(t, peer.Cluster(name), client.Cluster(name))
	}

	for name, run := range map[string]func(*testing.T){
		"views equal Java's": func(t *testing.T) { viewsEqualJavas(t, newCluster(t, "ours"), newCluster(t, "theirs")) },
		"full auto":          func(t *testing.T) { drivesFullAuto(t, newCluster(t, "auto")) },
		"waged":              func(t *testing.T) { handsWAGEDOver(t, peer.Cluster("waged"), client.Cluster("waged")) },
		"large assignment":   func(t *testing.T) { storesPastAZnode(t, peer.Cluster("big"), client.Cluster("big")) },
		"handover":           func(t *testing.T) { handsOver(t, newCluster(t, "handover")) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t)
		})
	}
}

// startJava starts a real ZooKeeper server, and returns a Java peer and a client of it.
func startJava(t *testing.T) (*java.Peer, *helix.Client) {
	addr := java.NewZooKeeper(t).Addr()
	peer := java.NewPeer(t, addr)
	client, err := helix.NewClient(addr)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, client.Close()) })
	return peer, client
}

// javaNodes is a cluster made by Java, with three Java participants.
type javaNodes struct {
	java.Cluster
	strand *helix.Cluster
	nodes  []java.Participant
}

func newJavaNodes(t *testing.T, cluster java.Cluster, strand *helix.Cluster) *javaNodes {
	c := &javaNodes{Cluster: cluster, strand: strand}
	require.NoError(t, c.Create(t.Context()))
	for range 3 {
		c.addNode(t)
	}
	return c
}

func (c *javaNodes) addNode(t *testing.T) {
	name := fmt.Sprint("node_", len(c.nodes))
	require.NoError(t, c.AddInstance(t.Context(), name))
	node, err := c.StartParticipant(t.Context(), name)
	require.NoError(t, err)
	c.nodes = append(c.nodes, node)
}

func leadWithStrand(tb testing.TB, cluster *helix.Cluster, opts ...controller.Option) *controller.Controller {
	c, err := controller.New(cluster, "strand", opts...)
	require.NoError(tb, err)
	require.NoError(tb, c.Start(tb.Context()))
	tb.Cleanup(func() { assert.NoError(tb, c.Close()) })
	return c
}

// rotatedLists returns a MasterSlave resource whose lists start at a different node for each turn.
func rotatedLists(name string, partitions, nodes, turn int, fields map[string]string) java.Record {
	simple := idealFields("SEMI_AUTO", "MasterSlave", partitions, 3)
	r := java.Record{ID: name, Lists: map[string][]string{}, Simple: simple}
	maps.Copy(r.Simple, fields)
	for p := range partitions {
		for i := range 3 {
			partition := fmt.Sprint(name, "_", p)
			r.Lists[partition] = append(r.Lists[partition], fmt.Sprint("node_", (p+i+turn)%nodes))
		}
	}
	return r
}

func customizedSegments(states map[string]map[string]string) java.Record {
	simple := idealFields("CUSTOMIZED", "SegmentOnlineOfflineStateModel", 2, 2)
	return java.Record{ID: "logs", Maps: states, Simple: simple}
}

// viewsEqualJavas makes the same changes to a cluster under each controller.
func viewsEqualJavas(t *testing.T, ours, theirs *javaNodes) {
	ctx := t.Context()
	strand := leadWithStrand(t, ours.strand)
	_, err := theirs.StartController(ctx, "java")
	require.NoError(t, err)

	type segments = map[string]map[string]string
	ideal := func(r java.Record) func(*javaNodes) error {
		return func(c *javaNodes) error { return c.SetIdealState(ctx, r) }
	}
	for _, step := range []struct {
		name   string
		change func(*javaNodes) error
	}{
		{"semi-auto", ideal(rotatedLists("db", 4, 3, 0, nil))},
		{"customized", ideal(customizedSegments(segments{
			"s0": {"node_0": "ONLINE", "node_1": "CONSUMING"},
			"s1": {"node_1": "ONLINE", "node_2": "OFFLINE"},
		}))},
		{"batches", ideal(rotatedLists("batched", 4, 3, 0, map[string]string{"BATCH_MESSAGE_MODE": "true"}))},
		{"buckets", ideal(rotatedLists("bucketed", 5, 3, 0, map[string]string{"BUCKET_SIZE": "2"}))},
		{"moved segments", ideal(customizedSegments(segments{
			"s0": {"node_1": "ONLINE", "node_2": "ONLINE"},
			"s2": {"node_0": "ONLINE", "node_9": "ONLINE"},
		}))},
		{"error", func(c *javaNodes) error {
			require.NoError(t, c.nodes[1].AddFault(ctx, java.Fault{Partition: "db_0", To: "MASTER", Fail: true}))
			return c.SetIdealState(ctx, rotatedLists("db", 4, 3, 1, nil))
		}},
		{"reset", func(c *javaNodes) error {
			require.NoError(t, c.nodes[1].ClearFaults(ctx))
			return c.ResetPartitions(ctx, "node_1", "db", "db_0")
		}},
		{"disabled partition", func(c *javaNodes) error {
			return c.EnablePartitions(ctx, "node_2", "db", false, "db_1")
		}},
		{"disabled instance", func(c *javaNodes) error { return c.EnableInstance(ctx, "node_0", false) }},
		{"enabled instance", func(c *javaNodes) error { return c.EnableInstance(ctx, "node_0", true) }},
		{"departure", func(c *javaNodes) error { return c.nodes[1].Leave(ctx) }},
		{"disabled resource", func(c *javaNodes) error { return c.EnableResource(ctx, "db", false) }},
		{"dropped resource", func(c *javaNodes) error { return c.DropResource(ctx, "logs") }},
	} {
		before := theirs.views(t)
		require.NoError(t, step.change(ours), step.name)
		require.NoError(t, step.change(theirs), step.name)
		// Equal views may be a passing stage of both, so they must hold for a while.
		var agreed map[string]java.Record
		held := 0
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			last, count := agreed, held
			agreed, held = theirs.views(t), 0
			require.NotEqual(t, before, agreed, "the step has had no effect yet")
			require.Equal(t, agreed, ours.views(t))
			require.Equal(t, last, agreed)
			held = count + 1
			require.GreaterOrEqual(t, held, 5)
		}, time.Minute, 50*time.Millisecond, step.name)
	}
	require.Empty(t, strand.Status().Problems)
}

// views returns the external views as Java reads them.
func (c *javaNodes) views(t require.TestingT) map[string]java.Record {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	names, err := c.strand.Store().List(ctx, "EXTERNALVIEW")
	require.NoError(t, err)
	views := map[string]java.Record{}
	for _, name := range names {
		states, err := c.ExternalView(ctx, name)
		require.NoError(t, err)
		head, err := c.strand.Store().Get(ctx, helix.Path("EXTERNALVIEW").Child(name))
		require.NoError(t, err)
		views[name] = java.Record{ID: head.ID, Simple: head.Simple, Maps: states}
	}
	return views
}

func drivesFullAuto(t *testing.T, c *javaNodes) {
	ctx := t.Context()
	leadWithStrand(t, c.strand)
	db := java.Resource{Name: "db", Model: "MasterSlave", Mode: "FULL_AUTO", Partitions: 12}
	require.NoError(t, c.AddResource(ctx, db))
	require.NoError(t, c.Rebalance(ctx, "db", 2))
	eachHolds := func(n int, nodes ...string) {
		want := map[string]int{}
		for _, node := range nodes {
			want[node+" MASTER"], want[node+" SLAVE"] = n, n
		}
		javaReports(ctx, t, want, func(ctx context.Context) (map[string]int, error) {
			view, err := c.ExternalView(ctx, "db")
			held := map[string]int{}
			for _, replicas := range view {
				for node, state := range replicas {
					held[node+" "+state]++
				}
			}
			return held, err
		})
	}
	eachHolds(4, "node_0", "node_1", "node_2")
	c.addNode(t)
	eachHolds(3, "node_0", "node_1", "node_2", "node_3")

	status := func(ctx context.Context) (string, error) {
		live, err := c.Read(ctx, "", "LIVEINSTANCES/node_1")
		return live.Record.Simple["STATUS"], err
	}
	require.NoError(t, c.SetFrozen(ctx, true))
	javaReports(ctx, t, "FROZEN", status)
	require.NoError(t, c.SetFrozen(ctx, false))
	javaReports(ctx, t, "", status)

	require.NoError(t, c.nodes[0].Leave(ctx))
	eachHolds(4, "node_1", "node_2", "node_3")
	c.requireOneMasterAtATime(t)
}

// handsOver changes the leader while every master is being moved again and again.
func handsOver(t *testing.T, c *javaNodes) {
	const partitions = 16
	ctx := t.Context()
	for _, node := range c.nodes {
		require.NoError(t, node.AddFault(ctx, java.Fault{Delay: 20 * time.Millisecond}))
	}
	load, stopLoad := context.WithCancel(ctx)
	var loader sync.WaitGroup
	defer loader.Wait()
	defer stopLoad()
	loader.Go(func() {
		for turn := 0; load.Err() == nil; turn++ {
			assert.NoError(t, c.SetIdealState(ctx, rotatedLists("db", partitions, 3, turn, nil)))
			time.Sleep(150 * time.Millisecond)
		}
	})
	promotesMore := func(sender string) {
		before := c.promotionsBy(t, sender)
		require.EventuallyWithT(t, func(collect *assert.CollectT) {
			require.Greater(collect, c.promotionsBy(t, sender), before+2*partitions)
		}, time.Minute, 50*time.Millisecond, sender)
	}

	javaLeader, err := c.StartController(ctx, "java")
	require.NoError(t, err)
	promotesMore("java")
	for range 2 {
		strand := leadWithStrand(t, c.strand)
		require.Equal(t, "java", strand.Status().Leader)
		require.NoError(t, javaLeader.Leave(ctx))
		promotesMore("strand")
		javaLeader, err = c.StartController(ctx, "java")
		require.NoError(t, err)
		javaReports(ctx, t, false, javaLeader.IsLeader)
		require.NoError(t, strand.Close())
		promotesMore("java")
	}
	stopLoad()
	loader.Wait()
	require.NoError(t, c.AwaitConverged(ctx))
	c.requireOneMasterAtATime(t)

	history, err := c.Read(ctx, "", "CONTROLLER/HISTORY")
	require.NoError(t, err)
	require.Equal(t, []string{"java", "strand", "java", "strand", "java"}, history.Record.Lists[c.Name()])
}

func (c *javaNodes) transitions(t *testing.T) (all []java.Transition) {
	for _, node := range c.nodes {
		log, err := node.Transitions(t.Context())
		require.NoError(t, err)
		all = append(all, log...)
	}
	return all
}

func (c *javaNodes) promotionsBy(t *testing.T, sender string) int {
	other := func(tr java.Transition) bool { return tr.Sender != sender || tr.To != "MASTER" }
	return len(slices.DeleteFunc(c.transitions(t), other))
}

// requireOneMasterAtATime takes a replica for a master from the start of its
// promotion to the end of its demotion. All nodes share one JVM's clock.
func (c *javaNodes) requireOneMasterAtATime(t *testing.T) {
	type event struct {
		at        time.Time
		partition string
		change    int
	}
	var events []event
	for _, tr := range c.transitions(t) {
		if tr.To == "MASTER" {
			events = append(events, event{tr.Start, tr.Partition, +1})
		} else if tr.From == "MASTER" && !tr.End.IsZero() {
			events = append(events, event{tr.End, tr.Partition, -1})
		}
	}
	require.NotEmpty(t, events)
	slices.SortFunc(events, func(a, b event) int { return cmp.Or(a.at.Compare(b.at), a.change-b.change) })
	masters := map[string]int{}
	for _, e := range events {
		masters[e.partition] += e.change
		require.LessOrEqual(t, masters[e.partition], 1, "masters of %s at %v", e.partition, e.at)
	}
}
