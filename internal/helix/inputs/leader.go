package inputs

import (
	"time"

	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/history"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/offer"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/spectator"
)

// ForeignLeader reports whether a controller leads that does not plan by our rules.
func ForeignLeader(snap *spectator.Snapshot) bool {
	leader, err := snap.Leader()
	if err != nil {
		return !isMissing(err)
	}
	return leader.Field(field.Placement) != rules.Placement
}

// PlansAsWeDo reports whether the controller that is to act next plans by our rules. With
// no leader, that is taken to be one like the last. The snapshot needs the leaders' history.
func PlansAsWeDo(snap *spectator.Snapshot) bool {
	if _, err := snap.Leader(); !isMissing(err) {
		return !ForeignLeader(snap)
	}
	terms, err := snap.Record(layout.ControllerHistory)
	if err != nil {
		return isMissing(err)
	}
	return history.HoldersKept(terms)
}

// Elected returns when the leader was, by ZooKeeper's clock, or with none the zero time.
// A leader that offers its lead makes its node anew each time, which is no election.
func Elected(snap *spectator.Snapshot) time.Time {
	leader, leaderErr := snap.Leader()
	offers, offersErr := snap.Record(layout.Offer)
	if leaderErr == nil && offersErr == nil && offers.Simple[field.Session] == leader.Session() {
		if elected, known := offer.Elected(rules.FieldsOf(offers.Simple)); known {
			return elected
		}
	}
	_, name := core.Split(string(layout.Leader))
	return snap.Records(layout.Controller).Stat(name).Created
}
