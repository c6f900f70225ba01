package broker_test

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/strand/strand/broker"
	"github.com/strand/strand/broker/internal/datatable"
	"github.com/strand/strand/broker/internal/datatable/datatabletest"
	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/broker/internal/wire"
	"github.com/strand/strand/broker/internal/wire/wiretest"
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

const (
	countLogs      = "SELECT count(*) FROM logs"
	federated      = "SET enableMultiClusterRouting=true; "
	rowsPerSegment = 10
)

var logColumns = []pinot.Column{
	{Name: "app", DataType: "STRING"},
	{Name: "day", DataType: "INT", Format: "1:DAYS:EPOCH", Granularity: "1:DAYS"},
	{Name: "userId", DataType: "INT"},
}

// A site is a cluster whose records the test writes. It starts with the table "logs",
// whose four segments are each on both of the servers "a" and "b".
type site struct {
	t    testing.TB
	name string
	zk   *helixtest.Server
	a, b *server
}

// A server counts rowsPerSegment for each segment, until it is told to do otherwise.
type server struct {
	*wiretest.Server

	mu       sync.Mutex
	handle   wiretest.Handler
	requests []wire.Request
}

func newSite(t testing.TB, name string) *site {
	s := &site{t: t, name: name, zk: helixtest.NewServer(t)}
	for _, node := range core.RequiredNodes(name) {
		s.zk.Put(path.Join("/", name, node), nil)
	}
	s.a = s.server("a", nil)
	s.b = s.server("b", nil)
	s.table(pinot.TableConfig{Name: "logs_OFFLINE"}, "s0", "s1", "s2", "s3")
	return s
}

func (s *site) server(name string, secure *tls.Config) *server {
	srv := &server{handle: counting}
	srv.Server = wiretest.NewTLSServer(s.t, secure, func(ctx context.Context, r wire.Request) []byte {
		srv.mu.Lock()
		srv.requests = append(srv.requests, r)
		handle := srv.handle
		srv.mu.Unlock()
		return handle(ctx, r)
	})
	address := pinot.Address{Host: "127.0.0.1", Port: srv.Port()}
	if secure != nil {
		address.TLSPort = srv.Port()
	}
	s.write("CONFIGS/PARTICIPANT/Server_"+name, address.Apply)
	return srv
}

func (s *server) does(handle wiretest.Handler) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handle = handle
}

func (s *site) bothDo(handle wiretest.Handler) {
	s.a.does(handle)
	s.b.does(handle)
}

// requests returns what both servers were asked since the last call.
func (s *site) requests() (all []wire.Request) {
	for _, srv := range []*server{s.a, s.b} {
		srv.mu.Lock()
		all = append(all, srv.requests...)
		srv.requests = nil
		srv.mu.Unlock()
	}
	return all
}

func counting(_ context.Context, r wire.Request) []byte {
	return countOf(r.Segments.Len()).Bytes()
}

func countOf(segments int) datatabletest.Reply {
	rows := int64(segments * rowsPerSegment)
	return datatabletest.Reply{
		Columns: []query.Column{{Name: "count(*)", Type: query.Long}},
		Rows:    [][]query.Value{{query.LongValue(rows)}},
		Stats:   datatable.Stats{DocsScanned: rows, SegmentsQueried: int64(segments)},
	}
}

func failing(code query.Code) wiretest.Handler {
	return func(context.Context, wire.Request) []byte {
		return datatabletest.Reply{Exceptions: []query.Error{{Code: code, Message: "as the test wishes"}}}.Bytes()
	}
}

// lacking answers as a server that has not loaded a segment.
func lacking(segment string) wiretest.Handler {
	return func(ctx context.Context, r wire.Request) []byte {
		if !slices.Contains(r.Segments.Names(), segment) {
			return counting(ctx, r)
		}
		reply := countOf(r.Segments.Len() - 1)
		message := fmt.Sprintf("1 segments [%s] missing on server: X", segment)
		reply.Exceptions = []query.Error{{Code: query.SegmentsMissing, Message: message}}
		return reply.Bytes()
	}
}

func silent(context.Context, wire.Request) []byte { return nil }

// write changes a record, or makes it.
func (s *site) write(at string, edit func(*helix.Record) error) {
	record := helix.NewRecord(path.Base(at))
	at = path.Join("/", s.name, at)
	if stored, exists := s.zk.Get(at); exists && len(stored) > 0 {
		require.NoError(s.t, record.UnmarshalJSON(stored))
	}
	require.NoError(s.t, edit(record))
	data, err := record.MarshalJSON()
	require.NoError(s.t, err)
	s.zk.Put(at, data)
}

func (s *site) store(at helix.Path, edit func(*helix.Record) error) {
	s.write(path.Join("PROPERTYSTORE", string(at)), edit)
}

func (s *site) set(at, field, value string) {
	s.write(at, func(r *helix.Record) error {
		r.Simple[field] = value
		return nil
	})
}

func (s *site) setting(name, value string) {
	s.set("CONFIGS/CLUSTER/"+s.name, name, value)
}

func (s *site) table(config pinot.TableConfig, segments ...string) {
	config.TimeColumn = "day"
	s.schema(config.Name, logColumns...)
	s.store(pinot.TableConfigPath(config.Name), config.Apply)
	s.place(config.Name, segments...)
}

