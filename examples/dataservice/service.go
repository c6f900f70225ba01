package main

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net"
	"net/http"
	"sync"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/participant"
	"github.com/strand/strand/spectator"
)

const maxValue = 1 << 20

var leaders = spectator.FromExternalViews()

// A service is one node.
type service struct {
	id, dir string
	node    *participant.Participant
	view    *spectator.Listener
	shards  sync.Map // From the name of each partition that it leads, to its *shard.
}

// transition is all that Helix asks of the service. A standby holds nothing,
// since the data is on shared storage.
func (s *service) transition(_ context.Context, t participant.Transition) error {
	if t.To != helix.Leader {
		s.release(t.Partition)
		return nil
	}
	shard, err := openShard(s.dir, t.Partition, t.Token)
	if err == nil {
		s.shards.Store(t.Partition, shard)
	}
	return err
}

func (s *service) reset(r participant.Replica) { s.release(r.Partition) }

func (s *service) release(partition string) {
	held, ok := s.shards.LoadAndDelete(partition)
	if ok {
		held.(*shard).close()
	}
}

func partitionOf(key string) string {
	return fmt.Sprintf("%s_%d", resource, crc32.ChecksumIEEE([]byte(key))%partitions)
}

func (s *service) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{key}", s.get)
	mux.HandleFunc("PUT /{key}", s.put)
	return mux
}

func (s *service) get(w http.ResponseWriter, r *http.Request) {
	shard, _, ok := s.lead(w, r)
	if !ok {
		return
	}
	value, ok := shard.get(r.PathValue("key"))
	if !ok {
		http.Error(w, "no such key", http.StatusNotFound)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	_, _ = w.Write(value) // Only the client can mend a broken connection.
}

func (s *service) put(w http.ResponseWriter, r *http.Request) {
	value, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxValue))
	if err != nil {
		http.Error(w, fmt.Sprintf("read a value of at most %d bytes: %v", maxValue, err), http.StatusBadRequest)
		return
	}
	shard, lease, ok := s.lead(w, r)
	if !ok {
		return
	}
	err = shard.put(r.PathValue("key"), value)
	switch {
	case errors.Is(err, errDeposed), !lease.Valid():
		http.Error(w, "the leader changed during the write; try again", http.StatusServiceUnavailable)
	case err != nil:
		http.Error(w, err.Error(), http.StatusInternalServerError)
	default:
		w.WriteHeader(http.StatusNoContent)
	}
}

// lead returns the shard of a request's key if this node has the lease on it,
// and otherwise sends the client on.
func (s *service) lead(w http.ResponseWriter, r *http.Request) (*shard, participant.Lease, bool) {
	partition := partitionOf(r.PathValue("key"))
	lease, leased := s.node.Lease(resource, partition)
	if held, open := s.shards.Load(partition); leased && open {
		return held.(*shard), lease, true
	}
	snap := s.view.Snapshot()
	for leader := range snap.Replicas(leaders).Instances(resource, partition, helix.Leader) {
		if config, err := snap.InstanceConfigs().Get(leader); err == nil && leader != s.id {
			address := net.JoinHostPort(config.Host(), config.Port())
			http.Redirect(w, r, "http://"+address+r.URL.EscapedPath(), http.StatusTemporaryRedirect)
			return nil, lease, false
		}
	}
	w.Header().Set("Retry-After", "1")
	http.Error(w, "the key's partition has no leader just now", http.StatusServiceUnavailable)
	return nil, lease, false
}
