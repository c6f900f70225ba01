package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/strand/strand/participant"
)

// A master waits for a follower that is away by pauses that double between these.
const (
	firstPause   = 10 * time.Millisecond
	longestPause = 200 * time.Millisecond
)

var errDeposed = errors.New("this node is no longer the partition's master")

// A lease is a [participant.Lease].
type lease interface {
	Valid() bool
	Token() int64
}

// A follower is another node's copy, as the master knows it.
type follower struct {
	address string
	// next is the index of the first entry to send. It reaches the end of the log only
	// when the follower has said that it has all of it.
	next   int
	noCopy bool
}

// promote takes every peer as a follower, live or not: Strand may promote any of them.
//
// It also adds an entry with no key, which reaches the followers before anything is
// answered. That removes what they have beyond this log, and makes them refuse earlier
// masters, even after a restart.
func (s *shard) promote(ctx context.Context, token int64) error {
	location, err := s.locate(ctx)
	if err != nil {
		log.Printf("%s: not promoted: %v", s.partition, err)
		return participant.ErrCancelled // The controller asks again later.
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if token < s.journal.lastToken() {
		return fmt.Errorf("%s has the token %d, above this promotion's %d: is it from another ZooKeeper?",
			s.path, s.journal.lastToken(), token)
	}
	s.followers = map[string]*follower{}
	for _, peer := range location.Peers {
		s.followers[peer.Instance] = &follower{address: peer.Address(), next: s.journal.len()}
	}
	s.journal.append(entry{Token: token})
	return nil
}

// put returns nil once the write is safe. A put whose id is in the log is a retry, and
// to apply it again would undo the writes that came between.
func (s *shard) put(ctx context.Context, l lease, id, key string, value []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.leads(l) {
		return errDeposed
	}
	if !s.journal.ids[id] {
		s.journal.append(entry{Token: l.Token(), ID: id, Key: key, Value: value})
	}
	return s.replicate(ctx, l)
}

// get first finishes any write that was left half done, since a value that has been
// read must outlast this master too. Most often there is none, and it does no I/O.
func (s *shard) get(ctx context.Context, l lease, key string) (value []byte, found bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.replicate(ctx, l); err != nil {
		return nil, false, err
	}
	value, found = s.journal.values[key]
	return value, found, nil
}

// addFollower returns nil once an instance has the whole log, and will get each write.
func (s *shard) addFollower(ctx context.Context, l lease, instance, address string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.leads(l) {
		return errDeposed
	}
	// Offer the last entry. The reply tells how much more the follower lacks.
	s.followers[instance] = &follower{address: address, next: s.journal.len() - 1}
	if err := s.replicate(ctx, l); err != nil {
		return err
	}
	if s.followers[instance] == nil {
		return fmt.Errorf("%s was given up while it was being brought up to date", instance)
	}
	return nil
}

// leads reports whether the lease holds, and no later master has written to the log.
func (s *shard) leads(l lease) bool {
	return l.Valid() && s.journal != nil && s.journal.lastToken() == l.Token()
}

// replicate returns nil if every follower has the whole log, and the lease held after that.
//
// It keeps the lock while it asks Strand for the peers. Otherwise a follower could join
// again between the answer and its removal, and then miss writes as a current copy.
func (s *shard) replicate(ctx context.Context, l lease) error {
	for pause := firstPause; s.leads(l); pause = min(2*pause, longestPause) {
		pushErr := s.pushToAll(ctx, l.Token())
		if pushErr == nil {
			if !l.Valid() {
				return errDeposed
			}
			return nil
		}
		location, err := s.locate(ctx)
		if err != nil {
			return errors.Join(pushErr, err)
		}
		before := len(s.followers)
		maps.DeleteFunc(s.followers, func(instance string, _ *follower) bool {
			return !slices.ContainsFunc(location.Peers, func(p participant.Peer) bool { return p.Instance == instance })
		})
		if len(s.followers) < before {
			continue
		}
		if err := sleep(ctx, pause); err != nil {
			return errors.Join(pushErr, err)
		}
	}
	return errDeposed
}

// pushToAll brings the followers up to date, all at once. It gives up those that have
// no copy, since they cannot come up without joining a master.
func (s *shard) pushToAll(ctx context.Context, token int64) error {
	var group errgroup.Group
	for _, f := range s.followers {
		if f.next < s.journal.len() {
			group.Go(func() error { return s.pushTo(ctx, f, token) })
		}
	}
	err := group.Wait()
	maps.DeleteFunc(s.followers, func(_ string, f *follower) bool { return f.noCopy })
	return err
}

func (s *shard) pushTo(ctx context.Context, f *follower, token int64) error {
	for f.next < s.journal.len() {
		reply, err := sendPush(ctx, f.address, push{
			Partition:   s.partition,
			Token:       token,
			Start:       f.next,
			TokenBefore: s.journal.tokenBefore(f.next),
			Entries:     s.journal.batchFrom(f.next),
		})
		if err != nil {
			return err
		}
		if reply.NoCopy {
			f.noCopy = true
			return nil
		}
		// The follower has no greater token up to there, so no entry that has one can match.
		f.next = min(reply.NextIndex, s.journal.countUpTo(reply.TokenBefore))
	}
	return nil
}
