//go:build interop

package main

import (
	"context"
	"errors"
	"slices"

	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/interop/internal/java"
)

// keepers are the ZooKeeper servers, which all seeds share: an ensemble for the
// primary, and a single server for the secondary.
type keepers struct {
	ensemble *java.Ensemble
	single   *java.ZooKeeper
	quorum   [3]wiring // Each member's ways to the others.
}

func startKeepers(ctx context.Context) (*keepers, error) {
	k := &keepers{}
	var proxyErr, ensembleErr, singleErr error
	k.ensemble, ensembleErr = java.StartEnsemble(ctx, java.WithQuorumRoute(func(from, _ int, addr string) string {
		proxy, err := helixtest.StartProxy(addr)
		if err != nil {
			proxyErr = err
			return addr
		}
		k.quorum[from] = append(k.quorum[from], proxy)
		return proxy.Addr()
	}))
	k.single, singleErr = java.StartZooKeeper(ctx)
	if err := errors.Join(proxyErr, ensembleErr, singleErr); err != nil {
		k.close()
		return nil, err
	}
	return k, nil
}

func (k *keepers) close() {
	if k.ensemble != nil {
		_ = k.ensemble.Close()
	}
	if k.single != nil {
		_ = k.single.Close()
	}
	for _, proxy := range slices.Concat(k.quorum[:]...) {
		_ = proxy.Close()
	}
}

func (k *keepers) leader(ctx context.Context) (int, error) {
	leader, err := k.ensemble.Leader(ctx)
	return slices.Index(k.ensemble.Members, leader), err
}

func (k *keepers) awaitServing(ctx context.Context) error {
	return errors.Join(k.ensemble.AwaitServing(ctx), k.single.AwaitServing(ctx))
}

type keeper struct {
	wiring
	*java.ZooKeeper
}

func (k keeper) start(ctx context.Context) error { return k.Relaunch(ctx) }
func (keeper) expire(context.Context) error      { return errors.New("a ZooKeeper server has no session") }
