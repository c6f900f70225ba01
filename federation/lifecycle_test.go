package federation_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/strand/strand/federation"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/participant"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

// countOpens counts the connections that a broker opens.
func countOpens() (*atomic.Int64, federation.Option) {
	var opens atomic.Int64
	return &opens, federation.WithClientOptions(func(federation.Remote) ([]helix.Option, error) {
		opens.Add(1)
		return nil, nil
	})
}

func TestLifeCycle(t *testing.T) {
	t.Parallel()
	east, west := logSite(t, "east"), logSite(t, "west")
	primary, err := routing.New(spectator.New(east.cluster()))
	require.NoError(t, err)
	for _, bad := range []federation.Option{
		federation.WithWait(-1), federation.WithMaxStaleness(-1), federation.WithIdle(0, -1),
		remotes(east), remotes(west, west), federation.WithRemotes(federation.Remote{Alias: "west"}),
	} {
		_, err := federation.New(primary, bad)
		require.ErrorIs(t, err, helix.ErrInvalid)
	}

	opens, counting := countOpens()
	f, err := federation.New(primary, remotes(west), federation.WithStoredRemotes(), counting)
	require.NoError(t, err)
	b := broker{Router: f, t: t, primary: primary}
	require.ErrorIs(t, b.refusal(logs), helix.ErrNotReady)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	require.Error(t, f.Start(ended))
	require.Zero(t, opens.Load())

	require.NoError(t, f.Start(t.Context()))
	require.NoError(t, f.Start(t.Context()))
	require.NoError(t, f.Wait(t.Context(), logs))
	plan := b.plan(logs)
	require.NoError(t, f.Close())
	require.NoError(t, f.Close())
	west.hasSessions(0)
	local := routing.Request{Table: "logs"}
	for _, err := range []error{b.refusal(logs), b.refusal(local), f.Start(t.Context()), f.SetRemotes()} {
		require.ErrorIs(t, err, helix.ErrClosed)
	}
	result, err := routing.Scatter(t.Context(), plan, answerUnless())
	require.NoError(t, err)
	require.Equal(t, "east/a[s1] west/a[s1]", showResult(result))
}

func TestCloseLeavesAPrimaryThatWasAlreadyRunning(t *testing.T) {
	t.Parallel()
	owner := logSite(t, "east").broker()
	guest, err := federation.New(owner.primary)
	require.NoError(t, err)
	require.NoError(t, guest.Start(t.Context()))
	require.NoError(t, guest.Close())
	require.Equal(t, "east/a[s1]", owner.show(logs))
}

func TestClustersDescribeTheFederation(t *testing.T) {
	t.Parallel()
	east, west := newSite(t, "east"), logSite(t, "west")
	absent := federation.Remote{Alias: "absent", Cluster: "absent", Connect: west.Addr()}
	require.NoError(t, federation.AddRemote(t.Context(), east.cluster(), west.remote()))
	b := east.broker(federation.WithStoredRemotes(), federation.WithRemotes(absent))
	require.ErrorIs(t, b.Wait(t.Context()), helix.ErrNoCluster)

	clusters := b.Clusters()
	require.Len(t, clusters, 3)
	require.True(t, clusters[0].Primary)
	require.Same(t, b.primary.Spectator(), clusters[0].Spectator)
	require.Equal(t, routing.StatusUnavailable, clusters[1].Status)
	require.Nil(t, clusters[1].Spectator)
	c := clusters[2]
	require.Equal(t, routing.ClusterStatus{Name: "west", Status: routing.StatusOK}, c.ClusterStatus)
	require.Equal(t, west.remote(), c.Remote)
	require.True(t, c.Stored)
	require.Equal(t, []string{"logs_OFFLINE"}, c.Tables)
	require.Equal(t, "west", c.Capabilities.Cluster())
	snap, err := c.Spectator.Read(t.Context(), spectator.InstanceConfigs())
	require.NoError(t, err)
	require.Equal(t, []string{"Server_a", "Server_b"}, snap.InstanceConfigs().Names())
}

