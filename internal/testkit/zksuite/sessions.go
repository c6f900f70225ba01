package zksuite

import (
	"math"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/zk/zkwire"
)

func testTimeoutNegotiation(t *testing.T, s site) {
	granted := func(asked time.Duration) time.Duration { return s.present(t, ticket{timeout: asked}).timeout }
	require.Equal(t, 12345*time.Millisecond, granted(12345*time.Millisecond))
	require.Greater(t, granted(time.Millisecond), time.Millisecond)
	require.Less(t, granted(24*time.Hour), 24*time.Hour)
}

func testResume(t *testing.T, s site) {
	first := s.connect(t)
	require.Len(t, first.password, 16)
	first.must(create(s.path("live"), nil, zkwire.Ephemeral), watch(zkwire.OpGetData, s.path("live")))

	second := s.present(t, first.ticket)
	require.Equal(t, first.session, second.session)
	require.Equal(t, first.password, second.password)
	first.requireDropped()
	require.Equal(t, first.session, second.stat(s.path("live")).Owner)

	second.must(set(s.path("live"), nil, 0), request{op: zkwire.OpPing})
	require.Empty(t, second.takeEvents(), "watches end with their connection")
}

func testResumeRefused(t *testing.T, s site) {
	owner := s.connect(t)
	requireExpired(t, s, ticket{timeout: patience, session: 12345, password: owner.password})

	// A wrong password costs the owner its connection, but not its session.
	requireExpired(t, s, ticket{timeout: patience, session: owner.session, password: make([]byte, 16)})
	owner.requireDropped()
	owner = s.present(t, owner.ticket)
	owner.must(syncPath("/"))

	ahead := owner.ticket
	ahead.zxid = math.MaxInt64
	s.dial(t, ahead).requireDropped()
	s.dial(t, ticket{timeout: patience, zxid: math.MaxInt64}).requireDropped()
	owner.must(syncPath("/"))
}

func requireExpired(t *testing.T, s site, asked ticket) {
	t.Helper()
	c := s.present(t, asked)
	require.Equal(t, ticket{password: make([]byte, 16)}, c.ticket)
	c.requireDropped()
}

func testCloseSession(t *testing.T, s site) {
	owner := s.connect(t)
	observer := s.connect(t)
	owner.must(create(s.path("a"), nil, zkwire.Ephemeral), create(s.path("b"), nil, zkwire.Ephemeral))
	reused := s.path("reused")
	owner.must(create(reused, nil, zkwire.Ephemeral), remove(reused, 0), create(reused, nil, 0))
	observer.must(watch(zkwire.OpExists, s.path("a")), watch(zkwire.OpExists, s.path("b")))

	closed := owner.must(request{op: zkwire.OpClose})
	owner.requireDropped()
	require.ElementsMatch(t, []zkwire.Event{deleted(s.path("a")), deleted(s.path("b"))}, observer.takeEvents())
	require.Equal(t, []string{"reused"}, observer.must(read(zkwire.OpGetChildren, s.root)).Texts())
	require.Equal(t, closed.zxid, observer.stat(s.root).Pzxid)
	requireExpired(t, s, owner.ticket)
}

func testExpiry(t *testing.T, s site) {
	const timeout = time.Second
	observer := s.connect(t)
	owner := s.connect(t)
	owner.must(create(s.path("live"), nil, zkwire.Ephemeral))
	observer.must(watch(zkwire.OpExists, s.path("live")))

	// Shortening the timeout only now keeps a slow machine from ending the session early.
	asked := owner.ticket
	asked.timeout = timeout
	silentSince := time.Now()
	owner = s.present(t, asked)
	require.Equal(t, timeout, owner.timeout)
	owner.requireDropped()
	// ZooKeeper keeps time in whole milliseconds.
	require.GreaterOrEqual(t, time.Since(silentSince), timeout-time.Millisecond)

	require.Equal(t, []zkwire.Event{deleted(s.path("live"))}, observer.takeEvents())
	requireExpired(t, s, owner.ticket)
}

func testPacketLimit(t *testing.T, s site) {
	const requestHeader = 8
	c := s.connect(t)
	largest := make([]byte, zkwire.MaxPacket-requestHeader-len(set(s.root, nil, 0).body))
	c.must(set(s.root, largest, 0))
	require.Len(t, c.must(read(zkwire.OpGetData, s.root)).Bytes(), len(largest))

	_, err := c.socket.Write(zkwire.Buffer{}.Int(zkwire.MaxPacket + 1))
	require.NoError(t, err)
	c.requireDropped()
	require.Equal(t, c.session, s.present(t, c.ticket).session, "the session survives")
}

func testBadRequests(t *testing.T, s site) {
	c := s.connect(t)
	for _, req := range []request{create(s.path("a"), nil, 0), read(zkwire.OpGetData, s.root)} {
		req.body = req.body[:len(req.body)-1]
		c.expect(zkwire.MarshallingError, req)
	}
	c.expect(zkwire.BadArguments, create(s.path("a"), nil, 99))
	c.expect(zkwire.Unimplemented, request{op: 999})
	c.requireDropped()

	c = s.connect(t)
	c.expect(zkwire.Unimplemented, check(s.root, 0))
	c.requireDropped()

	c = s.connect(t)
	c.expect(zkwire.AuthFailed, auth("no-such-scheme", "x"))
	c.requireDropped()
}

func testPipelining(t *testing.T, s site) {
	const rounds = 200
	c := s.connect(t)
	for i := range int32(rounds) {
		c.send(set(s.root, []byte(strconv.Itoa(int(i))), i))
		c.send(read(zkwire.OpGetData, s.root))
	}
	for i := range rounds {
		written := c.receive()
		got := c.receive()
		require.Equal(t, zkwire.OK, written.code)
		require.EqualValues(t, 2*i+2, got.xid)
		require.Equal(t, strconv.Itoa(i), string(got.Bytes()))
	}
}
