//go:build interop

package node

import (
	"context"
	"encoding/binary"
	"maps"
	"net"
	"sync"
	"time"

	"github.com/strand/strand/internal/zk/zkwire"
)

// Sessions overhears a client's handshakes, so that it can end their sessions on
// a real server: by resuming each with its password, and closing it.
type Sessions struct {
	mu    sync.Mutex
	known map[int64]credential
}

type credential struct {
	address  string
	password []byte
}

// Dial is a dialer for helix.WithDialer.
func (s *Sessions) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return &overheard{Conn: conn, sessions: s, address: address}, nil
}

// A server's first packet is its length, a version and a timeout of four bytes
// each, the session id, and the password behind its length.
const (
	idOffset       = 12
	passwordOffset = 24
	greetingSize   = 40
)

type overheard struct {
	net.Conn
	sessions *Sessions
	address  string
	greeting []byte
}

func (c *overheard) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if len(c.greeting) == greetingSize {
		return n, err
	}
	lacking := greetingSize - len(c.greeting)
	c.greeting = append(c.greeting, p[:min(n, lacking)]...)
	if len(c.greeting) == greetingSize {
		id := int64(binary.BigEndian.Uint64(c.greeting[idOffset:]))
		c.sessions.remember(id, credential{address: c.address, password: c.greeting[passwordOffset:]})
	}
	return n, err
}

func (s *Sessions) remember(id int64, c credential) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.known == nil {
		s.known = map[int64]credential{}
	}
	if id != 0 {
		s.known[id] = c
	}
}

// Expire tries to end each session overheard, and returns how many it did end.
func (s *Sessions) Expire(ctx context.Context) (ended int) {
	s.mu.Lock()
	known := maps.Clone(s.known)
	clear(s.known)
	s.mu.Unlock()
	for id, c := range known {
		// The owner may take its session back between our two packets.
		for range 5 {
			if closed, err := c.close(ctx, id); err == nil {
				if closed {
					ended++
				}
				break
			}
		}
	}
	return ended
}

// close reports false if the session had already ended.
func (c credential) close(ctx context.Context, id int64) (bool, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", c.address)
	if err != nil {
		return false, err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(time.Second))
	exchange := func(packet zkwire.Buffer) ([]byte, error) {
		if _, err := conn.Write(zkwire.Buffer{}.Bytes(packet)); err != nil {
			return nil, err
		}
		return zkwire.ReadPacket(conn, 1<<10)
	}
	const version, lastZxid = 0, 0
	timeout := int32(SessionTimeout.Milliseconds())
	greeting, err := exchange(zkwire.Buffer{}.Int(version).Long(lastZxid).Int(timeout).Long(id).Bytes(c.password))
	if err != nil {
		return false, err
	}
	resumed := int64(binary.BigEndian.Uint64(greeting[idOffset-4:])) // ReadPacket has taken the length off.
	if resumed != id {
		return false, nil
	}
	const closeSession = -11
	_, err = exchange(zkwire.Buffer{}.Int(1).Int(closeSession))
	return err == nil, err
}
