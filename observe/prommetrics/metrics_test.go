package prommetrics_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/capability"
	"github.com/strand/strand/controller"
	"github.com/strand/strand/federation"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/observe/prommetrics"
	"github.com/strand/strand/participant"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type bench struct {
	*prommetrics.Metrics
	t        *testing.T
	registry *prometheus.Registry
}

func newBench(t *testing.T) *bench {
	registry := prometheus.NewPedanticRegistry()
	m, err := prommetrics.New(registry, "main")
	require.NoError(t, err)
	return &bench{m, t, registry}
}

// scrape returns the value of each series, without the prefix or the main client's
// label.
func (b *bench) scrape() map[string]float64 {
	w := httptest.NewRecorder()
	promhttp.HandlerFor(b.registry, promhttp.HandlerOpts{}).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
	assert.Equal(b.t, http.StatusOK, w.Code, w.Body.String())
	values, shorten := map[string]float64{}, strings.NewReplacer(`{client="main"}`, "", `client="main",`, "", `"`, "")
	for line := range strings.Lines(w.Body.String()) {
		if line, ok := strings.CutPrefix(line, "strand_"); ok {
			series, value, _ := strings.Cut(strings.TrimSpace(shorten.Replace(line)), " ")
			values[series], _ = strconv.ParseFloat(value, 64)
		}
	}
	return values
}

func (b *bench) await(want map[string]float64) {
	b.t.Helper()
	scraped := func(t *assert.CollectT) { assert.Subset(t, b.scrape(), want) }
	require.EventuallyWithT(b.t, scraped, testenv.Patience, 20*time.Millisecond)
}

func (b *bench) start(part interface {
	Start(context.Context) error
	Close() error
}, err error) {
	require.NoError(b.t, err)
	b.t.Cleanup(func() { part.Close() })
	require.NoError(b.t, part.Start(testenv.Context(b.t)))
}

// cluster runs east, whose one instance holds db_0 and fails to load db_1. Here and
// elsewhere, empty hooks follow the metrics' own, and must not displace them.
func (b *bench) cluster() *helixtest.Cluster {
	c := helixtest.NewCluster(b.t, helixtest.WithClusterName("east"), helixtest.WithControllerOptions(
		controller.WithHooks(b.ControllerHooks("east")), controller.WithHooks(controller.Hooks{})))
	b.ObserveController("east", c.Controller())
	caps, err := capability.NewRegistry([]capability.Capability{{Name: "JOIN", Revision: 2}})
	require.NoError(b.t, err)
	p, err := participant.New(c.Helix(), "a_1", participant.WithCapabilities(caps),
		participant.WithHooks(b.ParticipantHooks("east", "a_1")), participant.WithHooks(participant.Hooks{}),
		participant.WithModel("OnlineOffline", func(_ context.Context, t participant.Transition) error {
			if t.Partition == "db_1" {
				return errors.New("bad checksum")
			}
			return nil
		}))
	b.start(p, err)
	b.ObserveParticipant("east", p)
	size := []admin.ResourceOption{admin.WithPartitions(2), admin.WithReplicas(1)}
	require.NoError(b.t, c.Admin().AddResource(testenv.Context(b.t), "db", "OnlineOffline", helix.SemiAuto, size...))
	return c
}

func (b *bench) router(c *helixtest.Cluster) *routing.ClusterRouter {
	r, err := routing.New(spectator.New(c.Helix()),
		routing.WithHooks(b.RouterHooks()), routing.WithHooks(routing.Hooks{}))
	b.start(r, err)
	testenv.Eventually(b.t, func() bool {
		explanation, err := r.Explain(testenv.Context(b.t), served)
		return err == nil && explanation.Plan.Targets.Len() == 1
	}, "db_0 is routable")
	return r
}

var (
	served = routing.Request{Table: "db", State: helix.Online, Partitions: []string{"db_0"}}
	short  = routing.Request{Table: "db", State: helix.Online}
	gated  = routing.Request{
		Table:   "db",
		State:   helix.Online,
		Require: []capability.Capability{{Name: "JOIN", Revision: 3}},
	}
)

