package routing

import (
	"cmp"
	"slices"
)

// Merge joins the plans of different clusters. To name a cluster that could not
// be planned, include a Plan that has only its status in Clusters. The merged
// plan is strict if any of them is; Merge itself refuses nothing.
func Merge(plans ...*Plan) *Plan {
	n := len(plans)
	merged := &Plan{Targets: Targets{runs: make([]run, 0, n)}, members: make([]*Member, 0, n)}
	merged.Clusters = make([]ClusterStatus, 0, n)
	for _, p := range plans {
		merged.Targets.runs = append(merged.Targets.runs, p.Targets.runs...)
		merged.add(&p.Coverage)
		merged.members = append(merged.members, p.members...)
		merged.Descriptions = append(merged.Descriptions, p.Descriptions...)
		merged.Federated = merged.Federated || p.Federated
		merged.strict = merged.strict || p.strict
	}
	slices.SortStableFunc(merged.Targets.runs, func(a, b run) int { return cmp.Compare(a.cluster, b.cluster) })
	merged.sort()
	return merged
}

// MergeStages is [Merge] for multi-stage plans of one request. It numbers the
// workers afresh, by cluster.
func MergeStages(plans ...*StagePlan) *StagePlan {
	merged := &StagePlan{}
	var leafPlans [][]*Plan // For each leaf, its plan in each cluster.
	for _, p := range plans {
		merged.add(&p.Coverage)
		merged.Intermediate = append(merged.Intermediate, p.Intermediate...)
		for i, leaf := range p.Leaves {
			if i == len(merged.Leaves) {
				merged.Leaves = append(merged.Leaves, Leaf{})
				leafPlans = append(leafPlans, nil)
			}
			merged.Leaves[i].Workers = append(merged.Leaves[i].Workers, leaf.Workers...)
			merged.Leaves[i].Replicated = append(merged.Leaves[i].Replicated, leaf.Replicated...)
			if leaf.Plan != nil {
				leafPlans[i] = append(leafPlans[i], leaf.Plan)
			}
		}
	}
	merged.sort()
	numberWorkers(merged.Intermediate)
	for i := range merged.Leaves {
		leaf := &merged.Leaves[i]
		numberWorkers(leaf.Workers)
		slices.SortFunc(leaf.Replicated, compareTargets)
		allClusters := &Plan{Coverage: Coverage{Clusters: merged.Clusters}}
		leaf.Plan = Merge(append(leafPlans[i], allClusters)...)
	}
	return merged
}
