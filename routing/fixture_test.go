package routing_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	patience = 30 * time.Second
	tick     = 2 * time.Millisecond
	day      = int64(24 * time.Hour / time.Millisecond)
)

// A fixture is a cluster whose records the test writes by hand. Servers are
// named by a letter: "a" is Server_a_8098.
type fixture struct {
	t       testing.TB
	zk      *helixtest.Server
	cluster *helix.Cluster
}

func newFixture(t testing.TB, servers ...string) *fixture {
	f := &fixture{t: t, zk: helixtest.NewServer(t)}
	for _, path := range core.RequiredNodes("east") {
		f.zk.Put("/east/"+path, nil)
	}
	f.cluster = f.connect(f.zk.Addr())
	for _, name := range servers {
		f.server(name)
	}
	return f
}

func (f *fixture) connect(address string, opts ...helix.Option) *helix.Cluster {
	client, err := helix.NewClient(address, opts...)
	require.NoError(f.t, err)
	f.t.Cleanup(func() { require.NoError(f.t, client.Close()) })
	return client.Cluster("east")
}

func id(server string) string { return "Server_" + server + "_8098" }

func (f *fixture) put(path string, r *helix.Record) {
	data, err := r.MarshalJSON()
	require.NoError(f.t, err)
	f.zk.Put("/east/"+path, data)
}

func (f *fixture) property(path helix.Path, apply func(*helix.Record) error) {
	r := helix.NewRecord(string(path[strings.LastIndexByte(string(path), '/')+1:]))
	require.NoError(f.t, apply(r))
	f.put("PROPERTYSTORE/"+string(path), r)
}

// server writes a config. A field is NAME=VALUE, "pool=N", or "revision=N" for
// capability X.
func (f *fixture) server(name string, fields ...string) {
	r := helix.NewRecord(id(name))
	r.Simple["HELIX_HOST"], r.Simple["HELIX_PORT"], r.Simple["pinotVersion"] = name, "8098", "1"
	for _, field := range fields {
		switch key, value, _ := strings.Cut(field, "="); key {
		case "revision":
			r.Maps["capabilities"] = map[string]string{"X": value, "pinotVersion": "1"}
		case "pool":
			r.SetEntry("pool", "DefaultTenant_OFFLINE", value)
		default:
			r.Simple[key] = value
		}
	}
	f.put("CONFIGS/PARTICIPANT/"+r.ID, r)
}

// live writes the live instances of servers, as if they had just joined.
func (f *fixture) live(servers ...string) {
	for _, name := range servers {
		f.put("LIVEINSTANCES/"+id(name), helix.NewRecord(id(name)))
	}
}

func (f *fixture) kill(server string) { f.zk.Delete("/east/LIVEINSTANCES/" + id(server)) }

// A placement lists each segment's replicas, such as "a b:ERROR". The default
// state is ONLINE.
type placement map[string]string

func (p placement) record(resource string, fields ...string) *helix.Record {
	r := helix.NewRecord(resource)
	r.Simple["REBALANCE_MODE"] = "CUSTOMIZED"
	for _, field := range fields {
		key, value, _ := strings.Cut(field, "=")
		r.Simple[key] = value
	}
	for segment, replicas := range p {
		r.Maps[segment] = map[string]string{}
		for replica := range strings.FieldsSeq(replicas) {
			server, state, ok := strings.Cut(replica, ":")
			if !ok {
				state = "ONLINE"
			}
			r.Maps[segment][id(server)] = state
		}
	}
	return r
}

func (f *fixture) ideal(table string, p placement, fields ...string) {
	f.put("IDEALSTATES/"+table, p.record(table, fields...))
}

func (f *fixture) external(table string, p placement) { f.put("EXTERNALVIEW/"+table, p.record(table)) }

// table writes a converged table, whose time column "ts" counts days.
func (f *fixture) table(config pinot.TableConfig, p placement) {
	raw, _ := pinot.SplitTable(config.Name)
	f.schema(raw, "1:DAYS:EPOCH")
	f.config(config)
	f.external(config.Name, p)
	f.ideal(config.Name, p)
}

func (f *fixture) logs(p placement) { f.table(pinot.TableConfig{Name: "logs_OFFLINE"}, p) }

func (f *fixture) config(config pinot.TableConfig) {
	config.TimeColumn = "ts"
	f.property(pinot.TableConfigPath(config.Name), config.Apply)
}

func (f *fixture) schema(name, format string) {
	f.property(pinot.SchemaPath(name), pinot.Schema{Name: name, Columns: []pinot.Column{
		{Name: "app", DataType: "INT"}, {Name: "ts", DataType: "LONG", Format: format, Granularity: "1:DAYS"},
	}}.Apply)
}

func (f *fixture) segment(table string, s pinot.Segment) {
	f.property(pinot.SegmentsDir(table).Child(s.Name), s.Apply)
}

func (f *fixture) days(table, segment string, from, to int64) {
	f.segment(table, pinot.Segment{Name: segment, Start: from * day, End: to * day, Docs: 1})
}

