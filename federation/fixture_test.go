package federation_test

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/federation"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const day = int64(24 * time.Hour / time.Millisecond)

var (
	logs     = routing.Request{Table: "logs", Federate: routing.On}
	strictly = routing.Request{Table: "logs", Federate: routing.On, Strict: true}
	needsX2  = []capability.Capability{{Name: "X", Revision: 2}}

	appColumn = pinot.Column{Name: "app", DataType: "INT"}
	tsColumn  = pinot.Column{Name: "ts", DataType: "LONG", Format: "1:DAYS:EPOCH", Granularity: "1:DAYS"}
)

// A site is a cluster on a ZooKeeper of its own, whose records the test writes.
// Every site has the Helix name "east" and the servers "a" and "b", so that only
// federation's own naming tells them apart.
type site struct {
	*helixtest.Server
	t     testing.TB
	alias string
}

func newSite(t testing.TB, alias string) *site {
	s := &site{Server: helixtest.NewServer(t), t: t, alias: alias}
	s.create()
	return s
}

func (s *site) create() {
	for _, node := range core.RequiredNodes("east") {
		s.Put("/east/"+node, nil)
	}
	s.server("a", 1)
	s.server("b", 1)
}

// logSite has the table "logs", with one segment on server a.
func logSite(t testing.TB, alias string) *site {
	s := newSite(t, alias)
	s.table("logs_OFFLINE", "s1:a")
	return s
}

func (s *site) remote() federation.Remote {
	return federation.Remote{Alias: s.alias, Cluster: "east", Connect: s.Addr()}
}

// proxied returns the site as reached over a network that can fail.
func (s *site) proxied() (federation.Remote, *helixtest.Proxy) {
	proxy := helixtest.NewProxy(s.t, s.Addr())
	return federation.Remote{Alias: s.alias, Cluster: "east", Connect: proxy.Addr()}, proxy
}

func (s *site) cluster(opts ...helix.Option) *helix.Cluster {
	client, err := helix.NewClient(s.Addr(), opts...)
	require.NoError(s.t, err)
	s.t.Cleanup(func() { require.NoError(s.t, client.Close()) })
	return client.Cluster("east")
}

func (s *site) write(at string, fill func(*helix.Record) error) {
	r := helix.NewRecord(path.Base(at))
	require.NoError(s.t, fill(r))
	data, err := r.MarshalJSON()
	require.NoError(s.t, err)
	s.Put("/east/"+at, data)
}

func (s *site) property(at helix.Path, fill func(*helix.Record) error) {
	s.write("PROPERTYSTORE/"+string(at), fill)
}

// server configures a server with a revision of capability X.
func (s *site) server(name string, revision int) {
	s.write("CONFIGS/PARTICIPANT/Server_"+name, func(r *helix.Record) error {
		r.Simple = map[string]string{"HELIX_HOST": name + "." + s.alias, "HELIX_PORT": "8098", "pinotVersion": "1"}
		r.Maps["capabilities"] = map[string]string{"X": fmt.Sprint(revision), "pinotVersion": "1"}
		return nil
	})
}

// view writes a placement such as "s1:a,b s2:b". A server marked "!" is in ERROR.
func (s *site) view(dir, table, placement string, enabled bool) {
	s.write(dir+"/"+table, func(r *helix.Record) error {
		r.Simple = map[string]string{"REBALANCE_MODE": "CUSTOMIZED", "HELIX_ENABLED": fmt.Sprint(enabled)}
		for item := range strings.FieldsSeq(placement) {
			segment, servers, _ := strings.Cut(item, ":")
			for server := range strings.SplitSeq(servers, ",") {
				name, broken := strings.CutSuffix(server, "!")
				state := helix.Online
				if broken && dir == "EXTERNALVIEW" {
					state = helix.Error
				}
				r.SetEntry(segment, "Server_"+name, state)
			}
		}
		return nil
	})
}

func (s *site) table(name, placement string) {
	s.schema(name, appColumn, tsColumn)
	s.config(pinot.TableConfig{Name: name})
	s.place(name, placement)
}

