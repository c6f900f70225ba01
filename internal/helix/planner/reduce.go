package planner

import (
	"cmp"
	"hash/crc32"
	"maps"
	"slices"
	"strings"

	"github.com/strand/strand/internal/helix/rules"
)

// A Reduction says how much a view leaves out to fit its znode. The zero one leaves out nothing,
// and each after it leaves out more. It goes by one partition at a time, so that a reduced view
// can follow changes as cheaply as a whole one.
type Reduction int

// shares is the number of parts into which their names' hashes divide the partitions.
const shares = 16

// reductions has what each step keeps: so many serving replicas of a partition, or with 0 all,
// and so many shares of the partitions.
var reductions = [...]struct {
	mark             string
	replicas, shares int
}{
	{"", 0, shares},
	{rules.WithoutIdle, 0, shares},
	{rules.WithoutReplicas, 4, shares},
	{rules.WithoutReplicas, 2, shares},
	{rules.WithoutReplicas, 1, shares},
	{rules.WithoutPartitions, 1, 15},
	{rules.WithoutPartitions, 1, 14},
	{rules.WithoutPartitions, 1, 12},
	{rules.WithoutPartitions, 1, 10},
	{rules.WithoutPartitions, 1, 8},
	{rules.WithoutPartitions, 1, 6},
	{rules.WithoutPartitions, 1, 4},
	{rules.WithoutPartitions, 1, 2},
	{rules.WithoutPartitions, 1, 1},
	{rules.WithoutPartitions, 1, 0},
}

// Last reports whether there is nothing more to leave out.
func (r Reduction) Last() bool { return int(r) == len(reductions)-1 }

// Mark returns the value of the field that tells readers, or "" for a whole view.
func (r Reduction) Mark() string { return reductions[r].mark }

// A Worth ranks the state of a partition's replica, with the lowest the best, and says whether it serves.
type Worth func(partition, state string) (rank int, serves bool)

// WorthIn returns the worth of states in a resource's external view.
func WorthIn(r *Resource) Worth {
	serving := rules.NewServing(r.Ideal, r.Model)
	var model rules.Model
	if r.Model != nil {
		model = rules.NewModel(r.Model)
	}
	return func(partition, state string) (int, bool) { return model.Rank(state), serving.Serves(partition, state) }
}

// Entry returns what is left of a partition's states by instance, or nil for nothing.
func (r Reduction) Entry(partition string, whole map[string]string, worth Worth) map[string]string {
	if r == 0 || len(whole) == 0 {
		return whole
	}
	keeps := reductions[r]
	if hashBelow(partition, shares) >= keeps.shares {
		return nil
	}
	// Partitions on the same instances prefer the same ones, as a strict replica group needs.
	// Those on other instances begin elsewhere, which spreads the queries.
	instances := slices.Sorted(maps.Keys(whole))
	first := hashBelow(strings.Join(instances, "/"), len(instances))
	instances = slices.Concat(instances[first:], instances[:first])

	ranks := map[string]int{}
	instances = slices.DeleteFunc(instances, func(instance string) bool {
		rank, serves := worth(partition, whole[instance])
		ranks[instance] = rank
		return !serves
	})
	if len(instances) == 0 {
		return nil
	}
	if keeps.replicas > 0 && len(instances) > keeps.replicas {
		slices.SortStableFunc(instances, func(a, b string) int { return cmp.Compare(ranks[a], ranks[b]) })
		instances = instances[:keeps.replicas]
	}
	entry := make(map[string]string, len(instances))
	for _, instance := range instances {
		entry[instance] = whole[instance]
	}
	return entry
}

func hashBelow(text string, n int) int { return int(crc32.ChecksumIEEE([]byte(text)) % uint32(n)) }
