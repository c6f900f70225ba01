package clusterfile_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/testkit/recorded"
)

func loaded(t *testing.T, tree string) cluster {
	server := helixtest.NewServer(t)
	require.NoError(t, server.Load(recorded.Open(tree)))
	return connect(t, server, "demo")
}

func (c cluster) edit(path helix.Path, change func(*helix.Record)) {
	err := c.Cluster().Store().Upsert(c.t.Context(), path, func(r *helix.Record) error {
		change(r)
		return nil
	})
	require.NoError(c.t, err)
}

func TestJavasClustersRoundTrip(t *testing.T) {
	for _, tree := range recorded.Names() {
		t.Run(tree, func(t *testing.T) {
			c := loaded(t, tree)
			_, omitted, err := c.Export(t.Context())
			require.NoError(t, err)
			assert.Empty(t, omitted)
			assert.Contains(t, c.export(), "\nmodels: {}\n", "Java's built-in models are not the operator's")
			c.requireRoundTrip()
		})
	}
}

func TestOddAndBadValuesRoundTrip(t *testing.T) {
	c := loaded(t, "master-slave-semi-auto")
	resource := c.server.Children("/demo/IDEALSTATES")[0]
	instance := c.server.Children("/demo/CONFIGS/PARTICIPANT")[0]
	c.edit("CONFIGS/CLUSTER/demo", func(r *helix.Record) {
		r.Simple["DELAY_REBALANCE_TIME"] = "10m"
		r.Simple["STATE_TRANSITION_THROTTLE_CONFIGS"] = "instance=2"
		r.Simple["P2P_MESSAGE_ENABLED"] = "TRUE"
		r.Simple["MAX_OFFLINE_INSTANCES_ALLOWED"] = "007"
		r.Simple["OFFLINE_DURATION_FOR_PURGE_MS"] = "9223372036854775807"
		r.Simple["REBALANCE_TIMER_PERIOD"] = "-1"
		r.Simple["TOPOLGY"] = "/zone"
		r.Simple["topology"] = "/rack"
		r.Simple["blank"] = ""
		r.Simple["LAST_ON_DEMAND_REBALANCE_TIMESTAMP"] = "1700000000000"
	})
	c.edit("IDEALSTATES/"+helix.Path(resource), func(r *helix.Record) {
		r.Simple["MIN_ACTIVE_REPLICAS"] = "one"
		r.Simple["HELIX_ENABLED"] = "false"
		r.Simple["placement"] = "mine"
		delete(r.Simple, "REPLICAS")
	})
	c.edit("IDEALSTATES/declared", func(r *helix.Record) {
		r.Simple = map[string]string{"STATE_MODEL_DEF_REF": "OnlineOffline", "NUM_PARTITIONS": "3", "REPLICAS": "0"}
	})
	c.edit("IDEALSTATES/theirs", func(r *helix.Record) {
		r.Simple = map[string]string{"STATE_MODEL_DEF_REF": "OnlineOffline", "REBALANCE_MODE": "USER_DEFINED"}
		r.Simple["REBALANCER_CLASS_NAME"] = "com.example.Rebalancer"
		r.Lists["p"] = []string{instance}
	})
	c.edit("IDEALSTATES/copied", func(r *helix.Record) {
		r.Simple = map[string]string{"STATE_MODEL_DEF_REF": "OnlineOffline", "REPLICAS": "one"}
		r.Lists["original_0"] = []string{instance}
		r.ID = "original"
	})
	c.edit("IDEALSTATES/job", func(r *helix.Record) { r.Simple["STATE_MODEL_DEF_REF"] = "Task" })
	c.edit("CONFIGS/PARTICIPANT/"+helix.Path(instance), func(r *helix.Record) {
		r.Simple["DOMAIN"] = "east"
		r.Lists["TAG_LIST"] = []string{"b", "", "a", "b"}
	})
	c.edit("STATEMODELDEFS/Detour", func(r *helix.Record) {
		*r = *helix.MasterSlave().Record()
		r.ID = "Detour"
		delete(r.Lists, "STATE_TRANSITION_PRIORITYLIST")
	})
	c.edit("STATEMODELDEFS/Broken", func(r *helix.Record) {
		*r = *helix.MasterSlave().Record()
		r.ID = "Broken"
		r.Maps["MASTER.meta"]["count"] = "1 "
	})
	c.server.Put("/demo/IDEALSTATES/corrupt", []byte("{"))

	_, omitted, err := c.Export(t.Context())
	require.NoError(t, err)
	corrupt := map[string]bool{}
	for _, fault := range omitted {
		corrupt[fault.Place.String()] = errors.Is(fault, helix.ErrBadRecord)
	}
	assert.Equal(t, map[string]bool{
		"settings: DELAY_REBALANCE_TIME":                             false,
		"settings: STATE_TRANSITION_THROTTLE_CONFIGS":                false,
		"instances: " + instance + ": domain":                        false,
		"resources: " + resource + ": settings: MIN_ACTIVE_REPLICAS": false,
		"resources: copied: settings: REPLICAS":                      false,
		"resources: corrupt":                                         true,
		"models: Broken":                                             false,
	}, corrupt)
	for _, line := range []string{"P2P_MESSAGE_ENABLED: true", "custom:TOPOLGY: /zone", "tags: [a, b]", "record: "} {
		assert.Contains(t, c.export(), line)
	}
	c.requireNoChange(c.export())

	_, err = c.apply("resources: {copied: {replicas: 1}}")
	require.NoError(t, err)
	assert.Contains(t, c.export(), "- original_0\n    replicas: 1\n")
	c.requireRoundTrip()

	_, err = c.apply("settings: {DELAY_REBALANCE_TIME: 10m}")
	require.NoError(t, err)
	config, err := c.ClusterConfig(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "600000", config.Simple["DELAY_REBALANCE_TIME"], "a file mends a bad value that is spelt the same")
}

