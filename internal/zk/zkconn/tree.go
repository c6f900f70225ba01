package zkconn

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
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
		return &callError{"create", node, err}
	}
	return contend(ctx, src, ErrNotFound, func(s *Session) error {
		return s.ensure(ctx, node, s.link.root.add(node))
	})
}

// ensure creates full, a path on the server, on the way to node.
func (s *Session) ensure(ctx context.Context, node, full string) error {
	send := func(request func() error) error {
		return s.send(ctx, "create", node, requestHeader+s.link.size(CreateOp(node, nil, Persistent)), func(string) error {
			return request()
		})
	}
	err := send(func() error { return statReader.request(s.client, full, false, new(answer)) })
	if errors.Is(err, ErrDenied) {
		return nil // only a node that exists has an ACL
	}
	if !errors.Is(err, ErrNotFound) || full == "/" {
		return err
	}
	if err := s.ensure(ctx, node, path.Dir(full)); err != nil {
		return err
	}
	return Ignore(send(func() error {
		_, err := s.client.Create(full, nil, int32(Persistent), s.link.acl)
		return err
	}), ErrExists)
}

// DeleteTree deletes node and all below it. What is already gone is no error.
func DeleteTree(ctx context.Context, src Source, node string) error {
	if node == "/" {
		return &callError{"delete", node, fmt.Errorf("%w: the root cannot be deleted", ErrInvalid)}
	}
	return contend(ctx, src, ErrNotEmpty, func(s *Session) error { return s.deleteLevel(ctx, []string{node}) })
}

// deleteLevel tries each node as a leaf, which most are, and clears the others out together.
func (s *Session) deleteLevel(ctx context.Context, nodes []string) error {
	if len(nodes) == 0 {
		return nil
	}
	var (
		mu             sync.Mutex
		parents, below []string
	)
	err := pipeline(ctx, nodes, func(ctx context.Context, node string) error {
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
	return pipeline(ctx, parents, func(ctx context.Context, node string) error {
		return Ignore(s.Delete(ctx, node, AnyVersion), ErrNotFound)
	})
}

// contend is Retry, and starts over a few times when f loses a race with the error lost.
func contend(ctx context.Context, src Source, lost error, f func(*Session) error) (err error) {
	for range treeAttempts {
		if err = Retry(ctx, src, f); !errors.Is(err, lost) {
			break
		}
	}
	return err
}

func pipeline(ctx context.Context, nodes []string, f func(context.Context, string) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(treeInFlight)
	for _, node := range nodes {
		group.Go(func() error { return f(ctx, node) })
	}
	return group.Wait()
}
