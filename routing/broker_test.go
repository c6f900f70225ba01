package routing_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/participant"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

func TestBrokerRoutesItsAssignedTables(t *testing.T) {
	const broker = "Broker_x_8099"
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	c := helixtest.NewCluster(t)
	schema := pinot.Schema{Columns: []pinot.Column{{Name: "app", DataType: "INT"}}}
	for _, table := range []string{"logs_OFFLINE", "other_OFFLINE"} {
		require.NoError(t, c.Admin().AddTable(ctx, pinot.TableConfig{Name: table}, schema))
	}
	r := startRouter(t, spectator.New(c.Helix()), routing.WithAssignedTables())
	overQuota := func(context.Context, participant.Message) (map[string]string, error) {
		return nil, errors.New("over quota")
	}
	own := participant.WithSubtypeHandler("QUOTA", overQuota)
	p, err := participant.New(c.Helix(), broker, append(r.Participate(), own)...)
	require.NoError(t, err)
	require.NoError(t, p.Start(ctx))
	defer p.Close()
	assert.ErrorIs(t, r.refusal(request{}), routing.ErrNoTable)

	require.NoError(t, c.Admin().AssignBrokers(ctx, "logs_OFFLINE", broker))
	require.NoError(t, c.WaitConverged(ctx, pinot.BrokerResource))
	_, err = r.View().Route(request{Table: "logs"})
	assert.NoError(t, err, "it is built before it is ONLINE")
	assert.ErrorIs(t, r.refusal(request{Table: "other"}), routing.ErrNoTable)

	for _, subtype := range []string{"REFRESH_TABLE_CONFIG", "REFRESH_APPLICATION_QUOTA", "QUOTA"} {
		itself := participant.Criteria{Instance: broker, Self: true}
		replies, err := p.Ask(ctx, itself, participant.Message{Subtype: subtype})
		require.NoError(t, err)
		require.Len(t, replies, 1)
		assert.Equal(t, subtype == "QUOTA", replies[0].Err != nil, subtype)
	}

	require.NoError(t, c.Admin().AssignBrokers(ctx, "logs_OFFLINE"))
	assert.Eventually(t, func() bool {
		_, err := r.Route(ctx, request{Table: "logs"})
		return errors.Is(err, routing.ErrNoTable)
	}, patience, tick)
}

func TestBrokerKeepsTheMembersOfItsLogicalTables(t *testing.T) {
	const broker = "Broker_x_8099"
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	c := helixtest.NewCluster(t)
	schema := pinot.Schema{Columns: []pinot.Column{{Name: "app", DataType: "INT"}}}
	require.NoError(t, c.Admin().AddTable(ctx, pinot.TableConfig{Name: "logs_OFFLINE"}, schema))
	logical := pinot.LogicalTable{Name: "all", Tables: []string{"later_OFFLINE", "logs_OFFLINE"}}
	record := helix.NewRecord(logical.Name)
	require.NoError(t, logical.Apply(record))
	require.NoError(t, c.Helix().PropertyStore().Create(ctx, pinot.LogicalTablePath(logical.Name), record))
	r := startRouter(t, spectator.New(c.Helix()), routing.WithAssignedTables())
	p, err := participant.New(c.Helix(), broker, r.Participate()...)
	require.NoError(t, err)
	require.NoError(t, p.Start(ctx))
	defer p.Close()

	// A logical table that is lent to a view finds what is built, assigned or not.
	awaitBuilt := func(member string, want bool) {
		t.Helper()
		lent := pinot.LogicalTable{Name: "lent", Tables: []string{member}}
		require.Eventually(t, func() bool {
			_, err := r.View().Define(lent).Describe(request{Table: "lent"})
			return (err == nil) == want
		}, patience, tick, member)
	}
	require.NoError(t, c.Admin().AssignBrokers(ctx, "all", broker))
	awaitBuilt("logs_OFFLINE", true)
	require.NoError(t, c.Admin().AddTable(ctx, pinot.TableConfig{Name: "later_OFFLINE"}, schema))
	awaitBuilt("later_OFFLINE", true)
	require.NoError(t, c.Admin().AssignBrokers(ctx, "all"))
	awaitBuilt("logs_OFFLINE", false)
	awaitBuilt("later_OFFLINE", false)
}
