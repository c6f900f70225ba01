//go:build interop

package java

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A Peer is one JVM that hosts any number of Helix members and runs admin
// calls, on one ZooKeeper. Killing or pausing it does so to all its members.
// Its methods, and those of its clusters and members, may run concurrently.
// A call whose context ends returns, but Java carries on with it.
type Peer struct {
	*process
	stderr tail
	lastID atomic.Int64 // of requests and members alike
	pipes  sync.WaitGroup

	requests chan []byte
	mu       sync.Mutex
	waiting  map[int64]chan reply
}

// args are a request's named arguments.
type args map[string]any

type request struct {
	ID   int64  `json:"id"`
	Op   string `json:"op"`
	Args args   `json:"args"`
}

type reply struct {
	ID     int64          `json:"id"`
	Result jsontext.Value `json:"result"`
	Error  string         `json:"error"`
}

// StartPeer starts a peer and returns once it takes requests. It connects to
// zkAddr, a connect string, when it first needs to.
func StartPeer(ctx context.Context, zkAddr string, opts ...Option) (*Peer, error) {
	return startPeer(ctx, newOptions(opts), "PeerMain", zkAddr)
}

func startPeer(ctx context.Context, o options, class string, arguments ...string) (*Peer, error) {
	p := &Peer{requests: make(chan []byte), waiting: map[int64]chan reply{}}
	replies, stdout := io.Pipe()
	var err error
	p.process, err = startProcess(ctx, o, stdout, &p.stderr, class, arguments...)
	if err != nil {
		return nil, err
	}
	p.pipes.Go(func() { p.readReplies(replies) })
	p.pipes.Go(func() {
		p.writeRequests()
		_ = stdout.Close()
	})
	if err := p.do(ctx, "ping", nil); err != nil {
		return nil, errors.Join(p.Close(), fmt.Errorf("%w\n%s", err, p.Stderr()))
	}
	return p, nil
}

// Stderr is the end of what the peer has printed.
func (p *Peer) Stderr() string { return p.stderr.String() }

// Close kills the peer. Its members' sessions are left to time out. It is safe to repeat.
func (p *Peer) Close() error {
	p.Kill()
	p.pipes.Wait()
	return nil
}

// writeRequests keeps callers from blocking on the full pipe of a paused peer.
func (p *Peer) writeRequests() {
	for {
		select {
		case line := <-p.requests:
			_, _ = p.stdin.Write(line) // A failure means that the peer exited, which callers see.
		case <-p.exited.Done():
			return
		}
	}
}

func (p *Peer) readReplies(stdout io.Reader) {
	lines := bufio.NewReader(stdout)
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return
		}
		var r reply
		if json.Unmarshal(line, &r) != nil {
			_, _ = p.stderr.Write(line) // The JVM prints its own warnings to standard output.
			continue
		}
		p.mu.Lock()
		if caller, ok := p.waiting[r.ID]; ok {
			caller <- r
		}
		p.mu.Unlock()
	}
}

func (p *Peer) roundTrip(ctx context.Context, op string, a args) (jsontext.Value, error) {
	id := p.lastID.Add(1)
	line, err := json.Marshal(request{ID: id, Op: op, Args: a})
	if err != nil {
		return nil, err
	}
	answered := make(chan reply, 1)
	p.mu.Lock()
	p.waiting[id] = answered
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		delete(p.waiting, id)
		p.mu.Unlock()
	}()

	ctx, cancel := p.whileRunning(ctx)
	defer cancel()
	select {
	case p.requests <- append(line, '\n'):
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	select {
	case r := <-answered:
		if r.Error != "" {
			return nil, errors.New(r.Error)
		}
		return r.Result, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// ask runs an operation and decodes its result.
func ask[T any](ctx context.Context, p *Peer, op string, a args) (T, error) {
	var result T
	data, err := p.roundTrip(ctx, op, a)
	if err == nil {
		err = json.Unmarshal(data, &result, json.MatchCaseInsensitiveNames(true))
	}
	if err != nil {
		return result, fmt.Errorf("java %s: %w", op, err)
	}
	return result, nil
}

// do runs an operation that has no result.
func (p *Peer) do(ctx context.Context, op string, a args) error {
	_, err := ask[struct{}](ctx, p, op, a)
	return err
}
