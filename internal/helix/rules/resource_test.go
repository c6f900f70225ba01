package rules_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/rules"
)

// record has the simple fields of a text such as "A=1 B=2".
func record(fields string) *helix.Record {
	r := helix.NewRecord("db")
	for pair := range strings.FieldsSeq(fields) {
		name, value, _ := strings.Cut(pair, "=")
		r.Simple[name] = value
	}
	return r
}

func resolve(t *testing.T, ideal, config, cluster *helix.Record) rules.Resource {
	t.Helper()
	data, err := ideal.MarshalJSON()
	require.NoError(t, err)
	parsed, err := helix.ParseIdealState(data)
	require.NoError(t, err)
	settings, err := rules.ParseCluster(cluster)
	require.NoError(t, err)
	return rules.NewResource(parsed, config, settings)
}

func TestTheResourceConfigsMinimumOverrulesTheIdealStates(t *testing.T) {
	const fallback = 9
	for _, test := range []struct {
		ideal, config string
		want          int
	}{
		{"", "", fallback},
		{"MIN_ACTIVE_REPLICAS=2", "", 2},
		{"MIN_ACTIVE_REPLICAS=2", "MIN_ACTIVE_REPLICAS=0", 0},
		{"MIN_ACTIVE_REPLICAS=2", "MIN_ACTIVE_REPLICAS=-1", 2},
		{"MIN_ACTIVE_REPLICAS=many", "", fallback},
	} {
		r := resolve(t, record(test.ideal), record(test.config), record(""))
		require.Equal(t, test.want, r.MinActive(fallback), test)
	}
}

func TestDelay(t *testing.T) {
	const century = 100 * 365 * 24 * time.Hour
	for _, test := range []struct {
		ideal, cluster string
		want           time.Duration
	}{
		{"", "", 0},
		{"", "DELAY_REBALANCE_TIME=1000", time.Second},
		{"REBALANCE_DELAY=2000", "DELAY_REBALANCE_TIME=1000", 2 * time.Second},
		{"REBALANCE_DELAY=0", "DELAY_REBALANCE_TIME=1000", 0},
		{"REBALANCE_DELAY=-1", "DELAY_REBALANCE_TIME=1000", time.Second},
		{"REBALANCE_DELAY=2000 DELAY_REBALANCE_ENABLED=false", "", 0},
		{"REBALANCE_DELAY=2000", "DELAY_REBALANCE_ENABLED=false", 0},
		{"REBALANCE_DELAY=2000", "DELAY_REBALANCE_DISABLED=true", 0},
		{"REBALANCE_DELAY=9223372036854775807", "", century},
	} {
		require.Equal(t, test.want, resolve(t, record(test.ideal), nil, record(test.cluster)).Delay, test)
	}
}

func TestTheDelayRunsFromTheEarlierOfLostAndDisabled(t *testing.T) {
	r := resolve(t, record("REBALANCE_DELAY=1000"), nil, record(""))
	var live, never time.Time
	disabledAt5000 := configWith(t,
		instanceconfig.Field("HELIX_ENABLED", "false"), instanceconfig.Field("HELIX_ENABLED_TIMESTAMP", "5000"))

	require.Equal(t, never, r.AwaitedUntil(configWith(t), live))
	require.Equal(t, time.UnixMilli(4000), r.AwaitedUntil(configWith(t), time.UnixMilli(3000)))
	require.Equal(t, time.UnixMilli(6000), r.AwaitedUntil(disabledAt5000, live))
	require.Equal(t, time.UnixMilli(4000), r.AwaitedUntil(disabledAt5000, time.UnixMilli(3000)))
	require.Equal(t, time.UnixMilli(6000), r.AwaitedUntil(disabledAt5000, time.UnixMilli(7000)))
	for _, edit := range []instanceconfig.Edit{
		under(instanceconfig.Evacuate),
		instanceconfig.Field("DELAY_REBALANCE_ENABLED", "false"),
	} {
		require.Equal(t, never, r.AwaitedUntil(configWith(t, edit), time.UnixMilli(3000)))
	}
}

func TestTimeouts(t *testing.T) {
	cluster := record("")
	cluster.Maps["TIMEOUT"] = map[string]string{"OFFLINE.*": "1000", "*.*": "2000"}
	seconds := func(config *helix.Record) []time.Duration {
		r := resolve(t, record("SLAVE-MASTER_TIMEOUT=3000"), config, cluster)
		return []time.Duration{
			r.Timeout(helix.Hop{From: "OFFLINE", To: "SLAVE"}) / time.Second,
			r.Timeout(helix.Hop{From: "MASTER", To: "SLAVE"}) / time.Second,
			r.Timeout(helix.Hop{From: "SLAVE", To: "MASTER"}) / time.Second,
		}
	}
	require.Equal(t, []time.Duration{1, 2, 3}, seconds(nil))

	config := record("")
	config.SetEntry("TIMEOUT", "*.SLAVE", "4000")
	require.Equal(t, []time.Duration{4, 4, 0}, seconds(config))
}

func TestWhatNeedsJava(t *testing.T) {
	const builtIn = "REBALANCER_CLASS_NAME=org.apache.helix.controller.rebalancer."
	for ideal, want := range map[string]bool{
		"REBALANCE_MODE=FULL_AUTO":                                         false,
		"REBALANCE_MODE=FULL_AUTO " + builtIn + "DelayedAutoRebalancer":    false,
		"REBALANCE_MODE=FULL_AUTO " + builtIn + "waged.WagedRebalancer":    false,
		"REBALANCE_MODE=FULL_AUTO " + builtIn + "ConditionBasedRebalancer": true,
		"REBALANCE_MODE=CUSTOMIZED " + builtIn + "waged.WagedRebalancer":   false,
		"REBALANCE_MODE=USER_DEFINED":                                      true,
		"REBALANCE_MODE=TASK":                                              true,
		"STATE_MODEL_DEF_REF=Task":                                         true,
	} {
		err := resolve(t, record(ideal), nil, record("")).NeedsJava()
		require.Equal(t, want, errors.Is(err, errors.ErrUnsupported), ideal)
	}
}

func TestABadThrottleSpoilsOnlyItself(t *testing.T) {
	config := record("")
	config.Lists["STATE_TRANSITION_THROTTLE_CONFIGS"] = []string{
		"{",
		`{"REBALANCE_TYPE":"ANY","THROTTLE_SCOPE":"RACK","MAX_PARTITION_IN_TRANSITION":"1"}`,
		`{"REBALANCE_TYPE":"ANY","THROTTLE_SCOPE":"CLUSTER","MAX_PARTITION_IN_TRANSITION":"7"}`,
	}
	cluster, err := rules.ParseCluster(config)
	require.ErrorContains(t, err, "RACK")
	require.Len(t, cluster.Throttles, 1)
	require.Equal(t, 7, cluster.Throttles[0].Limit)
}
