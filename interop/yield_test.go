//go:build interop

package interop_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/controller"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/diagnose"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/offer"
	"github.com/strand/strand/interop/internal/java"
	"github.com/strand/strand/spectator"
)

func TestYield(t *testing.T) {
	peer, client := startJava(t)

	for name, run := range map[string]func(*testing.T, *javaNodes){
		"task":   yieldsForATask,
		"custom": yieldsForARebalancer,
		"pinot":  yieldsToPinotsController,
		"nobody": offersDisturbNoJavaMember,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t, newJavaNodes(t, peer.Cluster(name), client.Cluster(name)))
		})
	}
}

// standOffering starts a Strand controller whose offers last as long as usual, but follow
// each other closely.
func (c *javaNodes) standOffering(t *testing.T, name string) *controller.Controller {
	pace := offer.Usual()
	pace.Interval = 200 * time.Millisecond
	pace.Respected = time.Minute // A loaded machine is not a stuck leader.
	ours, err := controller.New(c.strand, name)
	require.NoError(t, err)
	require.NoError(t, ours.Start(offer.WithPace(t.Context(), pace)))
	t.Cleanup(func() { assert.NoError(t, ours.Close()) })
	return ours
}

// needsJava reports whether the strand command would say so.
func (c *javaNodes) needsJava(ctx context.Context) (bool, error) {
	snap, err := spectator.New(c.strand).Read(ctx, diagnose.Topic())
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(diagnose.Cluster(snap, time.Now()).Problems, func(p diagnose.Problem) bool {
		return p.Kind == diagnose.NeedsJava && p.Severity == diagnose.Critical
	}), nil
}

func awaitUntakenOffer(t *testing.T, ours *controller.Controller) {
	t.Helper()
	require.Eventually(t, func() bool {
		return slices.ContainsFunc(ours.Status().Problems, func(p controller.Problem) bool {
			return p.Resource == "" && errors.Is(p.Err, errors.ErrUnsupported)
		})
	}, time.Minute, 10*time.Millisecond)
}

// awaitMasters waits until every partition of a resource has a master, and none is on the lost node.
func (c *javaNodes) awaitMasters(t *testing.T, resource string, partitions int, lost string) {
	t.Helper()
	javaReports(t.Context(), t, partitions, func(ctx context.Context) (led int, err error) {
		view, err := c.ExternalView(ctx, resource)
		for _, replicas := range view {
			if replicas[lost] == "" && slices.Contains(slices.Collect(maps.Values(replicas)), helix.Master) {
				led++
			}
		}
		return led, err
	})
}

// The job exists only as a resource config, and Java's candidate starts after Strand has
// found nobody to take the lead.
func yieldsForATask(t *testing.T, c *javaNodes) {
	ctx := t.Context()
	ours := c.standOffering(t, "strand")
	worker, err := c.StartTaskWorker(ctx, "worker_0")
	require.NoError(t, err)
	require.NoError(t, worker.Submit(ctx, "flow"))
	state := func(ctx context.Context) (string, error) { return worker.State(ctx, "flow") }
	awaitUntakenOffer(t, ours)
	javaReports(ctx, t, true, c.needsJava)
	javaReports(ctx, t, "", state)

	theirs, err := c.StartController(ctx, "java")
	require.NoError(t, err)
	javaReports(ctx, t, "COMPLETED", state)
	javaReports(ctx, t, false, c.needsJava)
	require.Eventually(t, func() bool { return ours.Status().Leader == "java" }, time.Minute, 10*time.Millisecond)
	require.Empty(t, ours.Status().Problems)

	require.NoError(t, theirs.Leave(ctx))
	awaitUntakenOffer(t, ours)
	require.Equal(t, 2, ours.Status().Terms)
}

