package main

import (
	"context"
	"errors"
	"log"
	"slices"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/participant"
)

// A load looks for a master this often, which outlasts a hand-off.
const (
	loadAttempts = 10
	loadPause    = 100 * time.Millisecond
)

var errNoMaster = errors.New("the partition has no master to copy from")

// transition is all that Strand asks of the store.
func (n *node) transition(ctx context.Context, t participant.Transition) error {
	s, err := n.shard(t.Partition)
	if err != nil {
		return err
	}
	switch {
	case t.From == helix.Offline && t.To == helix.Slave:
		return n.load(ctx, s)
	case t.To == helix.Master:
		return s.promote(ctx, t.Token)
	case t.To == helix.Dropped:
		s.drop()
		return nil
	default:
		// A step down needs no work, and nor does the end of a session: the lease has
		// ended already, and the copy goes on accepting pushes.
		return nil
	}
}

// load makes this node's copy one that may be promoted, or tells Strand why it cannot.
func (n *node) load(ctx context.Context, s *shard) error {
	// Accept pushes before asking where the data is. A master that was told "no copy
	// here" has then been promoted before the question, so the answer is not "new".
	s.beginLoad()
	defer s.endLoad()

	err := n.tryLoad(ctx, s)
	for attempt := 1; attempt < loadAttempts && err != nil; attempt++ {
		if errors.Is(err, participant.ErrNoData) {
			break
		}
		if err := sleep(ctx, loadPause); err != nil {
			return err
		}
		err = n.tryLoad(ctx, s)
	}
	if err == nil {
		s.save()
		return nil
	}
	log.Printf("%s: not loaded: %v", s.partition, err)
	if !s.onDisk() {
		return participant.ErrNoData // The controller tries another holder.
	}
	return participant.ErrCancelled // The controller asks again later.
}

func (n *node) tryLoad(ctx context.Context, s *shard) error {
	tokenBefore := s.token()
	location, err := s.locate(ctx)
	if err != nil {
		return err
	}
	master := slices.IndexFunc(location.Peers, func(p participant.Peer) bool { return p.State == helix.Master })
	anyServes := slices.ContainsFunc(location.Peers, func(p participant.Peer) bool { return p.Serving })
	switch {
	case master >= 0:
		// Never copy from another follower: only the master can see to it that no
		// write falls between the copy and the pushes that follow.
		request := joinRequest{Partition: s.partition, Instance: n.id, Address: n.listener.Addr().String()}
		return sendJoin(ctx, location.Peers[master].Address(), request)
	case location.New:
		return s.startEmpty(tokenBefore)
	case location.Current && s.onDisk():
		return nil
	case !s.onDisk() && !anyServes:
		return participant.ErrNoData
	default:
		return errNoMaster
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
