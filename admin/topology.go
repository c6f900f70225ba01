package admin

import (
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/roster"
	"github.com/strand/strand/internal/helix/rules"
)

// editClusterConfig changes the cluster's config, unless the instances do not fit its new topology.
func (t *txn) editClusterConfig(change func(*helix.Record) error) error {
	before, err := t.read(layout.ClusterConfigs.Child(t.cluster.Name()))
	if err != nil {
		return err
	}
	after := before.record.Clone()
	if err := change(after); err != nil {
		return t.plan.Abort(err)
	}
	if err := t.normalize(rules.ClusterConfig, before.record, after); err != nil {
		return err
	}
	if err := roster.NewCheck(t.cluster, t.plan).ChangeTopology(t.ctx, before.record, after); err != nil {
		return err
	}
	if err := t.write(before, after); err != nil {
		return err
	}
	return t.makeClusterDelayAct(before.record, after)
}
