package inputs

import (
	"maps"
	"slices"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/spectator"
)

// PastOfLost returns what a lost instance reported of a resource, from a snapshot that
// has its [spectator.Sessions]. A session's current states stay in ZooKeeper until the
// next one carries them over, so every reader finds the same answer. What cannot be
// read counts as not held.
//
// Created is when the resource's ideal state was. An earlier report is of another
// resource of that name, which was dropped while the instance was away.
func PastOfLost(snap *spectator.Snapshot, instance string, r *planner.Resource, created time.Time) planner.Past {
	dir := layout.Sessions(instance)
	var sessions []spectator.Set[*helix.Record]
	for _, session := range snap.Records(dir).Names() {
		sessions = append(sessions, snap.Records(dir.Child(session)))
	}
	slices.SortStableFunc(sessions, func(a, b spectator.Set[*helix.Record]) int {
		return a.Stat(r.Name).Modified.Compare(b.Stat(r.Name).Modified)
	})

	held := helix.NewRecord(r.Name)
	for _, session := range sessions {
		state, err := session.Get(r.Name)
		if err == nil && !session.Stat(r.Name).Modified.Before(created) {
			maps.Copy(held.Maps, state.Maps)
		}
	}
	return planner.Past{LastHeld: helix.NewCurrentState(held), Promoted: promotions(held, r.Model)}
}

// Pasts returns what a resource's plan needs to know of the instances' earlier sessions.
// OfLost gives a lost instance's, by [PastOfLost]. Its error is returned as it is.
func (rd *Reader) Pasts(
	snap *spectator.Snapshot,
	c *planner.Cluster,
	r *planner.Resource,
	ofLost func(instance string) (planner.Past, error),
) (map[string]planner.Past, error) {
	remembers := planner.Remembers(c, r)
	kept := rd.of(r.Name)
	if remembers || r.Ideal == nil {
		kept.gaps = kept.gaps.next(r)
	} else {
		kept.gaps = gaps{}
	}
	pasts := pastsOfLive(snap, c, r, kept.gaps.idle)
	for _, instance := range planner.Missed(c, r, kept.gaps.listed.found) {
		past, err := ofLost(instance)
		if err != nil {
			return nil, err
		}
		pasts[instance] = past
	}
	return pasts, nil
}

// HeldByLost returns the states that the lost instances reported when they went, by
// partition and instance.
func HeldByLost(snap *spectator.Snapshot, c *planner.Cluster, r *planner.Resource) map[string]map[string]string {
	held := map[string]map[string]string{}
	if r.Ideal == nil || r.Model == nil {
		return held
	}
	created := snap.IdealStates().Stat(r.Name).Created
	for _, instance := range c.Names {
		if c.Instances[instance].Live() {
			continue
		}
		for partition, state := range PastOfLost(snap, instance, r, created).LastHeld.All() {
			if held[partition] == nil {
				held[partition] = map[string]string{}
			}
			held[partition][instance] = state
		}
	}
	return held
}

// PastsIn is [Reader.Pasts] from a snapshot that has every instance's [spectator.Sessions].
func PastsIn(snap *spectator.Snapshot, c *planner.Cluster, r *planner.Resource) map[string]planner.Past {
	created := snap.IdealStates().Stat(r.Name).Created
	ofLost := func(instance string) (planner.Past, error) { return PastOfLost(snap, instance, r, created), nil }
	pasts, _ := NewReader().Pasts(snap, c, r, ofLost) // Only ofLost could fail.
	return pasts
}

// pastsOfLive has to decode whole current states, so it looks only at those that a plan needs.
func pastsOfLive(
	snap *spectator.Snapshot,
	c *planner.Cluster,
	r *planner.Resource,
	needed map[string]gap,
) map[string]planner.Past {
	pasts := map[string]planner.Past{}
	for name := range r.States {
		instance := c.Instances[name]
		if !instance.Live() || !needed[name].found {
			continue
		}
		// The states were read from the same bytes, so this does not fail.
		if record, err := snap.Record(layout.Sessions(name).Child(instance.Session, r.Name)); err == nil {
			pasts[name] = planner.Past{Promoted: promotions(record, r.Model), Testimony: testimony(record)}
		}
	}
	return pasts
}

func promotions(states *helix.Record, definition *helix.StateModel) map[string]time.Time {
	model := rules.NewModel(definition)
	promoted := map[string]time.Time{}
	for partition, entry := range states.Maps {
		if at, led := model.Promoted(entry); led {
			promoted[partition] = at
		}
	}
	return promoted
}

func testimony(states *helix.Record) map[string]holders.Testimony {
	byPartition := map[string]holders.Testimony{}
	for partition, entry := range states.Maps {
		if said := holders.TestimonyIn(entry); said != (holders.Testimony{}) {
			byPartition[partition] = said
		}
	}
	return byPartition
}

// Unlisted reports whether a live instance has copies of a resource that the dump lacked, from
// which the cluster was restored.
func Unlisted(snap *spectator.Snapshot, resource string) bool {
	for instance := range snap.Holders(resource) {
		session, _ := Session(snap, instance) // What cannot be read says nothing.
		record, err := snap.Record(layout.Sessions(instance).Child(session, resource))
		if err != nil {
			continue
		}
		for _, said := range testimony(record) {
			if said.Unlisted {
				return true
			}
		}
	}
	return false
}
