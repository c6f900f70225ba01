package routing_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
)

func TestDescribeOnly(t *testing.T) {
	f := newFixture(t, "a")
	quota := pinot.QuerySettings{QueriesPerSecond: 5}
	f.table(pinot.TableConfig{Name: "logs_OFFLINE", Query: quota}, placement{"s1": "a"})
	planned := 0
	r := f.router(routing.WithHooks(routing.Hooks{Planned: func(string, bool, error) { planned++ }}))
	config := helix.NewRecord("east")
	config.Simple["default.hyperloglog.log2m"] = "12"
	f.put("CONFIGS/CLUSTER/east", config)

	req := request{Table: "LOGS", DescribeOnly: true, Require: []capability.Capability{{Name: "X", Revision: 9}}}
	plan := r.plan(req)
	assert.Zero(t, plan.Targets.Len())
	assert.False(t, plan.Federated)
	assert.Equal(t, []routing.ClusterStatus{{Name: "east", Status: routing.StatusOK}}, plan.Clusters)
	require.Len(t, plan.Descriptions, 1)
	d := plan.Descriptions[0]
	assert.Equal(t, "logs", d.Name)
	assert.Equal(t, "east", d.Cluster)
	assert.Equal(t, 12, d.Settings.Log2m)
	assert.Len(t, d.Schema.Columns, 2)
	assert.InDelta(t, 5, d.Tables[0].Config.Query.QueriesPerSecond, 0)
	assert.Len(t, routing.Merge(plan, plan).Descriptions, 2)

	req.Table = "logs"
	ctx := t.Context()
	assert.LessOrEqual(t, testing.AllocsPerRun(100, func() { _, _ = r.Route(ctx, req) }), 4.0)

	assert.ErrorIs(t, r.refusal(request{Table: "none", DescribeOnly: true}), routing.ErrNoTable)
	assert.ErrorIs(t, r.refusal(request{DescribeOnly: true, Clusters: []string{"west"}}), helix.ErrInvalid)
	f.ideal("logs_OFFLINE", placement{"s1": "a"}, "HELIX_ENABLED=false")
	assert.ErrorIs(t, r.refusal(req), routing.ErrTableDisabled)
	assert.Zero(t, planned)
}

// broker writes a config as auto-join leaves it, and a live instance unless the version is "".
func (f *fixture) broker(name, version string, fields ...string) {
	config := helix.NewRecord("Broker_" + name + "_8099")
	config.Simple["HELIX_HOST"] = "Broker_" + name
	config.Simple["HELIX_PORT"] = "8099"
	for _, field := range fields {
		key, value, _ := strings.Cut(field, "=")
		config.Simple[key] = value
	}
	f.put("CONFIGS/PARTICIPANT/"+config.ID, config)
	if version != "" {
		live := helix.NewRecord(config.ID)
		live.Simple["HELIX_VERSION"] = version
		f.put("LIVEINSTANCES/"+config.ID, live)
	}
}

func TestDescribedBrokers(t *testing.T) {
	f := newFixture(t, "a")
	f.logs(placement{"s1": "a"})
	f.table(pinot.TableConfig{Name: "logs_REALTIME"}, placement{"s2": "a"})
	f.property(pinot.LogicalTablePath("all"), pinot.LogicalTable{Name: "all", Tables: []string{"logs_OFFLINE"}}.Apply)
	r := f.router()
	brokersOf := func(table string) []routing.Broker {
		require.NoError(t, r.Sync(t.Context()))
		plan, err := r.Route(t.Context(), request{Table: table, DescribeOnly: true})
		require.NoError(t, err)
		return plan.Descriptions[0].Brokers
	}
	assert.Empty(t, brokersOf("logs"))

	f.broker("java", "1.3.2", "PINOT_TLS_PORT=8443")
	f.broker("go", layout.HelixVersion)
	f.broker("half", "1.3.2")
	f.broker("off", "1.3.2", "HELIX_ENABLED=false")
	f.broker("dead", "")
	view := helix.NewRecord(pinot.BrokerResource)
	for _, name := range []string{"java", "go", "half", "off", "dead"} {
		view.SetEntry("logs_OFFLINE", "Broker_"+name+"_8099", helix.Online)
		view.SetEntry("logs_REALTIME", "Broker_"+name+"_8099", helix.Online)
	}
	view.SetEntry("logs_REALTIME", "Broker_half_8099", helix.Error)
	view.SetEntry("all", "Broker_go_8099", helix.Online)
	f.put("EXTERNALVIEW/"+pinot.BrokerResource, view)

	java := routing.Broker{Instance: "Broker_java_8099", Host: "java", Port: 8099, TLSPort: 8443, Java: true}
	ours := routing.Broker{Instance: "Broker_go_8099", Host: "go", Port: 8099}
	half := routing.Broker{Instance: "Broker_half_8099", Host: "half", Port: 8099, Java: true}
	assert.Equal(t, []routing.Broker{ours, java}, brokersOf("logs"))
	assert.Equal(t, []routing.Broker{ours, half, java}, brokersOf("logs_OFFLINE"))
	assert.Equal(t, []routing.Broker{ours}, brokersOf("all"))
	assert.Equal(t, []routing.Broker{ours, half, java}, brokersOf(""))

	f.broker("java", layout.HelixVersion)
	assert.False(t, brokersOf("logs")[1].Java, "a Go broker has taken over the id")
}