func (s *site) limits(limits pinot.QuerySettings) {
	config := pinot.TableConfig{Name: "logs_OFFLINE", TimeColumn: "day", Query: limits}
	s.store(pinot.TableConfigPath(config.Name), config.Apply)
}

func (s *site) schema(table string, columns ...pinot.Column) {
	raw, _ := pinot.SplitTable(table)
	s.store(pinot.SchemaPath(raw), pinot.Schema{Name: raw, Columns: columns}.Apply)
}

func (s *site) place(table string, segments ...string) {
	for _, dir := range []string{"EXTERNALVIEW", "IDEALSTATES"} {
		s.write(dir+"/"+table, func(r *helix.Record) error {
			r.Simple["REBALANCE_MODE"] = "CUSTOMIZED"
			clear(r.Maps)
			for _, segment := range segments {
				r.Maps[segment] = map[string]string{"Server_a": helix.Online, "Server_b": helix.Online}
			}
			return nil
		})
	}
}

// otherBroker makes an HTTP server a live broker of some typed tables.
func (s *site) otherBroker(name, helixVersion string, handler http.HandlerFunc, tables ...string) *httptest.Server {
	web := httptest.NewServer(handler)
	s.t.Cleanup(web.Close)
	address, err := url.Parse(web.URL)
	require.NoError(s.t, err)
	s.set("CONFIGS/PARTICIPANT/"+name, "HELIX_HOST", address.Hostname())
	s.set("CONFIGS/PARTICIPANT/"+name, "HELIX_PORT", address.Port())
	s.set("LIVEINSTANCES/"+name, "HELIX_VERSION", helixVersion)
	s.set("LIVEINSTANCES/"+name, "SESSION_ID", "1")
	s.write("EXTERNALVIEW/"+pinot.BrokerResource, func(r *helix.Record) error {
		for _, table := range tables {
			r.SetEntry(table, name, helix.Online)
		}
		return nil
	})
	return web
}

func (s *site) remote() federation.Remote {
	return federation.Remote{Alias: s.name, Cluster: s.name, Connect: s.zk.Addr()}
}

// A front is a broker on a site, with its router.
type front struct {
	*broker.Broker
	t      testing.TB
	local  *routing.ClusterRouter
	router *federation.Router
}

func (s *site) broker(opts ...broker.Option) *front {
	return s.federation(nil, opts...)
}

func (s *site) federation(with []federation.Option, opts ...broker.Option) *front {
	client, err := helix.NewClient(s.zk.Addr())
	require.NoError(s.t, err)
	f := &front{t: s.t}
	f.local, err = routing.New(spectator.New(client.Cluster(s.name)))
	require.NoError(s.t, err)
	f.router, err = federation.New(f.local, with...)
	require.NoError(s.t, err)
	f.Broker, err = broker.New(f.router, opts...)
	require.NoError(s.t, err)
	s.t.Cleanup(func() {
		require.NoError(s.t, f.Close())
		require.NoError(s.t, f.router.Close())
		require.NoError(s.t, client.Close())
	})
	require.NoError(s.t, f.router.Start(testenv.Context(s.t)))
	return f
}

// joinedTo returns a broker on s that has read other's table "logs" too.
func (s *site) joinedTo(other *site, opts ...broker.Option) *front {
	f := s.federation([]federation.Option{federation.WithRemotes(other.remote())}, opts...)
	require.NoError(s.t, f.router.Wait(testenv.Context(s.t), routing.Request{Table: "logs", Federate: routing.On}))
	return f
}

// sync waits until the broker knows all that the test has written to its own site.
func (f *front) sync() {
	require.NoError(f.t, f.local.Sync(testenv.Context(f.t)))
}

func (f *front) ask(sql string) (*broker.Reply, error) {
	return f.Query(testenv.Context(f.t), broker.Request{SQL: sql})
}

// count returns the one cell of a whole answer.
func (f *front) count(sql string) int64 {
	f.t.Helper()
	reply, err := f.ask(sql)
	require.NoError(f.t, err)
	return onlyCell(f.t, reply)
}

func onlyCell(t testing.TB, reply *broker.Reply) int64 {
	t.Helper()
	require.Len(t, reply.Rows, 1)
	n, ok := reply.Rows[0][0].Int()
	require.True(t, ok)
	return n
}

// refuses expects a query to fail with no answer, and with an error that has the words.
func (f *front) refuses(sql string, code query.Code, words ...string) {
	f.t.Helper()
	reply, err := f.ask(sql)
	requireFailure(f.t, reply, err, code, words...)
}

func requireFailure(t testing.TB, reply *broker.Reply, err error, code query.Code, words ...string) {
	t.Helper()
	var exception *broker.Error
	require.ErrorAs(t, err, &exception)
	require.NotErrorIs(t, err, broker.ErrPartial)
	require.Nil(t, reply.Columns)
	require.Equal(t, int(code), exception.Code, exception.Message)
	for _, word := range words {
		require.Contains(t, messages(reply), word)
	}
}

func messages(reply *broker.Reply) string {
	var all []string
	for _, exception := range reply.Exceptions {
		all = append(all, exception.Error())
	}
	return strings.Join(all, "\n")
}
