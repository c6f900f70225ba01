//go:build interop

package interop_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/interop/internal/java"
)

// readOnlyVerbs are the last words of the commands that change no record, or that run a member.
var readOnlyVerbs = strings.Fields(`status replicas capabilities route query watch dump can-stop wait list show
	dev participant controller serve broker bash zsh fish powershell help`)

// A console runs the real strand command against a cluster whose members are all Java's.
type console struct {
	*guarded
	program string
	ran     []string // The lines that have succeeded.
}

// everyVerb runs each verb that writes. After each, Java's admin validates the cluster.
func (g *guarded) everyVerb() {
	c := &console{guarded: g, program: filepath.Join(g.TempDir(), "strand")}
	built, err := exec.CommandContext(g.ctx, "go", "build", "-o", c.program, "../cmd/strand").CombinedOutput()
	require.NoError(g, err, "%s", built)

	c.setUp()
	c.instances()
	c.swap()
	c.resources()
	c.weights()
	c.signals()
	c.mending()
	c.pinot()
	c.ownRecords()
	c.file()
	c.tearDown()
	c.requireEveryVerbRan()
}

func (c *console) try(line string) (string, error) {
	args := append(strings.Fields(line), "--zk", c.zk, "--cluster", c.java.Name(), "--timeout", "1m")
	out, err := exec.CommandContext(c.ctx, c.program, args...).CombinedOutput()
	if err == nil {
		c.ran = append(c.ran, line)
	}
	return string(out), err
}

// strand runs lines that must succeed, and leave nothing that Java objects to.
func (c *console) strand(lines ...string) (lastOutput string) {
	c.Helper()
	for _, line := range lines {
		var err error
		lastOutput, err = c.try(line)
		require.NoError(c, err, "strand %s: %s", line, lastOutput)
		objections, err := c.java.Objections(c.ctx)
		require.NoError(c, err)
		require.Empty(c, objections, "after strand %s", line)
	}
	return lastOutput
}

func (c *console) refuses(line, why string) {
	c.Helper()
	out, err := c.try(line)
	require.Error(c, err, line)
	require.Contains(c, out, why)
}

// gets requires what a getter of one of Helix's classes returns for a record.
func (c *console) gets(class, path, getter, want string) {
	c.Helper()
	reading, err := c.java.Read(c.ctx, class, path, getter)
	require.NoError(c, err)
	require.Equal(c, want, reading.Values[getter], "%s of %s", getter, path)
}

// shows waits for a partition's replicas in Java's view, given as "a:MASTER b:SLAVE".
func (c *console) shows(resource, partition, want string) {
	c.Helper()
	javaReports(c.ctx, c.T, want, func(ctx context.Context) (string, error) {
		view, err := c.java.ExternalView(ctx, resource)
		var replicas []string
		for id, state := range view[partition] {
			replicas = append(replicas, id+":"+state)
		}
		slices.Sort(replicas)
		return strings.Join(replicas, " "), err
	})
}

// stores requires that Java reads a text in a record, or with want false that it does not.
func (c *console) stores(path, text string, want bool) {
	c.Helper()
	reading, err := c.java.Read(c.ctx, "", path)
	if err != nil {
		require.ErrorContains(c, err, "no readable record")
	}
	record := fmt.Sprint(reading.Record)
	require.Equal(c, want, strings.Contains(record, text), "%q in %s: %s", text, path, record)
}

func (c *console) setUp() {
	c.strand("cluster create --field TOPOLOGY=/zone/host --field FAULT_ZONE_TYPE=zone")
	for host, id := range []string{"a_1", "b_1", "c_1"} {
		c.strand("instance add " + id + " --tag DefaultTenant_OFFLINE --domain " + placeOfHost(host))
		c.startJava(id)
	}
	c.strand("cluster set TOPOLOGY_AWARE_ENABLED=true")
	c.gets("ClusterConfig", "CONFIGS/CLUSTER/command", "isTopologyAwareEnabled", "true")
	c.startJavaController()

	c.strand("resource add db --mode FULL_AUTO --model MasterSlave --replicas 2 --min-active 2 --delay 0s"+
		fmt.Sprint(" --partitions ", guardedPartitions)+" --field REBALANCE_STRATEGY="+crushStrategy,
		"resource add semi --mode SEMI_AUTO --model MasterSlave --prefer semi_0=b_1,c_1")
	c.awaitWhole("a_1", "b_1", "c_1")
	c.shows("semi", "semi_0", "b_1:MASTER c_1:SLAVE")
}

