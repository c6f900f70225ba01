package inputs

import (
	"time"

	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/spectator"
)

// Led returns the replicas that led when their instance's last session ended, with the
// time of their promotion. It decodes whole current states, so it looks only at those with
// a replica that has yet to be loaded, of a partition for which the record cannot speak.
func Led(snap *spectator.Snapshot, c *planner.Cluster, r *planner.Resource) map[planner.Replica]time.Time {
	if !planner.Remembers(c, r) {
		return nil
	}
	led := map[planner.Replica]time.Time{}
	for name := range r.States {
		instance := c.Instances[name]
		if !instance.Live() || !hasUnvouched(r, name) {
			continue
		}
		record, err := snap.Record(layout.Sessions(name).Child(instance.Session, r.Name))
		if err != nil {
			continue // The states were read from the same bytes.
		}
		for partition, entry := range record.Maps {
			if promoted, ok := rules.LedSince(entry); ok {
				led[planner.Replica{Instance: name, Partition: partition}] = promoted
			}
		}
	}
	return led
}

func hasUnvouched(r *planner.Resource, instance string) bool {
	for partition, state := range r.States[instance].All() {
		if state == r.Model.Initial() && !r.Vouches(partition) {
			return true
		}
	}
	return false
}