func TestScatterKeepsARemovedSecondaryConnected(t *testing.T) {
	t.Parallel()
	west := logSite(t, "west")
	opens, counting := countOpens()
	b := newSite(t, "east").broker(remotes(west), federation.WithIdle(0, 0), counting)
	_, err := routing.Scatter(t.Context(), b.plan(strictly), func(context.Context, routing.Target) (string, error) {
		assert.NoError(t, b.SetRemotes())
		assert.NoError(t, b.SetRemotes(west.remote()))
		assert.NoError(t, b.Wait(t.Context()))
		assert.EqualValues(t, 1, opens.Load(), "the first connection is still there")
		return "", b.SetRemotes()
	})
	require.NoError(t, err)
	west.hasSessions(0)
}

func TestConnectionLingersAndIsReused(t *testing.T) {
	t.Parallel()
	east, west := logSite(t, "east"), logSite(t, "west")
	opens, counting := countOpens()
	b := east.broker(remotes(west), federation.WithIdle(time.Hour, 1), counting)
	b.plan(strictly)
	require.NoError(t, b.SetRemotes())
	changed := west.remote()
	changed.Required = true
	require.NoError(t, b.SetRemotes(changed))
	require.Equal(t, "east/a[s1] west/a[s1]", b.show(strictly))
	require.EqualValues(t, 1, opens.Load())

	north := logSite(t, "north")
	brief := east.broker(remotes(north), federation.WithIdle(briefly, 1))
	brief.plan(strictly)
	require.NoError(t, brief.SetRemotes())
	north.hasSessions(0)
}

func TestAttachFederatesForTheLifeOfAContext(t *testing.T) {
	t.Parallel()
	west, guest, other := logSite(t, "west"), logSite(t, ""), logSite(t, "other")
	opens, counting := countOpens()
	b := logSite(t, "east").broker(remotes(west), federation.WithIdle(time.Hour, 1), counting)
	query := func(remotes ...federation.Remote) (string, context.CancelFunc) {
		ctx, cancel := context.WithCancel(t.Context())
		for _, remote := range remotes {
			var err error
			ctx, err = b.Attach(ctx, remote)
			require.NoError(t, err)
		}
		plan, err := b.Route(ctx, routing.Request{Table: "logs", Strict: true})
		require.NoError(t, err)
		return showPlan(plan), cancel
	}
	first, endFirst := query(guest.remote())
	second, endSecond := query(guest.remote(), federation.Remote{Cluster: "east", Connect: west.Addr()})
	require.Equal(t, "east/a[s1] east@"+guest.Addr()+"/a[s1] west/a[s1]", first)
	require.Equal(t, first, second)
	require.EqualValues(t, 2, opens.Load(), "equal settings share a connection")
	require.Equal(t, "east/a[s1] west/a[s1]", b.show(logs))
	endFirst()
	endSecond()

	_, end := query(other.remote())
	end()
	waitFor(t, "one idle connection", func() bool { return guest.Stats().Sessions+other.Stats().Sessions == 1 })

	_, err := b.Attach(t.Context(), federation.Remote{Alias: "west", Cluster: "east", Connect: other.Addr()})
	require.ErrorIs(t, err, helix.ErrExists)
	_, err = b.Attach(t.Context(), federation.Remote{Cluster: "east"})
	require.ErrorIs(t, err, helix.ErrInvalid)
}

func TestSpectatingWritesNothing(t *testing.T) {
	t.Parallel()
	west := logSite(t, "west")
	logSite(t, "east").broker(remotes(west)).plan(strictly)
	require.Zero(t, west.Stats().Writes)
}