// oddNames are names that YAML would read as something else. All are fit for a znode.
var oddNames = []string{
	"plain", "no", "On", "null", "~", "010", "1e3", "0x1F", "12", "true", "2026-01-31", "1:30", "a: b", "a #b", "- a",
	"[a]", "{a}", "a,b", "*a", "&a", "!a", "<<", "'", `"`, "“a”", "Zoë", "a\u00a0b", "a\u202eb", "%", "@", "|", "? a",
	"unmanaged", "record", `a\n`,
}

var oddTexts = append([]string{" a ", "a\nb\n", "a\r\nb", "\t", "\x1b[2J", "\ufeff", "\u2028", "😀", "---"}, oddNames...)

// A maker changes a cluster at random, through the methods that an operator has.
type maker struct {
	cluster
	*rand.Rand
	instances []string
}

func pick[T any](m maker, choices ...T) T { return choices[m.IntN(len(choices))] }

func (m maker) some(choices []string, n int) []string {
	chosen := make([]string, n)
	for i, index := range m.Perm(len(choices))[:n] {
		chosen[i] = choices[index]
	}
	return chosen
}

func (m maker) makeCluster() {
	ctx := m.t.Context()
	require.NoError(m.t, m.CreateCluster(ctx))
	settings := [][2]string{
		{"DELAY_REBALANCE_TIME", strconv.Itoa(m.IntN(200_000_000))},
		{"STATE_TRANSITION_THROTTLE_CONFIGS", pick(m, "instance=2", "cluster:load=9,resource:recovery=1")},
		{"TIMEOUT", "OFFLINE.SLAVE=90s,*.*=1500"},
		{"allowParticipantAutoJoin", pick(m, "yes", "0")},
		{pick(m, oddNames...), pick(m, oddTexts...)},
		{"custom:TOPOLGY", pick(m, oddTexts...)},
	}
	for _, i := range m.Perm(len(settings))[:m.IntN(len(settings))] {
		require.NoError(m.t, m.SetClusterField(ctx, settings[i][0], settings[i][1]))
	}
	for _, id := range m.instances {
		place := pick(m, instanceconfig.Domain("zone=z"), instanceconfig.Field("HELIX_ZONE_ID", pick(m, oddNames...)))
		require.NoError(m.t, m.AddInstance(ctx, id, instanceconfig.Tags(m.some(oddNames, m.IntN(3))...), place))
	}
	for _, name := range m.some(oddNames, m.IntN(4)) {
		// A model cannot change, so it is the same for a name in every cluster.
		m.addResource(name, []string{"MasterSlave", "LeaderStandby", name}[len(name)%3])
	}
	for _, name := range m.some(oddNames, m.IntN(3)) {
		require.NoError(m.t, m.SetHold(ctx, name, m.IntN(3), pick(m, oddTexts...)))
	}
	originals := []string{"", m.Cluster().Name()}
	for _, alias := range m.some(oddNames[:11], m.IntN(4)) {
		require.NoError(m.t, m.AddRemote(ctx, admin.Remote{
			Alias: alias, Cluster: pick(m, oddNames...), Connect: "127.0.0.1:1", Required: pick(m, true, false),
			CopyOf: pick(m, originals...), Preference: m.IntN(3) - 1, Timeout: pick(m, 0, time.Microsecond, time.Hour),
		}))
		originals = append(originals, alias)
	}
}

