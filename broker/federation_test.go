package broker_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/broker"
	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/capability"
	"github.com/strand/strand/federation"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
)

var (
	fuzzy2     = capability.Capability{Name: "FUZZY", Revision: 2}
	noRevision = capability.Capability{Name: "FUZZY"}
)

func TestTheOptionOrTheDefaultFederates(t *testing.T) {
	east, west := newSite(t, "east"), newSite(t, "west")
	west.place("logs_OFFLINE", "s0")

	b := east.joinedTo(west)
	assert.EqualValues(t, 40, b.count(countLogs))
	assert.EqualValues(t, 50, b.count(federated+countLogs))
	reply, err := b.Query(t.Context(), broker.Request{SQL: countLogs, Options: map[string]string{
		"ENABLEMULTICLUSTERROUTING": "True",
	}})
	require.NoError(t, err)
	assert.EqualValues(t, 50, onlyCell(t, reply))
	b.refuses("SET enableMultiClusterRouting='yes'; "+countLogs, query.Invalid, "true or false")

	b = east.federation([]federation.Option{federation.WithRemotes(west.remote()), federation.WithFederateByDefault()})
	require.NoError(t, b.router.Wait(testenv.Context(t), routing.Request{Table: "logs"}))
	assert.EqualValues(t, 50, b.count(countLogs))
	assert.EqualValues(t, 40, b.count("SET enableMultiClusterRouting=false; "+countLogs))
}

func TestAMissingClusterIsNamed(t *testing.T) {
	east, west := newSite(t, "east"), newSite(t, "west")
	b := east.joinedTo(west)
	west.a.Close()
	west.b.Close()
	reply, err := b.ask(federated + countLogs)
	require.ErrorIs(t, err, broker.ErrPartial)
	assert.EqualValues(t, 40, onlyCell(t, reply))
	assert.EqualValues(t, query.ClusterUnavailable, reply.Exceptions[0].Code)
	assert.Contains(t, reply.Exceptions[0].Message, "cluster west")

	required := west.remote()
	required.Required = true
	require.NoError(t, b.router.SetRemotes(required))
	b.refuses(federated+countLogs, query.ClusterUnavailable, "cluster west")
}

func TestAClusterThatWasNeverReadIsNamedEvenIfNothingCanMatch(t *testing.T) {
	east, west := newSite(t, "east"), newSite(t, "west")
	absent := west.remote()
	absent.Cluster = "nowhere"
	b := east.federation([]federation.Option{federation.WithRemotes(absent)})
	for sql, want := range map[string]int64{countLogs: 40, countLogs + " WHERE userId = 1.5": 0} {
		reply, err := b.ask(federated + sql)
		require.ErrorIs(t, err, broker.ErrPartial)
		assert.Equal(t, want, onlyCell(t, reply))
		assert.Contains(t, messages(reply), "cluster west")
	}
}

func TestAStaleClusterIsNamedAndStillAnswers(t *testing.T) {
	east, west := newSite(t, "east"), newSite(t, "west")
	network := helixtest.NewProxy(t, west.zk.Addr())
	remote := west.remote()
	remote.Connect = network.Addr()
	b := east.federation([]federation.Option{federation.WithRemotes(remote)})
	require.NoError(t, b.router.Wait(testenv.Context(t), routing.Request{Table: "logs", Federate: routing.On}))
	require.NoError(t, network.Close())

	testenv.Eventually(t, func() bool {
		reply, err := b.ask(federated + countLogs)
		require.NoError(t, err)
		require.EqualValues(t, 80, onlyCell(t, reply))
		return reply.Clusters[1].Status == routing.StatusStale
	}, "west to be stale")
	assert.Contains(t, string(b.post(t, federated+countLogs).Clusters), `{"name":"west","status":"stale"`)
}

