package zkdriver

import (
	"bytes"
	"errors"
	"net"
	"runtime/debug"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/zk/zkwire"
)

// These tests stand between the driver and the shim, and so make the pair of them
// behave as another version of the driver would.

// An alteredConn is the socket as an altered driver uses it.
type alteredConn struct {
	net.Conn
	number  int // from 1, in the order dialed
	packets int // written so far
	write   func(c *alteredConn, packet []byte) [][]byte
	read    func(chunk []byte)
}

func (c *alteredConn) Write(packet []byte) (int, error) {
	for _, part := range c.write(c, packet) {
		_, _ = c.Conn.Write(part) // The shim's socket never fails a write.
	}
	c.packets++
	return len(packet), nil
}

func (c *alteredConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.read(p[:n])
	return n, err
}

func altering(write func(c *alteredConn, packet []byte) [][]byte, read func(chunk []byte)) func(*seams) {
	return func(s *seams) {
		dial := s.dial
		dials := 0
		s.dial = func(network, address string, timeout time.Duration) (net.Conn, error) {
			conn, err := dial(network, address, timeout)
			if err != nil {
				return nil, err
			}
			dials++
			return &alteredConn{Conn: conn, number: dials, write: write, read: read}, nil
		}
	}
}

// alterWrites replaces each packet by the writes that f returns.
func alterWrites(f func(c *alteredConn, packet []byte) [][]byte) func(*seams) {
	return altering(f, func([]byte) {})
}

// alterReads lets f edit what the driver reads. A reply's header comes in one chunk, and its body in the next.
func alterReads(f func(chunk []byte)) func(*seams) {
	return altering(func(_ *alteredConn, packet []byte) [][]byte { return [][]byte{packet} }, f)
}

// replaceCode makes the driver take one code for another.
func replaceCode(old, replacement zkwire.Code, inHeader bool) func(*seams) {
	from := zkwire.Buffer{}.Int(int32(old))
	to := zkwire.Buffer{}.Int(int32(replacement))
	return alterReads(func(chunk []byte) {
		if inHeader == (len(chunk) == zkwire.ReplyHeaderSize) {
			copy(chunk, bytes.ReplaceAll(chunk, from, to))
		}
	})
}

func filterEvents(keep func(zk.Event) bool) func(*seams) {
	return func(s *seams) {
		onEvent := s.onEvent
		s.onEvent = func(e zk.Event) {
			if keep(e) {
				onEvent(e)
			}
		}
	}
}

type breach struct {
	name   string
	breaks assumption
	alter  func(*seams)
}

// breachesSeenAtRunTime need no more than a request and a reconnect to show.
var breachesSeenAtRunTime = []breach{
	{"the length is written apart", writesWholePackets, alterWrites(func(_ *alteredConn, packet []byte) [][]byte {
		return [][]byte{packet[:zkwire.LengthSize], packet[zkwire.LengthSize:]}
	})},
	{"requests are written together", writesWholePackets, alterWrites(func(c *alteredConn, packet []byte) [][]byte {
		if c.packets == 0 {
			return [][]byte{packet}
		}
		return [][]byte{slices.Concat(packet, packet)}
	})},
	{"a reconnect asks for a new session", resumesItsSession, alterWrites(func(c *alteredConn, packet []byte) [][]byte {
		const sessionAt = 20
		if c.packets == 0 {
			putInt64(packet, sessionAt, 0)
		}
		return [][]byte{packet}
	})},
	{"request ids start at the lowest", leavesLowXidsFree, alterWrites(func(c *alteredConn, packet []byte) [][]byte {
		if c.packets > 0 {
			putInt32(packet, xidAt, firstBypassXid+int32At(packet, xidAt))
		}
		return [][]byte{packet}
	})},
	{"the callback gets no session events", reportsDisconnects, filterEvents(func(e zk.Event) bool {
		return e.Type != zk.EventSession
	})},
}

// selfTestWith runs on a fake clock, so that waiting for what never comes takes no time.
func selfTestWith(t *testing.T, alter func(*seams)) (err error) {
	synctest.Test(t, func(*testing.T) {
		test := newSelfTest()
		test.alter = alter
		err = test.run()
	})
	return err
}

func requireBreach(t *testing.T, err error, want assumption) {
	t.Helper()
	incompatible, ok := errors.AsType[*IncompatibleError](err)
	require.True(t, ok, "got %v", err)
	require.Equal(t, want, incompatible.broken, "got %v", err)
}

func TestTheLinkedDriverPassesTheSelfTest(t *testing.T) {
	require.NoError(t, newSelfTest().run())
	require.NoError(t, Verify())
}

