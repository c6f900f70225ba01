package helixtest

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/strand/strand/internal/zk/zkserver"
)

// A link holds at most proxyChunks reads of proxyChunkSize bytes in each direction.
const (
	proxyChunkSize = 32 << 10
	proxyChunks    = 256
)

// A Proxy is a network that can fail, between a ZooKeeper server and the clients that connect to
// [Proxy.Addr]. Each fault lasts until [Proxy.Restore].
type Proxy struct {
	target     string
	listener   net.Listener
	goroutines sync.WaitGroup

	mu      sync.Mutex
	faults  proxyFaults
	changed chan struct{} // closed and replaced when faults changes
	links   map[net.Conn]context.CancelFunc
	closed  bool
}

type proxyFaults struct {
	cut, silent bool
	delay       time.Duration
}

// NewProxy starts a proxy to the host and port of target, which is closed when the test ends.
func NewProxy(t TB, target string) *Proxy {
	t.Helper()
	p, err := StartProxy(target)
	if err != nil {
		t.Fatalf("%v", err)
		return nil
	}
	t.Cleanup(func() { _ = p.Close() })
	return p
}

// StartProxy starts a proxy to the host and port of target, which the caller must close.
// It listens on a free port of 127.0.0.1.
func StartProxy(target string) (*Proxy, error) {
	if _, _, err := net.SplitHostPort(target); err != nil {
		return nil, fmt.Errorf("start proxy: %w", err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start proxy: %w", err)
	}
	p := &Proxy{
		target:   target,
		listener: listener,
		changed:  make(chan struct{}),
		links:    map[net.Conn]context.CancelFunc{},
	}
	p.goroutines.Go(func() { zkserver.Accept(listener, p.adopt) })
	return p, nil
}

// Addr returns the host and port for clients to connect to.
func (p *Proxy) Addr() string { return p.listener.Addr().String() }

// Cut ends every connection, and ends each new one as soon as it is made. Both sides notice at once.
func (p *Proxy) Cut() { p.change(func() { p.faults.cut = true }) }

// Silence lets nothing through in either direction, not even a hang-up, so each side finds out only
// by its timeouts. As with TCP across a partition, what was sent arrives after [Proxy.Restore].
func (p *Proxy) Silence() { p.change(func() { p.faults.silent = true }) }

// Delay makes everything that the server sends, replies and events alike, arrive d late.
func (p *Proxy) Delay(d time.Duration) { p.change(func() { p.faults.delay = d }) }

// Restore ends every fault.
func (p *Proxy) Restore() { p.change(func() { p.faults = proxyFaults{} }) }

// Close ends every connection and returns when the proxy's goroutines are gone. It is safe to repeat.
func (p *Proxy) Close() error {
	p.change(func() { p.closed = true })
	_ = p.listener.Close() // fails only when repeated
	p.goroutines.Wait()
	return nil
}

func (p *Proxy) change(edit func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	edit()
	if p.faults.cut || p.closed {
		for _, end := range p.links {
			end()
		}
	}
	close(p.changed)
	p.changed = make(chan struct{})
}

func (p *Proxy) adopt(client net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.faults.cut || p.closed {
		_ = client.Close()
		return
	}
	ctx, end := context.WithCancel(context.Background())
	p.links[client] = end
	p.goroutines.Go(func() {
		p.link(ctx, end, client)
		end()
		_ = client.Close()
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.links, client)
	})
}

// link carries bytes between client and the target until either hangs up or ctx ends.
func (p *Proxy) link(ctx context.Context, end context.CancelFunc, client net.Conn) {
	if !p.awaitPassage(ctx, time.Time{}) {
		return
	}
	server, err := new(net.Dialer).DialContext(ctx, "tcp", p.target)
	if err != nil {
		return
	}
	var group sync.WaitGroup
	carry := func(from, to net.Conn) {
		chunks := make(chan chunk, proxyChunks)
		group.Go(func() { readChunks(ctx, from, from == server, chunks) })
		group.Go(func() {
			defer end()
			p.writeChunks(ctx, to, chunks)
		})
	}
	carry(client, server)
	carry(server, client)
	<-ctx.Done()
	_ = client.Close()
	_ = server.Close()
	group.Wait()
}

// A chunk is the result of one read. One without data is the hang-up.
type chunk struct {
	data []byte
	sent time.Time // zero in the direction that is never delayed
}

func readChunks(ctx context.Context, from net.Conn, delayed bool, chunks chan<- chunk) {
	defer close(chunks)
	buffer := make([]byte, proxyChunkSize)
	for {
		n, _ := from.Read(buffer) // TCP gives either bytes or an error, and any error is a hang-up
		next := chunk{data: bytes.Clone(buffer[:n])}
		if delayed {
			next.sent = time.Now()
		}
		select {
		case chunks <- next:
		case <-ctx.Done():
			return
		}
		if n == 0 {
			return
		}
	}
}

func (p *Proxy) writeChunks(ctx context.Context, to net.Conn, chunks <-chan chunk) {
	for next := range chunks {
		if !p.awaitPassage(ctx, next.sent) {
			return
		}
		if _, err := to.Write(next.data); err != nil {
			return
		}
	}
}

// awaitPassage waits until the faults let through what was sent at the given time.
// It returns false if ctx ends first.
func (p *Proxy) awaitPassage(ctx context.Context, sent time.Time) bool {
	for ctx.Err() == nil {
		p.mu.Lock()
		faults := p.faults
		changed := p.changed
		p.mu.Unlock()

		var due <-chan time.Time
		if !faults.silent {
			wait := time.Until(sent.Add(faults.delay))
			if wait <= 0 {
				return ctx.Err() == nil
			}
			due = time.After(wait)
		}
		select {
		case <-due:
		case <-changed:
		case <-ctx.Done():
		}
	}
	return false
}
