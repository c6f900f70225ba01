package rules_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
)

type entries = map[string]string

// withMap returns a record that has one map field.
func withMap(name string, m entries) *helix.Record {
	r := record("")
	r.Maps[name] = m
	return r
}

// capacitiesOf gives a cluster config the keys CPU and DISK, and reads it.
func capacitiesOf(config *helix.Record) rules.Capacities {
	config.Lists[field.CapacityKeys] = []string{"DISK", "CPU", "DISK"}
	cluster, _ := rules.ParseCluster(config)
	return cluster.Capacities
}

func weightsOf(ideal string, stated, defaults entries) *rules.Weights {
	r := rules.NewResource(helix.NewIdealState(record(ideal)), withMap(field.PartitionWeights, stated), rules.Cluster{})
	return r.Weights(capacitiesOf(withMap(field.DefaultWeight, defaults)))
}

func TestACapacityFallsBackKeyByKey(t *testing.T) {
	c := capacitiesOf(withMap(field.DefaultCapacity, entries{"CPU": "8"}))
	for _, test := range []struct {
		own  entries
		want rules.Amounts
		err  string
	}{
		{entries{"DISK": "100", "GPU": "x"}, rules.Amounts{8, 100}, ""},
		{entries{"DISK": "2147483647", "CPU": "0"}, rules.Amounts{0, math.MaxInt32}, ""},
		{entries{"disk": "100"}, rules.Amounts{8, rules.Unset}, `instance "db" has no capacity of "DISK"`},
		{entries{"DISK": "2147483648"}, rules.Amounts{8, rules.Unset}, `"db": INSTANCE_CAPACITY_MAP: "DISK" is`},
		{entries{"DISK": "1", "CPU": "-2"}, rules.Amounts{rules.Unset, 1}, `"CPU" is "-2"`},
	} {
		got, err := c.Of(instanceconfig.Parse(withMap(field.Capacity, test.own)))
		require.Equal(t, test.want, got)
		if test.err == "" {
			require.NoError(t, err)
		} else {
			require.ErrorContains(t, err, test.err)
		}
	}
}

func TestAnEntrysMissingKeyHasTheClustersDefault(t *testing.T) {
	stated := entries{"DEFAULT": `{"DISK":10,"CPU":3}`, "db_0": `{"DISK":50,"GPU":null}`}
	w := weightsOf(fullAuto, stated, entries{"CPU": "1"})
	require.NoError(t, w.Err)
	require.Equal(t, rules.Amounts{1, 50}, w.Of("db_0"))
	require.Equal(t, rules.Amounts{3, 10}, w.Of("db_1"))

	require.Equal(t, rules.Amounts{1, 0}, weightsOf(fullAuto, nil, entries{"CPU": "1"}).Of("db_0"))
	require.Nil(t, weightsOf("REBALANCE_MODE=SEMI_AUTO", nil, entries{"CPU": "1"}))
	require.Nil(t, weightsOf(fullAuto, nil, nil))
}

// The amounts are those that Jackson 2.12 gives. Of the bad ones it reads only -1 and the nulls.
func TestAWeightIsReadAsJavaReadsIt(t *testing.T) {
	for text, want := range map[string]int64{
		`5`: 5, `"5"`: 5, `" 5 "`: 5, `"+5"`: 5, `"05"`: 5, `5.9`: 5, `1e2`: 100, `-0.5`: 0,
		`2147483647`: math.MaxInt32, `1,"DISK":2`: 2, `1} x`: 1, `1,"\u0044ISK":3`: 3,
	} {
		w := weightsOf(fullAuto, entries{"db_0": `{"DISK":` + text + `}`}, nil)
		require.NoError(t, w.Err, text)
		require.Equal(t, rules.Amounts{0, want}, w.Of("db_0"), text)
	}
	for _, text := range []string{`05`, `"5.9"`, `-1`, `2147483648`, `3e10`, `null`, `""`, `true`, `[5]`, `1,`, ``} {
		w := weightsOf(fullAuto, entries{"DEFAULT": `{"DISK":7}`, "db_0": `{"DISK":` + text + `}`, "db_1": "?"}, nil)
		require.ErrorIs(t, w.Err, helix.ErrBadRecord, text)
		require.ErrorContains(t, w.Err, `resource "db": PARTITION_CAPACITY_MAP: "db_0": `, text)
		require.Equal(t, rules.Amounts{0, 7}, w.Of("db_0"), text)
	}
	negative := weightsOf(fullAuto, entries{"db_0": `{"DISK":-1}`}, nil)
	require.ErrorContains(t, negative.Err, `"DISK" is -1, and not a whole`)
	require.Error(t, weightsOf(fullAuto, entries{"db_0": `{"DISK":1`}, nil).Err)
}

