package tenant

import (
	"context"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/spectator"
)

// AwaitUnlisted returns once the external view from which clients pick their brokers
// has an instance ONLINE for no table.
func AwaitUnlisted(ctx context.Context, cluster *helix.Cluster, instance string) error {
	listener := spectator.New(cluster).Listen(spectator.ExternalViews(pinot.BrokerResource))
	defer listener.Close()
	if err := listener.Start(ctx); err != nil {
		return err
	}
	if _, err := listener.Sync(ctx); err != nil {
		return err
	}
	for snap := range listener.Watch(ctx) {
		view, _ := snap.ExternalViews().Get(pinot.BrokerResource) // Clients find nobody in one that is nil.
		if !lists(view, instance) {
			return nil
		}
	}
	return context.Cause(ctx)
}

func lists(view *helix.View, instance string) bool {
	for _, brokers := range view.All() {
		if brokers.State(instance) == helix.Online {
			return true
		}
	}
	return false
}
