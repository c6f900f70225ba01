package planner_test

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
)

var fleetSeeds = flag.Int("fleets", 100, "how many clusters with several resources to simulate")

const (
	fleetNodes = 8
	tag        = "hot"
	mirror     = "mirror"
	capability = "INDEX"
	waged      = "org.apache.helix.controller.rebalancer.waged.WagedRebalancer"
	crush      = "org.apache.helix.controller.rebalancer.strategy.CrushEdRebalanceStrategy"
)

// A storm is a fleet in which things happen at random.
type storm struct {
	*fleet
	zones int // 0 if it has none.
	// usual is about what an instance has of each key.
	usual int
}

func TestSeveralResourcesKeepTheRulesAndComeToRest(t *testing.T) {
	for seed := range *fleetSeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := newStorm(t, seed)
			s.audited = seed%5 == 0
			for range 3 {
				for range 15 {
					s.disturb()
					s.pass(s.maybePostpone()...)
					for _, tenant := range s.tenants {
						tenant.work()
					}
				}
				s.calm()
				s.requireRest()
			}
			s.mend()
			s.calm()
			s.requireRest()
		})
	}
}

func newStorm(t *testing.T, seed int) *storm {
	keys := []string{"CPU", "DISK", "RAM"}[:[]int{1, 2, 3, 1, 2, 0}[seed%6]]
	s := &storm{fleet: newFleet(t, seed, keys...)}
	s.zones = []int{0, 0, 2, 3, 4}[s.IntN(5)]
	if s.IntN(2) == 0 {
		s.declare(rules.Rebuildable)
	}
	s.limits.PerInstance = 2 + s.IntN(20)
	for range 2 + s.IntN(3) {
		s.addTenant()
	}

	weight, count := 0, 0
	for _, tenant := range s.tenants {
		for _, partition := range tenant.ideal.Partitions() {
			weight += tenant.replicas() * tenant.weights[partition]["CPU"]
			count += tenant.replicas()
		}
	}
	const atFirst = 6
	percentFull := 50 + s.IntN(70)
	s.usual = max(weight*100/percentFull/atFirst, 10)
	s.configureAtRandom(count/atFirst + 1)
	for _, name := range nodes(atFirst) {
		s.arrive(name)
	}
	return s
}

// configureAtRandom takes about how many replicas an instance has.
func (s *storm) configureAtRandom(replicas int) {
	fields := map[string]string{
		field.Cancellation:  fmt.Sprint(s.IntN(2) == 0),
		field.DelayTime:     fmt.Sprint(s.IntN(2) * 20_000),
		field.TopologyAware: fmt.Sprint(s.zones > 0),
		field.Topology:      "/zone/host",
		field.FaultZoneType: "zone",
	}
	if s.IntN(5) == 0 {
		fields[field.MaxPartitionsPerInstance] = fmt.Sprint(replicas + s.IntN(replicas))
	}
	throttles := s.maybeLimitExtraReplicas()
	if s.IntN(3) == 0 {
		throttles = append(throttles, throttle("ANY", "INSTANCE", 2), throttle("LOAD_BALANCE", "CLUSTER", 5))
	}
	s.configure(fields, throttles...)
}

// arrive starts an instance, and configures it if it is new.
func (s *storm) arrive(name string) {
	isNew := s.cluster.Instances[name] == nil
	s.join(name)
	if !isNew {
		return
	}
	s.edit(name,
		instanceconfig.Domain(fmt.Sprintf("zone=%d,host=%s", len(s.cluster.Names)%max(s.zones, 1), name)),
		instanceconfig.Field(field.InstanceWeight, fmt.Sprint(500*(1+s.IntN(4)))))
	s.resizeAtRandom(name)
	s.qualify(name)
}

func (s *storm) resizeAtRandom(name string) {
	if len(s.keys) == 0 {
		return
	}
	size := s.usual * (50 + s.IntN(100)) / 100
	capacity := amounts{}
	for _, key := range s.keys {
		capacity[key] = size + s.IntN(size/4+1)
	}
	if name != mirror && s.IntN(15) == 0 {
		delete(capacity, s.keys[0])
	}
	s.resize(name, capacity)
}

// qualify gives most instances the tag, and most the capability.
func (s *storm) qualify(name string) {
	s.edit(name, instanceconfig.RemoveTags(tag))
	if s.IntN(4) > 0 {
		s.edit(name, instanceconfig.AddTags(tag))
	}
	s.revisions[[2]string{name, capability}] = min(s.IntN(4), 1)
}

func (s *storm) addTenant() {
	models := []*helix.StateModel{helix.MasterSlave(), helix.OnlineOffline(), helix.OnlineOfflineWithBootstrap()}
	t := s.add(fmt.Sprint("r", len(s.tenants)), models[s.IntN(len(models))])
	partitions, replicas := 1+s.IntN(8), 1+s.IntN(3)
	fields := []string{field.MinActiveReplicas, fmt.Sprint(s.IntN(replicas + 1))}
	for _, rule := range [][]string{
		{field.GroupTag, tag},
		{field.RequiredCapabilities, capability + "=1"},
		{field.MaxPartitionsPerInstance, fmt.Sprint(2 + s.IntN(4))},
	} {
		if s.IntN(6) == 0 {
			fields = append(fields, rule...)
		}
	}
	t.auto = true
	switch kind := s.IntN(8); {
	case kind < 4 || len(s.tenants) == 1:
		s.weighAtRandom(t)
	case kind == 4:
		fields = append(fields, field.RebalancerClass, waged)
	case kind == 5:
		fields = append(fields, field.RebalanceStrategy, crush)
	case kind == 6:
		t.auto = false
		s.weighAtRandom(t)
	}
	t.fullAuto(partitions, replicas, fields...)
	if !t.auto {
		s.relist(t, partitions)
	}
}

