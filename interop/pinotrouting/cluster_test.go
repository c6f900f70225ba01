//go:build interop

package pinotrouting

import (
	"context"
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/interop/internal/java"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

// A cluster has both routers and no controller: the test writes the external views.
type cluster struct {
	admin  *admin.Admin
	router *routing.ClusterRouter
	broker java.PinotBroker
}

func newCluster(t *testing.T) *cluster {
	zk := java.NewZooKeeper(t)
	client, err := helix.NewClient(zk.Addr())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, client.Close()) })

	c := &cluster{admin: admin.New(client.Cluster("pinot"))}
	require.NoError(t, c.admin.CreateCluster(t.Context()))
	for i := range serverCount {
		c.addServer(t, server(i), fmt.Sprint("host", i))
		c.join(t, server(i))
	}
	c.broker = java.NewPinotBroker(t, zk.Addr(), "pinot")
	c.router, err = routing.New(spectator.New(c.admin.Cluster()))
	require.NoError(t, err)
	require.NoError(t, c.router.Start(t.Context()))
	t.Cleanup(func() { require.NoError(t, c.router.Close()) })
	return c
}

func (c *cluster) addServer(t *testing.T, instance, host string) {
	require.NoError(t, c.admin.AddInstance(t.Context(), instance, instanceconfig.Address(host, 8098)))
}

// join makes a server live, which only our router looks at.
func (c *cluster) join(t *testing.T, instance string) {
	path := helix.Path("LIVEINSTANCES/" + instance)
	err := c.admin.Cluster().Store().Upsert(t.Context(), path, func(r *helix.Record) error {
		r.Simple["SESSION_ID"] = "1"
		return nil
	})
	require.NoError(t, err)
}

// setServers writes the servers' fields, and has both routers catch up with all writes.
func (c *cluster) setServers(t *testing.T, fields []map[string]string) {
	for i := range fields {
		var edits []instanceconfig.Edit
		for name, value := range fields[i] {
			edits = append(edits, instanceconfig.Field(name, value))
		}
		require.NoError(t, c.admin.UpdateInstance(t.Context(), server(i), edits...))
	}
	require.NoError(t, c.broker.Refresh(t.Context()))
	require.NoError(t, c.router.Sync(t.Context()))
}

// eachHalf works on the tables side by side, and on the halves of one in turn.
func eachHalf(t *testing.T, tables []*table, do func(context.Context, *table, *half) error) {
	group, ctx := errgroup.WithContext(t.Context())
	for _, table := range tables {
		group.Go(func() error {
			for _, h := range table.halves {
				if err := do(ctx, table, h); err != nil {
					return fmt.Errorf("%s: %w", h.config.Name, err)
				}
			}
			return nil
		})
	}
	require.NoError(t, group.Wait())
}

// create stores a half, and has Pinot route it.
func (c *cluster) create(ctx context.Context, t *table, h *half) error {
	schema := pinot.Schema{Name: t.name, Columns: []pinot.Column{
		t.column,
		{Name: "app", DataType: "STRING"},
		{Name: "shard", DataType: "LONG"},
	}}
	// Admin takes a zone that Pinot does not know only if it is stored already.
	if err := c.admin.Cluster().PropertyStore().Upsert(ctx, pinot.SchemaPath(t.name), schema.Apply); err != nil {
		return err
	}
	if err := c.admin.AddTable(ctx, h.config, schema); err != nil {
		return err
	}
	if err := c.place(ctx, h, h.segments); err != nil {
		return err
	}
	if err := c.storeLineage(ctx, h); err != nil {
		return err
	}
	if err := c.varyUnits(ctx, h); err != nil {
		return err
	}
	return c.broker.Build(ctx, h.config.Name)
}

// storeLineage goes around admin, which takes an entry only in the order of a real replacement.
func (c *cluster) storeLineage(ctx context.Context, h *half) error {
	if len(h.lineage) == 0 {
		return nil
	}
	lineage := pinot.Lineage{}
	for i, entry := range h.lineage {
		lineage[strconv.Itoa(i)] = entry
	}
	return c.admin.Cluster().PropertyStore().Upsert(ctx, pinot.LineagePath(h.config.Name), lineage.Apply)
}

// varyUnits rewrites some segments' times in other units than package pinot writes.
func (c *cluster) varyUnits(ctx context.Context, h *half) error {
	units := []struct {
		name   string
		millis int64
	}{{"SECONDS", 1000}, {"HOURS", hour}, {"DAYS", 24 * hour}}
	for i, s := range h.segments {
		if i%4 != 0 || s.metadata.End == 0 {
			continue
		}
		unit := units[i%len(units)]
		path := pinot.SegmentsDir(h.config.Name) + "/" + helix.Path(s.metadata.Name)
		err := c.admin.Cluster().PropertyStore().Update(ctx, path, func(r *helix.Record) error {
			r.Simple["segment.time.unit"] = unit.name
			r.Simple["segment.start.time"] = strconv.FormatInt(s.metadata.Start/unit.millis, 10)
			r.Simple["segment.end.time"] = strconv.FormatInt(s.metadata.End/unit.millis, 10)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// place stores the added segments' metadata, then the ideal state, then the
// external view. Each is one write, so that our router, which sees every step,
// learns nothing that Pinot's does not.
func (c *cluster) place(ctx context.Context, h *half, added []segment) error {
	name, store := h.config.Name, c.admin.Cluster().Store()
	for _, s := range added {
		path := pinot.SegmentsDir(name) + "/" + helix.Path(s.metadata.Name)
		if err := c.admin.Cluster().PropertyStore().Upsert(ctx, path, s.metadata.Apply); err != nil {
			return err
		}
	}
	err := store.Update(ctx, helix.Path("IDEALSTATES/"+name), func(r *helix.Record) error {
		for _, s := range added {
			r.Maps[s.metadata.Name] = s.ideal
		}
		if h.boundary != 0 {
			r.Simple["HYBRID_TABLE_TIME_BOUNDARY"] = strconv.FormatInt(h.boundary, 10)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return store.Upsert(ctx, helix.Path("EXTERNALVIEW/"+name), func(r *helix.Record) error {
		clear(r.Maps)
		for _, s := range h.segments {
			if len(s.external) > 0 {
				r.Maps[s.metadata.Name] = s.external
			}
		}
		return nil
	})
}
