package federation_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/federation"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/routing"
)

func plain(table string) routing.Scan      { return routing.Scan{Table: table} }
func colocated(table string) routing.Scan  { return routing.Scan{Table: table, PartitionKey: "app"} }
func replicated(table string) routing.Scan { return routing.Scan{Table: table, Replicated: true} }

func TestJoinWhoseRowsWouldNotMeetIsRefused(t *testing.T) {
	t.Parallel()
	east, west := newSite(t, "east"), newSite(t, "west")
	east.partitioned("local_OFFLINE")
	west.partitioned("remote_OFFLINE")
	for _, s := range []*site{east, west} {
		s.partitioned("logs_OFFLINE")
		s.partitioned("users_OFFLINE")
	}
	b := east.broker(remotes(west))
	for name, scans := range map[string][]routing.Scan{
		"both tables in both clusters":  {colocated("logs"), colocated("users")},
		"one table in both":             {colocated("local"), colocated("users")},
		"each table in its own":         {colocated("local"), colocated("remote")},
		"a key's rows in both":          {colocated("logs")},
		"replicated in both":            {plain("logs"), replicated("users")},
		"replicated beyond the rows":    {plain("local"), replicated("users")},
		"rows beyond the replicated":    {plain("logs"), replicated("local")},
		"replicated with one another":   {replicated("logs"), replicated("users")},
		"replicated, each in its own":   {replicated("local"), replicated("remote")},
		"colocated beside a plain scan": {plain("local"), colocated("logs"), colocated("users")},
	} {
		_, err := b.RouteStages(t.Context(), routing.StageRequest{Request: logs, Scans: scans})
		require.ErrorIs(t, err, helix.ErrInvalid, name)
		require.ErrorContains(t, err, "clusters east and west", name)

		req := routing.StageRequest{Request: logs, Scans: scans, JoinWithinClusters: true}
		_, err = b.RouteStages(t.Context(), req)
		require.NotErrorIs(t, err, helix.ErrInvalid, name)
	}
}

func TestJoinWhoseRowsMeetNeedsNoConsent(t *testing.T) {
	t.Parallel()
	east, mirror := newSite(t, "east"), newSite(t, "mirror")
	for _, s := range []*site{east, mirror} {
		s.partitioned("orders_OFFLINE")
		s.partitioned("users_OFFLINE")
	}
	west := logSite(t, "west")
	west.partitioned("users_OFFLINE")
	b := east.broker(remotes(west), federation.WithRemotes(copyOf("east", 0, mirror.remote())))
	for name, req := range map[string]routing.StageRequest{
		"plain scans are shuffled": {Request: strictly, Scans: []routing.Scan{plain("orders"), plain("users")}},
		"copies are one":           {Request: strictly, Scans: []routing.Scan{colocated("orders"), plain("logs")}},
		"there is no join":         {Request: strictly, Scans: []routing.Scan{replicated("users")}},
		"one cluster is asked": {
			Request: only(strictly, "east"),
			Scans:   []routing.Scan{colocated("orders"), colocated("users")},
		},
	} {
		plan, err := b.RouteStages(t.Context(), req)
		require.NoError(t, err, name)
		require.False(t, plan.Partial(), name)
	}
}
