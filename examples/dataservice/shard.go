package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"path/filepath"
	"sync"

	"github.com/strand/strand/participant"
)

// A shard is this node's part in one partition. This file has what any holder of a
// copy does, and master.go what only the master does.
type shard struct {
	partition, path string
	locate          func(context.Context) (participant.Location, error)

	mu sync.Mutex
	// journal is nil if the node has no copy. During a first load it is only in memory,
	// so a log on disk was whole once: half a copy on a wiped node, which Strand may
	// still take for current, is gone after a crash.
	journal *journal
	// followers is by instance, and counts only under a lease.
	followers map[string]*follower
}

func openShard(dir, partition string, locate func(context.Context) (participant.Location, error)) (*shard, error) {
	path := filepath.Join(dir, partition+".log")
	journal, err := openJournal(path)
	if err != nil {
		return nil, err
	}
	return &shard{partition: partition, path: path, locate: locate, journal: journal}, nil
}

// accept adds a master's entries to the copy, whatever the replica's state.
//
// As in Raft, two logs that have the same token at one index are equal up to it,
// since only one master has that token and it writes each index once.
func (s *shard) accept(p push) (pushReply, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	j := s.journal
	switch {
	case j == nil:
		return pushReply{NoCopy: true}, nil
	case p.Start < 0:
		return pushReply{}, fmt.Errorf("a push cannot start at %d", p.Start)
	case p.Token < j.lastToken():
		return pushReply{}, errDeposed
	case p.Start > j.len():
		return replyAt(j, j.len()), nil
	case p.Start > 0 && j.tokenBefore(p.Start) != p.TokenBefore:
		// The master has no greater token before Start, so no entry that has one can match.
		return replyAt(j, min(p.Start-1, j.countUpTo(p.TokenBefore))), nil
	}
	if p.Start == 0 {
		log.Printf("%s: receiving the log from its start", s.partition)
	}

	// Entries that match stay, and so does what follows them: this push may be an old
	// one that was delayed. An entry that differs was never acknowledged.
	next := p.Start
	missing := p.Entries
	for len(missing) > 0 && next < j.len() && j.entries[next].Token == missing[0].Token {
		next++
		missing = missing[1:]
	}
	if len(missing) > 0 {
		j.truncate(next)
		j.append(missing...)
	}
	return replyAt(j, p.Start+len(p.Entries)), nil
}

func replyAt(j *journal, next int) pushReply {
	return pushReply{NextIndex: next, TokenBefore: j.tokenBefore(next)}
}

// beginLoad makes the shard accept pushes.
func (s *shard) beginLoad() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.journal == nil {
		s.journal = newJournal()
	}
}

// endLoad forgets a copy that was not saved.
func (s *shard) endLoad() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.journal.onDisk() {
		s.journal = nil
	}
}

// startEmpty sets aside a log from before the partition was made anew. It is given the
// token from before Strand said so: if that has changed, the partition has a master
// by now, and the log may have writes that count.
func (s *shard) startEmpty(token int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.journal.lastToken() != token:
		return errors.New("the partition is no longer new")
	case s.journal.len() == 0:
		return nil
	}
	if s.journal.onDisk() {
		s.journal.setAside()
	}
	s.journal = newJournal()
	return nil
}

// save puts a copy that is whole on disk, if it is not there yet.
func (s *shard) save() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.journal.onDisk() {
		s.journal.save(s.path)
	}
}

func (s *shard) drop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.journal != nil {
		s.journal.remove()
		s.journal = nil
	}
}

// describe says how far the copy has come, if there is a whole one. As in Raft, the log with
// the greatest last token, and of those the longest, has every write that was acknowledged.
func (s *shard) describe() (c participant.Copy, whole bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.journal == nil || !s.journal.onDisk() {
		return participant.Copy{}, false
	}
	return participant.Copy{
		Resource:  resource,
		Partition: s.partition,
		Model:     model,
		Token:     s.journal.lastToken(),
		Writes:    int64(s.journal.len()),
	}, true
}

// onDisk and token are for use during a load, when there is a journal.
func (s *shard) onDisk() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.journal.onDisk()
}

func (s *shard) token() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.journal.lastToken()
}