// weights leaves the cluster with no capacity keys, as it found it.
func (c *console) weights() {
	c.strand("cluster set INSTANCE_CAPACITY_KEYS=DISK DEFAULT_INSTANCE_CAPACITY_MAP=disk=100",
		"instance set b_1 --capacity disk=4000",
		"resource set semi --weight DISK=10 --weight semi_0:disk=40")
	c.gets("ClusterConfig", "CONFIGS/CLUSTER/command", "getDefaultInstanceCapacityMap", "{DISK=100}")
	c.gets("InstanceConfig", "CONFIGS/PARTICIPANT/b_1", "getInstanceCapacityMap", "{DISK=4000}")
	c.gets("ResourceConfig", "CONFIGS/RESOURCE/semi", "getPartitionCapacityMap",
		"{semi_0={DISK=40}, DEFAULT={DISK=10}}")
	c.strand("resource set semi --weight= --weight semi_0: --yes", "instance set b_1 --capacity DISK=",
		"cluster set INSTANCE_CAPACITY_KEYS= DEFAULT_INSTANCE_CAPACITY_MAP=")
}

func (c *console) instances() {
	const config = "CONFIGS/PARTICIPANT/b_1"
	c.strand("instance set b_1 --tag ssd --tag hdd --host beta --port 2 --field INSTANCE_WEIGHT=1000",
		"instance set b_1 --untag hdd")
	c.gets("InstanceConfig", config, "getTags", "[DefaultTenant_OFFLINE, ssd]")
	c.gets("InstanceConfig", config, "getHostName", "beta")
	c.gets("InstanceConfig", config, "getWeight", "1000")

	for disable, enable := range map[string]string{
		"instance disable b_1 --reason disk":                 "instance enable b_1",
		"instance disable b_1 semi semi_0":                   "instance enable b_1 semi semi_0",
		"instance operation b_1 DISABLE --source AUTOMATION": "instance operation b_1 ENABLE --source ADMIN",
	} {
		c.strand(disable)
		c.shows("semi", "semi_0", "b_1:OFFLINE c_1:MASTER")
		c.strand(enable)
		c.shows("semi", "semi_0", "b_1:MASTER c_1:SLAVE")
	}
	// Each admin undoes what the other did.
	c.strand("instance disable b_1")
	c.shows("semi", "semi_0", "b_1:OFFLINE c_1:MASTER")
	require.NoError(c, c.java.EnableInstance(c.ctx, "b_1", true))
	c.shows("semi", "semi_0", "b_1:MASTER c_1:SLAVE")
	require.NoError(c, c.java.EnableInstance(c.ctx, "b_1", false))
	c.strand("instance enable b_1", "instance evacuate a_1")
	c.requireOperation("a_1", "EVACUATE")
	c.awaitWhole("b_1", "c_1")
	c.strand("instance enable a_1")
	c.awaitWhole("a_1", "b_1", "c_1")
}

func (c *console) swap() {
	addTwin := "instance add d_1 --tag DefaultTenant_OFFLINE --domain " + placeOfHost(0)
	if onHelix13() {
		c.refuses(addTwin, "give this one a place of its own")
		c.refuses("instance operation a_1 UNKNOWN", "needs Helix 1.4")
		c.refuses("instance complete-swap a_1", "one other instance")
		return
	}
	require.Contains(c, c.strand(addTwin), "UNKNOWN")
	c.refuses("instance enable d_1", "a_1 has the same place")
	c.strand("instance operation d_1 SWAP_IN")
	c.requireOperation("d_1", "SWAP_IN")
	c.refuses("instance complete-swap d_1", "not live")
	c.strand("resource add listed --mode SEMI_AUTO --model MasterSlave --prefer listed_0=a_1 --prefer listed_1=b_1")
	c.startJava("d_1")
	c.shows("listed", "listed_0", "a_1:MASTER d_1:SLAVE")
	javaReports(c.ctx, c.T, true, func(context.Context) (bool, error) {
		out, _ := c.try("instance complete-swap d_1") // It fails in any case.
		return strings.Contains(out, "names a_1 and not d_1"), nil
	})
	c.strand("cluster pause", "resource set listed --prefer listed_0=d_1 --yes")
	javaReports(c.ctx, c.T, "", func(context.Context) (string, error) {
		if out, err := c.try("instance complete-swap d_1"); err != nil {
			return out, err
		}
		return "", nil
	})
	c.strand("cluster resume")
	c.requireOperation("a_1", "UNKNOWN")
	c.requireOperation("d_1", "ENABLE")
	c.shows("listed", "listed_0", "d_1:MASTER")
	c.strand("resource drop listed --yes")
	c.awaitWhole("d_1", "b_1", "c_1")
	c.strand("wait db")
}

