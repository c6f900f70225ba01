package routing_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

// A churn changes a cluster at random.
//
// Two rules depend on what a router has seen, and the churn keeps to the cases in which a new
// router can tell the same. Only pushed segments go to the live servers, which load them once
// and stay up, so only they get grace. And the external view has every segment ONLINE on an
// instance that is not wanted, so none is kept from the time boundary.
type churn struct {
	*fixture
	rng    *rand.Rand
	tables map[string]*churned
}

type churned struct{ ideal, external placement }

var churnedTables = []string{"logs_OFFLINE", "logs_REALTIME", "Logs_OFFLINE"}

const churnedSegments = 14

func pick[T any](rng *rand.Rand, among ...T) T { return among[rng.IntN(len(among))] }

func newChurn(t *testing.T, seed uint64) *churn {
	c := &churn{
		fixture: newFixture(t, "a", "b", "c", "d", "live1", "live2"),
		rng:     rand.New(rand.NewPCG(seed, 0)),
		tables:  map[string]*churned{},
	}
	c.live("live1", "live2")
	for _, name := range churnedTables {
		table := &churned{ideal: placement{}, external: placement{}}
		c.tables[name] = table
		raw, _ := pinot.SplitTable(name)
		c.schema(raw, "1:DAYS:EPOCH")
		c.property(pinot.InstancePartitionsPath(name), pinot.InstancePartitions{
			{{id("a"), id("live1")}, {id("b"), id("live2")}}, {{id("c")}, {id("d")}},
		}.Apply)
		c.configure(name)
		for i := range churnedSegments {
			table.external[fmt.Sprint("s", i)] = "unwanted"
		}
		for range churnedSegments {
			c.describe(name)
			c.place(name)
		}
	}
	return c
}

func (c *churn) anySegment() string { return fmt.Sprint("s", c.rng.IntN(churnedSegments)) }

func (c *churn) store(name string) {
	c.external(name, c.tables[name].external)
	c.ideal(name, c.tables[name].ideal)
}

// faulty returns replicas of which a few do not serve.
func (c *churn) faulty(replicas string) (changed string) {
	for replica := range strings.FieldsSeq(replicas) {
		if c.rng.IntN(12) == 0 {
			server, _, _ := strings.Cut(replica, ":")
			replica = server + pick(c.rng, ":OFFLINE", ":ERROR", ":CONSUMING")
		}
		changed += replica + " "
	}
	return changed
}

func (c *churn) place(name string) {
	table, segment := c.tables[name], c.anySegment()
	servers := pick(c.rng, "a b", "a b", "a b", "c d", "c d", "b c d", "0 a", "b z")
	table.ideal[segment] = c.faulty(servers)
	table.external[segment] = c.faulty(servers) + "unwanted"
	c.store(name)
}

func (c *churn) remove(name string) {
	if names := sortedKeys(c.tables[name].ideal); len(names) > 0 {
		delete(c.tables[name].ideal, pick(c.rng, names...))
		c.store(name)
	}
}

func (c *churn) report(name string) {
	table, segment := c.tables[name], c.anySegment()
	table.external[segment] = c.faulty(pick(c.rng, table.ideal[segment], "a b c d", "a")) + "unwanted"
	c.external(name, table.external)
}

func (c *churn) metadata(segment string) pinot.Segment {
	s := inPartitions(segment, pick(c.rng, []int{0}, []int{1}, []int{2}, []int{3}, []int{1, 2})...)
	if c.rng.IntN(10) == 0 {
		s.Partitions[0].Partitioning.Count = 5
	}
	s.Start = (1 + c.rng.Int64N(18)) * day
	s.End = s.Start + c.rng.Int64N(3)*day
	s.Empty = c.rng.IntN(8) == 0
	return s
}

func (c *churn) describe(name string) {
	segment := c.anySegment()
	c.segment(name, c.metadata(segment))
	if c.rng.IntN(6) == 0 {
		c.zk.Delete("/east/PROPERTYSTORE/" + string(pinot.SegmentsDir(name).Child(segment)))
	}
}

// push takes one of a few new segments a step further.
func (c *churn) push(name string) {
	table := c.tables[name]
	segment := pick(c.rng, "pushed", "s5pushed", "tail")
	switch table.external[segment] {
	case "":
		s := c.metadata(segment)
		s.Pushed = time.Now().UnixMilli()
		c.segment(name, s)
		table.ideal[segment] = "live1 live2"
		table.external[segment] = "unwanted"
	case "unwanted":
		table.external[segment] = "unwanted live1"
	default:
		table.external[segment] = "unwanted live1 live2"
	}
	c.store(name)
}

func (c *churn) hide(name string) {
	state := pick(c.rng, pinot.LineageInProgress, pinot.LineageCompleted)
	entry := pinot.LineageEntry{From: []string{c.anySegment()}, To: []string{c.anySegment()}, State: state}
	c.property(pinot.LineagePath(name), pinot.Lineage{"1": entry}.Apply)
}

