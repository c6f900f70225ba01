package rules_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/rules"
)

func configWith(t *testing.T, edits ...instanceconfig.Edit) *instanceconfig.Config {
	t.Helper()
	r := instanceconfig.New("a_1")
	require.NoError(t, instanceconfig.Apply(r, edits...))
	return instanceconfig.Parse(r)
}

func under(op instanceconfig.Operation) instanceconfig.Edit {
	return instanceconfig.SetOperation(op, instanceconfig.ByAdmin, "")
}

func TestWhatEachOperationAllows(t *testing.T) {
	type allowed struct{ takesNew, holds, listed, leads, queried, disabled, out bool }
	allowedFor := func(config *instanceconfig.Config) allowed {
		return allowed{
			takesNew: rules.TakesNewReplicas(config),
			holds:    rules.Assignable(config),
			listed:   rules.Routable(config),
			leads:    rules.MayLead(config),
			queried:  rules.WhyNoQueries(config, nil) == "",
			disabled: rules.Disabled(config, "db", "db_0"),
			out:      rules.CountsAsOut(config, true),
		}
	}
	for op, want := range map[instanceconfig.Operation]allowed{
		instanceconfig.Enable:   {takesNew: true, holds: true, listed: true, leads: true, queried: true},
		instanceconfig.Disable:  {holds: true, listed: true, disabled: true, out: true},
		instanceconfig.Evacuate: {listed: true, leads: true, queried: true, out: true},
		instanceconfig.SwapIn:   {},
		instanceconfig.Unknown:  {},
	} {
		require.Equal(t, want, allowedFor(configWith(t, under(op))), op)
	}
	require.Equal(t, allowed{}, allowedFor(nil), "with no config")
}

func TestWhyNoQueries(t *testing.T) {
	for want, edit := range map[string]instanceconfig.Edit{
		"it is disabled":                  instanceconfig.Field("HELIX_ENABLED", "False"),
		"its operation is SWAP_IN":        under(instanceconfig.SwapIn),
		"its queries are disabled":        instanceconfig.Field("queriesDisabled", "TRUE"),
		"it is starting or shutting down": instanceconfig.Field("shutdownInProgress", "true"),
		"":                                instanceconfig.DisablePartitions("db", "db_0"),
	} {
		require.Equal(t, want, rules.WhyNoQueries(configWith(t, edit), nil))
	}
}

func TestADisabledPartitionDisablesOnlyItself(t *testing.T) {
	config := configWith(t, instanceconfig.DisablePartitions("db", "db_0"))
	require.True(t, rules.Disabled(config, "db", "db_0"))
	require.False(t, rules.Disabled(config, "db", "db_1"))
}
