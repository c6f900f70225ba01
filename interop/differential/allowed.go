package differential

import "slices"

// An Allowance is a way in which Strand differs from Java on purpose.
// docs/differences.md gives the reason for each.
type Allowance struct {
	Name    string
	applies func(finding) bool
}

// Allowances lists every difference that does not fail a step.
var Allowances = []Allowance{
	{"empty-placement", finding.emptyPlacement},
	{"make-before-break", finding.makeBeforeBreak},
	{"customized-stays", finding.customizedStays},
	{"unknown-follows", finding.unknownFollows},
	{"unknown-keeps-idle", finding.unknownKeepsIdle},
	{"deleted-is-dropped", finding.deletedIsDropped},
	{"left-over", finding.leftOver},
	{"mirror-stays", finding.mirrorStays},
	{"mirror-takes-no-place", finding.mirrorTakesNoPlace},
	{"stale-bucket", finding.staleBucket},
	{"more-replicas-than-zones", finding.moreReplicasThanZones},
	{"no-replica-left-out", finding.noReplicaLeftOut},
	{"makes-room", finding.makesRoom},
	{"coarse-weights", finding.coarseWeights},
	{"evening-out", finding.eveningOut},
	{"only-copy-returns", finding.onlyCopyReturns},
	{"old-error-dropped", finding.oldErrorDropped},
	{"old-evacuation-fills", finding.oldEvacuationFills},
	{"old-evacuation-falls-short", finding.oldEvacuationFallsShort},
	{"old-evacuation-is-no-outage", finding.oldEvacuationIsNoOutage},
}

// allow returns the name of the first allowance that covers a difference.
func allow(s Step, d Difference) (string, bool) {
	r, _ := s.After.resource(d.Resource)
	f := finding{
		Difference: d,
		step:       s,
		resource:   r,
		instance:   s.After.instance(d.Instance),
		java:       newLayout(s.Event, s.Java, r),
		strand:     newLayout(s.Event, s.Strand, r),
	}
	for _, a := range Allowances {
		if a.applies(f) {
			return a.Name, true
		}
	}
	return "", false
}

// A finding is a difference, with what it takes to explain it. Its resource is the
// zero one if it concerns none, or one that was dropped.
type finding struct {
	Difference
	step         Step
	resource     Resource
	instance     Instance
	java, strand layout
}

func (f finding) javaState() string { return f.java.after[f.Partition][f.Instance] }

func (f finding) strandState() string { return f.strand.after[f.Partition][f.Instance] }

// returned reports whether the instance has just started, perhaps with replicas that no view showed.
func (f finding) returned() bool { return f.step.Kind == Start && f.step.Subject == f.Instance }

// held reports whether Strand's cluster may have had the replica before the event.
func (f finding) held() bool {
	return f.returned() || f.strand.before[f.Partition][f.Instance] != absent
}

// kept reports whether Strand still has a replica where Java has none.
func (f finding) kept() bool {
	return f.Check == CheckViews && f.javaState() == absent && f.strandState() != absent && f.held()
}

// mirrors reports whether the difference is that only Strand has a mirror.
func (f finding) mirrors() bool {
	follows := f.resource.Model.serves(f.strandState()) && !f.resource.Model.leads(f.strandState())
	return f.instance.Operation == SwappingIn && f.javaState() == absent && (follows || f.strandState() == offline)
}

// ofTwin returns the same finding, about the other instance of a swap.
func (f finding) ofTwin() finding {
	f.instance, _ = f.step.After.twin(f.instance)
	f.Instance = f.instance.Name
	return f
}

// named returns the instances that the partition's list or map names.
func (f finding) named() []string {
	if f.resource.Mode == Customized {
		return keysOf(f.resource.Maps[f.Partition])
	}
	return f.resource.Lists[f.Partition]
}

// orderedState is OFFLINE for a disabled replica, and otherwise its state in a CUSTOMIZED map.
// An UNKNOWN instance follows where the map has it lead.
func (f finding) orderedState() string {
	if f.strand.disabled(f.Partition, f.instance) {
		return offline
	}
	state := f.resource.Maps[f.Partition][f.Instance]
	if f.instance.Operation == Unknown && f.resource.Model.leads(state) {
		return f.resource.Model.follower()
	}
	return state
}