func (s *site) place(name, placement string) {
	s.view("EXTERNALVIEW", name, placement, true)
	s.view("IDEALSTATES", name, placement, true)
}

func (s *site) disable(name string) { s.view("IDEALSTATES", name, "s1:a", false) }

func (s *site) config(config pinot.TableConfig) {
	if config.TimeColumn == "" {
		config.TimeColumn = "ts"
	}
	s.property(pinot.TableConfigPath(config.Name), config.Apply)
}

func (s *site) schema(table string, columns ...pinot.Column) {
	raw, _ := pinot.SplitTable(table)
	s.property(pinot.SchemaPath(raw), pinot.Schema{Name: raw, Columns: columns}.Apply)
}

func (s *site) segment(table string, segment pinot.Segment) {
	s.property(pinot.SegmentsDir(table).Child(segment.Name), segment.Apply)
}

func (s *site) days(table, segment string, from, to int64) {
	s.segment(table, pinot.Segment{Name: segment, Start: from * day, End: to * day, Docs: 1})
}

func (s *site) logical(name string, tables ...string) {
	s.schema(name, appColumn, tsColumn)
	s.property(pinot.LogicalTablePath(name), pinot.LogicalTable{Name: name, Tables: tables}.Apply)
}

// partitioned writes a table with two partitions of "app", on servers a and b.
func (s *site) partitioned(table string) {
	by := pinot.Partitioning{Function: "Murmur", Count: 2}
	for id := range 2 {
		held := pinot.SegmentPartitions{Column: "app", Partitioning: by, IDs: []int{id}}
		s.segment(table, pinot.Segment{Name: fmt.Sprint("p", id), Partitions: []pinot.SegmentPartitions{held}})
	}
	s.table(table, "p0:a p1:b")
	s.config(pinot.TableConfig{Name: table, Partitioning: map[string]pinot.Partitioning{"app": by}})
}

// holdUp makes reads of the paths that end in suffix wait until release is called.
func (s *site) holdUp(suffix string) (release func()) {
	held, release := context.WithCancel(s.t.Context())
	s.Intercept(func(r helixtest.Request) error {
		if strings.HasSuffix(r.Path, suffix) {
			<-held.Done()
		}
		return nil
	})
	return release
}

func (s *site) hasSessions(n int) {
	s.t.Helper()
	testenv.Eventually(s.t, func() bool { return s.Stats().Sessions == n }, fmt.Sprint(n, " sessions in ", s.alias))
}

type broker struct {
	*federation.Router
	t       testing.TB
	primary *routing.ClusterRouter
}

func remotes(sites ...*site) federation.Option {
	var list []federation.Remote
	for _, s := range sites {
		list = append(list, s.remote())
	}
	return federation.WithRemotes(list...)
}

// broker starts a federation with this site as its primary. Unless told otherwise,
// it waits for secondaries for as long as a busy machine may need.
func (s *site) broker(opts ...federation.Option) broker { return s.brokerWith(nil, opts...) }

func (s *site) brokerWith(own []routing.Option, opts ...federation.Option) broker {
	primary, err := routing.New(spectator.New(s.cluster()), own...)
	require.NoError(s.t, err)
	return startBroker(s.t, primary, opts...)
}

func startBroker(t testing.TB, primary *routing.ClusterRouter, opts ...federation.Option) broker {
	f, err := federation.New(primary, append([]federation.Option{federation.WithWait(testenv.Patience)}, opts...)...)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, f.Close()) })
	require.NoError(t, f.Start(testenv.Context(t)))
	return broker{Router: f, t: t, primary: primary}
}

// waitFor polls on the test's own goroutine, so that the condition may fail the test.
func waitFor(t testing.TB, what string, condition func() bool) {
	t.Helper()
	deadline := time.Now().Add(testenv.Patience)
	for !condition() {
		require.True(t, time.Now().Before(deadline), "still waiting for %s", what)
		time.Sleep(100 * time.Microsecond)
	}
}