var byApp = map[string]pinot.Partitioning{"app": {Function: "Modulo", Count: 4}}

func inPartitions(segment string, ids ...int) pinot.Segment {
	held := pinot.SegmentPartitions{Column: "app", Partitioning: byApp["app"], IDs: ids}
	return pinot.Segment{Name: segment, Partitions: []pinot.SegmentPartitions{held}}
}

type router struct {
	*routing.ClusterRouter
	t testing.TB
}

func (f *fixture) router(opts ...routing.Option) router {
	return startRouter(f.t, spectator.New(f.cluster), opts...)
}

func startRouter(t testing.TB, s *spectator.Spectator, opts ...routing.Option) router {
	r, err := routing.New(s, opts...)
	require.NoError(t, err)
	r.WaitForHooks()
	t.Cleanup(func() { require.NoError(t, r.Close()) })
	require.NoError(t, r.Start(t.Context()))
	return router{r, t}
}

// try routes once the router has seen all that the test wrote.
func (r router) try(req routing.Request) (*routing.Plan, error) {
	r.t.Helper()
	require.NoError(r.t, r.Sync(r.t.Context()))
	if req.Table == "" {
		req.Table = "logs"
	}
	return r.Route(r.t.Context(), req)
}

func (r router) plan(req routing.Request) *routing.Plan {
	r.t.Helper()
	plan, err := r.try(req)
	require.NoError(r.t, err)
	return plan
}

func (r router) show(req routing.Request) string {
	r.t.Helper()
	plan := r.plan(req)
	return show(targets(plan), &plan.Coverage)
}

func (r router) refusal(req routing.Request) error {
	r.t.Helper()
	_, err := r.try(req)
	return err
}

func targets(plan *routing.Plan) []routing.Target { return slices.Collect(plan.Targets.All()) }

// show renders targets as "a[s1 s2? <=9] b[s3]", then "!s4" for each unavailable
// segment and "-2" for the pruned count.
func show(targets []routing.Target, c *routing.Coverage) string {
	var parts []string
	for _, t := range targets {
		words := t.Segments.Names()
		for name := range t.Optional.All() {
			words = append(words, name+"?")
		}
		if t.TimeBound != nil {
			words = append(words, t.TimeBound.Op+t.TimeBound.Value)
		}
		parts = append(parts, fmt.Sprint(t.Host, words))
	}
	for _, s := range c.Unavailable {
		parts = append(parts, "!"+s.Segment)
	}
	if c.Pruned > 0 {
		parts = append(parts, "-"+strconv.Itoa(c.Pruned))
	}
	return strings.Join(parts, " ")
}

// loading returns the names of the segments that are spared.
func loading(c *routing.Coverage) (names []string) {
	for _, s := range c.Loading {
		names = append(names, s.Segment)
	}
	return names
}

// A rebuildLog tells which tables a router rebuilds.
type rebuildLog struct {
	mu     sync.Mutex
	tables []string
}

func (l *rebuildLog) hook() routing.Option {
	return onRebuilt(func(table string) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.tables = append(l.tables, table)
	})
}

func onRebuilt(hook func(table string)) routing.Option {
	return routing.WithHooks(routing.Hooks{Rebuilt: func(_, table string, _ time.Duration, _ error) { hook(table) }})
}

// after returns the tables that one change has a router rebuild.
func (l *rebuildLog) after(r router, change func()) []string {
	l.take(r)
	change()
	return l.take(r)
}

func (l *rebuildLog) take(r router) []string {
	require.NoError(r.t, r.Sync(r.t.Context()))
	l.mu.Lock()
	defer l.mu.Unlock()
	tables := l.tables
	l.tables = nil
	return tables
}

// counted returns how often each segment is named by a result's answers.
func counted(result *routing.Result[[]string]) map[string]int {
	counts := map[string]int{}
	for _, answer := range result.Answers {
		for _, segment := range answer.Value {
			counts[segment]++
		}
	}
	return counts
}

func showResult(result *routing.Result[[]string]) string {
	var targets []routing.Target
	for _, answer := range result.Answers {
		targets = append(targets, answer.Target)
	}
	return show(targets, &result.Coverage)
}

// behave is how a fake server answers. One with no behaviour answers in full.
type behave func(context.Context, routing.Target) ([]string, error)

type fleet map[string]behave

func (f fleet) query(ctx context.Context, t routing.Target) ([]string, error) {
	if b := f[t.Host]; b != nil {
		return b(ctx, t)
	}
	return t.Segments.Names(), nil
}

func dead(context.Context, routing.Target) ([]string, error) {
	return nil, fmt.Errorf("connection refused")
}

func hung(ctx context.Context, _ routing.Target) ([]string, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

func lacking(segments ...string) behave {
	return func(_ context.Context, t routing.Target) ([]string, error) {
		held := slices.DeleteFunc(t.Segments.Names(), func(s string) bool { return slices.Contains(segments, s) })
		return held, routing.SegmentsMissing(segments...)
	}
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