func (c *console) resources() {
	c.strand("resource disable semi --yes")
	c.shows("semi", "semi_0", "b_1:OFFLINE c_1:OFFLINE")
	c.strand("resource enable semi", "resource set semi --prefer semi_0=c_1,b_1 --storage rebuildable")
	c.shows("semi", "semi_0", "b_1:SLAVE c_1:MASTER")

	c.strand("resource add tagged --mode SEMI_AUTO --model LeaderStandby --partitions 2 --replicas 2",
		"resource set tagged --group-tag ssd --yes", "resource rebalance tagged --replicas 1 --yes")
	c.shows("tagged", "tagged_1", "b_1:LEADER")
	c.strand("resource set tagged --drop-partition tagged_1 --yes")
	c.shows("tagged", "tagged_1", "")

	c.strand("resource add custom --mode CUSTOMIZED --model OnlineOffline --place custom_0=b_1:ONLINE,c_1:ONLINE")
	c.shows("custom", "custom_0", "b_1:ONLINE c_1:ONLINE")
	c.strand("resource drop custom --yes", "resource drop tagged --yes")
	c.shows("custom", "custom_0", "")
	c.shows("tagged", "tagged_0", "")

	c.strand("model drop LeaderStandby --yes")
	c.stores("STATEMODELDEFS/LeaderStandby", "LEADER", false)
	c.strand("model add LeaderStandby")
	c.gets("StateModelDefinition", "STATEMODELDEFS/LeaderStandby", "getTopState", "LEADER")
}

func (c *console) signals() {
	c.strand("cluster maintenance on --reason kernel")
	c.gets("MaintenanceSignal", "CONTROLLER/MAINTENANCE", "getReason", "kernel")
	c.strand("cluster maintenance off")
	c.stores("CONTROLLER/MAINTENANCE", "kernel", false)

	c.strand("cluster pause --reason backup", "resource set semi --prefer semi_0=b_1,c_1")
	c.gets("PauseSignal", "CONTROLLER/PAUSE", "getReason", "backup")
	c.strand("cluster resume")
	c.shows("semi", "semi_0", "b_1:MASTER c_1:SLAVE")
}

func (c *console) mending() {
	node := c.nodes["c_1"]
	require.NoError(c, node.AddFault(c.ctx, java.Fault{Partition: "broken_0", Fail: true}))
	c.strand("resource add broken --mode SEMI_AUTO --model OnlineOffline --prefer broken_0=c_1")
	c.shows("broken", "broken_0", "c_1:ERROR")
	require.NoError(c, node.ClearFaults(c.ctx))
	c.strand("reset broken broken_0 --instance c_1")
	c.shows("broken", "broken_0", "c_1:ONLINE")

	// Under Java's controller no partition waits for a holder.
	require.Contains(c, c.strand("recover broken --accept-data-loss --yes"), "nothing was changed")
}

func (c *console) pinot() {
	const table = "logs_OFFLINE"
	c.strand("table add "+table+" --replicas 2 --column day:INT:1:DAYS:EPOCH --time-column day",
		"segment add "+table+" s1 s2 --server b_1 --server c_1 --start 2026-01-01 --end 2026-01-02 --docs 9")
	c.shows(table, "s2", "b_1:ONLINE c_1:ONLINE")
	c.stores("PROPERTYSTORE/SEGMENTS/"+table+"/s1", "segment.total.docs:9", true)

	c.strand("table set "+table+" --selector replicaGroup", "table groups "+table+" b_1/c_1",
		"table schema logs day:INT:1:DAYS:EPOCH service:STRING --yes", "table logical events "+table,
		"segment lineage "+table+" merge --from s1 --to s2")
	c.stores("PROPERTYSTORE/CONFIGS/TABLE/"+table, "replicaGroup", true)
	c.stores("PROPERTYSTORE/INSTANCE_PARTITIONS/"+table, "[c_1]", true)
	c.stores("PROPERTYSTORE/SCHEMAS/logs", "service", true)
	c.stores("PROPERTYSTORE/LOGICAL/TABLE/events", table, true)
	c.stores("PROPERTYSTORE/SEGMENT_LINEAGE/"+table, "merge", true)

	c.strand("instance add Broker_e_1 --tag DefaultTenant_BROKER --domain " + placeOfHost(5))
	c.startJava("Broker_e_1")
	c.strand("table brokers " + table + " Broker_e_1")
	c.shows("brokerResource", table, "Broker_e_1:ONLINE")

	c.strand("segment drop " + table + " s1 --yes")
	c.shows(table, "s1", "")
	c.strand("table drop events --yes", "table drop "+table+" --yes")
	c.shows(table, "s2", "")
	c.shows("brokerResource", table, "")
}

