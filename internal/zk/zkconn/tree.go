package zkconn

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/strand/strand/internal/zk/zkdriver"
)

const (
	treeInFlight = 64
	// treeAttempts bounds the race against others who change the same tree.
	treeAttempts = 8
)

// EnsurePath creates node and its missing parents, the chroot's too, with nil data.
// It writes nothing if node exists.
func EnsurePath(ctx context.Context, src Source, node string) error {
	if err := checkPath(node); err != nil {
		return failedTo("create", node, err)
	}
	return retryRace(ctx, src, ErrNotFound, func(s *Session) error {
		return s.ensure(ctx, node, s.link.root.add(node))
	})
}

// ensure creates serverPath and its missing parents, which may lie above the chroot.
// Errors name node, which is what the caller asked for.
func (s *Session) ensure(ctx context.Context, node, serverPath string) error {
	op := CreateOp(node, nil, Persistent)
	err := s.writeAlone(ctx, op, func(conn *zkdriver.Conn, _ string) error {
		_, err := conn.Stat(ctx, serverPath, false)
		return err
	})
	if errors.Is(err, ErrDenied) {
		return nil // Only a node that exists has an ACL.
	}
	if !errors.Is(err, ErrNotFound) || serverPath == "/" {
		return err
	}
	if err := s.ensure(ctx, node, path.Dir(serverPath)); err != nil {
		return err
	}
	err = s.writeAlone(ctx, op, func(conn *zkdriver.Conn, _ string) error {
		return conn.Create(ctx, serverPath, nil, int32(Persistent))
	})
	return Ignore(err, ErrExists)
}

// DeleteTree deletes node and all below it. What is already gone is no error.
func DeleteTree(ctx context.Context, src Source, node string) error {
	if node == "/" {
		return failedTo("delete", node, fmt.Errorf("%w: the root cannot be deleted", ErrInvalid))
	}
	return retryRace(ctx, src, ErrNotEmpty, func(s *Session) error {
		return s.deleteLevel(ctx, []string{node})
	})
}

// deleteLevel deletes some subtrees. It tries each node as a leaf, which most are. The
// children of all the others form the next level, and once that is gone they are leaves too.
func (s *Session) deleteLevel(ctx context.Context, nodes []string) error {
	if len(nodes) == 0 {
		return nil
	}
	var (
		mu             sync.Mutex
		parents, below []string
	)
	err := forEachNode(ctx, nodes, func(ctx context.Context, node string) error {
		if err := s.Delete(ctx, node, AnyVersion); !errors.Is(err, ErrNotEmpty) {
			return Ignore(err, ErrNotFound)
		}
		names, _, err := s.Children(ctx, node)
		mu.Lock()
		defer mu.Unlock()
		parents = append(parents, node)
		below = slices.Grow(below, len(names))
		for _, name := range names {
			below = append(below, node+"/"+name)
		}
		return Ignore(err, ErrNotFound)
	})
	if err != nil {
		return err
	}
	if err := s.deleteLevel(ctx, below); err != nil {
		return err
	}
	return forEachNode(ctx, parents, func(ctx context.Context, node string) error {
		return Ignore(s.Delete(ctx, node, AnyVersion), ErrNotFound)
	})
}

// retryRace is Retry, and starts over a few times when f fails with lostRace.
func retryRace(ctx context.Context, src Source, lostRace error, f func(*Session) error) (err error) {
	for range treeAttempts {
		err = Retry(ctx, src, f)
		if !errors.Is(err, lostRace) {
			break
		}
	}
	return err
}

// forEachNode calls f for several nodes at once. The first error ends the context of the rest.
func forEachNode(ctx context.Context, nodes []string, f func(context.Context, string) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(treeInFlight)
	for _, node := range nodes {
		group.Go(func() error { return f(ctx, node) })
	}
	return group.Wait()
}