func TestClientsShareARegistryAndCountOnAcrossSessions(t *testing.T) {
	b, server := newBench(t), helixtest.NewServer(t)
	other, err := prommetrics.New(b.registry, "other")
	require.NoError(t, err)
	var client *helix.Client
	for _, m := range []*prommetrics.Metrics{other, b.Metrics} {
		client, err = helix.NewClient(server.Addr(), helix.WithHooks(m.ClientHooks()), helix.WithHooks(helix.Hooks{}))
		b.start(client, err)
		m.ObserveClient(client)
	}
	const events = "zookeeper_session_events_total"
	server.Stop()
	b.await(map[string]float64{"zookeeper_connected": 0, events + "{event=suspended}": 1})
	require.NoError(t, server.Restart())
	b.await(map[string]float64{"zookeeper_connected": 1, events + "{event=resumed}": 1, events + "{event=started}": 1})
	server.ExpireSessions()
	b.await(map[string]float64{
		events + "{event=started}":              2,
		events + "{event=expired}":              1,
		events + "{client=other,event=started}": 2,
	})
	require.NoError(t, client.Close())
	b.await(map[string]float64{
		events + "{event=closed}":              1,
		events + "{event=expired}":             1,
		events + "{client=other,event=closed}": 0,
	})
}

func TestANameIsTakenUntilUnregistered(t *testing.T) {
	b := newBench(t)
	_, err := prommetrics.New(b.registry, "main")
	assert.ErrorContains(t, err, `client "main"`)
	b.Unregister()
	_, err = prommetrics.New(b.registry, "main")
	assert.NoError(t, err)

	_, err = prommetrics.New(b.registry, "")
	assert.ErrorIs(t, err, helix.ErrInvalid)
	_, err = prommetrics.New(nil, "main")
	assert.ErrorIs(t, err, helix.ErrInvalid)
}

func TestParticipantAndController(t *testing.T) {
	b := newBench(t)
	c := b.cluster()
	const loads = "cluster=east,from=OFFLINE,member=a_1"
	after := func(sessions float64) map[string]float64 {
		return map[string]float64{
			"participant_joins_total{cluster=east,member=a_1,outcome=succeeded}":       sessions,
			"participant_transitions_total{" + loads + ",outcome=succeeded,to=ONLINE}": sessions,
			"participant_transitions_total{" + loads + ",outcome=failed,to=ONLINE}":    sessions,
			"participant_transition_duration_seconds_count{" + loads + ",to=ONLINE}":   2 * sessions,
			"participant_replicas{cluster=east,member=a_1,state=ERROR}":                1,
			"participant_replicas{cluster=east,member=a_1,state=ONLINE}":               1,
			"participant_queued_messages{cluster=east,member=a_1}":                     0,
			"participant_serving{cluster=east,member=a_1}":                             1,
			"controller_leading{cluster=east}":                                         1,
			"controller_terms_total{cluster=east}":                                     1,
			"controller_messages_total{cluster=east}":                                  2 * sessions,
		}
	}
	b.await(after(1))
	require.NoError(t, c.ExpireSession("a_1"))
	b.await(after(2))
	assert.Positive(t, b.scrape()["controller_pass_duration_seconds_count{cluster=east}"])
}