func (c *churn) configure(name string) {
	all := []pinot.Pruner{pinot.PruneEmpty, pinot.PruneTime, pinot.PrunePartition}
	c.config(pinot.TableConfig{
		Name: name,
		Selector: pick(c.rng, pinot.Balanced, pinot.ReplicaGroup, pinot.StrictReplicaGroup,
			pinot.StrictReplicaGroup, pinot.MultiStageReplicaGroup, pinot.Balanced, "unknown"),
		Pruners:      pick(c.rng, all, all, all[1:], nil),
		Partitioning: pick(c.rng, byApp, byApp, nil),
	})
}

func (c *churn) drop(name string) { c.zk.Delete("/east/IDEALSTATES/" + name) }

func (c *churn) flap(string) {
	server := pick(c.rng, "a", "b", "c", "d", "z")
	c.server(server, pick(c.rng, "x=", "x=", "x=", "shutdownInProgress=true", "HELIX_ENABLED=false", "HELIX_PORT=1"))
	if c.rng.IntN(10) == 0 {
		c.zk.Delete("/east/CONFIGS/PARTICIPANT/" + id(server))
	}
}

func (c *churn) regroup(name string) {
	members := []string{name, pick(c.rng, churnedTables...)}
	slices.Sort(members)
	logical := pinot.LogicalTable{Name: pick(c.rng, "all", "LOGS"), Tables: slices.Compact(members)}
	c.property(pinot.LogicalTablePath(logical.Name), logical.Apply)
	if c.rng.IntN(3) == 0 {
		c.zk.Delete("/east/PROPERTYSTORE/" + string(pinot.LogicalTablePath(logical.Name)))
	}
}

func (c *churn) moveBrokers(string) {
	brokers := []string{"Broker_x_8099", "Broker_y_8099"}
	view := placement{}.record(pinot.BrokerResource)
	for _, table := range append([]string{"all"}, churnedTables...) {
		for _, broker := range brokers {
			view.SetEntry(table, broker, pick(c.rng, "ONLINE", "ONLINE", "OFFLINE"))
		}
	}
	broker := pick(c.rng, brokers...)
	switch c.rng.IntN(4) {
	case 0:
		c.put("EXTERNALVIEW/"+pinot.BrokerResource, view)
	case 1:
		c.zk.Delete("/east/LIVEINSTANCES/" + broker)
	default:
		record := placement{}.record(broker, "HELIX_HOST=h", "HELIX_PORT="+strconv.Itoa(1+c.rng.IntN(9)))
		c.put("CONFIGS/PARTICIPANT/"+broker, record)
		c.put("LIVEINSTANCES/"+broker, record)
	}
}

// restore takes a step while the cluster is marked as being restored.
func (c *churn) restore(string) {
	c.put(string(layout.Restoring), placement{}.record("restore"))
	c.step()
	c.zk.Delete("/east/" + string(layout.Restoring))
}

func (c *churn) step() {
	change := pick(c.rng, c.place, c.place, c.remove, c.report, c.report, c.describe, c.describe, c.push,
		c.hide, c.configure, c.drop, c.flap, c.flap, c.regroup, c.moveBrokers, c.moveBrokers, c.restore)
	change(pick(c.rng, churnedTables...))
}

// requests returns some for each name, and for a table as a plain resource.
func (c *churn) requests() (requests []request) {
	for _, name := range append([]string{"logs", "LOGS", "all"}, churnedTables...) {
		filter, _ := randomFilter(c.rng, c.rng.IntN(2))
		filter = pick(c.rng, filter, routing.Filter{})
		requests = append(requests, request{Table: name, ID: c.rng.Uint64(), Filter: filter})
	}
	return append(requests, request{Table: "logs_OFFLINE", State: pick(c.rng, routing.AnyState, "ERROR")})
}

// answers returns all that a router says about some requests.
func answers(r router, requests []request) (lines []string) {
	say := func(values ...any) { lines = append(lines, fmt.Sprintln(values...)) }
	require.NoError(r.t, r.Sync(r.t.Context()))
	say(r.View().Tables())
	cluster, err := r.Route(r.t.Context(), request{DescribeOnly: true})
	require.NoError(r.t, err)
	say(cluster.Descriptions[0].Brokers)
	for _, req := range requests {
		explanation, err := r.Explain(r.t.Context(), req)
		text, jsonErr := json.Marshal(explanation)
		require.NoError(r.t, jsonErr)
		say(req.Table, string(text), err)

		d, err := r.View().Describe(req)
		say(d.Name, d.Brokers, err)
		for _, table := range d.Tables {
			if table.Partitions == nil {
				continue
			}
			say(table.Name, table.Partitions.Invalid)
			for _, p := range table.Partitions.Partitions {
				say(p.ID, p.Segments, p.Deferred, slices.Collect(p.Servers.All()))
			}
		}
	}
	return lines
}

func TestUpdatedRouterPlansAsANewOne(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			c := newChurn(t, seed)
			s := spectator.New(c.cluster)
			opts := []routing.Option{routing.WithAllTables()}[:seed%2]
			updated := startRouter(t, s, opts...)
			for round := range 50 {
				for range 1 + c.rng.IntN(4) {
					c.step()
				}
				requests := c.requests()
				got := answers(updated, requests)
				fresh := startRouter(t, s)
				require.Equal(t, answers(fresh, requests), got, "round %d", round)
				require.NoError(t, fresh.Close())
			}
		})
	}
}
