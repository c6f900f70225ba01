package roster

import (
	"context"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/zk/zktxn"
)

// Update edits an instance's config under a [Check], in one versioned write, and in
// none if nothing differs. Edit may run several times.
func Update(ctx context.Context, cluster *core.Cluster, id string, edit func(*helix.Record) error) error {
	path := layout.InstanceConfigs.Child(id)
	if err := helix.CheckName(cluster.Name()); err != nil {
		return err
	}
	if err := core.CheckPath(string(path)); err != nil {
		return err
	}
	return zktxn.Run(ctx, cluster.Link(), func(plan *zktxn.Plan) error {
		check := NewCheck(cluster, plan.Session())
		before, err := check.read(ctx, path)
		if err != nil {
			return err
		}
		after := before.record.Clone()
		if err := edit(after); err != nil {
			return plan.Abort(err)
		}
		if err := check.Change(ctx, id, before.record, after); err != nil {
			return err
		}
		if after.Equal(before.record) {
			return nil
		}
		data, err := cluster.Codec().Encode(check.abs(path), after)
		if err != nil {
			return err
		}
		check.Guard(plan)
		plan.Add(zktxn.Set(check.abs(path), data, before.stat))
		return nil
	})
}
