package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// A shard is one partition's data: a map, and a log of it.
//
// Each leader writes to a log of its own, named by its fencing token, and only
// the log with the greatest token counts. A new leader makes its file before it
// reads the last log, and a leader looks for a later file after each write. So
// either the successor has the write, or the write is not acknowledged.
type shard struct {
	path string // Of the log.

	mu     sync.RWMutex
	values map[string][]byte
	log    *os.File
	broken error // A failed write may have left half a line, which must stay the last.
}

type entry struct{ Key, Value []byte }

var errDeposed = errors.New("the partition has a later leader")

// openShard takes a partition over from its last leader.
func openShard(root, partition string, token int64) (*shard, error) {
	dir := filepath.Join(root, partition)
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return nil, err
	}
	path := filepath.Join(dir, fmt.Sprintf("%020d.log", token))
	log, err := os.Create(path + ".new")
	if err != nil {
		return nil, err
	}
	s := &shard{path: path, values: map[string][]byte{}, log: log}
	if err := s.takeOver(); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *shard) takeOver() error {
	earlier, err := s.earlierFiles()
	if err != nil {
		return err
	}
	for _, path := range slices.Backward(earlier) {
		if strings.HasSuffix(path, ".log") {
			if err := s.replay(path); err != nil {
				return err
			}
			break
		}
	}
	if err := s.startLog(); err != nil {
		return err
	}
	for _, path := range earlier {
		if path != s.path { // A rebuilt ZooKeeper can repeat a token.
			_ = os.Remove(path) // The next leader tries again.
		}
	}
	return nil
}

// earlierFiles returns the leaders' files up to this one's log, oldest first. It
// fails if there is one of a later leader.
func (s *shard) earlierFiles() (earlier []string, err error) {
	dir := filepath.Dir(s.path)
	files, err := os.ReadDir(dir)
	for _, f := range files {
		path := filepath.Join(dir, f.Name())
		isLog := strings.HasSuffix(path, ".log") || strings.HasSuffix(path, ".log.new")
		switch {
		case !isLog || path == s.log.Name():
			continue
		case path > s.path:
			return nil, fmt.Errorf("%w, or had one under another ZooKeeper: it wrote %s", errDeposed, path)
		default:
			earlier = append(earlier, path)
		}
	}
	return earlier, err
}

func (s *shard) replay(path string) error {
	log, err := os.Open(path)
	if err != nil {
		return err
	}
	defer log.Close()
	entries := json.NewDecoder(log)
	for {
		var e entry
		err := entries.Decode(&e)
		switch {
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF): // Half a line was never acknowledged.
			return nil
		case err != nil:
			return fmt.Errorf("read %s: %w", path, err)
		}
		s.values[string(e.Key)] = e.Value
	}
}

// startLog gives the log its name only once it holds every value.
func (s *shard) startLog() error {
	for key, value := range s.values {
		s.append(key, value)
	}
	if err := errors.Join(s.broken, s.log.Sync()); err != nil {
		return err
	}
	if err := os.Rename(s.log.Name(), s.path); err != nil {
		return err
	}
	return syncDir(filepath.Dir(s.path))
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}

func (s *shard) append(key string, value []byte) {
	if s.broken == nil {
		s.broken = json.NewEncoder(s.log).Encode(entry{Key: []byte(key), Value: value})
	}
}

func (s *shard) get(key string) ([]byte, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	value, ok := s.values[key]
	return value, ok
}

func (s *shard) put(key string, value []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.append(key, value)
	if s.broken == nil {
		s.broken = s.log.Sync()
	}
	if s.broken != nil {
		return s.broken
	}
	if _, err := s.earlierFiles(); err != nil {
		return err
	}
	s.values[key] = value
	return nil
}

func (s *shard) close() { _ = s.log.Close() } // Every acknowledged write is synced.
