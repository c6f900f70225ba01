package differential

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
)

// GenerateWeighted is [Generate] for a cluster with capacities, whose FULL_AUTO resources are WAGED.
func GenerateWeighted(seed uint64, helix string) Scenario {
	g := &generator{random: rand.New(rand.NewPCG(seed, 1)), moves: weightedMoves}
	g.createWeighted(helix)
	for !g.cluster.roomy() {
		g.createWeighted(helix)
	}
	return Scenario{Seed: seed, Events: g.events()}
}

var weightedMoves = slices.Concat(
	slices.Repeat([]move{(*generator).start, (*generator).restore, (*generator).exitMaintenance}, 5),
	slices.Repeat([]move{(*generator).stop, (*generator).operate, (*generator).reset}, 3),
	slices.Repeat([]move{
		(*generator).add, (*generator).resize, (*generator).reweigh, (*generator).editResource, (*generator).handOver,
	}, 2),
	[]move{
		(*generator).retag, (*generator).addResource, (*generator).dropResource, (*generator).switchPartitions,
		(*generator).enterMaintenance,
	},
)

func (g *generator) createWeighted(helix string) {
	drawn := g.newSettings()
	settings := Settings{Zoned: drawn.Zoned, Throttle: drawn.Throttle, Persist: drawn.Persist, Keys: g.between(1, 2)}
	g.cluster = Cluster{Helix: helix, Settings: settings}
	g.zones, g.resources = g.between(3, 4), 0
	for range g.between(5, 6) {
		in := g.newInstance()
		in.Live = true
		g.cluster.Instances = append(g.cluster.Instances, in)
	}
	for _, mode := range []Mode{SemiAuto, FullAuto, FullAuto, FullAuto} {
		g.cluster.Resources = append(g.cluster.Resources, g.newResource(mode))
	}
}

// newCapacity returns one of three sizes, of which the middle one is the cluster's default.
func (g *generator) newCapacity() Amounts {
	return pick(g, Amounts{150, 200}, Amounts{}, Amounts{450, 400})
}

func (g *generator) configureWAGED(r *Resource) {
	r.WAGED = true
	r.Model = pick(g, masterSlave, masterSlave, leaderStandby, onlineOffline)
	r.Partitions = g.between(6, 12)
	r.Tagged = g.oneIn(6)
	if g.oneIn(4) {
		return // It has the cluster's default weight.
	}
	r.Weights = map[string]Amounts{}
	for _, partition := range r.partitions() {
		r.Weights[partition] = g.newWeight()
	}
}

// newWeight is mostly small, and now and then ten times that.
func (g *generator) newWeight() Amounts {
	return Amounts{1 + 40/g.between(1, 12), 1 + 30/g.between(1, 12)}
}

func (g *generator) resize() (Kind, string) {
	in := g.someInstance(Instance.inService)
	capacity := g.newCapacity()
	if capacity == in.Capacity {
		return "", ""
	}
	in.Capacity = capacity
	return Resize, in.Name
}

func (g *generator) reweigh() (Kind, string) {
	r := g.someResource(func(r Resource) bool { return r.Weights != nil })
	if r == nil {
		return "", ""
	}
	r.Weights = maps.Clone(r.Weights)
	for _, partition := range sample(g, r.partitions(), 3) {
		r.Weights[partition] = g.newWeight()
	}
	return Reweigh, r.Name
}

// roomy reports whether every WAGED replica has a place with room to spare, in a zone of its
// own. If one had none, Java would place nothing, which would leave nothing to compare with.
// The proof is a placement: the heaviest first, each on the instance that it leaves least full.
func (c Cluster) roomy() bool {
	const most = 0.85
	type load struct {
		resource  Resource
		partition string
		weight    Amounts
	}
	var loads []load
	for _, r := range filter(c.Resources, func(r Resource) bool { return r.WAGED }) {
		for _, partition := range r.partitions() {
			loads = append(loads, load{r, partition, c.weight(r.Name, partition)})
		}
	}
	slices.SortStableFunc(loads, func(a, b load) int { return cmp.Compare(b.weight[0], a.weight[0]) })

	use := map[string]Amounts{}
	for _, l := range loads {
		fullness := func(in Instance) float64 { return c.fullness(use[in.Name].plus(l.weight), in.capacity()) }
		open := filter(c.eligible(l.resource), func(in Instance) bool {
			return !slices.Contains(in.Off, l.partition) && fullness(in) <= most
		})
		for range l.resource.Replicas {
			if len(open) == 0 {
				return false
			}
			chosen := slices.MinFunc(open, func(a, b Instance) int { return cmp.Compare(fullness(a), fullness(b)) })
			use[chosen.Name] = use[chosen.Name].plus(l.weight)
			open = filter(open, func(in Instance) bool {
				return in.Name != chosen.Name && (!c.Zoned || in.Zone != chosen.Zone)
			})
		}
	}
	return true
}
