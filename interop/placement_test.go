//go:build interop

package interop_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/interop/internal/java"
)

type states = map[string]map[string]string // By partition and instance.

// A placing is a cluster of Java participants under one kind of controller.
type placing struct {
	*javaNodes
	*testing.T
	ctx    context.Context
	byJava bool
	probes int
}

// Each case runs under both kinds of controller, which shows that what it asks of Strand's
// is what Java's does.
func TestPlacement(t *testing.T) {
	peer, client := startJava(t)

	for name, run := range map[string]func(*placing){
		"no_lists":       (*placing).idealStateWithNoLists,
		"unknown_master": (*placing).unknownMaster,
		"evacuated":      (*placing).evacuatedOnlyHolder,
		"minimum":        (*placing).minimumInResourceConfig,
		"restart":        (*placing).restartOfEveryNode,
		"errors":         (*placing).joinWithPartitionsInError,
		"count_n":        (*placing).stateOnEveryNode,
		"pinned":         (*placing).pinnedLists,
		"swap":           (*placing).takeOverDuringSwap,
	} {
		for _, leader := range []string{"java", "strand"} {
			t.Run(name+"/"+leader, func(t *testing.T) {
				t.Parallel()
				cluster := name + "_" + leader
				nodes := newJavaNodes(t, peer.Cluster(cluster), client.Cluster(cluster))
				run(&placing{javaNodes: nodes, T: t, ctx: t.Context(), byJava: leader == "java"})
			})
		}
	}
}

func (p *placing) lead() {
	if !p.byJava {
		leadWithStrand(p.T, p.strand)
		return
	}
	_, err := p.StartController(p.ctx, "java")
	require.NoError(p, err)
}

// unplaced returns a FULL_AUTO resource whose partitions have empty lists.
func unplaced(name, model string, partitions, replicas int) java.Record {
	ideal := java.Record{
		ID:     name,
		Simple: idealFields("FULL_AUTO", model, partitions, replicas),
		Lists:  map[string][]string{},
	}
	for n := range partitions {
		ideal.Lists[fmt.Sprint(name, "_", n)] = []string{}
	}
	return ideal
}

func (p *placing) addFullAuto(model string, partitions, replicas int, fields map[string]string) {
	ideal := unplaced("db", model, partitions, replicas)
	maps.Copy(ideal.Simple, fields)
	require.NoError(p, p.SetIdealState(p.ctx, ideal))
}

func (p *placing) configureResource(edit func(*helix.Record)) {
	config := helix.NewRecord("db")
	edit(config)
	require.NoError(p, p.strand.Store().Create(p.ctx, "CONFIGS/RESOURCE/db", config))
}

// settle returns the view of db once the controller has acted on all that came before, and
// has nothing left to do. The controller has seen a change once it has served a later one.
func (p *placing) settle() states {
	var last states
	for {
		p.probe()
		view, err := p.ExternalView(p.ctx, "db")
		require.NoError(p, err)
		if last != nil && assert.ObjectsAreEqual(last, view) && p.queuesAreEmpty() {
			return view
		}
		last = view
		require.Less(p, p.probes, 500, "the view of db does not settle: %v", view)
	}
}

func (p *placing) probe() {
	p.probes++
	live, err := p.strand.Store().List(p.ctx, "LIVEINSTANCES")
	require.NoError(p, err)
	partition := fmt.Sprint("probe_", p.probes)
	ideal := java.Record{ID: "probe", Simple: idealFields("SEMI_AUTO", "OnlineOffline", 1, len(live))}
	ideal.Lists = map[string][]string{partition: live}
	require.NoError(p, p.SetIdealState(p.ctx, ideal))
	javaReports(p.ctx, p.T, true, func(ctx context.Context) (bool, error) {
		view, err := p.ExternalView(ctx, "probe")
		return len(view[partition]) > 0, err
	})
}

func (p *placing) queuesAreEmpty() bool {
	live, err := p.strand.Store().List(p.ctx, "LIVEINSTANCES")
	require.NoError(p, err)
	for _, instance := range live {
		queue := helix.Path("INSTANCES").Child(instance, "MESSAGES")
		ids, err := p.strand.Store().List(p.ctx, queue)
		require.NoError(p, err)
		for _, id := range ids {
			m, err := p.strand.Store().Get(p.ctx, queue.Child(id))
			if err != nil || m.Simple["RESOURCE_NAME"] == "db" {
				return false
			}
		}
	}
	return true
}