// emptyPlacement covers the replicas of a partition whose list or map is empty.
func (f finding) emptyPlacement() bool {
	if f.mirrors() && f.ofTwin().emptyPlacement() {
		return true
	}
	return f.kept() && f.resource.has(f.Partition) && len(f.named()) == 0
}

// makeBeforeBreak covers a replica that has lost its place, and stays because too
// few of those that have one serve. It covers that replica's mirror too.
func (f finding) makeBeforeBreak() bool {
	if f.instance.Operation == SwappingIn {
		return f.mirrors() && f.ofTwin().makeBeforeBreak()
	}
	serving := f.strand.serving(f.strand.after, f.Partition)
	if f.resource.Mode == FullAuto && !f.strand.pinned(f.Partition) {
		needed := f.resource.copies()
		if f.resource.Model.Everywhere {
			needed = f.step.After.wanted(f.resource)
		}
		fillsAPlace := len(serving) <= needed
		return f.Check == CheckStrays && f.held() && !f.strand.disabled(f.Partition, f.instance) && fillsAPlace
	}
	// No router uses a replica on an UNKNOWN instance, so it replaces none.
	placed := filter(serving, func(name string) bool {
		return slices.Contains(f.named(), name) && f.step.After.instance(name).Operation != Unknown
	})
	displaced := f.resource.Mode != Customized && f.resource.has(f.Partition) && !slices.Contains(f.named(), f.Instance)
	return f.kept() && displaced && len(placed) < len(f.named())
}

// customizedStays covers a replica that is as its map says, on an instance that is on
// its way out. Java drops it, or leaves it as it was if the partition has no other.
func (f finding) customizedStays() bool {
	named := f.resource.Mode == Customized && slices.Contains(f.named(), f.Instance)
	asOrdered := f.strandState() == f.orderedState() || f.strandState() == failed
	return f.Check == CheckViews && f.instance.leaving() && named && f.held() && asOrdered
}

// unknownKeepsIdle covers a replica of a disabled SEMI_AUTO resource on an UNKNOWN instance.
func (f finding) unknownKeepsIdle() bool {
	listed := f.resource.Mode == SemiAuto && slices.Contains(f.named(), f.Instance)
	return f.kept() && listed && f.instance.Operation == Unknown && f.resource.Disabled && f.strandState() == offline
}

// deletedIsDropped covers a replica of a deleted partition that Java leaves on an UNKNOWN
// instance, or in CUSTOMIZED where it is disabled.
func (f finding) deletedIsDropped() bool {
	deleted := !f.resource.has(f.Partition)
	ours := f.step.Strand.After.Views[f.Resource][f.Partition][f.Instance]
	disabled := f.resource.Mode == Customized && f.strand.disabled(f.Partition, f.instance)
	return f.Check == CheckViews && deleted && (f.instance.Operation == Unknown || disabled) && ours == absent
}

// leftOver covers a replica that an allowed difference has left in one cluster and not
// in the other, where neither controller has a reason to make it: it is to be OFFLINE,
// or it is CUSTOMIZED and its instance is on its way out.
func (f finding) leftOver() bool {
	inOne := f.javaState() == absent || f.strandState() == absent
	hasPlace := slices.Contains(f.named(), f.Instance) || f.resource.Disabled
	if f.Check != CheckViews || !inOne || !hasPlace {
		return false
	}
	isOffline := f.javaState() == offline || f.strandState() == offline
	idle := isOffline && f.orderedState() == offline
	leaving := f.resource.Mode == Customized && f.instance.leaving()
	r := replica{f.Partition, f.Instance}
	asBefore := (f.java.before.of(r) == absent) == (f.javaState() == absent) &&
		(f.strand.before.of(r) == absent) == (f.strandState() == absent)
	return (idle || leaving) && (asBefore || f.returned())
}

// unknownFollows covers who leads a partition whose list names an UNKNOWN instance,
// if Strand has the first others of the list lead. Java chooses either that instance
// or whichever other was loaded first.
func (f finding) unknownFollows() bool {
	model := f.resource.Model
	if f.Check != CheckViews || f.resource.Mode == Customized || model.Leaders == 0 {
		return false
	}
	states := f.strand.after[f.Partition]
	serving := filter(f.named(), func(name string) bool { return model.serves(states[name]) })
	known := filter(serving, func(name string) bool { return f.step.After.instance(name).Operation != Unknown })
	ought := slices.Contains(known[:min(model.Leaders, len(known))], f.Instance)
	bothServe := model.serves(f.javaState()) && model.serves(f.strandState())
	return len(known) < len(serving) && bothServe && model.leads(f.strandState()) == ought
}

