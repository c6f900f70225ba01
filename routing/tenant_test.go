package routing_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/participant"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

const (
	newBroker  = "Broker_go.example_8099"
	javaBroker = "Broker_java_8099"
)

var brokerIdeal = layout.IdealStates.Child(pinot.BrokerResource)

// A tenancy is a cluster in which another broker has logs_OFFLINE and the logical table
// "all", of the default tenant, and paid_OFFLINE, of the tenant Gold.
type tenancy struct {
	*helixtest.Cluster
	t      *testing.T
	ctx    context.Context
	router router
}

func newTenancy(t *testing.T) *tenancy {
	c := &tenancy{Cluster: helixtest.NewCluster(t), t: t, ctx: testenv.Context(t)}
	a := c.Admin()
	schema := pinot.Schema{Columns: []pinot.Column{{Name: "app", DataType: "INT"}}}
	require.NoError(t, a.AddTable(c.ctx, pinot.TableConfig{Name: "logs_OFFLINE"}, schema))
	require.NoError(t, a.AddTable(c.ctx, pinot.TableConfig{Name: "paid_OFFLINE", BrokerTenant: "Gold"}, schema))
	all := pinot.LogicalTable{Name: "all", Tables: []string{"logs_OFFLINE"}, BrokerTenant: "DefaultTenant"}
	require.NoError(t, a.SetLogicalTable(c.ctx, all, schema))
	require.NoError(t, a.AddInstance(c.ctx, javaBroker))
	for _, table := range []string{"logs_OFFLINE", "paid_OFFLINE", "all"} {
		require.NoError(t, a.AssignBrokers(c.ctx, table, javaBroker))
	}
	c.router = startRouter(t, spectator.New(c.Helix()))
	return c
}

// newPinotTenancy has the mark of Pinot's controller. Nothing may lead it.
func newPinotTenancy(t *testing.T) *tenancy {
	c := newTenancy(t)
	lead := layout.IdealStates.Child(rules.PinotLeadResource)
	require.NoError(t, c.Helix().Store().Create(c.ctx, lead, helix.NewRecord(rules.PinotLeadResource)))
	return c
}

func (c *tenancy) try(id string, opts ...participant.Option) (*participant.Participant, error) {
	p, err := participant.New(c.Helix(), id, append(c.router.Participate(), opts...)...)
	require.NoError(c.t, err)
	c.t.Cleanup(func() { require.NoError(c.t, p.Close()) })
	return p, p.Start(c.ctx)
}

func (c *tenancy) join(opts ...participant.Option) *participant.Participant {
	p, err := c.try(newBroker, opts...)
	require.NoError(c.t, err)
	return p
}

func (c *tenancy) config() *instanceconfig.Config {
	config, err := instanceconfig.Get(c.ctx, c.Helix(), newBroker)
	require.NoError(c.t, err)
	return config
}

// tables returns those for which a view of brokerResource has an instance ONLINE.
func (c *tenancy) tables(dir helix.Path, instance string) (tables []string) {
	r, err := c.Helix().Store().Get(c.ctx, dir.Child(pinot.BrokerResource))
	if errors.Is(err, helix.ErrNotFound) {
		return nil
	}
	require.NoError(c.t, err)
	for _, table := range sortedKeys(r.Maps) {
		if r.Maps[table][instance] == helix.Online {
			tables = append(tables, table)
		}
	}
	return tables
}

func (c *tenancy) assigned() []string { return c.tables(layout.IdealStates, newBroker) }

func (c *tenancy) awaitListed() {
	listed := func() bool { return len(c.tables(layout.ExternalViews, newBroker)) == 2 }
	testenv.Eventually(c.t, listed, "the broker to be ONLINE")
}

func TestANewBrokerJoinsItsTenant(t *testing.T) {
	t.Parallel()
	c := newPinotTenancy(t)
	c.join()
	assert.Equal(t, "go.example", c.config().Host())
	assert.Equal(t, "8099", c.config().Port())
	assert.Equal(t, []string{"DefaultTenant_BROKER"}, c.config().Tags())
	assert.Equal(t, []string{"all", "logs_OFFLINE"}, c.assigned())
	assert.Len(t, c.tables(layout.IdealStates, javaBroker), 3)
}

