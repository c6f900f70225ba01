package differential

import (
	"cmp"
	"fmt"
	"slices"
)

// Amounts is a capacity, a weight or a use, for each of capacityKeys. A cluster
// with one key goes by the first alone.
type Amounts [2]int

var (
	capacityKeys    = []string{"DISK", "CPU"}
	defaultCapacity = Amounts{300, 300}
	defaultWeight   = Amounts{8, 5}
)

// tolerance is by how much Strand lets an instance be fuller than the mean.
const tolerance = 1.05

func (a Amounts) plus(b Amounts) Amounts { return Amounts{a[0] + b[0], a[1] + b[1]} }

func (a Amounts) minus(b Amounts) Amounts { return Amounts{a[0] - b[0], a[1] - b[1]} }

func (in Instance) capacity() Amounts { return cmp.Or(in.Capacity, defaultCapacity) }

// weight is that of one replica. Only a WAGED resource has any.
func (c Cluster) weight(resource, partition string) Amounts {
	r, _ := c.resource(resource)
	if !r.WAGED {
		return Amounts{}
	}
	return cmp.Or(r.Weights[partition], defaultWeight)
}

// fullness is the greatest share of a capacity that a use takes.
func (c Cluster) fullness(use, capacity Amounts) float64 {
	var most float64
	for key := range c.Keys {
		most = max(most, float64(use[key])/float64(capacity[key]))
	}
	return most
}

// weightsOn returns those of the weighted replicas that an instance reports, in whatever state.
func (c Cluster) weightsOn(o Outcome, instance string) []Amounts {
	var weights []Amounts
	for resource, view := range o.Reported {
		for partition, states := range view {
			if weight := c.weight(resource, partition); states[instance] != absent && weight != (Amounts{}) {
				weights = append(weights, weight)
			}
		}
	}
	return weights
}

func (c Cluster) use(o Outcome, instance string) (use Amounts) {
	for _, weight := range c.weightsOn(o, instance) {
		use = use.plus(weight)
	}
	return use
}

// passedCapacities returns each load of the run that took an instance over its capacity. A
// replica takes up room from the start of its first transition to the end of its drop, also
// while its instance is stopped.
func passedCapacities(e Event, run Run) []Difference {
	if e.Manner == MidFlight {
		return nil // The other kind of controller may have taken the room.
	}
	var moments []shift
	for _, t := range slices.Concat(run.Earlier, run.Log) {
		if t.To == dropped {
			moments = append(moments, shift{at: t.End, by: t})
		} else {
			moments = append(moments, shift{at: t.Start, enters: true, by: t})
		}
	}
	slices.SortStableFunc(moments, func(a, b shift) int { return a.at.Compare(b.at) })

	var found []Difference
	held := map[replica]Amounts{}
	for _, m := range moments {
		t, r := m.by, replica{m.by.Partition, m.by.Instance}
		_, exists := held[r]
		if !m.enters {
			delete(held, r)
			continue
		}
		held[r] = e.After.weight(t.Resource, t.Partition)
		if exists || held[r] == (Amounts{}) || !slices.Contains(run.Log, t) {
			continue
		}
		use, capacity := weighOn(t.Instance, held), e.After.instance(t.Instance).capacity()
		if e.After.fullness(use, capacity) > 1 {
			detail := fmt.Sprintf("uses %v of %v, by %s", use, capacity, t)
			found = append(found, Difference{CheckCapacities, t.Resource, t.Partition, t.Instance, detail})
		}
	}
	return found
}

func weighOn(instance string, held map[replica]Amounts) (use Amounts) {
	for r, weight := range held {
		if r.instance == instance {
			use = use.plus(weight)
		}
	}
	return use
}

// mayEvenOut reports whether nothing keeps a controller from moving any weighted replica.
func (c Cluster) mayEvenOut(o Outcome) bool {
	heldUp := func(r Resource) bool { return r.WAGED && (r.Disabled || o.Reported[r.Name].failures() > 0) }
	return c.Keys > 0 && o.Maintenance == "" && !slices.ContainsFunc(c.Resources, heldUp)
}

// fullest returns how full the fullest instance in service is, and how full they are together.
func (c Cluster) fullest(o Outcome) (most, mean float64) {
	var allUse, allCapacity Amounts
	for _, in := range filter(c.Instances, Instance.inService) {
		use := c.use(o, in.Name)
		allUse, allCapacity = allUse.plus(use), allCapacity.plus(in.capacity())
		most = max(most, c.fullness(use, in.capacity()))
	}
	return most, c.fullness(allUse, allCapacity)
}

// fullestAllowed is the greater of Java's fullest and what the tolerance allows, within the capacity.
func fullestAllowed(s Step) float64 {
	theirs, theirMean := s.After.fullest(s.Java.After)
	_, mean := s.After.fullest(s.Strand.After)
	if theirMean < mean {
		return 1 // Java has left replicas out, so its fullest is no measure.
	}
	return min(1, max(theirs, tolerance*mean))
}

// compareFullest returns each instance that is too full under Strand.
func compareFullest(s Step) []Difference {
	c := s.After
	if !c.mayEvenOut(s.Java.After) || !c.mayEvenOut(s.Strand.After) {
		return nil
	}
	var found []Difference
	allowed := fullestAllowed(s)
	for _, in := range filter(c.Instances, Instance.inService) {
		use := c.use(s.Strand.After, in.Name)
		if c.fullness(use, in.capacity()) > allowed {
			detail := fmt.Sprintf("uses %v of %v, and may be %.3f full", use, in.capacity(), allowed)
			found = append(found, Difference{Check: CheckFullest, Instance: in.Name, Detail: detail})
		}
	}
	return found
}

// coarseWeights covers an instance that is within its capacity, and too full by less than
// any one of its replicas.
func (f finding) coarseWeights() bool {
	c, capacity := f.step.After, f.instance.capacity()
	use := c.use(f.step.Strand.After, f.Instance)
	if f.Check != CheckFullest || c.fullness(use, capacity) > 1 {
		return false
	}
	return !slices.ContainsFunc(c.weightsOn(f.step.Strand.After, f.Instance), func(weight Amounts) bool {
		return c.fullness(use.minus(weight), capacity) > fullestAllowed(f.step)
	})
}
