package diagnose_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/diagnose"
	"github.com/strand/strand/internal/testkit/recorded"
	"github.com/strand/strand/internal/testkit/testenv"
)

func TestNothingThatJavaStoredIsABadSetting(t *testing.T) {
	for _, tree := range recorded.Names() {
		t.Run(tree, func(t *testing.T) {
			for _, p := range examine(t, testenv.New(t, tree), time.Now()).Problems {
				assert.NotEqual(t, diagnose.BadSetting, p.Kind, p)
			}
		})
	}
}

func TestStoredValuesWithNoEffectAreBadSettings(t *testing.T) {
	env := testenv.New(t, "master-slave-semi-auto")
	store := func(path helix.Path, change func(*helix.Record)) {
		require.NoError(t, env.Cluster.Store().Upsert(testenv.Context(t), path, func(r *helix.Record) error {
			change(r)
			return nil
		}))
	}
	store("CONFIGS/CLUSTER/demo", func(r *helix.Record) {
		r.Simple["DELAY_REBALANCE_TIME"] = "10m"
		r.Simple["TOPOLOGY"] = "/zone/host"
		r.Simple["FAULT_ZONE_TYPE"] = "zoen"
	})
	store("CONFIGS/PARTICIPANT/server-1_12000", func(r *helix.Record) { r.Simple["queriesDisabled"] = "yes" })
	store("CONFIGS/RESOURCE/db", func(r *helix.Record) { r.Simple["MIN_ACTIVE_REPLICAS"] = "4" })
	store("STATEMODELDEFS/LeaderStandby", func(r *helix.Record) { r.Maps["LEADER.meta"]["count"] = "1 " })

	r := examine(t, env, time.Now())
	require.Equal(t, []string{
		"warning: the cluster's config has 2 bad settings",
		"warning: server-1_12000 has 1 bad setting",
		"warning: db has 1 bad setting",
		"notice: state model LeaderStandby cannot be run",
	}, summaries(r))
	assert.Equal(t, []string{
		`DELAY_REBALANCE_TIME: "10m" is not in the form that a controller reads; did you mean 600000?`,
		`FAULT_ZONE_TYPE: "zoen" is no level of the TOPOLOGY /zone/host; did you mean zone?`,
	}, r.Problems[0].Examples)
	assert.Equal(t, "server-1_12000", r.Problems[1].Instance)
	assert.Equal(t, "db", r.Problems[2].Resource)
	assert.Equal(t, diagnose.Warning, r.Resources[0].Health)
}

func TestALiveInstanceInNoZoneIsABadSettingWhereZonesPlaceReplicas(t *testing.T) {
	env := testenv.New(t, "master-slave-semi-auto")
	set := func(path helix.Path, name, value string) {
		require.NoError(t, env.Cluster.Store().Upsert(testenv.Context(t), path, func(r *helix.Record) error {
			r.Simple[name] = value
			return nil
		}))
	}
	set("CONFIGS/CLUSTER/demo", "TOPOLOGY_AWARE_ENABLED", "true")
	set("CONFIGS/PARTICIPANT/server-1_12000", "DOMAIN", "zone=a")
	require.Empty(t, examine(t, env, time.Now()).Problems)

	set("IDEALSTATES/db", "REBALANCE_MODE", "FULL_AUTO")
	var zoneless []string
	for _, p := range examine(t, env, time.Now()).Problems {
		if p.Kind == diagnose.BadSetting {
			zoneless = append(zoneless, p.Instance)
			assert.Contains(t, p.Examples[0], "DOMAIN: it names no fault zone")
		}
	}
	assert.NotEmpty(t, zoneless)
	assert.NotContains(t, zoneless, "server-1_12000")
}

func TestWeightsThatAreUnreadableMisspeltOrMissingAreBadSettings(t *testing.T) {
	env := testenv.New(t, "master-slave-semi-auto")
	store := func(dir, id, name string, entries map[string]string) {
		require.NoError(t, env.Cluster.Store().Upsert(testenv.Context(t), helix.Path(dir).Child(id),
			func(r *helix.Record) error {
				r.Maps[name] = entries
				if id == "demo" {
					r.Lists["INSTANCE_CAPACITY_KEYS"] = []string{"DISK"}
				}
				return nil
			}))
	}
	store("CONFIGS/CLUSTER", "demo", "DEFAULT_INSTANCE_CAPACITY_MAP", map[string]string{"DISK": ""})
	store("CONFIGS/PARTICIPANT", "server-1_12000", "INSTANCE_CAPACITY_MAP", map[string]string{"disk": "1", "GPU": "1"})
	store("CONFIGS/RESOURCE", "db", "PARTITION_CAPACITY_MAP", map[string]string{"db_0": `{"DISK":-1}`})

	var examples []string
	for _, p := range examine(t, env, time.Now()).Problems {
		if p.Kind == diagnose.BadSetting {
			examples = append(examples, p.Examples...)
		}
	}
	assert.Equal(t, []string{
		`DEFAULT_INSTANCE_CAPACITY_MAP: "DISK": "" is not a whole number of units of capacity, from 0 to 2147483647`,
		`INSTANCE_CAPACITY_MAP: "disk" is not among the cluster's INSTANCE_CAPACITY_KEYS; did you mean DISK?`,
		`PARTITION_CAPACITY_MAP: "db_0": "DISK" is "-1", and not a whole number from 0 to 2147483647`,
		`PARTITION_CAPACITY_MAP: "DEFAULT": it has no weight of "DISK", and nor has the cluster's ` +
			`DEFAULT_PARTITION_WEIGHT_MAP`,
	}, examples)
}