func TestWhichTablesANewBrokerTakes(t *testing.T) {
	t.Parallel()
	tagged := func(tags ...string) []participant.Option {
		return []participant.Option{participant.WithConfig(instanceconfig.SeedTags(tags...))}
	}
	edit := func(path helix.Path, change func(*helix.Record)) func(*tenancy) {
		return func(c *tenancy) {
			require.NoError(c.t, c.Helix().Store().Upsert(c.ctx, path, func(r *helix.Record) error {
				change(r)
				return nil
			}))
		}
	}
	const defaultTag = "DefaultTenant_BROKER"
	for name, test := range map[string]struct {
		before       func(*tenancy)
		opts         []participant.Option
		tags, tables string
	}{
		"its own tag": {opts: tagged("Gold_BROKER"), tags: "Gold_BROKER", tables: "paid_OFFLINE"},
		"two tenants": {
			opts: tagged(defaultTag, "Gold_BROKER"), tags: defaultTag + " Gold_BROKER",
			tables: "all logs_OFFLINE paid_OFFLINE",
		},
		"no SQL": {opts: []participant.Option{participant.WithSelfAssignment(false)}},
		"added as a spare": {
			before: func(c *tenancy) {
				require.NoError(c.t, c.Admin().AddInstance(c.ctx, newBroker, instanceconfig.Tags("broker_untagged")))
			},
			tags: "broker_untagged",
		},
		"given a table": {
			before: edit(brokerIdeal, func(r *helix.Record) { r.SetEntry("all", newBroker, helix.Online) }),
			tags:   defaultTag, tables: "all",
		},
		"no isolation": {
			before: edit("PROPERTYSTORE/"+pinot.TenantIsolationPath, func(r *helix.Record) {
				r.Simple["tenantIsolationEnabled"] = "false"
			}),
			tags: "broker_untagged",
		},
		"read-only ideal states": {
			before: func(c *tenancy) { c.interceptEnrolment(func() error { return helixtest.ErrDeny }) },
			tags:   defaultTag,
		},
		"a lost reply": {
			before: func(c *tenancy) { c.interceptEnrolment(func() error { return helixtest.ErrLoseReply }) },
			tags:   defaultTag, tables: "all logs_OFFLINE",
		},
		"a table with no config": {
			before: edit(brokerIdeal, func(r *helix.Record) { r.SetEntry("gone_OFFLINE", javaBroker, helix.Online) }),
			tags:   defaultTag, tables: "all logs_OFFLINE",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newPinotTenancy(t)
			if test.before != nil {
				test.before(c)
			}
			c.join(test.opts...)
			assert.Equal(t, "go.example", c.config().Host())
			assert.Equal(t, test.tags, strings.Join(c.config().Tags(), " "))
			assert.Equal(t, test.tables, strings.Join(c.assigned(), " "))
		})
	}
}

func TestWithoutPinotTablesAreAssignedByHand(t *testing.T) {
	t.Parallel()
	c := newTenancy(t)
	c.join(participant.WithConfig(instanceconfig.SeedTags("DefaultTenant_BROKER")))
	assert.Empty(t, c.assigned())
	_, err := c.try("Broker_short")
	assert.NoError(t, err)
}

func TestABrokerTakesNoTablesInASecondary(t *testing.T) {
	t.Parallel()
	c := newPinotTenancy(t)
	sibling, err := c.router.Sibling("west", spectator.New(c.Helix()))
	require.NoError(t, err)
	c.router.ClusterRouter = sibling
	c.join()
	assert.Empty(t, c.config().Tags())
	assert.Empty(t, c.assigned())
}

func TestRejoiningUndoesNothingOfAnOperators(t *testing.T) {
	t.Parallel()
	c := newPinotTenancy(t)
	p := c.join()
	require.NoError(t, c.Helix().Store().Update(c.ctx, brokerIdeal, func(r *helix.Record) error {
		for _, brokers := range r.Maps {
			delete(brokers, newBroker)
		}
		return nil
	}))
	require.NoError(t, c.ExpireSession(newBroker))
	testenv.Eventually(t, func() bool { return p.Status().Joins == 2 }, "the second join")
	assert.Empty(t, c.assigned())

	require.NoError(t, p.Close())
	asReleased := instanceconfig.Address("Broker_go.example", 8099)
	require.NoError(t, instanceconfig.Update(c.ctx, c.Helix(), newBroker, instanceconfig.Tags(), asReleased))
	c.join()
	assert.Empty(t, c.config().Tags())
	assert.Empty(t, c.assigned())
	assert.Equal(t, "go.example", c.config().Host())
}

