//go:build interop

package interop_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/controller"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/interop/internal/java"
	"github.com/strand/strand/participant"
)

const (
	guardedPartitions = 8
	crushStrategy     = "org.apache.helix.controller.rebalancer.strategy.CrushEdRebalanceStrategy"
)

// guarded is one subtest's cluster, as Strand's admin and Java's see it.
type guarded struct {
	*testing.T
	*admin.Admin
	ctx        context.Context
	zk         string
	java       java.Cluster
	controller java.Controller
	nodes      map[string]java.Participant
}

func TestGuardsAmongJava(t *testing.T) {
	zk := java.NewZooKeeper(t).Addr()
	peer := java.NewPeer(t, zk)
	for name, run := range map[string]func(*guarded){
		"twin":       (*guarded).twin,
		"zone":       (*guarded).zoneOnly,
		"nowhere":    (*guarded).noDomain,
		"evacuation": (*guarded).evacuation,
		"kill":       (*guarded).forceKill,
		"messages":   (*guarded).unhandledMessages,
		"command":    (*guarded).everyVerb,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
			defer cancel()
			client, err := helix.NewClient(zk)
			require.NoError(t, err)
			t.Cleanup(func() { client.Close() })
			run(&guarded{
				T: t, Admin: admin.New(client.Cluster(name)),
				ctx: ctx, zk: zk, java: peer.Cluster(name), nodes: map[string]java.Participant{},
			})
		})
	}
}

func onHelix13() bool { return strings.HasPrefix(java.HelixVersion(), "1.3.") }

func placeOfHost(host int) string { return fmt.Sprintf("zone=z%d,host=h%d", host, host) }

// startZoned has a Java controller place the resource db on three Java participants.
func (g *guarded) startZoned() {
	require.NoError(g, g.CreateCluster(g.ctx, admin.WithAutoJoin(),
		admin.WithClusterField("TOPOLOGY_AWARE_ENABLED", "true"),
		admin.WithClusterField("TOPOLOGY", "/zone/host"),
		admin.WithClusterField("FAULT_ZONE_TYPE", "zone")))
	for host := range 3 {
		id := fmt.Sprint("java_", host)
		require.NoError(g, g.AddInstance(g.ctx, id, instanceconfig.Domain(placeOfHost(host))))
		g.startJava(id)
	}
	require.NoError(g, g.AddResource(g.ctx, "db", "MasterSlave", helix.FullAuto,
		admin.WithPartitions(guardedPartitions), admin.WithReplicas(2),
		admin.WithResourceField("REBALANCE_STRATEGY", crushStrategy)))
	g.startJavaController()
	g.awaitWhole("java_0", "java_1", "java_2")
}

func (g *guarded) startJava(id string) {
	node, err := g.java.StartParticipant(g.ctx, id)
	require.NoError(g, err)
	g.nodes[id] = node
}

func (g *guarded) startJavaController() {
	var err error
	g.controller, err = g.java.StartController(g.ctx, "java")
	require.NoError(g, err)
	javaReports(g.ctx, g.T, true, g.controller.IsLeader)
}

func (g *guarded) startGo(id string, host int) (*participant.Participant, error) {
	return g.startGoIn(id, placeOfHost(host))
}

func (g *guarded) startGoIn(id, domain string) (*participant.Participant, error) {
	p, err := participant.New(g.Cluster(), id,
		participant.WithModel("MasterSlave", func(context.Context, participant.Transition) error { return nil }),
		participant.WithConfig(instanceconfig.Domain(domain)))
	require.NoError(g, err)
	g.Cleanup(func() { p.Close() })
	return p, p.Start(g.ctx)
}

// awaitWhole waits until each partition of db has a master and a slave, and just the given
// instances hold them.
func (g *guarded) awaitWhole(holders ...string) {
	g.Helper()
	type census struct {
		States  map[string]int
		Holders map[string]bool
	}
	want := census{map[string]int{helix.Master: guardedPartitions, helix.Slave: guardedPartitions}, map[string]bool{}}
	for _, id := range holders {
		want.Holders[id] = true
	}
	javaReports(g.ctx, g.T, want, func(ctx context.Context) (census, error) {
		view, err := g.java.ExternalView(ctx, "db")
		got := census{map[string]int{}, map[string]bool{}}
		for _, replicas := range view {
			for id, state := range replicas {
				got.States[state]++
				got.Holders[id] = true
			}
		}
		return got, err
	})
}

func (g *guarded) requireOperation(id, want string) {
	g.Helper()
	got, err := g.java.InstanceOperation(g.ctx, id)
	require.NoError(g, err)
	require.Equal(g, want, got, id)
}

func (g *guarded) twin() {
	g.startZoned()
	_, joinErr := g.startGo("go_0", 0)
	addErr := g.AddInstance(g.ctx, "added_1", instanceconfig.Domain(placeOfHost(1)))
	if onHelix13() {
		require.ErrorIs(g, joinErr, helix.ErrInvalid)
		require.ErrorIs(g, addErr, helix.ErrInvalid)
	} else {
		require.NoError(g, errors.Join(joinErr, addErr))
		g.requireOperation("go_0", "UNKNOWN")
		g.requireOperation("added_1", "UNKNOWN")
		require.ErrorIs(g, g.EnableInstance(g.ctx, "go_0"), helix.ErrInvalid)
	}
	// The controller still fails over, and places on the instances that it had.
	require.NoError(g, g.nodes["java_2"].Leave(g.ctx))
	g.awaitWhole("java_0", "java_1")
}

