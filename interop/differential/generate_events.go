package differential

import "slices"

// A move changes the generator's cluster, and returns the kind of event and its
// subject. It returns no kind, and changes nothing, if the cluster offers no chance for it.
type move func(*generator) (Kind, string)

// moves lists each move as often as it should be drawn.
var moves = slices.Concat(
	slices.Repeat([]move{(*generator).start, (*generator).restore, (*generator).advanceSwap}, 5),
	slices.Repeat([]move{(*generator).stop, (*generator).operate, (*generator).editResource}, 4),
	slices.Repeat([]move{(*generator).reset, (*generator).exitMaintenance}, 3),
	slices.Repeat([]move{(*generator).handOver, (*generator).switchPartitions, (*generator).beginSwap}, 2),
	[]move{
		(*generator).add, (*generator).retag, (*generator).addResource, (*generator).dropResource,
		(*generator).pin, (*generator).switchDelay, (*generator).enterMaintenance,
	},
)

func (g *generator) nextEvent() (Event, bool) {
	e := Event{Before: g.cluster}
	g.cluster = g.cluster.clone()
	e.Kind, e.Subject = pick(g, g.moves...)(g)
	e.After = g.cluster
	if stallsJava(e) || !e.After.roomy() {
		g.cluster = e.Before
		return e, false
	}
	switch e.Kind {
	case Start, Stop, Operate, PutResource, FinishSwap:
		e.Manner = pick(g, Plainly, Plainly, Plainly, Plainly, Plainly, Plainly, MidFlight, Paused)
	}
	return e, e.Kind != ""
}

// stallsJava reports whether an event would make every later pass of Java's
// controller fail, which would leave nothing to compare with.
func stallsJava(e Event) bool {
	swapping := slices.ContainsFunc(e.After.Instances, func(in Instance) bool { return in.Operation == SwappingIn })
	return slices.ContainsFunc(e.After.Resources, func(r Resource) bool {
		was, _ := e.Before.resource(r.Name)
		shrinks := e.After.oldHelix() && r.Partitions < was.Partitions
		homeless := swapping && len(e.After.eligible(r)) == 0
		return r.Mode == FullAuto && (shrinks || homeless)
	})
}

// someInstance returns a random instance that passes a test, to be changed in place, or nil.
func (g *generator) someInstance(test func(Instance) bool) *Instance {
	return some(g, g.cluster.Instances, test)
}

func (g *generator) someResource(test func(Resource) bool) *Resource {
	return some(g, g.cluster.Resources, test)
}

func some[T any](g *generator, all []T, test func(T) bool) *T {
	for _, i := range g.random.Perm(len(all)) {
		if test(all[i]) {
			return &all[i]
		}
	}
	return nil
}

// canSpare reports whether another instance may go out of service.
func (g *generator) canSpare() bool { return len(filter(g.cluster.Instances, Instance.inService)) > 2 }

// single reports whether an instance has no part in a swap. Java's admin refuses
// most operations on one that has.
func (g *generator) single(in Instance) bool {
	_, paired := g.cluster.twin(in)
	return !paired
}

func (g *generator) add() (Kind, string) {
	if len(g.cluster.Instances) == maxInstances {
		return "", ""
	}
	in := g.newInstance()
	g.cluster.Instances = append(g.cluster.Instances, in)
	return Add, in.Name
}

func (g *generator) start() (Kind, string) {
	in := g.someInstance(func(in Instance) bool { return !in.Live })
	if in == nil {
		return "", ""
	}
	in.Live = true
	if g.oneIn(3) {
		for _, r := range sample(g, g.cluster.Resources, 3) {
			failing := sample(g, r.partitions(), g.between(1, r.Partitions))
			// After a reset by Java's admin, a replica in a bucket no longer reports its true state.
			if !r.Buckets {
				in.Failing = append(in.Failing, failing...)
			}
		}
		slices.Sort(in.Failing)
	}
	return Start, in.Name
}

func (g *generator) stop() (Kind, string) {
	in := g.someInstance(func(in Instance) bool { return in.Live })
	if !g.canSpare() {
		return "", ""
	}
	in.Live = false
	in.Failing = nil
	return Stop, in.Name
}

func (g *generator) reset() (Kind, string) {
	in := g.someInstance(func(in Instance) bool { return len(in.Failing) > 0 })
	if in == nil {
		return "", ""
	}
	in.Failing = nil
	return Reset, in.Name
}

func (g *generator) operate() (Kind, string) {
	in := g.someInstance(func(in Instance) bool { return in.Operation == Enabled && g.single(in) })
	if in == nil || !g.canSpare() {
		return "", ""
	}
	in.Operation = pick(g, SwitchedOff, Evacuating)
	if !g.cluster.oldHelix() {
		in.Operation = pick(g, SwitchedOff, Disabled, Evacuating, Evacuating, Unknown)
	}
	return Operate, in.Name
}

func (g *generator) restore() (Kind, string) {
	in := g.someInstance(func(in Instance) bool { return in.Operation != Enabled && g.single(in) })
	if in == nil {
		return "", ""
	}
	in.Operation = Enabled
	return Operate, in.Name
}

// retag leaves the first two instances their tag, so that a tagged resource has somewhere to go.
func (g *generator) retag() (Kind, string) {
	in := some(g, g.cluster.Instances[2:], g.single)
	if in == nil {
		return "", ""
	}
	in.Tagged = !in.Tagged
	return Retag, in.Name
}

