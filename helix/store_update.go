package helix

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/zk/zkconn"
)

// Update reads the record at path, lets change edit it, and writes it back if
// nobody else has written meanwhile; otherwise it starts again. It writes
// nothing if change fails or changes nothing.
//
// A write whose reply is lost is looked for before it is repeated. If others
// have overwritten it by then, change runs on a record that already has its
// effect.
func (s *Store) Update(ctx context.Context, path Path, change func(*Record) error) error {
	return (&update{store: s, change: change}).run(ctx, path)
}

// Upsert is [Store.Update] that starts from an empty record if there is none,
// and then makes the missing parents within the store.
func (s *Store) Upsert(ctx context.Context, path Path, change func(*Record) error) error {
	return (&update{store: s, change: change, mayCreate: true}).run(ctx, path)
}

// An update is one read-modify-write, over however many attempts it takes.
type update struct {
	store     *Store
	change    func(*Record) error
	mayCreate bool

	// The last write, while its reply is missing, and the version that it would
	// have given the node.
	unconfirmed []byte
	version     int32
	// An error of change is kept apart, so that it is never taken for a reason
	// to try again.
	refusal error
}

func (u *update) run(ctx context.Context, path Path) error {
	pace := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(time.Millisecond), backoff.WithMaxInterval(100*time.Millisecond), backoff.WithMaxElapsedTime(0))
	for {
		err := u.store.do(ctx, path, func(session *zkconn.Session, abs string) error { return u.attempt(ctx, session, abs) })
		if err == nil {
			return u.refusal
		}
		if !errors.Is(err, ErrConflict) && !errors.Is(err, ErrExists) {
			return err
		}
		u.unconfirmed = nil
		if waitErr := concur.Sleep(ctx, pace.NextBackOff()); waitErr != nil {
			return errors.Join(err, waitErr)
		}
	}
}

func (u *update) attempt(ctx context.Context, session *zkconn.Session, abs string) error {
	if u.unconfirmed != nil {
		// This may be another server, which has yet to hear of that write.
		if err := session.Sync(ctx, abs); err != nil {
			return err
		}
	}
	stored, stat, err := session.Get(ctx, abs)
	missing := errors.Is(err, ErrNotFound) && u.mayCreate
	if err != nil && !missing {
		return err
	}
	if !missing && u.unconfirmed != nil && stat.Version == u.version && bytes.Equal(stored, u.unconfirmed) {
		return nil
	}
	data, err := u.edit(abs, stored)
	if data == nil {
		return err
	}
	if missing {
		u.unconfirmed, u.version = data, 0
		return u.store.create(ctx, session, abs, data)
	}
	u.unconfirmed, u.version = data, stat.Version+1
	if _, err = session.Set(ctx, abs, data, stat.Version); u.mayCreate && errors.Is(err, ErrNotFound) {
		return ErrConflict
	}
	return err
}

// edit returns the data to write, or nil if there is nothing to write.
func (u *update) edit(abs string, stored []byte) ([]byte, error) {
	_, name := core.Split(abs)
	before := NewRecord(name)
	if len(stored) > 0 || !u.mayCreate {
		var err error
		if before, err = u.store.decode(abs, stored); err != nil {
			return nil, err
		}
	}
	after := before.Clone()
	if u.refusal = u.change(after); u.refusal != nil || after.Equal(before) {
		return nil, nil
	}
	return u.store.core().Codec().Encode(abs, after)
}
