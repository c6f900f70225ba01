package zkconn_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"net"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/internal/zk/zkwire"
)

func TestBatchesDoNotCutIntoOtherRequests(t *testing.T) {
	server, p, s := connect(t, zkconn.Config{Dial: tap(func(c *tappedConn, _ int, packet []byte) (int, error) {
		for frame := range slices.Chunk(packet, 8) { // As a tunnel might.
			if _, err := c.Conn.Write(frame); err != nil {
				return 0, err
			}
			runtime.Gosched()
		}
		return len(packet), nil
	})})
	server.Put("/a", []byte("a"))
	ctx := bounded(t)
	var readers sync.WaitGroup
	for i := range 8 {
		readers.Go(func() {
			for range 50 {
				if !assert.NoError(t, s.GetMany(ctx, slices.Repeat([]string{"/a"}, 1+i%2))[0].Err) {
					return
				}
			}
		})
	}
	readers.Wait()
	require.Empty(t, p.paths(zkconn.SessionSuspended))
}

// A slowConn delivers about 100 KiB a second.
type slowConn struct{ net.Conn }

func (c slowConn) Read(p []byte) (int, error) {
	time.Sleep(10 * time.Millisecond)
	return c.Conn.Read(p[:min(len(p), 1<<10)])
}

func TestABatchMayTakeLongerThanTheSessionTimeout(t *testing.T) {
	dial := func(ctx context.Context, _, address string) (net.Conn, error) {
		conn, err := dialTCP(ctx, address)
		return slowConn{conn}, err
	}
	server, p, s := connect(t, zkconn.Config{SessionTimeout: 2 * time.Second, Dial: dial})
	server.Put("/a", make([]byte, 10<<10))
	for _, read := range s.GetMany(bounded(t), slices.Repeat([]string{"/a"}, 25)) {
		require.NoError(t, read.Err)
	}
	require.Empty(t, p.paths(zkconn.SessionSuspended))
}

func TestOnlyRepeatedHangUpsEndBatching(t *testing.T) {
	for hangUps, batches := range map[int64]bool{1: true, 3: false} {
		var sent atomic.Int64
		_, p, _ := connect(t, zkconn.Config{Dial: tap(func(c *tappedConn, op int, packet []byte) (int, error) {
			if op == int(zkwire.OpMultiRead) && sent.Add(1) <= hangUps {
				return 0, net.ErrClosed
			}
			return c.Conn.Write(packet)
		})})
		eventually(t, "a batch gets through, or none is sent", func() bool {
			p.session().GetMany(bounded(t), []string{"/a", "/b"})
			return sent.Load() > hangUps || !p.session().Batches()
		})
		require.Equal(t, batches, p.session().Batches(), "after %d", hangUps)
	}
}

func TestOneRefusalEndsBatching(t *testing.T) {
	var sent atomic.Int64
	_, p, _ := connect(t, zkconn.Config{Dial: tap(func(c *tappedConn, op int, packet []byte) (int, error) {
		if op == int(zkwire.OpMultiRead) {
			sent.Add(1)
			binary.BigEndian.PutUint32(packet[8:], 999) // Unknown, as a multi-read is before 3.6.
		}
		return c.Conn.Write(packet)
	})})
	eventually(t, "batching ends", func() bool {
		p.session().GetMany(bounded(t), []string{"/a", "/b"})
		return !p.session().Batches()
	})
	require.EqualValues(t, 1, sent.Load())
}

func TestManyNodesAreReadInBoundedBatches(t *testing.T) {
	server, _, s := connect(t, zkconn.Config{MaxReply: zkwire.MaxPacket})
	paths := make([]string, 3*zkconn.BatchSize+2)
	nodes := make([][]byte, len(paths))
	for i := range paths {
		paths[i] = fmt.Sprint("/n", i)
		nodes[i] = []byte(paths[i])
		if i < 2 {
			nodes[i] = make([]byte, zkwire.MaxPacket/2) // The first batch's reply is over the limit.
		}
		server.Put(paths[i], nodes[i])
	}
	before := server.Stats().Reads
	for i, read := range s.GetMany(bounded(t), paths) {
		require.NoError(t, read.Err)
		require.Equal(t, nodes[i], read.Data)
	}
	require.Equal(t, 4+zkconn.BatchSize, server.Stats().Reads-before, "only that batch is read node by node")
}
