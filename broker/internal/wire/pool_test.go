package wire_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net/http/httptest"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/broker/internal/wire"
	"github.com/strand/strand/broker/internal/wire/wiretest"
	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/routing"
)

func TestEveryPartOfARequestArrives(t *testing.T) {
	x := query.Ident("x")
	selected := []*query.Expr{query.Call("now"), query.Lit(query.Value{})}
	for _, v := range []query.Value{
		query.BoolValue(false), query.TextValue(query.Bytes, "\xff"), query.TextValue(query.BigDecimal, "-1.50"),
	} {
		selected = append(selected, query.Lit(v))
	}
	for _, v := range []query.Value{
		query.IntValue(-1), query.LongValue(1 << 40), query.FloatValue(-0.1), query.DoubleValue(0.1),
		query.StringValue("ü"),
	} {
		selected = append(selected, query.Lit(v), query.Lit(query.ArrayValue(v.Type().Array(), []query.Value{v, v})))
	}
	sent := wire.Request{
		Query: &query.Query{
			Table:     "t_OFFLINE",
			Select:    selected,
			Where:     query.Call("IS_NULL", x),
			GroupBy:   []*query.Expr{x},
			OrderBy:   []*query.Expr{query.Call("desc", x)},
			Having:    query.Call("IS_NOT_NULL", x),
			Limit:     3,
			Offset:    4,
			Options:   map[string]string{"timeoutMs": "5", "enableNullHandling": "true"},
			Overrides: []query.Override{{Expr: query.Call("abs", x), With: query.Ident("y")}},
		},
		Segments:      routing.NewSegments("a", "b"),
		Optional:      routing.NewSegments("c"),
		BrokerID:      "Broker_a_1",
		CorrelationID: "17",
		Trace:         true,
	}
	received := make(chan wire.Request, 1)
	server := wiretest.NewServer(t, func(ctx context.Context, r wire.Request) []byte {
		received <- r
		return echo(ctx, r)
	})
	_, err := newPool(t, wire.Config{}).Query(testenv.Context(t), server.Addr(), sent)
	require.NoError(t, err)
	assert.Equal(t, sent, <-received)
}

func TestALiteralWithNoFormIsUnsupportedAndNotSent(t *testing.T) {
	server := wiretest.NewServer(t, echo)
	for _, v := range []query.Value{
		query.ArrayValue(query.BooleanArray, nil), query.ArrayValue(query.IntArray, []query.Value{{}}),
	} {
		request := wire.Request{Query: &query.Query{Where: query.Lit(v)}}
		_, err := newPool(t, wire.Config{}).Query(testenv.Context(t), server.Addr(), request)
		assert.ErrorAs(t, err, new(*query.Unsupported))
	}
	assert.Zero(t, server.Accepted())
}

func loopbackTLS() (server, client *tls.Config) {
	donor := httptest.NewTLSServer(nil)
	defer donor.Close()
	roots := x509.NewCertPool()
	roots.AddCert(donor.Certificate())
	return &tls.Config{Certificates: donor.TLS.Certificates}, &tls.Config{RootCAs: roots}
}

func TestManyCallersShareFewConnections(t *testing.T) {
	serverTLS, clientTLS := loopbackTLS()
	for name, c := range map[string]struct{ server, client *tls.Config }{"plain": {}, "TLS": {serverTLS, clientTLS}} {
		t.Run(name, func(t *testing.T) {
			server := wiretest.NewTLSServer(t, c.server, echo)
			pool := newPool(t, wire.Config{TLS: c.client, Connections: 3})
			var callers sync.WaitGroup
			for caller := range 40 {
				callers.Go(func() {
					for i := range 10 {
						// Some requests and replies are large enough to take the other paths.
						name := strconv.Itoa(caller) + filler(i*i*1000)
						table, err := pool.Query(testenv.Context(t), server.Addr(), requestFor(name))
						if assert.NoError(t, err) && table.Text(0, 0) != name {
							t.Errorf("caller %d got another's reply", caller)
						}
					}
				})
			}
			callers.Wait()
			assert.LessOrEqual(t, server.Accepted(), 3)
		})
	}
}