func (g *generator) beginSwap() (Kind, string) {
	swapped := slices.ContainsFunc(g.cluster.Instances, func(in Instance) bool { return !g.single(in) })
	if swapped || !g.cluster.Zoned || g.cluster.oldHelix() || len(g.cluster.Instances) == maxInstances {
		return "", ""
	}
	old := g.someInstance(Instance.inService)
	in := g.newInstance()
	in.Zone, in.Host, in.Tagged = old.Zone, old.Host, old.Tagged
	in.Operation = SwappingIn
	g.cluster.Instances = append(g.cluster.Instances, in)
	return Add, in.Name
}

// advanceSwap starts the new instance, and then finishes the swap or calls it off.
func (g *generator) advanceSwap() (Kind, string) {
	in := g.someInstance(func(in Instance) bool { return in.Operation == SwappingIn })
	switch {
	case in == nil:
		return "", ""
	case !in.Live:
		in.Live = true
		return Start, in.Name
	case g.oneIn(5):
		in.Operation = Unknown
		return Operate, in.Name
	}
	old := g.someInstance(func(old Instance) bool { return old.Host == in.Host && old.Name != in.Name })
	in.Operation, in.Off = old.Operation, old.Off
	old.Operation = Unknown
	return FinishSwap, in.Name
}

// switchPartitions disables some partitions of one resource on an instance, or enables those that are.
func (g *generator) switchPartitions() (Kind, string) {
	in := g.someInstance(func(in Instance) bool { return len(in.Off) > 0 })
	if in != nil {
		in.Off = nil
		return SwitchPartitions, in.Name
	}
	in = g.someInstance(g.single)
	r := pick(g, g.cluster.Resources...)
	in.Off = sample(g, r.partitions(), 2)
	return SwitchPartitions, in.Name
}

func (g *generator) addResource() (Kind, string) {
	if len(g.cluster.Resources) == maxResources {
		return "", ""
	}
	r := g.newResource(pick(g, Customized, SemiAuto, FullAuto))
	g.cluster.Resources = append(g.cluster.Resources, r)
	return PutResource, r.Name
}

func (g *generator) dropResource() (Kind, string) {
	if len(g.cluster.Resources) <= 3 {
		return "", ""
	}
	name := pick(g, g.cluster.Resources...).Name
	g.cluster.Resources = filter(g.cluster.Resources, func(r Resource) bool { return r.Name != name })
	return DropResource, name
}

func (g *generator) editResource() (Kind, string) {
	r := g.someResource(func(r Resource) bool { return !r.Buckets })
	if r == nil {
		return "", ""
	}
	edit := g.random.IntN(8)
	switch {
	case r.Disabled || edit == 0:
		r.Disabled = !r.Disabled
	case edit == 1 && (r.Partitions < maxPartitions || r.WAGED):
		r.Partitions++
		g.place(r, r.partition(r.Partitions-1))
	case edit == 2 && r.Partitions > 2:
		r.Partitions--
		delete(r.Maps, r.partition(r.Partitions))
		delete(r.Lists, r.partition(r.Partitions))
	case edit == 3 && r.Mode == Customized:
		r.Maps[pick(g, r.partitions()...)] = map[string]string{}
	case edit == 3 && r.Mode == SemiAuto:
		r.Lists[pick(g, r.partitions()...)] = []string{}
	case r.Mode == FullAuto:
		r.Replicas = g.between(max(1, r.MinActive, r.ConfigMinActive), 3)
	default:
		for _, partition := range sample(g, r.partitions(), 2) {
			g.place(r, partition)
		}
	}
	return PutResource, r.Name
}

// pin gives a FULL_AUTO partition a list in the resource config, or takes the lists away.
func (g *generator) pin() (Kind, string) {
	r := g.someResource(func(r Resource) bool { return r.Mode == FullAuto && !r.Model.Everywhere && r.Limit == 0 })
	switch {
	case r == nil:
		return "", ""
	case len(r.Lists) > 0:
		r.Lists = nil
	default:
		r.Lists = map[string][]string{pick(g, r.partitions()...): g.newList(g.cluster.eligible(*r), r.Replicas)}
	}
	return Pin, r.Name
}

func (g *generator) switchDelay() (Kind, string) {
	if !g.cluster.Delay && g.someResource(func(r Resource) bool { return r.Delay }) == nil {
		return "", ""
	}
	g.cluster.DelayOff = !g.cluster.DelayOff
	return SwitchDelay, ""
}

// enterMaintenance keeps out of a cluster with a limit, whose [Overload] must find it balancing.
func (g *generator) enterMaintenance() (Kind, string) {
	if g.maintenance || g.cluster.Limit > 0 {
		return "", ""
	}
	g.maintenance = true
	return EnterMaintenance, ""
}

// exitMaintenance also ends, now and then, one that the controller may have begun.
func (g *generator) exitMaintenance() (Kind, string) {
	automatic := g.cluster.MaxOffline > 0 && g.oneIn(3)
	if !g.maintenance && !automatic {
		return "", ""
	}
	g.maintenance = false
	return ExitMaintenance, ""
}

func (g *generator) handOver() (Kind, string) { return HandOver, "" }

// overload adds a resource that passes the cluster's limit however it is placed.
// It is the last event, since Java goes in and out of maintenance from then on.
func (g *generator) overload() Event {
	e := Event{Kind: Overload, Subject: "big", Before: g.cluster, After: g.cluster.clone()}
	e.After.Resources = append(e.After.Resources, Resource{
		Name:       e.Subject,
		Mode:       FullAuto,
		Model:      onlineOffline,
		Partitions: g.cluster.Limit + 1,
		Replicas:   len(g.cluster.Instances),
	})
	return e
}
