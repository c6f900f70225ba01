package helix

import (
	"context"
	"fmt"

	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/zk/zkconn"
)

// A Store reads and writes the records of one subtree. Its calls wait for
// ZooKeeper, through disconnections and expiries, until their context ends.
// Package spectator watches the same records.
type Store core.Store

func (s *Store) core() *core.Store { return (*core.Store)(s) }

// abs returns path's absolute form, or an error if a name in it is bad.
func (s *Store) abs(path Path) (string, error) {
	abs := core.Join(s.core().Root(), string(path))
	return abs, core.CheckPath(abs[1:])
}

// Get returns the record at path.
func (s *Store) Get(ctx context.Context, path Path) (*Record, error) {
	return Get(ctx, s, path, func(r *Record) (*Record, error) { return r, nil })
}

// Get returns the record at path as a value of the caller's type. An error of
// parse is returned with the path.
func Get[T any](ctx context.Context, s *Store, path Path, parse func(*Record) (T, error)) (value T, err error) {
	abs, err := s.abs(path)
	if err != nil {
		return value, err
	}
	var data []byte
	err = zkconn.Retry(ctx, s.core().Source(), func(session *zkconn.Session) (err error) {
		data, _, err = session.Get(ctx, abs)
		return err
	})
	if err != nil {
		return value, err
	}
	r, err := s.decode(ctx, abs, data)
	if err != nil {
		return value, err
	}
	value, err = parse(r)
	if err != nil {
		return value, core.ReadError(abs, err)
	}
	return value, nil
}

func (s *Store) decode(ctx context.Context, abs string, data []byte) (*Record, error) {
	return core.Decode(ctx, s.core().Codec().With(core.AllowanceAt(abs)), abs, data, ParseRecord)
}

// List returns the sorted names of path's children.
func (s *Store) List(ctx context.Context, path Path) (names []string, err error) {
	abs, err := s.abs(path)
	if err != nil {
		return nil, err
	}
	err = zkconn.Retry(ctx, s.core().Source(), func(session *zkconn.Session) (err error) {
		names, _, err = session.Children(ctx, abs)
		return err
	})
	return names, err
}

// Delete removes path and all below it, including what others add there while it
// runs. It is no error if path does not exist.
func (s *Store) Delete(ctx context.Context, path Path) error {
	if path == "" {
		return fmt.Errorf("%w: the root of a store cannot be deleted", ErrInvalid)
	}
	abs, err := s.abs(path)
	if err != nil {
		return err
	}
	return zkconn.DeleteTree(ctx, s.core().Source(), abs)
}