const mostPartitions = 10

// weighAtRandom makes most partitions light, and some heavy or of no weight.
func (s *storm) weighAtRandom(t *tenant) {
	if len(s.keys) == 0 {
		return
	}
	weights := maps.Clone(t.weights)
	if weights == nil {
		weights = map[string]amounts{}
	}
	for n := range mostPartitions {
		partition := storedPartition(n)
		if weights[partition] != nil && (!t.lists(partition) || s.IntN(3) > 0) {
			continue
		}
		most := []int{10, 10, 10, 40}[s.IntN(4)]
		weights[partition] = amounts{}
		for _, key := range s.keys {
			weights[partition][key] = s.IntN(most + 1)
		}
	}
	t.weigh(weights)
}

// relist gives a tenant so many partitions, and a SEMI_AUTO one some new lists.
func (s *storm) relist(t *tenant, partitions int) {
	stored := t.ideal.Record()
	mode := helix.SemiAuto
	if t.auto {
		mode = helix.FullAuto
	}
	t.define(mode, func(r *helix.Record) {
		maps.Copy(r.Simple, stored.Simple)
		r.Simple[field.RebalanceMode] = string(mode)
		r.Simple[field.Partitions] = fmt.Sprint(partitions)
		for n := range partitions {
			list := stored.Lists[storedPartition(n)]
			if !t.auto && (len(list) == 0 || s.IntN(3) == 0) {
				list = nodes(fleetNodes)
				s.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
				list = list[:t.replicas()]
			}
			r.Lists[storedPartition(n)] = list
		}
	})
}

func (s *storm) disturb() {
	s.cluster.Now = s.cluster.Now.Add(time.Duration(1+s.IntN(3)) * time.Second)
	name := s.cluster.Names[s.IntN(len(s.cluster.Names))]
	t := s.tenants[s.IntN(len(s.tenants))]
	switch event := s.IntN(50); {
	case event < 4:
		s.arrive(nodes(fleetNodes)[s.IntN(fleetNodes)])
	case event < 6:
		s.kill(name)
	case event < 9:
		s.changeLeader()
	case event < 11:
		s.edit(name, operation(operations[s.IntN(3)]))
	case event < 13:
		s.resizeAtRandom(name)
	case event == 13:
		s.cluster.Maintenance = s.IntN(2) == 0
	case event == 14:
		s.qualify(name)
	case event == 15:
		s.edit(name, instanceconfig.DisablePartitions(t.name, storedPartition(s.IntN(3))))
	case event == 16:
		s.swap(name)
	case event == 17 && len(s.tenants) < 6:
		s.addTenant()
	case event == 18:
		t.resetErrors()
	case event == 40:
		s.cluster.Instances[name].Reluctance = rules.Reluctance(s.IntN(3))
	case t.ideal == nil:
	case t.problem != nil && event < 30:
		t.problem = nil
	case event == 24 && s.IntN(2) == 0:
		t.problem = helix.ErrBadRecord
	case event == 19 && s.IntN(2) == 0:
		t.ideal = nil
	case event == 20, event == 21:
		s.relist(t, 1+s.IntN(mostPartitions))
	case (event == 22 || event == 23) && t.weights != nil:
		s.weighAtRandom(t)
	}
}

// swap completes the swap that is under way, or else begins one.
func (s *storm) swap(old string) {
	if swaps := s.cluster.FindSwaps(); len(swaps) > 0 {
		s.edit(swaps[0].Old, operation(instanceconfig.Unknown))
		s.edit(swaps[0].Mirror, operation(instanceconfig.Enable))
		return
	}
	if s.cluster.Instances[mirror] == nil {
		s.arrive(mirror)
		domain := s.cluster.Instances[old].Config.Field(field.Domain)
		s.edit(mirror, instanceconfig.Domain(domain), operation(instanceconfig.SwapIn))
	}
}

// maybePostpone chooses as a controller may: never twice running, and not where a limit is shared.
func (s *storm) maybePostpone() (names []string) {
	_, limited := s.cluster.Settings.ReplicaLimit()
	if limited || len(s.keys) > 0 || len(s.cluster.Settings.Throttles) > 0 || len(s.cluster.Postponed) > 0 {
		return nil
	}
	s.observe()
	for _, t := range s.tenants[1:] {
		if t.dirty && s.IntN(2) == 0 {
			names = append(names, t.name)
		}
	}
	return names
}

// calm lets every message succeed and every delay run out. What is lost or in ERROR stays so.
func (s *storm) calm() {
	s.cluster.Maintenance = false
	s.converge()
	s.cluster.Now = s.cluster.Now.Add(time.Hour)
	s.converge()
}

// mend brings every instance back, and resets every error.
func (s *storm) mend() {
	for _, name := range slices.Clone(s.cluster.Names) {
		if !s.live(name) {
			s.join(name)
		}
	}
	for _, t := range s.tenants {
		t.problem = nil
		t.resetErrors()
	}
}