func TestABadDefaultWeightSpoilsOnlyWhatReliesOnIt(t *testing.T) {
	defaults := entries{"DISK": "lots"}
	require.NoError(t, weightsOf(fullAuto, entries{"DEFAULT": `{"DISK":1}`}, defaults).Err)
	for _, stated := range []entries{nil, {"DEFAULT": `{"DISK":1}`, "db_0": `{"CPU":0}`}} {
		w := weightsOf(fullAuto, stated, defaults)
		require.ErrorContains(t, w.Err, `the cluster config: DEFAULT_PARTITION_WEIGHT_MAP: "DISK" is "lots"`)
		require.Equal(t, rules.Amounts{0, 0}, w.Of("db_0"))
	}
}

func TestScoringKeysCountIfTheFirstIsKnown(t *testing.T) {
	scored := func(keys ...string) []bool {
		config := record("")
		config.Lists[field.ScoringKeys] = keys
		return capacitiesOf(config).Scored
	}
	require.Equal(t, []bool{true, true}, scored())
	require.Equal(t, []bool{false, true}, scored("DISK", "GPU"))
	require.Equal(t, []bool{true, true}, scored("GPU", "DISK"))
}

func TestToleranceFollowsThePreference(t *testing.T) {
	for preference, want := range map[[2]string]float64{
		{"", ""}: 0.05, {"3", ""}: 0.05, {"0", "0"}: 0.05, {"1", "2"}: 0.1, {"10", "0"}: 0.01,
		{"0", "1"}: rules.NoEvening, {"1", "2000000000"}: rules.NoEvening,
	} {
		config := withMap(field.RebalancePreference, entries{"EVENNESS": preference[0], "LESS_MOVEMENT": preference[1]})
		require.InDelta(t, want, capacitiesOf(config).Tolerance(), 1e-9, preference)
	}
}

func TestWAGEDTakesItsSettingsFromOtherRecords(t *testing.T) {
	const own = "INSTANCE_GROUP_TAG=ssd MAX_PARTITIONS_PER_INSTANCE=4 REBALANCE_DELAY=0"
	cluster := record("DELAY_REBALANCE_TIME=60000")
	for _, test := range []struct {
		ideal, config, tag string
		limit              int
		delay              time.Duration
	}{
		{fullAuto + own, "INSTANCE_GROUP_TAG=hdd MAX_PARTITIONS_PER_INSTANCE=2", "ssd", 4, 0},
		{fullAuto + waged + own, "INSTANCE_GROUP_TAG=hdd MAX_PARTITIONS_PER_INSTANCE=2", "hdd", 2, time.Minute},
		{fullAuto + waged + own, "INSTANCE_GROUP_TAG= MAX_PARTITIONS_PER_INSTANCE=-1", "", rules.Unset, time.Minute},
		{fullAuto + waged + own + " DELAY_REBALANCE_ENABLED=false", "", "ssd", 4, time.Minute},
	} {
		config := record(test.config)
		config.Lists["db_0"] = []string{"a"}
		r := resolve(t, record(test.ideal), config, cluster)
		require.Equal(t, []any{test.tag, test.limit, test.delay}, []any{r.Tag, r.MaxPerInstance, r.Delay}, test)
		require.Equal(t, []string{"a"}, r.PinnedList("db_0"))
		require.Equal(t, "ssd", r.ToldTag())
	}
}

func TestWeightsLiftNoTimeoutUnlessJavaReadsThem(t *testing.T) {
	config := withMap(field.PartitionWeights, entries{"DEFAULT": `{"DISK":1}`})
	cluster := withMap(field.Timeouts, entries{"*.*": "1000"})
	hop := helix.Hop{From: helix.Offline, To: helix.Slave}
	require.Equal(t, time.Second, resolve(t, record(fullAuto), config, cluster).Timeout(hop))
	require.Zero(t, resolve(t, record(fullAuto+waged), config, cluster).Timeout(hop))
}

func TestAShareIsAJavaInt(t *testing.T) {
	for text, want := range map[string]int{"": 1000, "-1": 1000, "0": 0, "4000": 4000, "9000000000": 1000} {
		require.Equal(t, want, rules.Share(instanceconfig.Parse(record("INSTANCE_WEIGHT="+text))), text)
	}
}

func TestASuccessorKeepsTheCapacityThatItStates(t *testing.T) {
	mirror := withMap(field.Capacity, entries{"DISK": "8000"})
	require.NoError(t, rules.Succeed(withMap(field.Capacity, entries{"DISK": "4000", "CPU": "8"}))(mirror))
	require.Equal(t, entries{"DISK": "8000", "CPU": "8"}, mirror.Maps[field.Capacity])
}

func BenchmarkWeights(b *testing.B) {
	stated := entries{}
	for i := range 100_000 {
		stated[fmt.Sprint("db_", i)] = fmt.Sprintf(`{"CPU":%d,"DISK":%d}`, i%7, i)
	}
	b.ReportAllocs()
	for b.Loop() {
		require.NoError(b, weightsOf(fullAuto, stated, nil).Err)
	}
}