func (m maker) addResource(name, model string) {
	if model == name {
		count := []helix.Count{2, helix.AllReplicas, helix.AllCandidates}[name[0]%3]
		own, err := helix.NewStateModel(name, helix.Offline,
			[]helix.State{{Name: "ON", Count: count}, {Name: helix.Offline}},
			[]helix.Hop{{From: helix.Offline, To: "ON"}, {From: "ON", To: helix.Offline}})
		require.NoError(m.t, err)
		require.NoError(m.t, m.AddStateModel(m.t.Context(), own))
	}
	mode := pick(m, helix.FullAuto, helix.SemiAuto, helix.Customized)
	opts := []admin.ResourceOption{admin.WithPartitions(2 + m.IntN(11)), admin.WithReplicas(2)}
	for _, partition := range m.some(oddNames, m.IntN(3)) {
		switch mode {
		case helix.Customized:
			states := map[string]string{pick(m, m.instances...): helix.Offline}
			opts = append(opts, admin.WithPlacement(partition, states))
		case helix.SemiAuto:
			opts = append(opts, admin.WithPreference(partition, m.some(m.instances, 2)...))
		default:
			opts = append(opts, admin.WithoutPartitions(name+"_0"))
		}
	}
	opts = append(opts, pick(m,
		admin.WithWarmUp(true), admin.WithStorage(admin.LocalStorage), admin.WithMinActiveReplicas(1),
		admin.WithResourceField("BUCKET_SIZE", "0"), admin.WithResourceField("note", pick(m, oddTexts...)),
	))
	require.NoError(m.t, m.AddResource(m.t.Context(), name, model, mode, opts...))
}

// randomCluster has a resource "db", in which any two of them overlap.
func randomCluster(c cluster, random *rand.Rand) cluster {
	m := maker{cluster: c, Rand: random}
	m.instances = m.some(oddNames, 3)
	m.makeCluster()
	m.addResource("db", "MasterSlave")
	return c
}

func TestRandomClustersRoundTrip(t *testing.T) {
	for seed := range uint64(20) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			server := helixtest.NewServer(t)
			random := rand.New(rand.NewPCG(seed, 0))
			one := randomCluster(connect(t, server, "one"), random)
			one.requireRoundTrip()

			other := randomCluster(connect(t, server, "other"), random)
			before := other.export()
			_, err := other.apply(one.export(), admin.WithPrune())
			require.NoError(t, err, "%s\nover\n%s", one.export(), before)
			require.Equal(t, one.export(), other.export(), "over\n%s", before)
		})
	}
}
