//go:build interop

package node

import (
	"context"
	"encoding/binary"
	"errors"
	"net"
	"sync"

	"github.com/strand/strand/interop/chaos/history"
	"github.com/strand/strand/routing"
)

// A pool is the broker's transport: idle connections by address.
type pool struct {
	mu   sync.Mutex
	idle map[string][]net.Conn
}

func (p *pool) query(ctx context.Context, t routing.Target, revision int) (history.Tally, error) {
	q := question{Revision: uint32(revision)}
	for name := range t.Segments.All() {
		q.Segments |= 1 << segmentNumber(name)
	}
	a, err := p.exchange(ctx, t.Address(), q)
	switch {
	case err != nil:
		return 0, err
	case a.Unable != 0:
		return 0, errors.New("this build cannot run the query")
	case a.Missing == 0:
		return a.Sum, nil
	}
	var missing []string
	for n := range history.SegmentsEach {
		if a.Missing>>n&1 == 1 {
			missing = append(missing, SegmentName(n))
		}
	}
	return a.Sum, routing.SegmentsMissing(missing...)
}

// exchange tries the idle connections, which a restart may have ended, and then a new one.
func (p *pool) exchange(ctx context.Context, address string, q question) (a answer, err error) {
	for {
		conn := p.take(address)
		reused := conn != nil
		if !reused {
			conn, err = new(net.Dialer).DialContext(ctx, "tcp", address)
			if err != nil {
				return a, err
			}
		}
		stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
		err = binary.Write(conn, binary.BigEndian, q)
		if err == nil {
			err = binary.Read(conn, binary.BigEndian, &a)
		}
		stillOpen := stop()
		if stillOpen && err == nil {
			p.put(address, conn)
			return a, nil
		}
		_ = conn.Close()
		if !reused || err == nil || ctx.Err() != nil {
			return a, errors.Join(err, ctx.Err())
		}
	}
}

func (p *pool) take(address string) net.Conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	idle := p.idle[address]
	if len(idle) == 0 {
		return nil
	}
	p.idle[address] = idle[:len(idle)-1]
	return idle[len(idle)-1]
}

func (p *pool) put(address string, conn net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.idle == nil {
		p.idle = map[string][]net.Conn{}
	}
	p.idle[address] = append(p.idle[address], conn)
}
