package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/strand/strand/federation"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

// secondaries is the flags --remote and --federate.
type secondaries struct {
	named    []federation.Remote
	federate bool
	// onRequest means that a query may ask for the secondaries without --federate.
	onRequest bool
}

func (s *secondaries) flags(cmd *cobra.Command) {
	cmd.Flags().Var(repeated(&s.named, "ALIAS=CLUSTER@CONNECT", federation.ParseRemote), "remote",
		"a secondary cluster; repeatable")
	cmd.Flags().BoolVar(&s.federate, "federate", false,
		"include the secondaries: those of --remote, or else those stored in the primary")
}

// routers is the primary's router, and the federation built on it.
type routers struct {
	local     *routing.ClusterRouter
	federated *federation.Router
}

const noSecondaries = "there is no secondary to ask: none is stored, and none is given by --remote"

// alone reports whether a federation that has started has only its primary.
func (r routers) alone() bool { return len(r.federated.Clusters()) == 1 }

// federate returns a federation on the primary's router, which is closed when the
// command ends. It does no I/O.
func (a *app) federate(local *routing.ClusterRouter, others secondaries, opts ...federation.Option) (routers, error) {
	clientOptions := func(remote federation.Remote) ([]helix.Option, error) { return a.clientOptions(remote.Alias) }
	opts = append(opts, federation.WithRemotes(others.named...), federation.WithClientOptions(clientOptions))
	if (others.federate || others.onRequest) && len(others.named) == 0 {
		opts = append(opts, federation.WithStoredRemotes())
	}
	federated, err := federation.New(local, opts...)
	if err != nil {
		return routers{}, usageError{err}
	}
	a.closeLater(federated)
	return routers{local: local, federated: federated}, nil
}

// startFederation returns once the primary has been read, while the secondaries connect.
func (a *app) startFederation(ctx context.Context, s secondaries, opts ...federation.Option) (r routers, err error) {
	err = a.within(ctx, func(ctx context.Context, primary *helix.Cluster) error {
		local, err := routing.New(spectator.New(primary))
		if err != nil {
			return err
		}
		r, err = a.federate(local, s, opts...)
		if err != nil {
			return err
		}
		return r.federated.Start(ctx)
	})
	return r, err
}

// survey reads the primary, and then gives all clusters --timeout, side by side, to
// be ready for the requests. Only a failure of the primary is an error.
func (a *app) survey(ctx context.Context, others secondaries, requests ...routing.Request) (routers, error) {
	r, err := a.startFederation(ctx, others, federation.WithWait(0))
	if err != nil {
		return r, err
	}
	waitCtx, cancel := context.WithTimeout(ctx, a.timeout)
	defer cancel()
	_ = r.federated.Wait(waitCtx, requests...) // The answer will have each cluster's status.
	return r, ctx.Err()
}

type clusterStatus struct {
	Name       string         `json:"name"`
	Status     routing.Status `json:"status"`
	Reason     string         `json:"reason,omitempty"`
	ReplacedBy string         `json:"replacedBy,omitempty"`
}

func (c clusterStatus) unavailable() bool { return c.Status == routing.StatusUnavailable }

func statusOf(c routing.ClusterStatus) clusterStatus {
	status := clusterStatus{Name: c.Name, Status: c.Status, ReplacedBy: c.ReplacedBy}
	if c.Err != nil {
		status.Reason = c.Err.Error()
	}
	return status
}

func (a *app) warnOfClusters(clusters []clusterStatus) {
	for _, c := range clusters {
		if c.Status != routing.StatusOK {
			a.warnf("cluster %s is %s: %s", c.Name, c.Status, c.Reason)
		}
	}
}
