package config

import (
	"context"

	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/participant/internal/session"
)

// spellCapacity is the edit that gives the keys of the instance's capacity the cluster's letter
// case. A key that the cluster does not have bars nobody, since it may be about to get it.
func (k *Keeper) spellCapacity(ctx context.Context) instanceconfig.Edit {
	return func(r *helix.Record) error {
		if len(r.Maps[field.Capacity]) == 0 {
			return nil
		}
		config, err := k.session.Store.Get(ctx, layout.ClusterConfigs.Child(k.session.Cluster.Name()))
		if session.IsAny(err, helix.ErrBadRecord, helix.ErrDenied) {
			return nil
		}
		if err != nil {
			return err
		}
		cluster, _ := rules.ParseCluster(config) // What it passes over has no bearing on the keys.
		// It fails only where the cluster's spelling is stored too. The other is then among the unread.
		_ = cluster.Capacities.SpellKeys(rules.InstanceConfig, &helix.Record{}, r)
		for _, unread := range cluster.Capacities.UnreadCapacities(instanceconfig.Parse(r)) {
			k.session.Log.Warn("joining with a capacity that has no effect yet", zap.String("why", unread.Detail()))
		}
		return nil
	}
}
