package session

import (
	"context"
	"errors"
	"slices"

	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/znrecord"
	"github.com/strand/strand/internal/zk/zkconn"
)

// IsAny reports whether err is one of the targets.
func IsAny(err error, targets ...error) bool {
	for _, target := range targets {
		if errors.Is(err, target) {
			return true
		}
	}
	return false
}

// Unusable reports whether a read failed for a reason of that one node's, which
// trying again cannot mend.
func Unusable(err error) bool {
	return IsAny(err, helix.ErrNotFound, helix.ErrBadRecord, helix.ErrInvalid, helix.ErrTooLarge)
}

// Children returns the paths of all that lies in some directories. A missing
// directory counts as empty.
func (s *Session) Children(ctx context.Context, dirs ...helix.Path) ([]helix.Path, error) {
	var paths []helix.Path
	for _, dir := range dirs {
		names, err := s.Store.List(ctx, dir)
		if zkconn.Ignore(err, helix.ErrNotFound) != nil {
			return nil, err
		}
		for _, name := range names {
			paths = append(paths, dir.Child(name))
		}
	}
	return paths, nil
}

// ReadAll reads records with their buckets, each under its node's name. It leaves
// out the records and buckets that are gone or corrupt.
func ReadAll(ctx context.Context, store *helix.Store, log *zap.Logger, paths []helix.Path) ([]*helix.Record, error) {
	records := make([]*helix.Record, len(paths))
	err := concur.ForEach(len(paths), InFlight, func(i int) (err error) {
		records[i], err = readWhole(ctx, store, log, paths[i])
		if Unusable(err) {
			log.Warn("skipped an unreadable record", zap.Error(err))
			return nil
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(records, func(r *helix.Record) bool { return r == nil }), nil
}

func readWhole(ctx context.Context, store *helix.Store, log *zap.Logger, path helix.Path) (*helix.Record, error) {
	head, err := store.Get(ctx, path)
	if err != nil {
		return nil, err
	}
	_, head.ID = core.Split(string(path))

	listBuckets := func() ([]string, error) { return store.List(ctx, path) }
	readBucket := func(name string) (*helix.Record, error) {
		bucket, err := store.Get(ctx, path.Child(name))
		if Unusable(err) {
			log.Warn("skipped an unreadable bucket", zap.Error(err))
			return nil, nil
		}
		return bucket, err
	}
	if err := znrecord.MergeBuckets(head, listBuckets, readBucket); err != nil {
		return nil, err
	}
	return head, nil
}
