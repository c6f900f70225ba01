package helix

import (
	"context"
	"errors"
	"fmt"

	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/internal/zk/zktxn"
)

// Create stores a new record, and makes its missing parents within the store.
// It returns an [ErrExists] if path is taken. A lost reply is dealt with as the
// package comment says.
func (s *Store) Create(ctx context.Context, path Path, r *Record) error {
	w, err := s.newWriter(path)
	if err != nil {
		return err
	}
	data, err := s.core().Codec().Encode(w.path, r)
	if err != nil {
		return err
	}
	return zktxn.Run(ctx, s.core().Source(), func(p *zktxn.Plan) error {
		// Without this read, a lost reply would leave an older record with the same
		// content looking like ours.
		if err := mustBeFree(ctx, p.Session(), w.path); err != nil {
			return err
		}
		return w.create(ctx, p, data)
	})
}

func mustBeFree(ctx context.Context, session *zkconn.Session, path string) error {
	if _, err := session.Stat(ctx, path); err != nil {
		return zkconn.Ignore(err, ErrNotFound)
	}
	// This server may have yet to hear that the node was deleted.
	if err := session.Sync(ctx, path); err != nil {
		return zkconn.Ignore(err, ErrNotFound)
	}
	if _, err := session.Stat(ctx, path); err != nil {
		return zkconn.Ignore(err, ErrNotFound)
	}
	return fmt.Errorf("create %s: %w", path, ErrExists)
}

// Update reads the record at path, lets change edit it, and writes it back if
// nobody else has written meanwhile; otherwise it starts again. It writes
// nothing if change fails or changes nothing.
//
// A write whose reply is lost is looked for before it is repeated. If others
// have overwritten it by then, change runs on a record that already has its
// effect.
func (s *Store) Update(ctx context.Context, path Path, change func(*Record) error) error {
	w, err := s.newWriter(path)
	if err != nil {
		return err
	}
	return zktxn.Run(ctx, s.core().Source(), func(p *zktxn.Plan) error {
		stored, stat, err := p.Session().Get(ctx, w.path)
		if err != nil {
			return err
		}
		before, err := s.decode(ctx, w.path, stored)
		if err != nil {
			return err
		}
		data, err := w.edit(p, before, change)
		if data != nil {
			p.Add(zktxn.Set(w.path, data, stat))
		}
		return err
	})
}

// Upsert is [Store.Update] that starts from an empty record if there is none,
// and then makes the missing parents within the store.
func (s *Store) Upsert(ctx context.Context, path Path, change func(*Record) error) error {
	w, err := s.newWriter(path)
	if err != nil {
		return err
	}
	return zktxn.Run(ctx, s.core().Source(), func(p *zktxn.Plan) error {
		stored, stat, err := p.Session().Get(ctx, w.path)
		missing := errors.Is(err, ErrNotFound)
		if err != nil && !missing {
			return err
		}
		before, err := w.decodeOrNew(ctx, stored)
		if err != nil {
			return err
		}
		data, err := w.edit(p, before, change)
		switch {
		case data == nil:
			return err
		case missing:
			return w.create(ctx, p, data)
		default:
			p.Add(zktxn.Set(w.path, data, stat))
			return nil
		}
	})
}

// A writer changes one record, over however many attempts it takes.
type writer struct {
	store *Store
	path  string // Absolute.
	// triedCreate says that an earlier attempt asked to create the node.
	triedCreate bool
}

func (s *Store) newWriter(path Path) (*writer, error) {
	abs, err := s.abs(path)
	return &writer{store: s, path: abs}, err
}

// decodeOrNew takes a node with no data, as a directory is, for an empty record.
func (w *writer) decodeOrNew(ctx context.Context, stored []byte) (*Record, error) {
	if len(stored) == 0 {
		_, name := core.Split(w.path)
		return NewRecord(name), nil
	}
	return w.store.decode(ctx, w.path, stored)
}

// edit returns the data to write, or nil if there is nothing to write.
func (w *writer) edit(p *zktxn.Plan, before *Record, change func(*Record) error) ([]byte, error) {
	after := before.Clone()
	if err := change(after); err != nil {
		return nil, p.Abort(err)
	}
	if after.Equal(before) {
		return nil, nil
	}
	return w.store.core().Codec().Encode(w.path, after)
}

// create asks for the node to be made. Its parents nearly always exist, so they are
// looked for only once that has failed. The store's root is never made, so that a
// mistyped cluster name is an error and not half of a new cluster.
func (w *writer) create(ctx context.Context, p *zktxn.Plan, data []byte) error {
	parent, _ := core.Split(w.path)
	if w.triedCreate && parent != "" {
		if err := p.MakeDir(ctx, w.store.core().Root(), parent); err != nil {
			return err
		}
	}
	w.triedCreate = true
	p.Add(zktxn.Create(w.path, data))
	return nil
}