// Java's candidate is already waiting when the resource is added.
func yieldsForARebalancer(t *testing.T, c *javaNodes) {
	ctx := t.Context()
	ours := c.standOffering(t, "strand")
	theirs, err := c.StartController(ctx, "java")
	require.NoError(t, err)
	require.True(t, ours.Status().Leading)

	ideal := rotatedLists("db", 3, 3, 0, map[string]string{
		"REBALANCE_MODE":        "USER_DEFINED",
		"REBALANCER_CLASS_NAME": "org.apache.helix.controller.rebalancer.SemiAutoRebalancer",
	})
	require.NoError(t, c.SetIdealState(ctx, ideal))
	javaReports(ctx, t, true, theirs.IsLeader)
	c.awaitMasters(t, "db", 3, "")

	view, err := c.ExternalView(ctx, "db")
	require.NoError(t, err)
	isMaster := func(node java.Participant) bool { return view["db_0"][node.Name()] == helix.Master }
	master := c.nodes[slices.IndexFunc(c.nodes, isMaster)]
	require.NoError(t, master.Leave(ctx))
	c.awaitMasters(t, "db", 3, master.Name())
	require.Equal(t, 1, ours.Status().Terms)
}

// The members stand in for the two managers that Pinot's controller has.
func yieldsToPinotsController(t *testing.T, c *javaNodes) {
	ctx := t.Context()
	ours := c.standOffering(t, "strand")
	theirs, err := c.StartController(ctx, "host_9000")
	require.NoError(t, err)
	resource := java.Resource{Name: "leadControllerResource", Model: "MasterSlave", Mode: "FULL_AUTO", Partitions: 1}
	require.NoError(t, c.AddResource(ctx, resource))
	require.NoError(t, c.AddInstance(ctx, "Controller_host_9000"))
	require.True(t, ours.Status().Leading)

	_, err = c.StartParticipant(ctx, "Controller_host_9000")
	require.NoError(t, err)
	javaReports(ctx, t, true, theirs.IsLeader)
}

func offersDisturbNoJavaMember(t *testing.T, c *javaNodes) {
	ctx := t.Context()
	worker, err := c.StartTaskWorker(ctx, "worker_0")
	require.NoError(t, err)
	require.NoError(t, worker.Submit(ctx, "flow"))
	require.NoError(t, c.SetIdealState(ctx, rotatedLists("db", 3, 3, 0, nil)))
	first := c.standOffering(t, "first")
	second := c.standOffering(t, "second")
	router, err := c.StartSpectator(ctx, java.ExternalViews)
	require.NoError(t, err)
	require.NoError(t, c.AwaitConverged(ctx, "db"))
	routes := func(partition string) func(context.Context) (map[string][]string, error) {
		return func(ctx context.Context) (map[string][]string, error) {
			table, err := router.Table(ctx)
			return table["db"][partition], err
		}
	}
	settled := map[string][]string{"MASTER": {"node_0"}, "SLAVE": {"node_1", "node_2"}}
	javaReports(ctx, t, settled, routes("db_0"))
	transitions := len(c.transitions(t))

	l := spectator.New(c.strand).Listen(spectator.Controller())
	defer l.Close()
	require.NoError(t, l.Start(ctx))
	offers := func(snap *spectator.Snapshot) int32 {
		return snap.Records(layout.Controller).Stat("STRAND_OFFER").Version
	}
	goal := offers(l.Snapshot()) + 3
	watching, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for snap := range l.Watch(watching) {
		leader, err := snap.Leader()
		require.NoError(t, err)
		require.Equal(t, "first", leader.ID())
		if offers(snap) >= goal {
			break
		}
	}
	require.NoError(t, watching.Err())
	require.Len(t, c.transitions(t), transitions)
	javaReports(ctx, t, settled, routes("db_0"))

	require.NoError(t, c.nodes[0].Leave(ctx))
	javaReports(ctx, t, map[string][]string{"MASTER": {"node_1"}, "SLAVE": {"node_2"}}, routes("db_0"))
	require.Equal(t, 1, first.Status().Terms)
	require.Zero(t, second.Status().Terms)
	terms, err := c.Read(ctx, "ControllerHistory", "CONTROLLER/HISTORY")
	require.NoError(t, err)
	require.Len(t, terms.Record.Lists["HISTORY"], 1)
}