func (c *console) ownRecords() {
	const holds, remotes = "PROPERTYSTORE/STRAND/CAPABILITY_HOLDS", "PROPERTYSTORE/STRAND/REMOTE_CLUSTERS"
	c.strand("hold set FAST_SCAN=0 --reason rollback", "remote add west=west@"+c.zk)
	c.stores(holds, "FAST_SCAN", true)
	c.stores(remotes, "west", true)
	c.strand("hold release FAST_SCAN", "remote remove west")
	c.stores(holds, "FAST_SCAN", false)
	c.stores(remotes, "west", false)
}

// file edits an export, and has Java read what is applied.
func (c *console) file() {
	exported := c.strand("export")
	saved := filepath.Join(c.TempDir(), "cluster.yaml")
	require.NoError(c, os.WriteFile(saved, []byte(exported), 0o600))
	require.Contains(c, c.strand("apply "+saved+" --prune --dry-run"), "Nothing would change")

	edited := strings.Replace(exported, "\nsettings:\n", "\nsettings:\n  DELAY_REBALANCE_TIME: 1m\n", 1)
	require.NoError(c, os.WriteFile(saved, []byte(edited), 0o600))
	c.strand("apply " + saved)
	c.stores("CONFIGS/CLUSTER/command", "DELAY_REBALANCE_TIME:60000", true)
	c.strand("cluster set DELAY_REBALANCE_TIME=")
}

func (c *console) tearDown() {
	c.refuses("instance drop a_1 --yes", "it is live")
	require.NoError(c, c.nodes["a_1"].Leave(c.ctx))
	c.strand("instance drop a_1 --yes")
	instances, err := c.java.Instances(c.ctx)
	require.NoError(c, err)
	require.NotContains(c, instances, "a_1")

	require.NoError(c, c.controller.Leave(c.ctx))
	for _, node := range c.nodes {
		require.NoError(c, node.Leave(c.ctx))
	}
	dump, err := c.try("dump")
	require.NoError(c, err, dump)
	saved := filepath.Join(c.TempDir(), "dump.jsonl")
	require.NoError(c, os.WriteFile(saved, []byte(dump), 0o600))
	out, err := c.try("cluster drop --yes")
	require.NoError(c, err, out)
	c.strand("restore " + saved + " --yes")
	out, err = c.try("cluster drop --yes")
	require.NoError(c, err, out)
	c.stores("CONFIGS/CLUSTER/command", "command", false)
}

// requireEveryVerbRan fails for a verb that the command has gained since this was written.
func (c *console) requireEveryVerbRan() {
	surface, err := os.ReadFile("../cmd/strand/internal/cli/testdata/surface.txt")
	require.NoError(c, err)
	var verbs []string
	for _, match := range regexp.MustCompile(`(?m)^strand((?: [a-z][a-z-]*)+)`).FindAllSubmatch(surface, -1) {
		verbs = append(verbs, strings.TrimSpace(string(match[1])))
	}
	require.NotEmpty(c, verbs)
	for _, verb := range verbs {
		under := func(line string) bool { return strings.HasPrefix(line+" ", verb+" ") }
		isGroup := slices.ContainsFunc(verbs, func(other string) bool { return other != verb && under(other) })
		readOnly := slices.Contains(readOnlyVerbs, verb[strings.LastIndexByte(verb, ' ')+1:])
		onlyRefused := verb == "instance complete-swap" && onHelix13()
		if !isGroup && !readOnly && !onlyRefused {
			require.True(c, slices.ContainsFunc(c.ran, under), "strand %s was not run", verb)
		}
	}
}
