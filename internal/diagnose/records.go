package diagnose

import (
	"iter"

	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/inputs"
	"github.com/strand/strand/spectator"
)

func (r *Report) examineRecords(snap *spectator.Snapshot) {
	sets := []iter.Seq2[string, error]{
		snap.IdealStates().Errors(), snap.ExternalViews().Errors(), snap.StateModels().Errors(),
		snap.InstanceConfigs().Errors(), snap.LiveInstances().Errors(),
	}
	for _, id := range snap.LiveInstances().Names() {
		sets = append(sets, snap.CurrentStates(id).Errors(), snap.Messages(id).Errors())
	}
	var bad Cases
	note := func(err error) {
		if err != nil && !absent(err) {
			bad.note(err.Error())
		}
	}
	_, err := snap.Leader()
	note(err)
	_, err = snap.ClusterConfig()
	note(err)
	for _, resource := range snap.Records(holders.Dir).Names() {
		_, err := inputs.Holders(snap, resource)
		note(err)
	}
	for _, set := range sets {
		for _, err := range set {
			note(err)
		}
	}
	if bad.Count > 0 {
		r.add(Problem{Severity: Warning, Kind: Unreadable, Cases: bad, Summary: bad.of("record") + " cannot be read"})
	}
}