// interceptEnrolment calls f once, as the first transaction on the ideal state arrives.
func (c *tenancy) interceptEnrolment(f func() error) {
	var fired atomic.Bool
	c.Server().Intercept(func(r helixtest.Request) error {
		if r.Op == helixtest.OpSet && strings.HasSuffix(r.Path, string(brokerIdeal)) && !fired.Swap(true) {
			return f()
		}
		return nil
	})
}

func TestAFirstJoinThatFailsBeginsAgain(t *testing.T) {
	t.Parallel()
	c := newPinotTenancy(t)
	c.interceptEnrolment(func() error { return errors.New("disk failed") })
	_, err := c.try(newBroker)
	require.ErrorContains(t, err, "add the broker to brokerResource")
	require.Empty(t, c.assigned())
	c.join()
	assert.Equal(t, []string{"all", "logs_OFFLINE"}, c.assigned())
}

func TestANewBrokerHeedsATagThatChangesAsItJoins(t *testing.T) {
	t.Parallel()
	c := newPinotTenancy(t)
	c.interceptEnrolment(func() error {
		return instanceconfig.Update(c.ctx, c.Helix(), newBroker, instanceconfig.Tags("Gold_BROKER"))
	})
	c.join()
	assert.Equal(t, []string{"paid_OFFLINE"}, c.assigned())
}

func TestABrokerThatClientsCannotUseIsRefused(t *testing.T) {
	t.Parallel()
	c := newPinotTenancy(t)
	ids := []string{"Broker_go", "Broker_go_", "broker_go_8099", "go_8099", "Broker_go_http", "Broker__8099"}
	for _, id := range ids {
		_, err := c.try(id)
		require.ErrorIs(t, err, helix.ErrInvalid, id)
		_, err = instanceconfig.Get(c.ctx, c.Helix(), id)
		assert.ErrorIs(t, err, helix.ErrNotFound, id)
	}
	_, err := c.try("Broker_go_http", participant.WithConfig(instanceconfig.Address("go", 8099)))
	assert.NoError(t, err)
}

func TestABrokerAnswersUntilClientsHaveTurnedAway(t *testing.T) {
	t.Parallel()
	const notice = 50 * time.Millisecond
	c := newTenancy(t)
	c.router = startRouter(t, spectator.New(c.Helix()), routing.WithAssignedTables())
	p := c.join(participant.WithSelfAssignment(true), participant.WithLeaveNotice(notice))
	c.awaitListed()

	// The controller is slow to write the view.
	var written atomic.Pointer[time.Time]
	c.Server().Intercept(func(r helixtest.Request) error {
		if r.Op == helixtest.OpSet && strings.HasSuffix(r.Path, "EXTERNALVIEW/"+pinot.BrokerResource) {
			time.Sleep(2 * notice)
			written.CompareAndSwap(nil, new(time.Now()))
		}
		return nil
	})
	require.NoError(t, p.Leave(c.ctx, func(context.Context) error {
		require.Empty(t, c.tables(layout.ExternalViews, newBroker))
		assert.GreaterOrEqual(t, time.Since(*written.Load()), notice)
		return c.router.refusal(request{})
	}))
	assert.Len(t, c.assigned(), 2, "it keeps its tables for the restart")
	c.join()
	c.awaitListed()
}

func TestABrokerDrainsEvenIfNoControllerDropsIt(t *testing.T) {
	t.Parallel()
	c := newTenancy(t)
	p := c.join(participant.WithSelfAssignment(true))
	c.awaitListed()
	require.NoError(t, c.Controller().Close())
	ctx, cancel := context.WithTimeout(c.ctx, 2*time.Second)
	defer cancel()
	drained := false
	err := p.Leave(ctx, func(ctx context.Context) error {
		drained = ctx.Err() == nil
		return nil
	})
	assert.ErrorContains(t, err, "external view")
	assert.True(t, drained)
}
