package rules_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/helix/rules"
)

func TestAutomaticMaintenance(t *testing.T) {
	out := func(n int) rules.Outage { return rules.Outage{Out: n, Expected: n} }
	unset, err := rules.ParseCluster(record(""))
	require.NoError(t, err)
	require.False(t, unset.EntersMaintenance(out(100)))
	require.False(t, unset.LeavesMaintenance(out(0)))

	set, err := rules.ParseCluster(record("MAX_OFFLINE_INSTANCES_ALLOWED=2 NUM_OFFLINE_INSTANCES_FOR_AUTO_EXIT=1"))
	require.NoError(t, err)
	require.True(t, set.EntersMaintenance(out(3)))
	require.False(t, set.EntersMaintenance(out(2)))
	require.False(t, set.LeavesMaintenance(out(2)))
	require.True(t, set.LeavesMaintenance(out(1)))
	require.True(t, set.LeavesMaintenance(rules.Outage{Out: 2}), "nobody waits for an evacuated instance")
	require.False(t, set.LeavesMaintenance(rules.Outage{Out: 3}), "it would be entered again")
}

func TestTriggerOf(t *testing.T) {
	const byController = "TRIGGERED_BY=CONTROLLER AUTO_TRIGGER_REASON="
	for signal, want := range map[string]rules.Trigger{
		byController + "MAX_OFFLINE_INSTANCES_EXCEEDED":                        rules.TooManyOut,
		byController + "MAX_INSTANCES_UNABLE_TO_ACCEPT_ONLINE_REPLICAS":        rules.TooManyOut,
		byController + "MAX_PARTITION_PER_INSTANCE_EXCEEDED":                   rules.TooManyReplicas,
		byController + "NOT_APPLICABLE":                                        "",
		"TRIGGERED_BY=USER AUTO_TRIGGER_REASON=MAX_OFFLINE_INSTANCES_EXCEEDED": "",
		"AUTO_TRIGGER_REASON=MAX_OFFLINE_INSTANCES_EXCEEDED":                   "",
	} {
		require.Equal(t, want, rules.TriggerOf(record(signal)), signal)
	}
}