// mirrorStays covers the replicas of an instance that is swapping in, while its
// twin is down or the cluster is in maintenance.
func (f finding) mirrorStays() bool {
	twin, _ := f.step.After.twin(f.instance)
	kept := f.kept() || f.Check == CheckMirrors && f.held()
	interrupted := !twin.Live || f.java.maintenance
	return kept && f.instance.Operation == SwappingIn && interrupted && !f.resource.Model.leads(f.strandState())
}

// mirrorTakesNoPlace covers a mirrored partition that Java leaves short of replicas.
func (f finding) mirrorTakesNoPlace() bool {
	mirrored := slices.ContainsFunc(keysOf(f.java.after[f.Partition]), func(name string) bool {
		return f.step.After.instance(name).Operation == SwappingIn
	})
	return mirrored && f.onlyJavaIsShort()
}

// onlyJavaIsShort reports whether the counts differ because Strand has all of a
// partition's replicas, and Java has not.
func (f finding) onlyJavaIsShort() bool {
	theirs, ours := len(f.java.placed(f.Partition)), len(f.strand.placed(f.Partition))
	return f.Check == CheckCounts && theirs < ours && ours == f.step.After.wanted(f.resource)
}

// staleBucket covers a view in buckets that is wrong under Java and right under Strand.
func (f finding) staleBucket() bool {
	reported := f.step.Strand.After.Reported[f.Resource][f.Partition][f.Instance]
	return f.Check == CheckReported && f.resource.Buckets && f.strandState() == reported
}

// moreReplicasThanZones covers a partition to which Strand gives all its replicas,
// and Java one for each zone.
func (f finding) moreReplicasThanZones() bool {
	return f.step.After.Zoned && len(f.java.placed(f.Partition)) == f.java.zones() && f.onlyJavaIsShort()
}

// noReplicaLeftOut covers a partition that Java's default strategy leaves short.
func (f finding) noReplicaLeftOut() bool {
	return !f.resource.Crush && !f.resource.WAGED && f.onlyJavaIsShort()
}

// makesRoom covers a partition that WAGED leaves short.
func (f finding) makesRoom() bool { return f.resource.WAGED && f.onlyJavaIsShort() }

// eveningOut covers more drops or demotions than Java's, if the excess is all in
// moves that the layout needed.
func (f finding) eveningOut() bool {
	switch f.Check {
	case CheckDrops:
		return len(slices.DeleteFunc(f.strand.drops(), f.strand.neededDrop)) <= len(f.java.drops())
	case CheckDemotions:
		return len(slices.DeleteFunc(f.strand.demotions(), f.strand.neededDemotion)) <= len(f.java.demotions())
	}
	return false
}

// onlyCopyReturns is eveningOut for the start of an instance, in a resource with one replica. It
// also covers the moves that make up for what the others give back to that instance.
func (f finding) onlyCopyReturns() bool {
	if f.step.Kind != Start || f.resource.Mode != FullAuto || f.strand.copies() != 1 {
		return false
	}
	var gaveBack []string
	for partition, states := range f.strand.after {
		if states[f.step.Subject] != absent {
			gaveBack = append(gaveBack, f.strand.serving(f.strand.before, partition)...)
		}
	}
	followsFromReturn := func(r replica) bool {
		return slices.ContainsFunc(f.strand.newcomers(r.partition, f.resource.Model.serves), func(name string) bool {
			return name == f.step.Subject || slices.Contains(gaveBack, name)
		})
	}
	switch f.Check {
	case CheckDrops:
		others := slices.DeleteFunc(f.strand.drops(), followsFromReturn)
		return len(slices.DeleteFunc(others, f.strand.neededDrop)) <= len(f.java.drops())
	case CheckDemotions:
		others := slices.DeleteFunc(f.strand.demotions(), followsFromReturn)
		return len(slices.DeleteFunc(others, f.strand.neededDemotion)) <= len(f.java.demotions())
	}
	return false
}