func TestOneCallerUsesOneConnection(t *testing.T) {
	server := wiretest.NewServer(t, echo)
	pool := newPool(t, wire.Config{})
	for range 20 {
		_, err := pool.Query(testenv.Context(t), server.Addr(), requestFor("t"))
		require.NoError(t, err)
	}
	assert.Equal(t, 1, server.Accepted())
}

func TestTLSFailuresAreErrors(t *testing.T) {
	serverTLS, clientTLS := loopbackTLS()
	demanding := serverTLS.Clone()
	demanding.ClientAuth = tls.RequireAnyClientCert
	for name, c := range map[string]struct{ server, client *tls.Config }{
		"unknown authority":       {serverTLS, new(tls.Config)},
		"no client certificate":   {demanding, clientTLS},
		"a client that lacks TLS": {serverTLS, nil},
	} {
		server := wiretest.NewTLSServer(t, c.server, echo)
		ctx := testenv.Context(t)
		_, err := newPool(t, wire.Config{TLS: c.client}).Query(ctx, server.Addr(), requestFor("t"))
		assert.Error(t, err, name)
		assert.NoError(t, ctx.Err(), name)
		assert.Equal(t, 1, server.Accepted(), name)
	}
}

func TestTheConnectionsRoundsDoNotDisturbTLS(t *testing.T) {
	serverTLS, clientTLS := loopbackTLS()
	const idle = 10 * time.Millisecond
	server := wiretest.NewTLSServer(t, serverTLS, func(ctx context.Context, r wire.Request) []byte {
		time.Sleep(5 * idle)
		return echo(ctx, r)
	})
	pool := newPool(t, wire.Config{TLS: clientTLS, IdleTimeout: idle})
	table, err := pool.Query(testenv.Context(t), server.Addr(), requestFor("slow"))
	require.NoError(t, err)
	assert.Equal(t, "slow", table.Text(0, 0))
}

func TestWaitersShareADialThatOutlivesThem(t *testing.T) {
	serverTLS, clientTLS := loopbackTLS()
	s := newScript(t, wire.Config{TLS: clientTLS, Connections: 1})
	first := s.ask(requestFor("first"))
	p := s.accept()
	second := s.ask(requestFor("second"))
	first.cancel()
	assert.ErrorIs(t, first.failure(), context.Canceled)

	p.Conn = tls.Server(p.Conn, serverTLS)
	p.answer(p.next(), "second")
	assert.Equal(t, "second", second.text())
}

func TestAHandshakeThatStallsFails(t *testing.T) {
	s := newScript(t, wire.Config{TLS: new(tls.Config), StallTimeout: 20 * time.Millisecond})
	ctx := testenv.Context(t)
	err := s.askWithin(ctx, requestFor("t")).failure()
	assert.ErrorContains(t, err, "did not accept a connection")
	assert.NotErrorIs(t, err, context.DeadlineExceeded, "that is for the end of the caller's context")
	assert.NoError(t, ctx.Err())
}

func TestRequestsInFlightAreBounded(t *testing.T) {
	s := newScript(t, wire.Config{Connections: 1, InFlight: 2})
	p := s.warm()
	first := s.ask(requestFor("t"))
	firstID := p.next()
	s.ask(requestFor("t"))
	p.next()
	assert.ErrorIs(t, s.ask(requestFor("t")).failure(), wire.ErrBusy)

	p.answer(firstID, "first")
	assert.Equal(t, "first", first.text())
	next := s.ask(requestFor("t"))
	p.answer(p.next(), "next")
	assert.Equal(t, "next", next.text())
}

func TestAnIdleConnectionIsClosed(t *testing.T) {
	s := newScript(t, wire.Config{IdleTimeout: 400 * time.Millisecond})
	s.warm().awaitClose()
	s.warm()
}

func TestCloseFailsWhatIsUnderWay(t *testing.T) {
	s := newScript(t, wire.Config{})
	asked := s.ask(requestFor("t"))
	p := s.accept()
	p.next()
	s.pool.Close()
	assert.ErrorIs(t, asked.failure(), wire.ErrClosed)
	assert.ErrorIs(t, s.ask(requestFor("t")).failure(), wire.ErrClosed)
	p.awaitClose()

	s = newScript(t, wire.Config{TLS: new(tls.Config)})
	dialling := s.ask(requestFor("t"))
	s.accept()
	s.pool.Close()
	assert.ErrorIs(t, dialling.failure(), wire.ErrClosed)
}
