package differential

import (
	"cmp"
	"fmt"
	"slices"
)

// A layout is one run's placement of a FULL_AUTO resource, before and after an event.
//
// Its rules say what Java's controller does with any placement. They apply where
// the two runs cannot be compared directly, because what should happen depends on
// where the replicas were.
type layout struct {
	Resource
	event         Event
	cluster       Cluster
	before, after View
	views         map[string]View // Of all resources, after the event.
	log           []Transition
	maintenance   bool
}

func newLayout(e Event, run Run, r Resource) layout {
	return layout{
		Resource:    r,
		event:       e,
		cluster:     e.After,
		before:      run.Before.Views[r.Name],
		after:       run.After.Views[r.Name],
		views:       run.After.Views,
		log:         run.logOf(r.Name),
		maintenance: run.After.Maintenance != "",
	}
}

// breaches applies every rule.
func (l layout) breaches() []Difference {
	found := l.passedLimits()
	for _, partition := range l.partitions() {
		found = slices.Concat(found,
			l.wrongCount(partition), l.wrongLeaders(partition), l.crowdedZones(partition), l.strays(partition),
			l.wrongMirrors(partition), l.needlessCopies(partition), l.dips(partition))
	}
	return found
}

func (l layout) breach(check Check, partition, instance, format string, values ...any) []Difference {
	return []Difference{{check, l.Name, partition, instance, fmt.Sprintf(format, values...)}}
}

// serving returns the instances on which a partition serves, but for mirrors.
func (l layout) serving(view View, partition string) []string {
	return filter(holding(view[partition], l.Model.Serving...), func(name string) bool {
		return l.cluster.instance(name).Operation != SwappingIn
	})
}

// mayStay reports whether nothing obliges the controller to take a replica down.
func (l layout) mayStay(partition, instance string) bool {
	in := l.cluster.instance(instance)
	return l.mayRunOn(in) && !l.disabled(partition, in) && l.has(partition)
}

// disabled reports whether the resource, the instance or the partition on it is.
func (l layout) disabled(partition string, in Instance) bool {
	return l.Disabled || in.Operation.disables() || slices.Contains(in.Off, partition)
}

// survivors returns the replicas that served before the event, and may stay.
func (l layout) survivors(partition string) []string {
	return filter(l.serving(l.before, partition), func(name string) bool { return l.mayStay(partition, name) })
}

// placed returns the replicas that serve after the event, and may stay.
func (l layout) placed(partition string) []string {
	return filter(l.serving(l.after, partition), func(name string) bool { return l.mayStay(partition, name) })
}

// blocked counts the eligible instances on which a partition is disabled or in
// ERROR. Each may take up one of its places.
func (l layout) blocked(partition string) int {
	return len(filter(l.cluster.eligible(l.Resource), func(in Instance) bool {
		return slices.Contains(in.Off, partition) || l.after[partition][in.Name] == failed
	}))
}

func (l layout) pinned(partition string) bool { return len(l.Lists[partition]) > 0 }

// cramped reports whether the resource's limit leaves no room for all its replicas.
func (l layout) cramped() bool {
	return l.Limit > 0 && l.Partitions*l.cluster.wanted(l.Resource) > l.Limit*len(l.cluster.eligible(l.Resource))
}

// halted reports whether so many partitions of a view are in ERROR that balancing stops.
func (l layout) halted(view View) bool { return view.failures() > cmp.Or(l.cluster.ErrorThreshold, 1) }

// free reports whether the controller is free to give a partition all its replicas,
// and to choose where. Its counts then do not depend on where they were.
func (l layout) free(partition string) bool {
	held := l.maintenance || l.cluster.waiting(l.Resource) || l.halted(l.after) || l.cramped()
	return !held && !l.pinned(partition) && l.blocked(partition) == 0 && len(holding(l.after[partition], failed)) == 0
}

// fewest is the least number of serving replicas that a partition may settle with.
func (l layout) fewest(partition string) int {
	wanted := l.cluster.wanted(l.Resource)
	switch {
	case l.Disabled || l.cramped() || l.pinned(partition):
		return 0
	case l.maintenance:
		return min(wanted, len(l.survivors(partition)))
	case l.cluster.waiting(l.Resource) || l.halted(l.after):
		wanted = min(wanted, l.minActive())
	}
	return wanted - l.blocked(partition)
}

func (l layout) wrongCount(partition string) []Difference {
	count := len(l.serving(l.after, partition))
	if fewest := l.fewest(partition); count < fewest {
		return l.breach(CheckCounts, partition, "", "%d replicas serve, and at least %d should", count, fewest)
	}
	// A move that maintenance or an error has cut short leaves a replica over.
	mayExceed := l.maintenance || l.after.failures() > 0 || l.Model.Everywhere || l.pinned(partition)
	if count > l.copies() && !mayExceed {
		return l.breach(CheckCounts, partition, "", "%d replicas serve, and at most %d should", count, l.copies())
	}
	return nil
}

func (l layout) wrongLeaders(partition string) []Difference {
	able := l.placed(partition)
	leaders := holding(l.after[partition], l.Model.top())
	if l.Model.Leaders > 0 && len(leaders) < min(l.Model.Leaders, len(able)) {
		return l.breach(CheckLeaders, partition, "", "%v lead, and %v could", leaders, able)
	}
	return nil
}

