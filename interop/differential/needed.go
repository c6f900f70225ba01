package differential

import "slices"

// neededDrop reports whether the layout would be worse had a replica stayed: its
// partition would have one too many or be in fewer zones, or the instances would
// be less evenly loaded.
func (l layout) neededDrop(r replica) bool {
	serving := l.serving(l.after, r.partition)
	if slices.Contains(serving, r.instance) {
		return false
	}
	if l.pinned(r.partition) {
		return !slices.Contains(l.Lists[r.partition], r.instance)
	}
	if len(l.survivors(r.partition)) > l.copies() {
		return len(serving) == l.copies()
	}
	return slices.ContainsFunc(l.newcomers(r.partition, l.Model.serves), func(successor string) bool {
		undone := append(filter(serving, func(name string) bool { return name != successor }), r.instance)
		spreads := l.cluster.zonesOf(undone) < l.cluster.zonesOf(serving)
		evens := l.evens(r.instance, successor, Model.holds)
		return spreads || evens && !l.exchanged(r.instance, successor, l.Model.serves)
	})
}

// neededDemotion reports whether a leader had to go with its replica, or the
// leaders would be less evenly spread had it stayed.
func (l layout) neededDemotion(r replica) bool {
	state := l.after[r.partition][r.instance]
	switch {
	case l.Model.leads(state):
		return false
	case !l.Model.serves(state):
		return l.neededDrop(r)
	case l.pinned(r.partition):
		return slices.Index(l.Lists[r.partition], r.instance) >= l.Model.Leaders
	case len(l.newcomers(r.partition, isFailed)) > 0 && !l.concernsAnother():
		return true // The move was cut short, so the layout that it aimed at cannot be seen.
	}
	return slices.ContainsFunc(l.newcomers(r.partition, l.Model.leads), func(successor string) bool {
		evens := l.evens(r.instance, successor, Model.leads)
		return evens && !l.exchanged(r.instance, successor, l.Model.leads)
	})
}

// evens reports whether the instances would be less even, in the replicas whose states count, if
// one went back from successor to instance. Where the resource would be as even either way,
// the sum of the FULL_AUTO resources decides.
func (l layout) evens(instance, successor string, counts func(Model, string) bool) bool {
	lead := func(r Resource) (more int) {
		for _, states := range l.views[r.Name] {
			if counts(r.Model, states[successor]) {
				more++
			}
			if counts(r.Model, states[instance]) {
				more--
			}
		}
		return more
	}
	own, sum := lead(l.Resource), 0
	for _, r := range l.cluster.Resources {
		if r.Mode == FullAuto {
			sum += lead(r)
		}
	}
	return own <= 0 || own == 1 && sum <= 0
}

// newcomers returns the instances whose replica of a partition has come to be in one of some states.
func (l layout) newcomers(partition string, in func(state string) bool) []string {
	return filter(keysOf(l.after[partition]), func(name string) bool {
		return in(l.after[partition][name]) && !in(l.before[partition][name])
	})
}

// exchanged reports whether some partition went back from successor to instance.
// Two such moves leave the loads as they were.
func (l layout) exchanged(instance, successor string, in func(state string) bool) bool {
	return slices.ContainsFunc(l.partitions(), func(partition string) bool {
		left := in(l.before[partition][successor]) && !in(l.after[partition][successor])
		free := l.mayStay(partition, successor) && !l.pinned(partition)
		return left && free && slices.Contains(l.newcomers(partition, in), instance)
	})
}

func isFailed(state string) bool { return state == failed }

// concernsAnother reports whether the event is about another resource, and so is no reason to move anything.
func (l layout) concernsAnother() bool {
	switch e := l.event; e.Kind {
	case PutResource, Pin, DropResource:
		return e.Subject != l.Name
	case SwitchPartitions:
		switched := slices.Concat(e.Before.instance(e.Subject).Off, e.After.instance(e.Subject).Off)
		return !slices.ContainsFunc(switched, l.has)
	}
	return false
}
