package logserver

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/strand/strand/examples/internal/logs"
)

// In a shuffle, each scan splits its groups into parts by key and leaves them in
// its server's outbox. The worker for part i then takes part i of every scan, so
// all of a group meets on one worker. Workers pull, because only the broker knows
// which scans count: Scatter may ask two replicas and discard one's answer.

const (
	outboxLife  = time.Minute
	outboxParts = 1 << 14
)

// A Source is where one scan's parts are waiting.
type Source struct {
	Addr   string `json:"addr"`
	Ticket string `json:"ticket"`
}

type reduceRequest struct {
	Sources []Source `json:"sources"`
	Part    int      `json:"part"`
}

func (s *Server) reduce(ctx context.Context, req reduceRequest) ([]logs.Row, error) {
	parts := make([]logs.Groups, len(req.Sources))
	pulls, ctx := errgroup.WithContext(ctx)
	pulls.SetLimit(16)
	for i, source := range req.Sources {
		pulls.Go(func() error {
			return s.peers.post(ctx, source.Addr, "/take", partID{Ticket: source.Ticket, Part: req.Part}, &parts[i])
		})
	}
	if err := pulls.Wait(); err != nil {
		return nil, err
	}
	all := logs.Groups{}
	for _, part := range parts {
		all.Merge(part)
	}
	return all.Rows(), nil
}

type outbox struct {
	mu    sync.Mutex
	parts map[partID]part
}

type partID struct {
	Ticket string `json:"ticket"`
	Part   int    `json:"part"`
}

type part struct {
	groups logs.Groups
	made   time.Time
}

func (o *outbox) put(groups logs.Groups, n int) (ticket string, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.parts == nil {
		o.parts = map[partID]part{}
	}
	now := time.Now()
	maps.DeleteFunc(o.parts, func(_ partID, p part) bool { return now.Sub(p.made) > outboxLife })
	if n > outboxParts-len(o.parts) {
		return "", fmt.Errorf("no room for %d more parts in an outbox of %d", n, outboxParts)
	}
	ticket = rand.Text()
	for i := range n {
		o.parts[partID{Ticket: ticket, Part: i}] = part{groups: logs.Groups{}, made: now}
	}
	for key, group := range groups {
		i := int(crc32.ChecksumIEEE([]byte(key)) % uint32(n))
		o.parts[partID{Ticket: ticket, Part: i}].groups[key] = group
	}
	return ticket, nil
}

func (o *outbox) take(_ context.Context, id partID) (logs.Groups, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	p, ok := o.parts[id]
	if !ok {
		return nil, errors.New("the part has been taken or has expired")
	}
	delete(o.parts, id)
	return p.groups, nil
}