func TestSelfTestAllowsHarmlessChanges(t *testing.T) {
	for name, alter := range map[string]func(*seams){
		"the handshake has the read-only flag": alterWrites(func(c *alteredConn, packet []byte) [][]byte {
			if c.packets == 0 {
				packet = zkwire.Buffer{}.Bytes(zkwire.Buffer(packet[zkwire.LengthSize:]).Bool(false))
			}
			return [][]byte{packet}
		}),
	} {
		t.Run(name, func(t *testing.T) { require.NoError(t, selfTestWith(t, alter)) })
	}
}

func TestSelfTestNamesTheBrokenAssumption(t *testing.T) {
	breaches := append(slices.Clone(breachesSeenAtRunTime), []breach{
		{"the dialer is not used", usesOurDialer, func(s *seams) {
			s.dial = func(string, string, time.Duration) (net.Conn, error) {
				time.Sleep(time.Second)
				return nil, errors.New("its own dial failed")
			}
		}},
		{"a code is mistaken", keepsErrorCodes, replaceCode(zkwire.Throttled, zkwire.SystemError, true)},
		{"a refused operation looks applied", namesRefusedOp, replaceCode(zkwire.BadVersion, zkwire.OK, false)},
		{"a lost write is repeated", failsLostCalls, alterWrites(func(c *alteredConn, packet []byte) [][]byte {
			if c.number != 2 || c.packets != 1 {
				return [][]byte{packet}
			}
			repeated := zkwire.Buffer{}.Int(1 << 20).Int(int32(zkwire.OpDelete)).Text(hangUpPath).Int(0)
			return [][]byte{packet, zkwire.Buffer{}.Bytes(repeated)}
		})},
	}...)
	for _, b := range breaches {
		t.Run(b.name, func(t *testing.T) { requireBreach(t, selfTestWith(t, b.alter), b.breaks) })
	}
}

func TestADriverThatDoesNotStopIsNotWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stuck := make(chan struct{})
		defer close(stuck)
		test := newSelfTest()
		test.alter = filterEvents(func(e zk.Event) bool {
			if e.State == zk.StateDisconnected && test.client.ctx.Err() != nil { // The last thing that it does.
				<-stuck
			}
			return true
		})
		requireBreach(t, test.run(), stopsWhenClosed)
	})
}

func TestABreachAtRunTimeEndsTheSession(t *testing.T) {
	for _, b := range breachesSeenAtRunTime {
		t.Run(b.name, func(t *testing.T) {
			r := startRig(t, b.alter)
			for {
				conn, ok := r.Accept()
				if !ok {
					break
				}
				_ = conn.Sync(r.ctx, "/") // It fails if this is the breach.
				r.server.Disconnect()
			}
			require.NoError(t, r.ctx.Err(), "the breach went unnoticed")
			requireBreach(t, r.breach.Load(), b.breaks)
			require.LessOrEqual(t, r.server.Stats().Sessions, 1)
		})
	}
}

func TestTheErrorNamesBothVersionsAndTheAssumption(t *testing.T) {
	err := &IncompatibleError{found: "v1.2.3", broken: writesWholePackets, evidence: errors.New("it does not")}
	require.EqualError(t, err, "incompatible ZooKeeper driver: this program has github.com/go-zookeeper/zk v1.2.3, "+
		"and Strand needs "+testedVersion+" or one that behaves like it: "+
		"Strand assumes that the driver writes one whole packet at a time, but it does not")
}

func TestOnlyTheUnreplacedVersionCountsAsTested(t *testing.T) {
	with := func(module debug.Module) *debug.BuildInfo {
		return &debug.BuildInfo{Deps: []*debug.Module{{Path: "go.uber.org/zap", Version: testedVersion}, &module}}
	}
	fork := &debug.Module{Path: "example.com/zk", Version: "v2.0.0"}
	require.Equal(t, "v1.0.4", versionIn(with(debug.Module{Path: driverModule, Version: "v1.0.4"})))
	require.Equal(t, "v1.0.4 => example.com/zk v2.0.0",
		versionIn(with(debug.Module{Path: driverModule, Version: "v1.0.4", Replace: fork})))
	require.Equal(t, "(version unknown)", versionIn(with(debug.Module{Path: "other"})))
	require.Equal(t, "(version unknown)", versionIn(nil))
}

func TestTheTestedVersionIsTheRequiredOne(t *testing.T) {
	require.Contains(t, readFile(t, "../../../go.mod"), "\t"+driverModule+" "+testedVersion+"\n")
}
