package differential

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

const (
	eventsPerScenario = 12
	maxPartitions     = 6
	maxResources      = 5
	maxInstances      = 7
	// roomyLimit is a limit for an instance that only an [Overload] can pass.
	roomyLimit = maxPartitions * maxResources
)

// Generate returns the scenario of a seed. It uses only the instance operations
// that the given Helix release knows.
func Generate(seed uint64, helix string) Scenario {
	g := &generator{random: rand.New(rand.NewPCG(seed, 0)), moves: moves}
	g.createCluster(helix)
	events := g.events()
	if g.cluster.Limit > 0 {
		events = append(events, g.overload())
	}
	return Scenario{Seed: seed, Events: events}
}

// events returns the creation of the cluster, and the events that follow.
func (g *generator) events() []Event {
	events := []Event{{Kind: Create, After: g.cluster}}
	for len(events) <= eventsPerScenario {
		if e, ok := g.nextEvent(); ok {
			events = append(events, e)
		}
	}
	return events
}

// A generator holds the cluster as the events so far have left it.
type generator struct {
	random      *rand.Rand
	moves       []move
	cluster     Cluster
	zones       int
	resources   int  // How many have been named.
	maintenance bool // Whether an operator has asked for it.
}

func (g *generator) oneIn(n int) bool { return g.random.IntN(n) == 0 }

func (g *generator) between(least, most int) int { return least + g.random.IntN(most-least+1) }

func pick[T any](g *generator, choices ...T) T { return choices[g.random.IntN(len(choices))] }

// sample returns up to n of the choices, in a random order.
func sample[T any](g *generator, choices []T, n int) []T {
	shuffled := slices.Clone(choices)
	g.random.Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	return shuffled[:min(n, len(shuffled))]
}

func (g *generator) createCluster(helix string) {
	g.cluster = Cluster{Helix: helix, Settings: g.newSettings()}
	g.zones = g.between(2, 4)
	for range g.between(4, 5) {
		in := g.newInstance()
		in.Live = true
		g.cluster.Instances = append(g.cluster.Instances, in)
	}
	for _, mode := range []Mode{Customized, SemiAuto, FullAuto, pick(g, SemiAuto, FullAuto, FullAuto)} {
		r := g.newResource(mode)
		// Java writes buckets one by one, so only a resource that is there before
		// the controller has them, and it is never edited.
		r.Buckets = g.cluster.Persist == "" && g.oneIn(8)
		g.cluster.Resources = append(g.cluster.Resources, r)
	}
}

func (g *generator) newSettings() Settings {
	s := Settings{Zoned: g.oneIn(2), Delay: g.oneIn(5), Cancellation: g.oneIn(4), Relay: g.oneIn(3)}
	if g.oneIn(4) {
		s.Persist = pick(g, "PERSIST_BEST_POSSIBLE_ASSIGNMENT", "PERSIST_INTERMEDIATE_ASSIGNMENT")
	}
	if g.oneIn(3) {
		s.Throttle = Throttle{
			Type:  pick(g, "ANY", "LOAD_BALANCE", "RECOVERY_BALANCE"),
			Scope: pick(g, "CLUSTER", "RESOURCE", "INSTANCE", "PARTITION"),
			Max:   g.between(1, 4),
		}
	}
	if g.oneIn(5) {
		s.Constraint = g.between(1, 3)
	}
	if g.oneIn(4) {
		s.ErrorThreshold = pick(g, 2, 100)
	}
	switch g.random.IntN(8) {
	case 0, 1:
		s.MaxOffline = g.between(1, 2)
		s.AutoExit = !g.oneIn(3)
	case 2:
		s.Limit = roomyLimit
	}
	return s
}

func (g *generator) newInstance() Instance {
	number := len(g.cluster.Instances)
	in := Instance{
		Name:      fmt.Sprint("n_", number),
		Zone:      fmt.Sprint("z", number%g.zones),
		Host:      fmt.Sprint("h", number),
		Tagged:    number < 2 || !g.oneIn(3),
		Operation: Enabled,
	}
	if g.cluster.Keys > 0 {
		in.Capacity = g.newCapacity()
	}
	return in
}

func (g *generator) newResource(mode Mode) Resource {
	r := Resource{
		Name:       fmt.Sprint("r", g.resources),
		Mode:       mode,
		Partitions: g.between(2, 3),
		Replicas:   pick(g, 1, 2, 2, 3, 3),
		Batch:      g.oneIn(8),
	}
	g.resources++
	switch mode {
	case Customized:
		r.Model = pick(g, pinotSegment, pinotSegment, masterSlave, onlineOffline)
		r.Maps = View{}
	case SemiAuto:
		r.Model = pick(g, masterSlave, masterSlave, leaderStandby, onlineOffline, twoLeaders, schemata)
		r.Lists = map[string][]string{}
	case FullAuto:
		g.configureFullAuto(&r)
	}
	for _, partition := range r.partitions() {
		g.place(&r, partition)
	}
	return r
}

func (g *generator) configureFullAuto(r *Resource) {
	if g.cluster.Keys > 0 {
		g.configureWAGED(r)
		return
	}
	r.Model = pick(g, masterSlave, masterSlave, leaderStandby, onlineOffline, twoLeaders, schemata)
	r.Partitions = g.between(3, maxPartitions)
	r.Tagged = g.oneIn(4)
	if r.Model.Everywhere {
		return
	}
	// Of Java's strategies only the CRUSH ones know of zones, and only the
	// default one knows of a resource's limit. With a delay, that one may never settle.
	r.Delay = g.oneIn(5)
	r.Crush = g.cluster.Zoned || g.cluster.Delay || r.Delay || g.oneIn(4)
	if !r.Crush && g.oneIn(3) {
		r.Limit = g.between(2, 4)
	}
	if g.oneIn(2) || r.Delay {
		r.MinActive = g.between(1, r.Replicas)
	}
	if g.oneIn(4) {
		r.ConfigMinActive = g.between(1, r.Replicas)
	}
}

// place gives a partition of a CUSTOMIZED or SEMI_AUTO resource new instances.
func (g *generator) place(r *Resource, partition string) {
	switch r.Mode {
	case SemiAuto:
		r.Lists[partition] = g.newList(g.cluster.Instances, r.Replicas)
	case Customized:
		states := map[string]string{}
		for rank, instance := range g.newList(g.cluster.Instances, r.Replicas) {
			states[instance] = g.newState(r.Model, rank)
		}
		r.Maps[partition] = states
	}
}

// newList names no instance that is swapping in, since its place is its twin's.
func (g *generator) newList(from []Instance, length int) []string {
	candidates := filter(from, func(in Instance) bool { return in.Operation != SwappingIn })
	list := []string{}
	for _, in := range sample(g, candidates, length) {
		list = append(list, in.Name)
	}
	return list
}

func (g *generator) newState(m Model, rank int) string {
	switch {
	case g.oneIn(10):
		return offline
	case m.Leaders == 0:
		return pick(g, m.Serving...)
	case rank < m.Leaders:
		return m.top()
	}
	return m.follower()
}