func TestBrokerParticipatesInASecondary(t *testing.T) {
	t.Parallel()
	ctx, west := testenv.Context(t), helixtest.NewCluster(t)
	require.NoError(t, west.Admin().AddTable(ctx, pinot.TableConfig{Name: "logs_OFFLINE"}, pinot.Schema{}))
	remote := federation.Remote{Alias: "west", Cluster: west.Helix().Name(), Connect: west.Server().Addr()}
	join := func(_ federation.Remote, r *routing.ClusterRouter) (*participant.Participant, error) {
		return participant.New(r.Spectator().Cluster(), "Broker_east_8099", r.Participate()...)
	}
	b := newSite(t, "east").broker(
		federation.WithRemotes(remote),
		federation.WithIdle(0, 0),
		federation.WithParticipant(join),
	)
	require.NoError(t, west.WaitLive(ctx, "Broker_east_8099"))
	require.NoError(t, west.Admin().AssignBrokers(ctx, "logs_OFFLINE", "Broker_east_8099"))
	require.NoError(t, west.WaitConverged(ctx, pinot.BrokerResource))
	snap, err := spectator.New(west.Helix()).Read(ctx, spectator.ExternalViews())
	require.NoError(t, err)
	view, err := snap.ExternalViews().Get(pinot.BrokerResource)
	require.NoError(t, err)
	require.Equal(t, helix.Online, view.Replicas("logs_OFFLINE").State("Broker_east_8099"))

	sender, err := participant.New(west.Helix(), "Controller_west_9000")
	require.NoError(t, err)
	defer sender.Close()
	require.NoError(t, sender.Start(ctx))
	refresh := participant.Message{Subtype: "REFRESH_TABLE_CONFIG"}
	replies, err := sender.Ask(ctx, participant.Criteria{Instance: "Broker_%"}, refresh)
	require.NoError(t, err)
	require.Len(t, replies, 1)
	require.NoError(t, replies[0].Err)

	require.NoError(t, b.SetRemotes())
	hasLeft := func() bool { return west.Server().Owner("/test/LIVEINSTANCES/Broker_east_8099") == 0 }
	testenv.Eventually(t, hasLeft, "the broker to leave")
}

// Not parallel, so that it can count goroutines.
func TestAThousandChangesFailNoQueryAndLeaveNothing(t *testing.T) {
	east := logSite(t, "east")
	sites := []*site{logSite(t, "s0"), logSite(t, "s1"), logSite(t, "s2"), logSite(t, "s3")}
	opens, counting := countOpens()
	b := east.broker(federation.WithIdle(time.Millisecond, 1), counting)
	b.plan(strictly)
	before := goleak.IgnoreCurrent()

	running, stop := context.WithCancel(t.Context())
	var workers sync.WaitGroup
	answered := make(chan struct{})
	for range 3 {
		workers.Go(func() {
			for running.Err() == nil {
				plan, err := b.Route(t.Context(), strictly)
				if assert.NoError(t, err) {
					result, err := routing.Scatter(t.Context(), plan, answerUnless())
					assert.NoError(t, err)
					assert.False(t, result.Partial())
					assert.NotEmpty(t, result.Answers)
				}
				select {
				case answered <- struct{}{}:
				case <-running.Done():
				}
			}
		})
	}
	random := rand.New(rand.NewPCG(1, 2))
	var set []federation.Remote
	for range 1000 {
		remote := sites[random.IntN(len(sites))].remote()
		remote.Alias, remote.Required = fmt.Sprint("r", random.IntN(3)), random.IntN(2) == 0
		switch i := slices.IndexFunc(set, func(r federation.Remote) bool { return r.Alias == remote.Alias }); {
		case i < 0:
			set = append(set, remote)
		case set[i] != remote && random.IntN(2) == 0:
			set[i] = remote
		default:
			set = slices.Delete(set, i, i+1)
		}
		assert.NoError(t, b.SetRemotes(set...))
		<-answered
	}
	stop()
	workers.Wait()

	require.NoError(t, b.SetRemotes())
	require.Greater(t, opens.Load(), int64(200))
	for _, s := range sites {
		testenv.Eventually(t, func() bool { return s.Stats().Connections == 0 }, "no connection to "+s.alias)
	}
	noneLeft := func() bool { return goleak.Find(before) == nil }
	testenv.Eventually(t, noneLeft, "the goroutines to end, with the router still open")
}