// zonesOf counts the zones that the instances are in, or returns 0 if the cluster has none.
func (c Cluster) zonesOf(instances []string) int {
	zones := map[string]bool{}
	for _, name := range instances {
		if c.Zoned {
			zones[c.instance(name).Zone] = true
		}
	}
	return len(zones)
}

// zones counts those in which the resource may run.
func (l layout) zones() int {
	var names []string
	for _, in := range l.cluster.eligible(l.Resource) {
		names = append(names, in.Name)
	}
	return l.cluster.zonesOf(names)
}

func (l layout) crowdedZones(partition string) []Difference {
	serving := l.placed(partition)
	used, possible := l.cluster.zonesOf(serving), min(len(serving), l.zones())
	if l.free(partition) && used < possible {
		return l.breach(CheckZones, partition, "", "is in %d zones, and could be in %d", used, possible)
	}
	return nil
}

// load counts the partitions that are in one of the given states on an instance.
func (l layout) load(instance string, states ...string) int {
	return len(filter(l.partitions(), func(partition string) bool {
		return slices.Contains(states, l.after[partition][instance])
	}))
}

func (l layout) passedLimits() []Difference {
	var found []Difference
	for _, in := range l.cluster.Instances {
		load := l.load(in.Name, l.Model.Serving...)
		if l.Limit > 0 && load > l.Limit && !l.maintenance && l.after.failures() == 0 {
			found = append(found, l.breach(CheckLimits, "", in.Name, "serves %d, with a limit of %d", load, l.Limit)...)
		}
	}
	return found
}

// strays returns the replicas that serve where they should not. Nothing holds up
// disabling, but maintenance and errors may hold up a move.
func (l layout) strays(partition string) []Difference {
	var found []Difference
	for _, name := range l.serving(l.after, partition) {
		in := l.cluster.instance(name)
		heldUp := l.maintenance || l.after.failures() > 0 || l.pinned(partition)
		if l.disabled(partition, in) || !l.mayRunOn(in) && !heldUp {
			found = append(found, l.breach(CheckStrays, partition, name, "is %s", l.after[partition][name])...)
		}
	}
	return found
}

// wrongMirrors expects an instance that is swapping in to follow wherever its twin serves.
func (l layout) wrongMirrors(partition string) []Difference {
	for _, in := range l.cluster.Instances {
		if in.Operation != SwappingIn || !in.Live || l.maintenance || l.after.failures() > 0 {
			continue
		}
		twin, _ := l.cluster.twin(in)
		original, mirror := l.after[partition][twin.Name], l.after[partition][in.Name]
		if l.Model.serves(original) != l.Model.serves(mirror) || l.Model.leads(mirror) {
			return l.breach(CheckMirrors, partition, in.Name, "is %q, and its twin %q", mirror, original)
		}
	}
	return nil
}

// needlessCopies returns the new replicas that maintenance, a delay or errors should have put off.
func (l layout) needlessCopies(partition string) []Difference {
	reason := l.reasonToWait(partition)
	if reason == "" || l.pinned(partition) {
		return nil
	}
	var found []Difference
	for _, t := range l.log {
		loads := t.Partition == partition && t.From == offline && t.To != dropped
		isNew := loads && l.before[partition][t.Instance] == absent
		// An instance that starts brings back replicas that no view showed.
		returned := l.event.Kind == Start && l.event.Subject == t.Instance
		mirrors := l.cluster.instance(t.Instance).Operation == SwappingIn
		if isNew && !returned && !mirrors {
			found = append(found, l.breach(CheckCopies, partition, t.Instance, "was made %s", reason)...)
		}
	}
	return found
}

// reasonToWait says why a partition should get no new replica, or returns "".
func (l layout) reasonToWait(partition string) string {
	was, is := l.event.Before.instance(l.event.Subject), l.cluster.instance(l.event.Subject)
	wentOut := was.inService() && !is.inService() && is.Operation.assignable()
	// Java waits for nobody unless the minimum is below REPLICAS.
	mayWait := l.minActive() < l.Replicas && !l.Model.Everywhere
	enough := mayWait && len(l.survivors(partition)) >= l.minActive()
	complete := len(l.survivors(partition)) >= l.copies() && !l.Model.Everywhere
	// An error that goes away, if only for a moment, may lift the halt.
	mended := !l.halted(l.after) || slices.ContainsFunc(l.log, func(t Transition) bool { return t.From == failed })
	// A new controller places afresh.
	sameController := l.event.Manner != MidFlight
	switch {
	case l.maintenance:
		return "in maintenance"
	case enough && wentOut && l.cluster.delays(l.Resource) && sameController:
		return "within the delay"
	case complete && l.halted(l.before) && !mended:
		return "while errors halt balancing"
	}
	return ""
}

// dips finds a replica that was taken down before its replacement served. At no
// moment may fewer serve than the least of: those that survived the event, those
// that serve in the end, and the resource's minimum.
func (l layout) dips(partition string) []Difference {
	if l.event.Manner == MidFlight {
		return nil // The other kind of controller may have caused it.
	}
	stays := func(name string) bool { return l.mayStay(partition, name) }
	count := len(l.survivors(partition))
	floor := min(count, len(l.placed(partition)), l.minActive())
	log := filter(l.log, func(t Transition) bool { return t.Partition == partition && stays(t.Instance) })
	for _, s := range shifts(log, l.Model.serves) {
		if s.enters {
			count++
			continue
		}
		count--
		if count < floor {
			return l.breach(CheckDips, partition, s.by.Instance, "left %d serving, and %d should", count, floor)
		}
	}
	return nil
}
