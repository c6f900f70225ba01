//go:build interop

package lease

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/concur"
)

// pingPacket is Leader.PING, the type of a leader's ping and of the reply to it.
const pingPacket = 5

// A tap carries a follower's link to its leader. It looks for reports: the replies to
// the leader's pings that name sessions, which the follower has heard from since the last.
type tap struct {
	listener net.Listener
	// reported is fired by each report that is passed on.
	reported concur.Signal
	// armed makes the next report the first packet that the link loses, of all that follow.
	armed atomic.Bool
	// cut is closed once that has happened.
	cut     chan struct{}
	cutOnce sync.Once
}

func newTap(t *testing.T, leader string) *tap {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	p := &tap{listener: listener, reported: concur.NewSignal(), cut: make(chan struct{})}
	var goroutines sync.WaitGroup
	t.Cleanup(func() {
		_ = listener.Close()
		goroutines.Wait() // The ensemble has stopped by now, which ends each link.
	})
	goroutines.Go(func() {
		for {
			follower, err := listener.Accept()
			if err != nil {
				return
			}
			goroutines.Go(func() { p.carry(follower, leader) })
		}
	})
	return p
}

func (p *tap) carry(follower net.Conn, address string) {
	defer follower.Close()
	leader, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	var downstream sync.WaitGroup
	defer downstream.Wait()
	defer leader.Close()
	downstream.Go(func() {
		_, _ = io.Copy(follower, leader)
		_ = follower.Close()
	})
	for {
		packet, isReport, err := readPacket(follower)
		if err != nil {
			return
		}
		if isReport && p.armed.Load() {
			p.cutOnce.Do(func() { close(p.cut) })
			_, _ = io.Copy(io.Discard, follower)
			return
		}
		if _, err := leader.Write(packet); err != nil {
			return
		}
		if isReport {
			p.reported.Fire()
		}
	}
}

// readPacket reads one QuorumPacket: a type, a zxid, data, and a list of pairs of strings.
func readPacket(from io.Reader) (packet []byte, isReport bool, err error) {
	var raw bytes.Buffer
	from = io.TeeReader(from, &raw)
	readInt := func() (n int32) {
		if err == nil {
			err = binary.Read(from, binary.BigEndian, &n)
		}
		return n
	}
	skip := func(n int32) {
		if err == nil && n > 0 {
			_, err = io.CopyN(io.Discard, from, int64(n))
		}
	}

	kind := readInt()
	const zxidSize = 8
	skip(zxidSize)
	dataSize := readInt()
	skip(dataSize)
	for range 2 * readInt() {
		skip(readInt())
	}
	return raw.Bytes(), kind == pingPacket && dataSize > 0, err
}
