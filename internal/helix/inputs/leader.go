package inputs

import (
	"time"

	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/offer"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/spectator"
)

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