func (b broker) plan(req routing.Request) *routing.Plan {
	b.t.Helper()
	plan, err := b.Route(b.t.Context(), req)
	require.NoError(b.t, err)
	return plan
}

func (b broker) show(req routing.Request) string {
	b.t.Helper()
	return showPlan(b.plan(req))
}

func (b broker) refusal(req routing.Request) error {
	_, err := b.Route(b.t.Context(), req)
	return err
}

// reaches waits for a request to get a plan.
func (b broker) reaches(req routing.Request, want string) {
	b.t.Helper()
	require.EventuallyWithT(b.t, func(t *assert.CollectT) {
		plan, err := b.Route(b.t.Context(), req)
		require.NoError(t, err)
		require.Equal(t, want, showPlan(plan))
	}, testenv.Patience, 2*time.Millisecond)
}

// comesToRefuse waits for a request to fail with an error, and returns it.
func (b broker) comesToRefuse(req routing.Request, want error) (err error) {
	b.t.Helper()
	waitFor(b.t, want.Error(), func() bool {
		err = b.refusal(req)
		return errors.Is(err, want)
	})
	return err
}

// ask scatters a request over servers that answer unless their host has one of the
// suffixes in down.
func (b broker) ask(req routing.Request, down ...string) (*routing.Result[string], error) {
	b.t.Helper()
	return routing.Scatter(b.t.Context(), b.plan(req), answerUnless(down...))
}

func answerUnless(down ...string) func(context.Context, routing.Target) (string, error) {
	return func(_ context.Context, t routing.Target) (string, error) {
		if slices.ContainsFunc(down, func(suffix string) bool { return strings.HasSuffix(t.Host, suffix) }) {
			return "", errors.New("connection refused")
		}
		return t.Host, nil
	}
}

func showPlan(plan *routing.Plan) string {
	return show(slices.Collect(plan.Targets.All()), &plan.Coverage)
}

func showResult(result *routing.Result[string]) string {
	var targets []routing.Target
	for _, answer := range result.Answers {
		targets = append(targets, answer.Target)
	}
	return show(targets, &result.Coverage)
}

// show renders each target as "west/a[s1 s2 <=9]", then "!west/s3" for a missing
// segment or disabled table, "-2" for the pruned count, and the clusters that are
// not plainly ok: "west:stale", or "west>east" for a copy that stands by.
func show(targets []routing.Target, c *routing.Coverage) string {
	var words []string
	for _, t := range targets {
		names := t.Segments.Names()
		if t.TimeBound != nil {
			names = append(names, t.TimeBound.Op+t.TimeBound.Value)
		}
		words = append(words, fmt.Sprint(t.Cluster, "/", strings.TrimPrefix(t.Instance, "Server_"), names))
	}
	for _, s := range c.Unavailable {
		words = append(words, "!"+s.Cluster+"/"+s.Segment)
	}
	for _, t := range c.Disabled {
		words = append(words, "!"+t.Cluster+"/"+t.Table)
	}
	if c.Pruned > 0 {
		words = append(words, fmt.Sprint(-c.Pruned))
	}
	for _, s := range c.Clusters {
		word := s.Name
		if s.Status != routing.StatusOK {
			word += ":" + string(s.Status)
		}
		if s.ReplacedBy != "" {
			word += ">" + s.ReplacedBy
		}
		if word != s.Name {
			words = append(words, word)
		}
	}
	return strings.Join(words, " ")
}

func showWorkers(workers []routing.Worker) string {
	var words []string
	for _, w := range workers {
		var segments []string
		for _, t := range w.Targets {
			segments = append(segments, t.Segments.Names()...)
		}
		server := strings.TrimPrefix(w.Instance, "Server_")
		words = append(words, fmt.Sprint(w.ID, "=", w.Cluster, "/", server, segments))
	}
	return strings.Join(words, " ")
}

func with(req routing.Request, change func(*routing.Request)) routing.Request {
	change(&req)
	return req
}

func only(req routing.Request, clusters ...string) routing.Request {
	req.Clusters = clusters
	return req
}

func table(name string) routing.Request { return routing.Request{Table: name, Federate: routing.On} }
