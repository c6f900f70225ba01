package diagnose

import (
	"github.com/strand/strand/internal/helix/inputs"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/spectator"
)

// examineJavaNeeds reports what waits for Java's controller while Strand's leads, or none
// does. It is one problem, since a workflow may have thousands of jobs.
func (r *Report) examineJavaNeeds(snap *spectator.Snapshot) {
	leader, err := snap.Leader()
	strandLeads := err == nil && !rules.IsJavaLeader(leader.Field)
	if !strandLeads && !absent(err) {
		return
	}
	var cases Cases
	affected := map[string]bool{}
	for _, need := range inputs.NeedsJava(snap) {
		cases.note(need.Reason)
		affected[need.Resource] = true
	}
	if cases.Count == 0 {
		return
	}
	const summary = "the cluster needs a Java controller, and none has taken the lead"
	r.add(Problem{Severity: Critical, Kind: NeedsJava, Cases: cases, Summary: summary})
	for i, resource := range r.Resources {
		if affected[resource.Name] {
			r.Resources[i].Health = Critical
		}
	}
}
