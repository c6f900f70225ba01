//go:build interop

package pinotrouting

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/pinot"
)

// acceptsTypedRecords gives admin names in the wrong letter case, and has Pinot read what it stores.
func (c *cluster) acceptsTypedRecords(t *testing.T) {
	ctx := t.Context()
	schema := pinot.Schema{Columns: []pinot.Column{
		{Name: "at", DataType: "timestamp"},
		{Name: "day", DataType: "int", Format: "1:days:epoch"},
		{Name: "hour", DataType: "long", Format: "epoch|hours|2"},
		{Name: "date", DataType: "string", Format: "simple_date_format|yyyy-MM-dd|Asia/Tokyo"},
		{Name: "price", Type: "metric", DataType: "big-decimal"},
		{Name: "app", DataType: "string"},
	}}
	config := pinot.TableConfig{
		Name:         "typed_OFFLINE",
		TimeColumn:   "at",
		Selector:     "ReplicaGroup",
		Pruners:      []pinot.Pruner{"TIME", "Partition"},
		Partitioning: map[string]pinot.Partitioning{"app": {Function: "MURMUR", Count: 2}},
	}
	require.NoError(t, c.admin.AddTable(ctx, config, schema))
	require.NoError(t, c.admin.AddTable(ctx, pinot.TableConfig{Name: "typed_REALTIME"}, pinot.Schema{}))
	logical := pinot.LogicalTable{Name: "both", Tables: []string{"typed_OFFLINE", "typed_REALTIME"}}
	require.NoError(t, c.admin.SetLogicalTable(ctx, logical, schema))
	require.NoError(t, c.broker.Validate(ctx, config.Name))
	require.NoError(t, c.broker.Validate(ctx, logical.Name))
	require.NoError(t, c.broker.Build(ctx, config.Name))

	reverseDate := func(r *helix.Record) error {
		r.Simple["schemaJSON"] = strings.Replace(r.Simple["schemaJSON"], "yyyy-MM-dd", "dd-MM-yyyy", 1)
		return nil
	}
	require.NoError(t, c.admin.Cluster().PropertyStore().Update(ctx, pinot.SchemaPath(logical.Name), reverseDate))
	require.ErrorContains(t, c.broker.Validate(ctx, logical.Name), "dd-MM-yyyy", "Pinot refuses what admin does")
}
