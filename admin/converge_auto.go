package admin

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
)

// An autoJudge judges a resource whose placement is the controller's choice. It
// demands only what the controller that leads is known to deliver.
type autoJudge struct {
	*resource
	// Eligible instances may keep a replica, and of those, takers may get a new one.
	eligible map[string]bool
	takers   []string
	replicas int
	// Floor is the fewest replicas that will do, if there are instances enough.
	floor int
	// Frozen says that the controller moves nothing, or by rules unknown to us.
	frozen bool
	// Even says that nothing but zones keeps the controller from spreading replicas evenly.
	even bool
	// Ours says that Strand's controller leads.
	ours  bool
	zones map[string][]string // The takers by fault zone, or under "" if there are none.
}

func (r *resource) newAutoJudge() *autoJudge {
	j := &autoJudge{resource: r, eligible: map[string]bool{}, zones: map[string][]string{}}
	cluster, err := r.snap.ClusterConfig()
	if err != nil {
		cluster = helix.NewRecord("")
	}
	settings, _ := rules.ParseCluster(cluster)
	away := j.sortInstances(settings.Topology)
	j.replicas = r.number(replicasField, 0)
	if r.ideal.Field(replicasField) == anyLiveInstance {
		j.replicas = len(j.eligible)
	}
	if leader, err := r.snap.Leader(); err == nil {
		j.ours = leader.Field(field.Placement) == rules.Placement
	}
	j.frozen = r.inMaintenance() || r.ideal.Mode() != helix.FullAuto
	waiting := away > 0 && r.number(delayField, int(cluster.Int("DELAY_REBALANCE_TIME", 0))) > 0
	j.floor = j.replicas
	if waiting {
		j.floor = max(min(r.number(minActiveField, j.replicas), j.replicas), j.replicas-away)
	}
	zoned := cluster.Bool("TOPOLOGY_AWARE_ENABLED", false)
	if zoned && !j.ours { // Java puts no two replicas in one zone.
		j.floor = min(j.floor, len(j.zones))
	}
	j.even = !j.frozen && !waiting && r.ideal.Enabled() && r.number("MAX_PARTITIONS_PER_INSTANCE", math.MaxInt) >= len(r.held) &&
		(j.ours || !zoned && cmp.Or(r.ideal.Field("REBALANCE_STRATEGY"), "DEFAULT") == "DEFAULT")
	return j
}

// sortInstances finds the eligible and the takers, and counts those that may be back.
func (j *autoJudge) sortInstances(topology rules.Topology) (away int) {
	tag, capable := j.ideal.Field(tagField), j.capable()
	for id, config := range j.snap.InstanceConfigs().All() {
		switch _, live := j.members[id]; {
		case tag != "" && !config.HasTag(tag):
		case live && config.Enabled():
			j.eligible[id] = true
			if zone, err := topology.Zone(config); err == nil && capable(id) {
				j.takers, j.zones[zone] = append(j.takers, id), append(j.zones[zone], id)
			}
		case config.Assignable():
			away++
		}
	}
	return away
}

// capable returns a test for the capabilities that the resource requires.
func (r *resource) capable() func(id string) bool {
	spec, _ := rules.ParseOptions(r.ideal.Field)
	if len(spec.Required) == 0 {
		return func(string) bool { return true }
	}
	var needs []capability.Capability
	for name, revision := range spec.Required {
		needs = append(needs, capability.Capability{Name: name, Revision: revision})
	}
	reading := capability.Read(r.snap)
	return func(id string) bool { return reading.Supports(id, needs...) }
}

// target accepts the holders that it finds, and asks for the right number of them
// in the right states.
func (j *autoJudge) target(partition string) target {
	t, held := target{states: map[string]string{}}, j.held[partition]
	var holders []string
	for _, id := range sortedKeys(held) {
		switch {
		case j.disabled(partition, id):
			t.states[id] = j.model.Initial()
		case held[id] != helix.Error && (j.eligible[id] || j.frozen):
			holders = append(holders, id)
		}
	}
	states := j.model.States()
	rank := func(id string) int {
		return slices.IndexFunc(states, func(s helix.State) bool { return s.Name == held[id] })
	}
	slices.SortStableFunc(holders, func(a, b string) int { return cmp.Compare(rank(a), rank(b)) })
	maps.Copy(t.states, deal(j.model, holders))

	want := len(holders)
	for _, id := range j.takers {
		if want < j.floor && held[id] == "" && !j.members[id].config.PartitionDisabled(j.name, partition) {
			want++
		}
	}
	// Java does not replace a replica that is disabled by its partition alone.
	if len(holders) < want && len(holders)+j.parked(partition) >= j.floor {
		want = len(holders)
	}
	want = len(deal(j.model, j.live[:min(want, j.replicas, len(j.live))]))
	switch {
	case !j.ideal.Enabled() || j.frozen:
	case len(holders) != want:
		t.flaw = fmt.Sprintf("has %d replicas, and should have %d", len(holders), want)
	case len(t.states) == 0 && j.replicas > 0:
		t.flaw = noLiveInstance
	}
	return t
}

func (j *autoJudge) parked(partition string) (n int) {
	for id := range j.eligible {
		if j.members[id].config.PartitionDisabled(j.name, partition) {
			n++
		}
	}
	return n
}

// unevenness finds the instances that the controller has yet to give their share.
func (j *autoJudge) unevenness() []Problem {
	if !j.even {
		return nil
	}
	top, replicas, tops := j.model.Top(), map[string]int{}, map[string]int{}
	for _, states := range j.held {
		for id, state := range states {
			if replicas[id]++; state == top.Name {
				tops[id]++
			}
		}
	}
	var problems []Problem
	for _, zone := range sortedKeys(j.zones) {
		peers := slices.DeleteFunc(slices.Clone(j.zones[zone]), func(id string) bool { return len(j.members[id].config.DisabledPartitions()) > 0 })
		exact := j.ours && zone == "" && len(peers) == len(j.eligible)
		mostReplicas, mostTops := most(replicas, peers), most(tops, peers)
		for _, id := range peers {
			config := j.members[id].config
			idle := replicas[id] == 0 && (j.ours || config.Field("DOMAIN") == "" && config.Field("HELIX_ZONE_ID") == "")
			problem := Problem{Replica: Replica{Resource: j.name, Instance: id}, Reason: "has yet to get its share of "}
			switch {
			case (exact || idle) && replicas[id] < mostReplicas-1:
				problem.Reason += "replicas"
			case exact && top.Count == 1 && tops[id] < mostTops-1:
				problem.Reason += top.Name + " states"
			default:
				continue
			}
			problems = append(problems, problem)
		}
	}
	return problems
}

func most(counts map[string]int, among []string) (n int) {
	for _, id := range among {
		n = max(n, counts[id])
	}
	return n
}
