package differential

import "slices"

// These allowances are for Helix 1.3.2 and 1.4.3, where Strand does as 2.0.1 does.

// oldErrorDropped covers a CUSTOMIZED replica that Helix 1.4.3 has dropped for being in ERROR.
func (f finding) oldErrorDropped() bool {
	history := filter(slices.Concat(f.step.Java.Earlier, f.step.Java.Log), func(t Transition) bool {
		return t.Partition == f.Partition && t.Instance == f.Instance
	})
	if f.step.After.Helix != "1.4.3" || f.resource.Mode != Customized || len(history) == 0 {
		return false
	}
	last := history[len(history)-1]
	asOrdered := f.strandState() == f.orderedState() || f.strandState() == failed
	gone := f.javaState() == absent && last.From == failed && last.To == dropped
	return f.Check == CheckViews && gone && slices.Contains(f.named(), f.Instance) && asOrdered
}

func isEvacuating(in Instance) bool { return in.Operation == Evacuating }

// oldEvacuationFills covers a new CUSTOMIZED replica that Java makes on an evacuating instance.
func (f finding) oldEvacuationFills() bool {
	named := f.resource.Mode == Customized && slices.Contains(f.named(), f.Instance)
	refused := f.strandState() == absent && f.strand.before[f.Partition][f.Instance] == absent
	return f.step.After.oldHelix() && f.Check == CheckViews && isEvacuating(f.instance) && named && refused
}

// oldEvacuationFallsShort covers a FULL_AUTO partition that has all its replicas under
// Strand, and under Java has too few, or a leader on an evacuating instance.
func (f finding) oldEvacuationFallsShort() bool {
	cluster := f.step.After
	if !cluster.oldHelix() || f.Check != CheckCounts || !slices.ContainsFunc(cluster.Instances, isEvacuating) {
		return false
	}
	leaders := holding(f.java.after[f.Partition], f.resource.Model.top())
	leaderStays := slices.ContainsFunc(leaders, func(name string) bool { return isEvacuating(cluster.instance(name)) })
	complete := len(f.strand.placed(f.Partition)) == cluster.wanted(f.resource)
	return f.onlyJavaIsShort() || leaderStays && complete
}

// oldEvacuationIsNoOutage covers a maintenance that only Strand begins, because it counts
// evacuating instances as out of service, for as long as that maintenance lasts.
func (f finding) oldEvacuationIsNoOutage() bool {
	s := f.step
	java, strand := s.Java.After.Maintenance, s.Strand.After.Maintenance
	if !s.After.oldHelix() || f.Check != CheckMaintenance || s.After.MaxOffline == 0 || java+strand != "CONTROLLER" {
		return false
	}
	out := filter(s.After.Instances, func(in Instance) bool { return !in.inService() })
	down := filter(out, func(in Instance) bool { return !in.Live || !isEvacuating(in) })
	begins := java == "" && len(down) <= s.After.MaxOffline && len(out) > s.After.MaxOffline
	lasts := java == s.Java.Before.Maintenance && strand == s.Strand.Before.Maintenance
	mustEnd := s.After.AutoExit && len(out) < s.After.MaxOffline
	return begins || lasts && !mustEnd
}