func TestRouter(t *testing.T) {
	b, ctx := newBench(t), testenv.Context(t)
	c := b.cluster()
	r := b.router(c)
	stop, stopTwin := b.ObserveRouter(r), b.ObserveRouter(b.router(c))
	b.await(map[string]float64{"routing_plans_total{cluster=east,outcome=refused}": 0})
	for _, req := range []routing.Request{short, gated, gated, {Table: "other"}} {
		_, _ = r.Route(ctx, req)
	}
	plan, err := r.Route(ctx, served)
	require.NoError(t, err)
	refuse := func(context.Context, routing.Target) (int, error) { return 0, errors.New("refused") }
	_, err = routing.Scatter(ctx, plan, refuse)
	require.Error(t, err)
	b.await(map[string]float64{
		"routing_plans_total{cluster=east,outcome=complete}":                    1,
		"routing_plans_total{cluster=east,outcome=partial}":                     1,
		"routing_plans_total{cluster=east,outcome=refused}":                     2,
		"routing_plans_total{cluster=east,outcome=failed}":                      1,
		"routing_answers_total{cluster=east,outcome=partial}":                   1,
		"routing_failed_calls_total{cluster=east}":                              1,
		"routing_ejections_total{cluster=east}":                                 1,
		"capability_minimum_revision{capability=JOIN,cluster=east,type=server}": 2,
		"view_age_seconds{cluster=east}":                                        0,
	})

	c.Server().Stop()
	testenv.Eventually(t, func() bool { return b.scrape()["view_age_seconds{cluster=east}"] > 0 }, "the view ages")
	require.NoError(t, c.Server().Restart())
	stop()
	stopTwin()
	assert.NotContains(t, b.scrape(), "view_age_seconds{cluster=east}")
}

func TestTrackerAndListener(t *testing.T) {
	b := newBench(t)
	c := b.cluster()
	s := spectator.New(c.Helix())
	tracker, err := capability.NewTracker(s)
	require.NoError(t, err)
	l := s.Listen(spectator.LiveInstances())
	b.ObserveTracker(tracker)
	b.ObserveListener(l)
	const minimum = "capability_minimum_revision{capability=JOIN,cluster=east,type=server}"
	assert.NotContains(t, b.scrape(), minimum)
	b.start(tracker, nil)
	b.start(l, nil)
	b.await(map[string]float64{minimum: 2, "view_age_seconds{cluster=east}": 0})
	require.NoError(t, c.Admin().SetHold(testenv.Context(t), "JOIN", 1, ""))
	b.await(map[string]float64{minimum: 1})
}

func TestAFederationReportsASecondaryThatWasNeverRead(t *testing.T) {
	b := newBench(t)
	c := b.cluster()
	west := federation.Remote{Alias: "west", Cluster: "absent", Connect: c.Server().Addr()}
	f, err := federation.New(b.router(c),
		federation.WithRemotes(west),
		federation.WithHooks(b.FederationHooks()),
		federation.WithHooks(federation.Hooks{}),
		federation.WithFederateByDefault(),
	)
	b.start(f, err)
	b.ObserveFederation(f)
	_, err = f.Route(testenv.Context(t), served)
	require.NoError(t, err)
	b.await(map[string]float64{
		"federation_plans_total{outcome=partial}":                               1,
		"view_usable{cluster=east}":                                             1,
		"view_usable{cluster=west}":                                             0,
		"capability_minimum_revision{capability=JOIN,cluster=east,type=server}": 2,
		"capability_minimum_revision{capability=JOIN,cluster=west,type=server}": 0,
	})
	counted := func() bool { return b.scrape()["federation_connects_total{cluster=west,outcome=failed}"] > 0 }
	testenv.Eventually(t, counted, "the attempt is counted")
}

func TestEveryMetricFollowsTheConventionsAndIsInTheManual(t *testing.T) {
	b := newBench(t)
	c := b.cluster()
	b.ObserveRouter(b.router(c))
	b.ObserveClient(c.Helix().Client())
	b.weigh(c)
	b.ClientHooks()
	b.RouterHooks().Scattered("east", false, 0)
	b.FederationHooks().Connected("not UTF-8: \xff", nil)
	b.FederationHooks().FailedOver("west", "spare")

	problems, err := testutil.GatherAndLint(b.registry)
	require.NoError(t, err)
	assert.Empty(t, problems)

	families, err := b.registry.Gather()
	require.NoError(t, err)
	var gathered, documented []string
	for _, family := range families {
		gathered = append(gathered, family.GetName())
		assert.NotContains(t, family.String(), "db_0")
	}
	manual, err := os.ReadFile("../../docs/operating.md")
	require.NoError(t, err)
	for _, match := range regexp.MustCompile("(?m)^\\| `(strand_\\w+)`").FindAllSubmatch(manual, -1) {
		documented = append(documented, string(match[1]))
	}
	assert.ElementsMatch(t, documented, gathered)
}
