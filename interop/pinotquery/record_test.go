//go:build interop

package pinotquery_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"flag"
	"io"
	"net"
	"net/netip"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/zk/znodes"
	"github.com/strand/strand/interop/internal/livepinot"
	"github.com/strand/strand/interop/pinotquery"
	"github.com/strand/strand/interop/querygen"
)

var update = flag.Bool("update", false, "write the recording that package broker replays")

const (
	recordingPath = "../../broker/testdata/replay.json.gz"
	// mostRecordedBytes bounds the replies to one query, to keep the file small.
	mostRecordedBytes = 8000
)

// TestRecord keeps generated queries to which both brokers give the very same answer. It uses west,
// where each segment has one server, so that a replay sends the same requests.
func TestRecord(t *testing.T) {
	if !*update {
		t.Skip("-update is not set")
	}
	recording := pinotquery.Recording{Cluster: rig.West.Name, Tree: routingRecords(t, rig.West)}
	var tap wiretap
	var tapPorts []int
	for _, server := range rig.West.Servers {
		address := netip.MustParseAddrPort(server)
		recording.Ports = append(recording.Ports, int(address.Port()))
		tapPorts = append(tapPorts, tap.before(t, address))
	}
	zk := helixtest.NewServer(t)
	require.NoError(t, zk.Load(strings.NewReader(recording.TreeWith(tapPorts))))
	tapped := startBroker(t, &livepinot.Cluster{Name: rig.West.Name, ZooKeeper: zk.Addr()})
	m := matchIn(t, rig.West, tapped.URL)

	wanted := map[querygen.Shape]int{
		querygen.Selection: 5, querygen.Sorted: 15, querygen.Distinct: 12, querygen.Aggregation: 28,
		querygen.Grouped: 30, querygen.Literals: 2, querygen.Invalid: 8,
	}
	for seed := range uint64(3000) {
		q := m.generate(seed)
		if wanted[q.Shape] == 0 {
			continue
		}
		java, err := m.java(q.String())
		require.NoError(t, err)
		dull := len(java.Rows) == 0 && q.Shape != querygen.Invalid && seed%8 != 0
		// One server's error ends a query, and the request to the other may then arrive during the next.
		serversFailed := java.Codes != nil && java.Servers > 0
		if dull || serversFailed {
			continue
		}
		ours, verdict, err := m.judge(q)
		exchanges, size := tap.take()
		same := verdict.Outcome == pinotquery.Identical || verdict.Outcome == pinotquery.SameError
		// The judge asked Java again, and may have had other rows.
		same = same && assert.ObjectsAreEqual(java.Rows, ours.Rows)
		if err == nil && same && size <= mostRecordedBytes {
			wanted[q.Shape]--
			java.Message = ""
			recorded := pinotquery.RecordedQuery{SQL: q.String(), Exchanges: exchanges, Java: java}
			recording.Queries = append(recording.Queries, recorded)
		}
	}
	require.Len(t, recording.Queries, 100)
	require.NoError(t, recording.Write(recordingPath))
}

// routingRecords dumps what a broker reads of a cluster, less the name and paths of the machine.
func routingRecords(t *testing.T, cluster *livepinot.Cluster) string {
	unread := regexp.MustCompile(`^/\w+/(INSTANCES|CONTROLLER|STATEMODELDEFS)/.*/|/Broker_|/Controller_`)
	ofMachine := regexp.MustCompile(`/[\w/.-]*strand-pinot-[\w/.-]+|\d+@[\w.-]+`)
	nodes, err := znodes.Read(strings.NewReader(outputOf(t, program, append(cluster.Flags(), "dump")...)))
	require.NoError(t, err)
	var tree strings.Builder
	for _, node := range nodes {
		if unread.MatchString(node.Path) {
			continue
		}
		var compact bytes.Buffer
		if json.Compact(&compact, node.Data) == nil {
			node.Data = ofMachine.ReplaceAll(compact.Bytes(), nil)
		}
		node.Summary = nil
		require.NoError(t, znodes.Write(&tree, node))
	}
	return tree.String()
}

// A wiretap passes requests on to servers one at a time, and keeps each with its reply.
type wiretap struct {
	mu        sync.Mutex
	exchanges []pinotquery.Exchange
}

// before listens in front of a server, and returns the port.
func (w *wiretap) before(t *testing.T, server netip.AddrPort) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	var relays sync.WaitGroup
	t.Cleanup(func() {
		listener.Close()
		relays.Wait()
	})
	relays.Go(func() {
		for {
			broker, err := listener.Accept()
			if err != nil {
				return
			}
			relays.Go(func() { assert.NoError(t, w.relay(broker, server)) })
		}
	})
	return listener.Addr().(*net.TCPAddr).Port
}

// relay runs until the broker hangs up.
func (w *wiretap) relay(broker net.Conn, address netip.AddrPort) error {
	defer broker.Close()
	server, err := net.Dial("tcp", address.String())
	if err != nil {
		return err
	}
	defer server.Close()
	for {
		request, err := readFrame(broker)
		if err != nil {
			return nil
		}
		if _, err := server.Write(request); err != nil {
			return err
		}
		reply, err := readFrame(server)
		if err != nil {
			return err
		}
		exchange := pinotquery.Exchange{Port: int(address.Port()), Request: request, Reply: reply}
		w.mu.Lock()
		w.exchanges = append(w.exchanges, exchange)
		w.mu.Unlock()
		if _, err := broker.Write(reply); err != nil {
			return nil
		}
	}
}

// take returns what has passed since the last call, and the size of the replies.
func (w *wiretap) take() (exchanges []pinotquery.Exchange, size int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	exchanges, w.exchanges = w.exchanges, nil
	for _, exchange := range exchanges {
		size += len(exchange.Reply)
	}
	return exchanges, size
}

func readFrame(r io.Reader) ([]byte, error) {
	frame := make([]byte, 4)
	if _, err := io.ReadFull(r, frame); err != nil {
		return nil, err
	}
	frame = append(frame, make([]byte, binary.BigEndian.Uint32(frame))...)
	_, err := io.ReadFull(r, frame[4:])
	return frame, err
}
