package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"time"
	"unicode/utf8"

	"github.com/strand/strand/examples/dataservice/client"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/participant"
)

const (
	maxName  = 1 << 10 // Of a key or a request id.
	maxValue = 1 << 20
	// requestTimeout is long enough for a dead follower's session to time out.
	requestTimeout = 15 * time.Second
)

func (n *node) serveGet(w http.ResponseWriter, r *http.Request) {
	s, lease, ok := n.lead(w, r)
	if !ok {
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
	defer cancel()
	value, found, err := s.get(ctx, lease, r.PathValue("key"))
	switch {
	case err != nil:
		unavailable(w, err)
	case !found:
		http.Error(w, "no such key", http.StatusNotFound)
	default:
		w.Header().Set("Content-Type", "application/octet-stream")
		_, _ = w.Write(value) // Only the client can mend a broken connection.
	}
}

func (n *node) servePut(w http.ResponseWriter, r *http.Request) {
	key := r.PathValue("key")
	id := cmp.Or(r.Header.Get(client.IDHeader), rand.Text())
	if !isName(key) || !isName(id) {
		http.Error(w, fmt.Sprintf("a key or request id is at most %d bytes of UTF-8", maxName), http.StatusBadRequest)
		return
	}
	value, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxValue))
	if err != nil {
		http.Error(w, fmt.Sprintf("read a value of at most %d bytes: %v", maxValue, err), http.StatusBadRequest)
		return
	}
	s, lease, ok := n.lead(w, r)
	if !ok {
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
	defer cancel()
	if err := s.put(ctx, lease, id, key, value); err != nil {
		unavailable(w, err)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

// isName reports whether JSON keeps a text as it is, and it fits in a push.
func isName(text string) bool { return len(text) <= maxName && utf8.ValidString(text) }

// lead returns the shard of a request's key if this node has the lease on it, and
// otherwise sends the client on.
func (n *node) lead(w http.ResponseWriter, r *http.Request) (*shard, participant.Lease, bool) {
	partition := partitionName(client.PartitionOf(r.PathValue("key")))
	lease, ok := n.participant.Lease(resource, partition)
	if !ok {
		n.redirect(w, r, partition)
	}
	return n.shards[partition], lease, ok
}

func (n *node) redirect(w http.ResponseWriter, r *http.Request, partition string) {
	routes, err := n.router.Resource(r.Context(), resource)
	if err != nil {
		unavailable(w, err)
		return
	}
	for master := range routes.Replicas(partition, helix.Master).All() {
		if master.Instance != n.id {
			http.Redirect(w, r, "http://"+master.Address()+r.URL.EscapedPath(), http.StatusTemporaryRedirect)
			return
		}
	}
	unavailable(w, fmt.Errorf("%s has no master just now", partition))
}

func unavailable(w http.ResponseWriter, err error) {
	w.Header().Set("Retry-After", "1")
	http.Error(w, err.Error(), http.StatusServiceUnavailable)
}
