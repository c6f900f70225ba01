package waged

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/zk/zkconn"
)

// A Kind names one of the two assignments. It is also its directory, and its record's id.
type Kind string

// The kinds.
const (
	BestPossible Kind = "BEST_POSSIBLE"
	Baseline     Kind = "BASELINE"
)

const (
	lastBegun    = "LAST_WRITE"
	lastFinished = "LAST_SUCCESSFUL_WRITE"
	sizesNode    = "METADATA"

	// bucketSize is not ours to choose. Java counts the buckets by its own size, whatever is stored.
	bucketSize = 50 << 10
)

type sizes struct {
	Bucket int `json:"BUCKET_SIZE,string"`
	Data   int `json:"DATA_SIZE,string"`
}

// A Store is a cluster's assignments, as one session reaches them.
type Store struct {
	Cluster *core.Cluster
	Session *zkconn.Session
	// Commit applies operations behind the leader's fence. Only writes need it.
	Commit func(context.Context, []zkconn.Op) error
}

func (s Store) dir(kind Kind) string {
	return layout.Abs(s.Cluster, layout.Assignments.Child(string(kind)))
}

// Read returns the last assignment that was finished, which is empty if there is none. The
// error is a [helix.ErrBadRecord] if that is damaged or incomplete.
func (s Store) Read(ctx context.Context, kind Kind) (Assignment, error) {
	version, _, err := s.Session.Get(ctx, path.Join(s.dir(kind), lastFinished))
	if errors.Is(err, zkconn.ErrNotFound) {
		return Assignment{}, nil
	}
	if err != nil {
		return nil, err
	}
	if !isVersion(string(version)) {
		return nil, fmt.Errorf("%w: %s of %s is no version", helix.ErrBadRecord, lastFinished, s.dir(kind))
	}
	dir := path.Join(s.dir(kind), string(version))
	data, err := s.readBuckets(ctx, dir)
	if errors.Is(err, zkconn.ErrNotFound) {
		return nil, fmt.Errorf("%w: %w", helix.ErrBadRecord, err)
	}
	if err != nil {
		return nil, err
	}
	return core.Decode(ctx, s.Cluster.Codec(), dir, data, parse)
}

// readBuckets reads one at a time, so that none of the session's other replies waits for long.
func (s Store) readBuckets(ctx context.Context, dir string) ([]byte, error) {
	text, _, err := s.Session.Get(ctx, path.Join(dir, sizesNode))
	if err != nil {
		return nil, err
	}
	var stated sizes
	if err := json.Unmarshal(text, &stated); err != nil {
		return nil, fmt.Errorf("%w: %s of %s: %w", helix.ErrBadRecord, sizesNode, dir, err)
	}
	var data []byte
	for n := 0; len(data) < stated.Data; n++ {
		bucket, _, err := s.Session.Get(ctx, path.Join(dir, strconv.Itoa(n)))
		if err != nil {
			return nil, err
		}
		data = append(data, bucket...)
	}
	return data, nil
}

// Write stores an assignment under a new version. Readers are pointed to it in the transaction
// that completes it, so a write may stop at any step.
//
// It then deletes the older versions, but for the one that was current, which someone may be reading.
func (s Store) Write(ctx context.Context, kind Kind, a Assignment) error {
	data, err := pack(marshal(record{ID: string(kind), Simple: a}))
	if err != nil {
		return err
	}
	found, err := s.survey(ctx, kind)
	if err != nil {
		return err
	}
	for _, ops := range found.transactions(data) {
		if err := s.Commit(ctx, ops); err != nil {
			return err
		}
	}
	for _, version := range found.versions {
		if version == found.finished.version {
			continue
		}
		if err := s.remove(ctx, path.Join(found.dir, version)); err != nil {
			return err
		}
	}
	return nil
}

// remove deletes a version. A Java controller that has led lately may be deleting it too.
func (s Store) remove(ctx context.Context, dir string) error {
	names, _, err := s.Session.Children(ctx, dir)
	if err != nil {
		return zkconn.Ignore(err, zkconn.ErrNotFound)
	}
	var ops []zkconn.Op
	for _, name := range names {
		ops = append(ops, zkconn.DeleteOp(path.Join(dir, name), zkconn.AnyVersion))
	}
	ops = append(ops, zkconn.DeleteOp(dir, zkconn.AnyVersion))
	return zkconn.Ignore(s.Commit(ctx, ops), zkconn.ErrNotFound)
}

// survey reads what a write builds on.
func (s Store) survey(ctx context.Context, kind Kind) (history, error) {
	h := history{dir: s.dir(kind)}
	var names []string
	for _, dir := range []string{path.Dir(h.dir), h.dir} {
		var err error
		names, _, err = s.Session.Children(ctx, dir)
		if errors.Is(err, zkconn.ErrNotFound) {
			h.missing = append(h.missing, dir)
		} else if err != nil {
			return h, err
		}
	}
	h.versions = slices.DeleteFunc(names, func(name string) bool { return !isVersion(name) })

	var err error
	h.begun, err = s.readPointer(ctx, path.Join(h.dir, lastBegun))
	if err != nil {
		return h, err
	}
	h.finished, err = s.readPointer(ctx, path.Join(h.dir, lastFinished))
	return h, err
}

func (s Store) readPointer(ctx context.Context, node string) (pointer, error) {
	data, stat, err := s.Session.Get(ctx, node)
	p := pointer{node: node, version: string(data), exists: err == nil, read: stat}
	return p, zkconn.Ignore(err, zkconn.ErrNotFound)
}
