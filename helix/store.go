package helix

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/zk/zkconn"
)

// A Store reads and writes the records of one subtree. Its calls wait for
// ZooKeeper, through disconnections and expiries, until their context ends.
// Package spectator watches the same records.
type Store core.Store

func (s *Store) core() *core.Store { return (*core.Store)(s) }

// do runs f on path's absolute form until it gets an answer from ZooKeeper.
func (s *Store) do(ctx context.Context, path Path, f func(session *zkconn.Session, abs string) error) error {
	abs := core.Join(s.core().Root(), string(path))
	if err := core.CheckPath(abs[1:]); err != nil {
		return err
	}
	return zkconn.Retry(ctx, s.core().Source(), func(session *zkconn.Session) error { return f(session, abs) })
}

// Get returns the record at path.
func (s *Store) Get(ctx context.Context, path Path) (*Record, error) {
	return Get(ctx, s, path, func(r *Record) (*Record, error) { return r, nil })
}

// Get returns the record at path as a value of the caller's type. An error of
// parse is returned with the path.
func Get[T any](ctx context.Context, s *Store, path Path, parse func(*Record) (T, error)) (value T, err error) {
	err = s.do(ctx, path, func(session *zkconn.Session, abs string) error {
		data, _, err := session.Get(ctx, abs)
		if err != nil {
			return err
		}
		r, err := s.decode(abs, data)
		if err != nil {
			return err
		}
		if value, err = parse(r); err != nil {
			return fmt.Errorf("read %s: %w", abs, err)
		}
		return nil
	})
	return value, err
}

// List returns the sorted names of path's children.
func (s *Store) List(ctx context.Context, path Path) (names []string, err error) {
	err = s.do(ctx, path, func(session *zkconn.Session, abs string) error {
		names, _, err = session.Children(ctx, abs)
		return err
	})
	return names, err
}

// Create stores a new record, and makes its missing parents within the store.
// It returns an [ErrExists] if path is taken.
func (s *Store) Create(ctx context.Context, path Path, r *Record) error {
	var unconfirmed bool
	return s.do(ctx, path, func(session *zkconn.Session, abs string) error {
		data, err := s.core().Codec().Encode(abs, r)
		if err != nil {
			return err
		}
		err = s.create(ctx, session, abs, data)
		if unconfirmed && errors.Is(err, ErrExists) {
			if stored, _, err := session.Get(ctx, abs); err != nil || bytes.Equal(stored, data) {
				return err
			}
		}
		unconfirmed = true
		return err
	})
}

// Delete removes path and all below it. It is no error if path does not exist.
func (s *Store) Delete(ctx context.Context, path Path) error {
	if path == "" {
		return fmt.Errorf("%w: the root of a store cannot be deleted", ErrInvalid)
	}
	return s.do(ctx, path, func(session *zkconn.Session, abs string) error {
		return zkconn.DeleteTree(ctx, session, abs)
	})
}

// create never makes the store's root, so that a mistyped cluster name is an
// error and not half of a new cluster.
func (s *Store) create(ctx context.Context, session *zkconn.Session, abs string, data []byte) error {
	err := session.Create(ctx, abs, data, zkconn.Persistent)
	parent, _ := core.Split(abs)
	if !errors.Is(err, ErrNotFound) || len(parent) <= len(s.core().Root()) {
		return err
	}
	if err := s.create(ctx, session, parent, nil); err != nil && !errors.Is(err, ErrExists) {
		return err
	}
	return session.Create(ctx, abs, data, zkconn.Persistent)
}

func (s *Store) decode(abs string, data []byte) (r *Record, err error) {
	if data, err = s.core().Codec().Unpack(data); err == nil {
		r, err = ParseRecord(data)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", abs, err)
	}
	return r, nil
}