func TestOnlyTheColumnsInUseMustAgree(t *testing.T) {
	east, west := newSite(t, "east"), newSite(t, "west")
	west.schema("logs", logColumns[0], logColumns[1], pinot.Column{Name: "extra", DataType: "INT"})
	b := east.joinedTo(west)
	assert.EqualValues(t, 80, b.count(federated+countLogs))
	assert.EqualValues(t, 80, b.count(federated+countLogs+" WHERE app = 'x'"))
	east.requests()

	b.refuses(federated+countLogs+" WHERE userid > 1", query.UnknownColumn, "userId", "west")
	b.refuses(federated+"SELECT max(userId) FROM logs", query.UnknownColumn, "userId", "west")
	b.refuses(federated+"SELECT extra FROM logs", query.UnknownColumn, "extra")
	b.refuses(federated+"SELECT * FROM logs", query.UnknownColumn)
	assert.Empty(t, east.requests())
}

func TestStarFailsOnAColumnThatOnlyASecondaryHas(t *testing.T) {
	east, west := newSite(t, "east"), newSite(t, "west")
	west.schema("logs", append(logColumns[:3:3], pinot.Column{Name: "extra", DataType: "INT"})...)
	east.joinedTo(west).refuses(federated+"SELECT * FROM logs", query.UnknownColumn, "extra")
}

func TestEachClusterHasItsOwnTimeBoundary(t *testing.T) {
	east, west := newSite(t, "east"), newSite(t, "west")
	for lastDay, s := range map[int]*site{10: east, 20: west} {
		s.place("logs_OFFLINE", "s0")
		s.days("logs_OFFLINE", "s0", lastDay)
		s.table(pinot.TableConfig{Name: "logs_REALTIME"}, "r0")
	}
	east.joinedTo(west).count(federated + countLogs)

	filters := func(s *site) map[string]string {
		byTable := map[string]string{}
		for _, r := range s.requests() {
			byTable[r.Query.Table] = fmt.Sprint(r.Query.Where.Name, " ", r.Query.Where.Args[1].Value)
		}
		return byTable
	}
	assert.Equal(t, map[string]string{"logs_OFFLINE": "LESS_THAN_OR_EQUAL 9", "logs_REALTIME": "GREATER_THAN 9"},
		filters(east))
	assert.Equal(t, map[string]string{"logs_OFFLINE": "LESS_THAN_OR_EQUAL 19", "logs_REALTIME": "GREATER_THAN 19"},
		filters(west))
}

func (s *site) advertise(c capability.Capability) {
	for _, server := range []string{"Server_a", "Server_b"} {
		s.write("CONFIGS/PARTICIPANT/"+server, func(r *helix.Record) error {
			r.Simple["pinotVersion"] = "1"
			r.Maps["capabilities"] = map[string]string{c.Name: fmt.Sprint(c.Revision), "pinotVersion": "1"}
			return nil
		})
	}
}

func TestAFunctionNeedsItsCapabilityInEveryClusterAsked(t *testing.T) {
	east, west := newSite(t, "east"), newSite(t, "west")
	east.advertise(fuzzy2)
	west.advertise(capability.Capability{Name: "FUZZY", Revision: 1})
	b := east.joinedTo(west, broker.WithCapability("FUZZY_SCORE", fuzzy2))

	const fuzzy = countLogs + " WHERE fuzzyScore(app, 'x') > 1"
	assert.EqualValues(t, 40, b.count(fuzzy))
	assert.EqualValues(t, 80, b.count(federated+countLogs))
	west.requests()
	reply, err := b.ask(federated + fuzzy)
	requireFailure(t, reply, err, query.Invalid, "FUZZY", "west")
	assert.ErrorIs(t, err, capability.ErrUnmet)
	assert.Empty(t, west.requests())
}

func TestAColumnOfASecondaryAloneNamesTheClusterThatLacksIt(t *testing.T) {
	east, west := newSite(t, "east"), newSite(t, "west")
	west.schema("logs", append([]pinot.Column{{Name: "zone", DataType: "STRING"}}, logColumns...)...)
	east.joinedTo(west).refuses(federated+"SELECT zone FROM logs", query.UnknownColumn, "zone", "cluster east")
}

func TestAFederatedQueryNamesItsOnlyCluster(t *testing.T) {
	reply, err := newSite(t, "east").broker().ask(federated + countLogs)
	require.NoError(t, err)
	assert.Equal(t, []routing.ClusterStatus{{Name: "east", Status: routing.StatusOK}}, reply.Clusters)
}