// Two instances that name only their zone are leaves of their own to Java's controller.
func (g *guarded) zoneOnly() {
	g.startZoned()
	for _, id := range []string{"go_1", "go_2"} {
		_, err := g.startGoIn(id, "zone=z9")
		require.NoError(g, err)
	}
	require.NoError(g, g.nodes["java_2"].Leave(g.ctx))
	g.awaitWhole("java_0", "java_1", "go_1", "go_2")
}

func (g *guarded) noDomain() {
	g.startZoned()
	require.ErrorIs(g, g.AddInstance(g.ctx, "added_1"), helix.ErrInvalid)
	require.ErrorIs(g, g.UpdateInstance(g.ctx, "java_0", instanceconfig.RemoveField("DOMAIN")), helix.ErrInvalid)
	require.ErrorIs(g, g.SetClusterField(g.ctx, "TOPOLOGY", "/rack/node"), helix.ErrInvalid)
	require.NoError(g, g.nodes["java_2"].Leave(g.ctx))
	g.awaitWhole("java_0", "java_1")
}

// An evacuation holds, and ends, whoever writes it and whoever leads.
func (g *guarded) evacuation() {
	g.startZoned()
	require.NoError(g, g.SetOperation(g.ctx, "java_0", instanceconfig.Evacuate, ""))
	g.awaitWhole("java_1", "java_2")
	require.NoError(g, g.EnableInstance(g.ctx, "java_0"))
	g.awaitWhole("java_0", "java_1", "java_2")
	require.NoError(g, g.java.SetInstanceOperation(g.ctx, "java_1", "EVACUATE"))
	g.awaitWhole("java_0", "java_2")

	require.NoError(g, g.controller.Leave(g.ctx))
	strand, err := controller.New(g.Cluster(), "strand")
	require.NoError(g, err)
	defer strand.Close()
	require.NoError(g, strand.Start(g.ctx))
	javaReports(g.ctx, g.T, "strand", func(ctx context.Context) (string, error) {
		leader, err := g.java.Read(ctx, "LiveInstance", "CONTROLLER/LEADER")
		return leader.Record.ID, err
	})
	require.NoError(g, g.WaitConverged(g.ctx))
	g.awaitWhole("java_0", "java_2")

	require.NoError(g, g.EnableInstance(g.ctx, "java_1"))
	require.NoError(g, g.SetOperation(g.ctx, "java_2", instanceconfig.Evacuate, ""))
	g.awaitWhole("java_0", "java_1")
	require.NoError(g, g.java.EndInstanceOperation(g.ctx, "java_2"))
	g.awaitWhole("java_0", "java_1", "java_2")
}

func (g *guarded) forceKill() {
	if onHelix13() {
		g.Skip("forceKillInstance came with Helix 1.4")
	}
	g.startZoned()
	p, err := g.startGo("go_3", 3)
	require.NoError(g, err)
	g.awaitWhole("java_0", "java_1", "java_2", "go_3")

	require.NoError(g, g.java.ForceKillInstance(g.ctx, "go_3"))
	for status := range p.Watch(g.ctx) {
		if errors.Is(status.Err, participant.ErrKilled) || status.Joins > 1 {
			break
		}
	}
	g.awaitWhole("java_0", "java_1", "java_2")
	require.ErrorIs(g, p.Status().Err, participant.ErrKilled)
	require.Equal(g, 1, p.Status().Joins)
	require.NoError(g, g.java.DropInstance(g.ctx, "go_3"), "Java drops only an instance that is not live")
}

func (g *guarded) unhandledMessages() {
	g.startZoned()
	p, err := g.startGo("go_3", 3)
	require.NoError(g, err)
	toGo := java.Criteria{Instance: "go_3", Source: "LIVEINSTANCES", SessionSpecific: true}
	refresh := map[string]string{"MSG_SUBTYPE": "REFRESH_SEGMENT"}
	for _, sender := range []java.Member{g.nodes["java_0"].Member, g.controller.Member} {
		delivery, err := sender.Send(g.ctx, toGo, refresh, time.Minute)
		require.NoError(g, err)
		require.Len(g, delivery.Replies, 1)
		require.Equal(g, "false", delivery.Replies[0].Result["SUCCESS"])
		require.Contains(g, delivery.Replies[0].Result["ERRORINFO"], "REFRESH_SEGMENT")
	}
	require.Equal(g, 2, p.Status().Refused)
	for _, queue := range []helix.Path{"INSTANCES/go_3/MESSAGES", "INSTANCES/java_0/MESSAGES", "CONTROLLER/MESSAGES"} {
		javaReports(g.ctx, g.T, 0, func(ctx context.Context) (int, error) {
			names, err := g.Cluster().Store().List(ctx, queue)
			return len(names), err
		})
	}
}