// reaches waits until the view of db passes a check, and then until it has settled so.
func (p *placing) reaches(check func(require.TestingT, states)) states {
	require.EventuallyWithT(p, func(t *assert.CollectT) {
		view, err := p.ExternalView(p.ctx, "db")
		require.NoError(t, err)
		check(t, view)
	}, time.Minute, 50*time.Millisecond)
	view := p.settle()
	check(p, view)
	return view
}

func each(partitions int, want ...string) func(require.TestingT, states) {
	return func(t require.TestingT, view states) {
		require.Len(t, view, partitions)
		for partition, replicas := range view {
			require.ElementsMatch(t, want, slices.Collect(maps.Values(replicas)), partition)
		}
	}
}

// needsHelix14 skips a test of the UNKNOWN or SWAP_IN operation, which Strand refuses under Helix 1.3.
func (p *placing) needsHelix14() {
	if java.HelixVersion() == "1.3.2" {
		p.Skip("Helix 1.3 has no such operation")
	}
}

func (p *placing) idealStateWithNoLists() {
	if p.byJava && java.HelixVersion() == "1.4.3" {
		p.Skip("this release drops them")
	}
	p.lead()
	p.addFullAuto("MasterSlave", 8, 2, nil)
	before := p.reaches(each(8, "MASTER", "SLAVE"))
	transitions := len(p.transitionsOfDB())

	bare := java.Record{ID: "db", Simple: idealFields("FULL_AUTO", "MasterSlave", 8, 2)}
	require.NoError(p, p.SetIdealState(p.ctx, bare))
	require.Equal(p, before, p.settle())
	p.addFullAuto("MasterSlave", 8, 2, nil)
	require.Equal(p, before, p.settle())
	require.Len(p, p.transitionsOfDB(), transitions)
}

func (p *placing) transitionsOfDB() []java.Transition {
	return slices.DeleteFunc(p.transitions(p.T), func(tr java.Transition) bool { return tr.Resource != "db" })
}

func (p *placing) unknownMaster() {
	p.needsHelix14()
	p.lead()
	require.NoError(p, p.SetIdealState(p.ctx, rotatedLists("db", 1, 3, 0, nil)))
	p.reaches(each(1, "MASTER", "SLAVE", "SLAVE"))
	require.NoError(p, p.SetInstanceOperation(p.ctx, "node_0", "UNKNOWN"))
	p.reaches(func(t require.TestingT, view states) {
		require.NotEqual(t, "MASTER", view["db_0"]["node_0"])
		require.Equal(t, "MASTER", view["db_0"]["node_1"])
	})
}

func (p *placing) evacuatedOnlyHolder() {
	if p.byJava && java.HelixVersion() == "1.4.3" {
		p.Skip("this release drops it")
	}
	p.lead()
	placed := states{"db_0": {"node_0": "ONLINE"}}
	ideal := java.Record{ID: "db", Simple: idealFields("CUSTOMIZED", "OnlineOffline", 1, 1), Maps: placed}
	require.NoError(p, p.SetIdealState(p.ctx, ideal))
	p.reaches(each(1, "ONLINE"))
	require.NoError(p, p.SetInstanceOperation(p.ctx, "node_0", "EVACUATE"))
	require.Equal(p, placed, p.settle())
}

func (p *placing) minimumInResourceConfig() {
	p.addNode(p.T)
	p.lead()
	p.configureResource(func(r *helix.Record) { r.Simple["MIN_ACTIVE_REPLICAS"] = "2" })
	p.addFullAuto("MasterSlave", 8, 2, map[string]string{"REBALANCE_DELAY": "600000", "MIN_ACTIVE_REPLICAS": "1"})
	p.reaches(each(8, "MASTER", "SLAVE"))

	verdict, err := admin.New(p.strand).CanStop(p.ctx, 0, "node_0")
	require.NoError(p, err)
	require.NotEmpty(p, verdict.Risks)
	require.NoError(p, p.nodes[0].Leave(p.ctx))
	p.reaches(func(t require.TestingT, view states) {
		each(8, "MASTER", "SLAVE")(t, view)
		require.Empty(t, heldBy(view, "node_0"))
	})
}

func heldBy(view states, instance string) map[string]string {
	held := map[string]string{}
	for partition, replicas := range view {
		if state, holds := replicas[instance]; holds {
			held[partition] = state
		}
	}
	return held
}

