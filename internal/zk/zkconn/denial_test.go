package zkconn_test

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/internal/zk/zkwire"
)

// That is how ZooKeeper up to 3.5.8 refuses a login.
func TestAServerThatHangsUpOnEveryLoginDenies(t *testing.T) {
	dial := tap(func(c *tappedConn, op int, packet []byte) (int, error) {
		if zkwire.Op(op) == zkwire.OpSASL {
			return len(packet), c.Conn.(*net.TCPConn).CloseWrite() // The server follows suit.
		}
		return c.Conn.Write(packet)
	})
	newPeer(t, zkconn.Config{Connect: saslServer(t, required).Addr(), SASL: ann, Dial: dial}).denied("keeps hanging up")
}

func TestADenialIsLoggedThoughAnotherFailureJustWas(t *testing.T) {
	var dials atomic.Int32
	dial := func(ctx context.Context, _, address string) (net.Conn, error) {
		if dials.Add(1) == 1 {
			return nil, errors.New("down")
		}
		return dialTCP(ctx, address)
	}
	sink, logs := observer.New(zap.WarnLevel)
	p := newPeer(t, zkconn.Config{Connect: saslServer(t, rotated).Addr(), SASL: ann, Dial: dial, Log: zap.New(sink)})
	p.denied("refused")
	eventually(t, "more denials", func() bool { return dials.Load() > 4 })
	require.Equal(t, 2, logs.Len())
	require.Contains(t, logs.All()[1].ContextMap()["error"], "check the user and the password")
}

func TestALinkIsShutOutOnlyIfNoServerLetsItIn(t *testing.T) {
	alone := newPeer(t, zkconn.Config{Connect: saslServer(t, rotated).Addr(), SASL: ann})
	alone.denied("refused")
	eventually(t, "it is shut out", func() bool { return alone.ShutOut().Err() != nil })

	fourthTime := &scriptedLogin{run: func(ctx context.Context, call int, exchange exchangeFunc) error {
		if call < 4 {
			return errors.New("an outdated ticket")
		}
		return ann.Login(ctx, "", exchange)
	}}
	server := saslServer(t, required)
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) { return dialTCP(ctx, server.Addr()) }
	p := newPeer(t, zkconn.Config{Connect: "a.invalid,b.invalid", SASL: fourthTime, Dial: dial})
	p.session()
	require.NoError(t, p.ShutOut().Err())
}
