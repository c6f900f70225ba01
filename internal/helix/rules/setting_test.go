package rules_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/helix/rules"
)

const (
	fullAuto      = "REBALANCE_MODE=FULL_AUTO "
	helixStrategy = "REBALANCE_STRATEGY=org.apache.helix.controller.rebalancer.strategy."
	waged         = "REBALANCER_CLASS_NAME=org.apache.helix.controller.rebalancer.waged.WagedRebalancer "
)

func TestAResourceNeedsJavaWhereItsIdealStateDoes(t *testing.T) {
	for ideal, want := range map[string][]string{
		fullAuto:                                nil,
		fullAuto + "REBALANCE_STRATEGY=default": nil,
		fullAuto + helixStrategy + "AutoRebalanceStrategy":    nil,
		fullAuto + helixStrategy + "CrushEdRebalanceStrategy": nil,
		fullAuto + helixStrategy + "StickyRebalanceStrategy":  {"REBALANCE_STRATEGY"},
		fullAuto + "REBALANCE_STRATEGY=com.example.Mine":      {"REBALANCE_STRATEGY"},
		fullAuto + waged: nil,
		fullAuto + waged + "REBALANCE_STRATEGY=com.example.Mine":       nil,
		"IDEAL_STATE_MODE=AUTO_REBALANCE REBALANCER_CLASS_NAME=a.Mine": {"REBALANCER_CLASS_NAME"},
		"REBALANCE_MODE=SEMI_AUTO REBALANCE_STRATEGY=com.example.Mine": nil,
		"REBALANCE_MODE=CUSTOMIZED " + waged:                           nil,
		"REBALANCE_MODE=USER_DEFINED":                                  {"REBALANCE_MODE"},
		"REBALANCE_MODE=TASK STATE_MODEL_DEF_REF=Task":                 {"REBALANCE_MODE", "STATE_MODEL_DEF_REF"},
		"STATE_MODEL_DEF_REF=SchedulerTaskQueue":                       {"STATE_MODEL_DEF_REF"},
	} {
		require.Equal(t, want, rules.JavaSettings(rules.IdealState, record(ideal)), ideal)
		err := resolve(t, record(ideal), nil, record("")).NeedsJava()
		require.Equal(t, want != nil, errors.Is(err, errors.ErrUnsupported), ideal)
	}
}

func TestConfigsThatNeedJava(t *testing.T) {
	cluster := record("IdealStateRule!small=NUM_PARTITIONS=1")
	cluster.Maps["ABNORMAL_STATES_RESOLVER_MAP"] = map[string]string{}
	require.Equal(t, []string{"IdealStateRule!small"}, rules.JavaSettings(rules.ClusterConfig, cluster))
	cluster.SetEntry("ABNORMAL_STATES_RESOLVER_MAP", "MasterSlave", "com.example.Resolver")
	require.Equal(t, []string{"ABNORMAL_STATES_RESOLVER_MAP", "IdealStateRule!small"},
		rules.JavaSettings(rules.ClusterConfig, cluster))

	require.Equal(t, []string{"WorkflowID"}, rules.JavaSettings(rules.ResourceConfig, record("WorkflowID=w JobID=j")))
	require.Equal(t, []string{"Dag"}, rules.JavaSettings(rules.ResourceConfig, record("Dag={}")))
}

func TestSettingsOfAnUnusedFeatureRaiseNoAlarm(t *testing.T) {
	cluster := record("MAX_CONCURRENT_TASK_PER_INSTANCE=40 GLOBAL_REBALANCE_ASYNC_MODE=true " +
		"GLOBAL_MAX_PARTITIONS_ALLOWED_PER_INSTANCE=9 allowParticipantAutoJoin=true enable.case.insensitive=true")
	cluster.Lists["INSTANCE_CAPACITY_KEYS"] = []string{"DISK"}
	require.Empty(t, rules.JavaSettings(rules.ClusterConfig, cluster))

	instance := record("INSTANCE_WEIGHT=5 MAX_CONCURRENT_TASK=2")
	instance.SetEntry("INSTANCE_CAPACITY_MAP", "DISK", "100")
	require.Empty(t, rules.JavaSettings(rules.InstanceConfig, instance))

	// Java reads a rebalancer's name only in the ideal state.
	config := record("REBALANCE_MODE=USER_DEFINED " + waged)
	config.SetEntry("PARTITION_CAPACITY_MAP", "DEFAULT", `{"DISK":1}`)
	require.Empty(t, rules.JavaSettings(rules.ResourceConfig, config))
}
