package logserver

import (
	"context"
	"sync"

	"github.com/strand/strand/examples/internal/logs"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/participant"
	"github.com/strand/strand/pinot"
)

// segments holds the loaded segments. To Helix a table is a resource, and a segment
// is one of its partitions.
type segments struct {
	storage logs.Storage

	mu     sync.RWMutex
	loaded map[segmentKey][]logs.Record
}

type segmentKey struct{ table, segment string }

func newSegments(storage logs.Storage) *segments {
	return &segments{storage: storage, loaded: map[segmentKey][]logs.Record{}}
}

// transition does what the controller says. An error puts this one replica in
// ERROR, and brokers use another.
func (s *segments) transition(_ context.Context, t participant.Transition) error {
	if t.To == helix.Online || t.To == pinot.Consuming {
		return s.load(t.Resource, t.Partition)
	}
	s.unload(t.Resource, t.Partition)
	return nil
}

// reset is for when the session has ended, and with it the claim to the replica.
func (s *segments) reset(r participant.Replica) { s.unload(r.Resource, r.Partition) }

func (s *segments) load(table, segment string) error {
	records, err := s.storage.Read(table, segment)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.loaded[segmentKey{table: table, segment: segment}] = records
	return nil
}

func (s *segments) unload(table, segment string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.loaded, segmentKey{table: table, segment: segment})
}

func (s *segments) get(table, segment string) ([]logs.Record, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	records, ok := s.loaded[segmentKey{table: table, segment: segment}]
	return records, ok
}
