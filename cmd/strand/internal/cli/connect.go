package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/spectator"
)

// closeTimeout bounds the wait for ZooKeeper to confirm that a session is closed.
const closeTimeout = 300 * time.Millisecond

// dial returns a client that is closed when the command ends. It does no I/O.
func (a *app) dial(alias, connect string, more ...helix.Option) (*helix.Client, error) {
	opts, err := a.clientOptions(alias)
	if err != nil {
		return nil, err
	}
	client, err := helix.NewClient(connect, append(opts, more...)...)
	if err != nil {
		return nil, usageError{err}
	}
	a.closeLater(client)
	return client, nil
}

func (a *app) clientOptions(alias string) ([]helix.Option, error) {
	opts, err := a.security.options(alias)
	if a.sessionTimeout > 0 {
		opts = append(opts, helix.WithSessionTimeout(a.sessionTimeout))
	}
	return append(opts, helix.WithLogger(a.log)), err
}

// client returns a client of --zk.
func (a *app) client(opts ...helix.Option) (*helix.Client, error) {
	if a.zk == "" {
		return nil, usagef("no ZooKeeper is named: pass --zk, or set STRAND_ZK")
	}
	return a.dial("", a.zk, opts...)
}

// primary returns the cluster of --zk and --cluster.
func (a *app) primary(opts ...helix.Option) (*helix.Cluster, error) {
	client, err := a.client(opts...)
	if err != nil {
		return nil, err
	}
	if a.cluster == "" {
		return nil, usagef("no cluster is named: pass --cluster, or set STRAND_CLUSTER; " +
			"'strand cluster list' shows them")
	}
	if err := helix.CheckName(a.cluster); err != nil {
		return nil, usagef("--cluster: %w", err)
	}
	return client.Cluster(a.cluster), nil
}

// within runs f on the primary for --timeout at most.
func (a *app) within(ctx context.Context, f func(context.Context, *helix.Cluster) error) error {
	cluster, err := a.primary()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, a.timeout)
	defer cancel()
	defer a.stopIfShutOut(cluster.Client(), cancel)()
	return a.withAdvice(ctx, cluster, f(ctx, cluster))
}

// stopIfShutOut cancels a wait for a client that cannot log in. A daemon waits on,
// and says why in its log: its credentials may be on their way.
func (a *app) stopIfShutOut(client *helix.Client, cancel context.CancelFunc) (release func() bool) {
	return context.AfterFunc((*core.Client)(client).Link().ShutOut(), func() {
		if !a.isDaemon {
			cancel()
		}
	})
}

// loginFailure returns the denial that has kept a client out from the start, if there is one.
func (a *app) loginFailure(client *helix.Client) error {
	link := (*core.Client)(client).Link()
	if denial := link.Denial(); denial != nil && link.Status().Sessions == 0 {
		return fmt.Errorf("log in to %s: %w", a.zk, denial)
	}
	return nil
}

// read returns one snapshot of the primary.
func (a *app) read(ctx context.Context, topics ...spectator.Topic) (snap *spectator.Snapshot, err error) {
	err = a.within(ctx, func(ctx context.Context, cluster *helix.Cluster) error {
		snap, err = spectator.New(cluster).Read(ctx, topics...)
		return err
	})
	return snap, err
}

// reach returns the primary, once it is known to exist.
func (a *app) reach(ctx context.Context) (reached *helix.Cluster, err error) {
	err = a.within(ctx, func(ctx context.Context, cluster *helix.Cluster) error {
		reached = cluster
		return cluster.Check(ctx)
	})
	return reached, err
}

// withAdvice adds to a failure of the primary what it takes to mend it. Any other
// error, or none, is returned as it is.
func (a *app) withAdvice(ctx context.Context, cluster *helix.Cluster, err error) error {
	if denied := a.loginFailure(cluster.Client()); err != nil && denied != nil {
		return denied
	}
	switch errorCode(err) {
	case codeNoCluster:
		return a.adviseOnMissing(ctx, cluster, err)
	case codeUnavailable:
		return a.adviseOnUnavailable(ctx, cluster, err)
	}
	return err
}

func (a *app) adviseOnMissing(ctx context.Context, cluster *helix.Cluster, err error) error {
	if _, readErr := cluster.Store().Get(ctx, layout.Restoring); readErr == nil {
		return fmt.Errorf("%w: %s: a restore of it is not finished; if that was cut short, run it again",
			helix.ErrNoCluster, cluster.Name())
	}
	existing, listErr := admin.Clusters(ctx, cluster.Client())
	if listErr != nil {
		return err
	}
	// Check knows which znode a half-made cluster lacks.
	if precise := cluster.Check(ctx); precise != nil {
		err = precise
	}
	return fmt.Errorf("%w; the clusters at %s are: %s", err, a.zk, listOr(existing, "none"))
}

func (a *app) adviseOnUnavailable(ctx context.Context, cluster *helix.Cluster, err error) error {
	link := cluster.Client().Status()
	neverConnected := link.Connection == helix.Connecting && link.Sessions == 0
	if neverConnected {
		why := cmp.Or(link.Err, errors.New("no answer"))
		return fmt.Errorf("cluster %s at %s: %w after %s: %w",
			cluster.Name(), a.zk, helix.ErrUnavailable, a.timeout, why)
	}
	if ctx.Err() != nil || errors.Is(err, helix.ErrDenied) {
		return fmt.Errorf("cluster %s at %s is unavailable: %w", cluster.Name(), a.zk, err)
	}
	return err
}

func (a *app) closeLater(c io.Closer) { a.open = append(a.open, c) }

// disconnect closes what is open, side by side. The process is about to exit, so it
// does not wait long for a silent server, whose session will time out.
func (a *app) disconnect() {
	closed := make(chan struct{})
	go func() {
		var closing sync.WaitGroup
		for _, c := range a.open {
			closing.Go(func() { _ = c.Close() })
		}
		closing.Wait()
		close(closed)
	}()
	select {
	case <-closed:
	case <-time.After(closeTimeout):
	}
}
