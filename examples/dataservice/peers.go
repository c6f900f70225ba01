package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"
)

const (
	// pushTimeout ends the wait for a follower that hangs, so that the master can ask
	// whether it is still a peer.
	pushTimeout = 2 * time.Second
	// joinTimeout ends the wait for a master that hangs. The next attempt goes on with
	// the copy where this one stopped.
	joinTimeout = 5 * time.Second
	// maxMessage has room for a batch and one more value, in base 64.
	maxMessage = 4 * (batchSize + maxValue)
)

// A push carries a master's entries to a follower.
type push struct {
	Partition string
	Token     int64 // The master's.
	// Start is the index of the first of Entries, and TokenBefore the token of the
	// entry before it.
	Start       int
	TokenBefore int64
	Entries     []entry
}

type pushReply struct {
	// NextIndex is where the next push should start: after this one, or before it if
	// the logs did not match. TokenBefore is that of the follower's entry before it.
	NextIndex   int
	TokenBefore int64
	// NoCopy says that the node neither has the partition nor is loading it.
	NoCopy bool
}

// A joinRequest asks a master to make the sender a follower.
type joinRequest struct{ Partition, Instance, Address string }

var peerClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: partitions}}

func sendPush(ctx context.Context, address string, p push) (pushReply, error) {
	ctx, cancel := context.WithTimeout(ctx, pushTimeout)
	defer cancel()
	return post[pushReply](ctx, "http://"+address+"/peer/push", p)
}

func (n *node) servePush(w http.ResponseWriter, r *http.Request) {
	answer(w, r, func(p push) (pushReply, error) {
		s, err := n.shard(p.Partition)
		if err != nil {
			return pushReply{}, err
		}
		return s.accept(p)
	})
}

func sendJoin(ctx context.Context, address string, request joinRequest) error {
	ctx, cancel := context.WithTimeout(ctx, joinTimeout)
	defer cancel()
	_, err := post[struct{}](ctx, "http://"+address+"/peer/join", request)
	return err
}

func (n *node) serveJoin(w http.ResponseWriter, r *http.Request) {
	answer(w, r, func(request joinRequest) (struct{}, error) {
		s, err := n.shard(request.Partition)
		if err != nil {
			return struct{}{}, err
		}
		lease, _ := n.participant.Lease(resource, request.Partition) // The shard checks it.
		return struct{}{}, s.addFollower(r.Context(), lease, request.Instance, request.Address)
	})
}

// post makes a call in JSON over HTTP.
func post[Reply, Request any](ctx context.Context, url string, message Request) (reply Reply, err error) {
	body, err := json.Marshal(message)
	if err != nil {
		return reply, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return reply, err
	}
	response, err := peerClient.Do(request)
	if err != nil {
		return reply, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(response.Body)
	if err != nil {
		return reply, err
	}
	if response.StatusCode != http.StatusOK {
		return reply, fmt.Errorf("%s: %s", url, bytes.TrimSpace(body))
	}
	err = json.Unmarshal(body, &reply)
	return reply, err
}

// answer is the other end of post.
func answer[Reply, Request any](w http.ResponseWriter, r *http.Request, handle func(Request) (Reply, error)) {
	var message Request
	body, err := io.ReadAll(r.Body)
	if err == nil {
		err = json.Unmarshal(body, &message)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	reply, err := handle(message)
	if err != nil {
		http.Error(w, err.Error(), http.StatusConflict)
		return
	}
	_ = json.NewEncoder(w).Encode(reply) // The caller tries again.
}
