package zkserver

import (
	"bufio"
	"net"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/strand/strand/internal/testkit/zksuite"
	"github.com/strand/strand/internal/zk/zkwire"
)

const patience = time.Minute

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func start(tb testing.TB) *Server {
	s, err := Start(Config{})
	require.NoError(tb, err)
	tb.Cleanup(s.Close)
	return s
}

// A peer is a raw connection that has a session.
type peer struct {
	net.Conn
	tb testing.TB
	in *bufio.Reader
}

func dial(tb testing.TB, s *Server, timeout time.Duration) peer {
	socket, err := net.Dial("tcp", s.Addr())
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = socket.Close() })
	require.NoError(tb, socket.SetDeadline(time.Now().Add(5*patience)))
	p := peer{Conn: socket, tb: tb, in: bufio.NewReader(socket)}
	p.send(zkwire.Buffer{}.Int(0).Long(0).Int(int32(timeout.Milliseconds())).Long(0).Bytes(nil))
	require.Equal(tb, 36, p.next().Len(), "a hello without the read-only field is answered without it")
	return p
}

func (p peer) send(packets ...zkwire.Buffer) {
	var all zkwire.Buffer
	for _, packet := range packets {
		all = all.Bytes(packet)
	}
	_, err := p.Write(all)
	require.NoError(p.tb, err)
}

func (p peer) next() *zkwire.Reader {
	packet, err := zkwire.ReadPacket(p.in, 2*zkwire.MaxPacket)
	require.NoError(p.tb, err)
	return zkwire.NewReader(packet)
}

func (p peer) outcome() zkwire.Code {
	r := p.next()
	r.Int()
	r.Long()
	return zkwire.Code(r.Int())
}

func header(op zkwire.Op) zkwire.Buffer { return zkwire.Buffer{}.Int(1).Int(int32(op)) }

func createBody(path string, flags int32) zkwire.Buffer {
	return zkwire.Buffer{}.Text(path).Bytes([]byte("data")).ACL(zkwire.OpenACL()).Int(flags)
}

func TestSuite(t *testing.T) { zksuite.Run(t, start(t).Addr()) }

func TestServersAreDeterministic(t *testing.T) { zksuite.Compare(t, start(t).Addr(), start(t).Addr()) }

func TestUnimplementedFeatureKeepsTheConnection(t *testing.T) {
	const addWatch, container = 106, 4
	p := dial(t, start(t), patience)
	createContainer := append(header(zkwire.OpCreate), createBody("/a", container)...)
	p.send(header(addWatch).Text("/").Int(0), createContainer, header(zkwire.OpSync).Text("/"))
	for _, want := range []zkwire.Code{zkwire.Unimplemented, zkwire.Unimplemented, zkwire.OK} {
		require.Equal(t, want, p.outcome())
	}
}

func TestClientThatDoesNotReadHoldsUpOnlyItself(t *testing.T) {
	const requests = 200
	s := start(t)
	require.NoError(t, s.Put(Node{Path: "/big", Data: make([]byte, outboxLimit)}))
	idle, busy := dial(t, s, patience), dial(t, s, patience)
	for range requests {
		idle.send(header(zkwire.OpGetData).Text("/big").Bool(false))
	}
	// As many round trips give a server without a bound the time to answer them all.
	for range requests {
		busy.send(header(zkwire.OpSetData).Text("/").Bytes(nil).Int(zkwire.AnyVersion))
		require.Equal(t, zkwire.OK, busy.outcome())
	}
	require.Less(t, s.Stats().Reads, requests/4)
	for range requests {
		require.Equal(t, zkwire.OK, idle.outcome())
	}
}

func TestPingsKeepASessionWhoseRequestIsHeld(t *testing.T) {
	const timeout = 2 * time.Second
	s := start(t)
	release := make(chan struct{})
	s.Intercept(func(int64, zkwire.Op, string) Verdict {
		<-release
		return Verdict{}
	})
	p := dial(t, s, timeout)
	p.send(header(zkwire.OpExists).Text("/missing").Bool(false))
	for end := time.Now().Add(timeout * 5 / 4); time.Now().Before(end); time.Sleep(10 * time.Millisecond) {
		p.send(header(zkwire.OpPing))
		require.Equal(t, zkwire.OK, p.outcome())
	}
	close(release)
	require.Equal(t, zkwire.NoNode, p.outcome())
}

func TestSessionTimesOutOnlyWhileTheServerRuns(t *testing.T) {
	const timeout = time.Second
	s := start(t)
	dial(t, s, patience)
	s.Stop()
	// Shortening the timeout only now keeps a slow machine from ending the session before the stop.
	s.mu.Lock()
	sess := s.sessions[s.lastSession]
	sess.timeout = timeout
	sess.renew()
	s.mu.Unlock()
	require.Never(t, func() bool { return s.Stats().Sessions == 0 }, timeout*5/4, 10*time.Millisecond)

	restarted := time.Now()
	require.NoError(t, s.Restart())
	require.Eventually(t, func() bool { return s.Stats().Sessions == 0 }, patience, time.Millisecond)
	require.GreaterOrEqual(t, time.Since(restarted), timeout)
}

// BenchmarkCreateAndRead creates 100,000 nodes and reads each with a watch, 100 nodes in flight.
func BenchmarkCreateAndRead(b *testing.B) {
	const nodes, inFlight = 100_000, 100
	for b.Loop() {
		s := start(b)
		p := dial(b, s, patience)
		for first := 0; first < nodes; first += inFlight {
			var batch []zkwire.Buffer
			for i := range inFlight {
				path := "/" + strconv.Itoa(first+i)
				create := append(header(zkwire.OpCreate), createBody(path, 0)...)
				batch = append(batch, create, header(zkwire.OpGetData).Text(path).Bool(true))
			}
			p.send(batch...)
			for range batch {
				p.next()
			}
		}
		require.Equal(b, nodes, s.Stats().Watches)
		s.Close()
	}
}

func TestActsAsZooKeeper38(t *testing.T) {
	server, err := Start(Config{Release: Release38})
	require.NoError(t, err)
	t.Cleanup(server.Close)
	zksuite.RunBefore39(t, server.Addr())
}

func TestSASL(t *testing.T) {
	server := start(t)
	server.SetSASL(SASL{Passwords: zksuite.Passwords(), Required: true})
	zksuite.RunSASL(t, server.Addr())
}