func (p *placing) restartOfEveryNode() {
	if p.byJava {
		p.Skip("it drops a few if it sees the nodes stop one by one")
	}
	for range 3 {
		p.addNode(p.T)
	}
	p.lead()
	p.addFullAuto("MasterSlave", 20, 3, nil)
	original := p.reaches(each(20, "MASTER", "SLAVE", "SLAVE"))
	for _, node := range p.nodes {
		require.NoError(p, node.Leave(p.ctx))
	}
	for _, node := range slices.Clone(p.nodes) {
		again, err := p.StartParticipant(p.ctx, node.Name())
		require.NoError(p, err)
		p.settle()
		p.nodes = append(p.nodes, again)
	}
	p.reaches(each(20, "MASTER", "SLAVE", "SLAVE"))

	dropped := 0
	for _, node := range p.nodes {
		log, err := node.Transitions(p.ctx)
		require.NoError(p, err)
		for _, tr := range log {
			if tr.Resource == "db" && tr.To == "DROPPED" && original[tr.Partition][node.Name()] != "" {
				dropped++
			}
		}
	}
	require.Zero(p, dropped, "of the 60 original replicas")
}

func (p *placing) joinWithPartitionsInError() {
	require.NoError(p, p.nodes[0].AddFault(p.ctx, java.Fault{To: "SLAVE", Fail: true}))
	p.lead()
	p.addFullAuto("MasterSlave", 16, 3, nil)
	p.reaches(each(16, "MASTER", "SLAVE", "ERROR"))
	p.addNode(p.T)
	view := p.settle()
	require.Len(p, heldBy(view, "node_0"), 16)
	isDrop := func(tr java.Transition) bool { return tr.To == "DROPPED" }
	require.False(p, slices.ContainsFunc(p.transitionsOfDB(), isDrop))
}

func (p *placing) stateOnEveryNode() {
	p.addNode(p.T)
	p.lead()
	p.addFullAuto("STORAGE_DEFAULT_SM_SCHEMATA", 2, 1, nil)
	p.reaches(each(2, "MASTER", "MASTER", "MASTER", "MASTER"))
}

func (p *placing) pinnedLists() {
	p.lead()
	p.addFullAuto("MasterSlave", 6, 2, nil)
	p.reaches(each(6, "MASTER", "SLAVE"))
	p.configureResource(func(r *helix.Record) {
		r.Lists["db_0"] = []string{"node_2", "node_1", "node_0"}
		r.Lists["db_1"] = []string{"node_1"}
	})
	p.reaches(func(t require.TestingT, view states) {
		require.Equal(t, map[string]string{"node_2": "MASTER", "node_1": "SLAVE", "node_0": "SLAVE"}, view["db_0"])
		require.Equal(t, map[string]string{"node_1": "MASTER"}, view["db_1"])
	})
	require.NoError(p, admin.New(p.strand).WaitConverged(p.ctx, "db"))
}

// takeOverDuringSwap has Java's controller begin the swap, and the other go on with it.
func (p *placing) takeOverDuringSwap() {
	p.needsHelix14()
	for n, node := range p.nodes {
		config, err := p.InstanceConfig(p.ctx, node.Name())
		require.NoError(p, err)
		config.Simple["DOMAIN"] = fmt.Sprint("zone=", n, ",host=", n)
		require.NoError(p, p.SetInstanceConfig(p.ctx, config))
	}
	require.NoError(p, p.SetConfig(p.ctx, map[string]string{
		"TOPOLOGY_AWARE_ENABLED": "true", "TOPOLOGY": "/zone/host", "FAULT_ZONE_TYPE": "zone",
	}))
	first, err := p.StartController(p.ctx, "first")
	require.NoError(p, err)
	p.addFullAuto("MasterSlave", 6, 3, map[string]string{"REBALANCE_STRATEGY": crushStrategy})
	p.reaches(each(6, "MASTER", "SLAVE", "SLAVE"))

	operator := admin.New(p.strand)
	require.NoError(p, operator.AddInstance(p.ctx, "node_3",
		instanceconfig.Domain("zone=0,host=0"),
		instanceconfig.SetOperation(instanceconfig.SwapIn, instanceconfig.ByUser, "")))
	mirror, err := p.StartParticipant(p.ctx, "node_3")
	require.NoError(p, err)
	mirrored := each(6, "MASTER", "SLAVE", "SLAVE", "SLAVE")
	p.reaches(mirrored)

	require.NoError(p, first.Leave(p.ctx))
	p.lead()
	mirrored(p, p.settle())
	require.NoError(p, operator.WaitConverged(p.ctx, "db"))
	log, err := mirror.Transitions(p.ctx)
	require.NoError(p, err)
	for _, tr := range log {
		require.True(p, tr.Resource != "db" || tr.To == "SLAVE", tr)
	}
}
