package inputs

import (
	"cmp"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/spectator"
)

// A participant discards a relay that is older than its expiry period. These stand in for a
// period that is missing or absurd, so that a partition never waits for good.
const (
	defaultRelayExpiry = 5 * time.Second // What Java's controller gives.
	longestRelayExpiry = time.Minute
)

// A relay is a promotion that a Java controller has put inside a demotion, its carrier.
//
// It is pending from when the carrier is seen until it is seen to arrive. That the carrier
// has gone proves nothing: a snapshot may show the deletion before the posting, since queues
// are read apart, and an instance that has just been lost may have posted it first. So the
// relay then stays pending for one expiry period, after which its target would discard it.
type relay struct {
	message.Message
	expiry  time.Duration
	carried bool      // Whether its carrier is in a live session's queue.
	arrived bool      // Whether its target has had it.
	lapses  time.Time // Zero until the carrier is found to have gone.
}

// relays holds relays by resource and id.
type relays map[string]map[string]*relay

// add returns the relays inside a message, and begins to follow those that are new.
func (rs relays) add(carrier *helix.Record) []*relay {
	var inside []*relay
	for _, record := range message.Relays(carrier) {
		m := message.Parse(record)
		if helix.CheckName(m.Resource) != nil {
			continue
		}
		if rs[m.Resource] == nil {
			rs[m.Resource] = map[string]*relay{}
		}
		if rs[m.Resource][m.ID] == nil {
			expiry := cmp.Or(message.Duration(record, message.FieldExpiry), defaultRelayExpiry)
			rs[m.Resource][m.ID] = &relay{Message: m, expiry: min(expiry, longestRelayExpiry)}
		}
		inside = append(inside, rs[m.Resource][m.ID])
	}
	return inside
}

// ExpectRelays takes in the relays of a snapshot that is older than any given to Update.
//
// A new leader calls it before it first syncs. A carrier that this snapshot lacks was deleted
// before the sync, so the synced snapshot has its relay. One that is deleted later is known
// from here, though the synced snapshot may show neither it nor its relay.
func (qs *Queues) ExpectRelays(snap *spectator.Snapshot) {
	for instance := range snap.LiveInstances().All() {
		for _, record := range snap.Messages(instance).All() {
			qs.relays.add(record)
		}
	}
}

// FollowRelays notes which relays have arrived or lapsed, once every queue is up to date
// with the snapshot. It returns the resources whose pending messages have changed.
func (qs *Queues) FollowRelays(snap *spectator.Snapshot, now time.Time) map[string]bool {
	touched := map[string]bool{}
	for resource, byID := range qs.relays {
		for id, r := range byID {
			if !r.arrived && r.showsIn(snap) {
				r.arrived = true
				touched[resource] = true
			}
			switch {
			case r.carried:
				// Even one that has arrived is kept, or it would be new if its carrier were read again.
				r.lapses = time.Time{}
			case r.arrived:
				delete(byID, id)
			case r.lapses.IsZero():
				r.lapses = now.Add(r.expiry)
				touched[resource] = true
			case !r.lapses.After(now):
				delete(byID, id)
				touched[resource] = true
			}
		}
		if len(byID) == 0 {
			delete(qs.relays, resource)
		}
	}
	return touched
}

// showsIn reports whether the relay is in its target's queue, or has been carried out.
func (r *relay) showsIn(snap *spectator.Snapshot) bool {
	if _, err := snap.Messages(r.Target).Get(r.ID); err == nil {
		return true
	}
	states, err := snap.CurrentStates(r.Target).Get(r.Resource)
	return err == nil && states.State(r.Partition) == r.To
}

// pendingRelays returns a resource's relays that their targets may yet act on.
func (qs *Queues) pendingRelays(resource string) []planner.Pending {
	var pending []planner.Pending
	for _, r := range qs.relays[resource] {
		target := qs.byInstance[r.Target]
		if r.arrived || target == nil || !target.accepts(&r.Message) {
			continue
		}
		pending = append(pending, planner.Pending{
			Replica: planner.Replica{Instance: r.Target, Partition: r.Partition},
			Hop:     helix.Hop{From: r.From, To: r.To},
			Kind:    planner.Transition,
			ID:      r.ID,
			Relayed: true,
			Lapses:  r.lapses,
		})
	}
	return pending
}
