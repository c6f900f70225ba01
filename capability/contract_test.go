package capability_test

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/spectator"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	feature = "MSE_MV_AGGREGATE"
	configs = "CONFIGS/PARTICIPANT"
)

func need(revision int) capability.Capability {
	return capability.Capability{Name: feature, Revision: revision}
}

// javaConfig is a config as Pinot writes it.
func javaConfig(id, running string, advertised map[string]string) *helix.Record {
	r := instanceconfig.New(id)
	r.Simple["pinotVersion"] = running
	if advertised != nil {
		r.Maps["capabilities"] = maps.Clone(advertised)
	}
	return r
}

func at(id, revision string) *helix.Record {
	return javaConfig(id, "1.6.0", map[string]string{feature: revision, "pinotVersion": "1.6.0"})
}

// build returns the config and the live instance of a Strand participant.
func build(t *testing.T, id, version string, declared ...capability.Capability) (config, live *helix.Record) {
	t.Helper()
	registry, err := capability.NewRegistry(declared, capability.WithBuildVersion(version))
	require.NoError(t, err)
	config, live = instanceconfig.New(id), helix.NewRecord(id)
	require.NoError(t, registry.Advertise(id)(config))
	layout.Confirm(live, config.Maps["capabilities"])
	return config, live
}

func read(t *testing.T, env *testenv.Env, opts ...capability.Option) *capability.Reading {
	t.Helper()
	snap, err := spectator.New(env.Cluster).Read(testenv.Context(t), capability.Topic())
	require.NoError(t, err)
	return capability.Read(snap, opts...)
}

func TestAdvertisedMapIsPinots(t *testing.T) {
	declared := []capability.Capability{need(1), {Name: "FOR_BROKERS", Type: capability.Broker, Revision: 3}}
	registry, err := capability.NewRegistry(declared, capability.WithBuildVersion("1.6.0"))
	require.NoError(t, err)
	config := javaConfig("a_8098", "1.7.0", map[string]string{"NEWER": "1", "pinotVersion": "1.7.0"})
	require.NoError(t, registry.Advertise("a_8098")(config))
	json, err := config.MarshalJSON()
	require.NoError(t, err)
	require.Contains(t, string(json), `"capabilities":{"MSE_MV_AGGREGATE":"1","pinotVersion":"1.6.0"}`)
	require.Equal(t, "1.6.0", config.Simple["pinotVersion"])

	require.NoError(t, registry.Advertise("Broker_b_8099")(config))
	require.Equal(t, map[string]string{"FOR_BROKERS": "3", "pinotVersion": "1.6.0"}, config.Maps["capabilities"])
}

func TestEmptyTypeIsAServersForARegistryToo(t *testing.T) {
	untyped := capability.WithTypes(func(string) capability.Type { return "" })
	registry, err := capability.NewRegistry([]capability.Capability{need(2)}, untyped, capability.WithBuildVersion("1"))
	require.NoError(t, err)
	config := instanceconfig.New("a")
	require.NoError(t, registry.Advertise("a")(config))
	require.Equal(t, "2", config.Maps["capabilities"][feature])
}

func TestBadDeclarations(t *testing.T) {
	for want, declared := range map[string][]capability.Capability{
		"declared twice": {need(1), need(2)},
		"empty":          {{Name: " ", Revision: 1}},
		"reserved":       {{Name: "pinotVersion", Revision: 1}},
		"revision 0":     {need(0)},
	} {
		_, err := capability.NewRegistry(declared, capability.WithBuildVersion("1"))
		require.ErrorIs(t, err, helix.ErrInvalid)
		require.ErrorContains(t, err, want)
	}
	for _, shared := range []string{"UNKNOWN", "(devel)", " "} {
		_, err := capability.NewRegistry(nil, capability.WithBuildVersion(shared))
		require.ErrorIs(t, err, helix.ErrInvalid)
	}
	_, err := capability.NewRegistry(nil, capability.WithLiveOnly())
	require.ErrorIs(t, err, helix.ErrInvalid)
	for _, text := range []string{"A", "A=x", "=1", "A=0"} {
		_, err := capability.Parse(text)
		require.ErrorIs(t, err, helix.ErrInvalid, text)
	}
	parsed, err := capability.Parse(" " + feature + " = 2")
	require.NoError(t, err)
	require.Equal(t, need(2), parsed)
}

func TestOneInstancesRevision(t *testing.T) {
	ours, confirmed := build(t, "s", "2.0", need(2))
	_, lower := build(t, "s", "1.5", need(1))
	_, lacking := build(t, "s", "1.0")
	plain, undeclared := helix.NewRecord("s"), helix.NewRecord("s")
	layout.Confirm(undeclared, nil)
	rewritten := ours.Clone()
	maps.Copy(rewritten.Simple, at("s", "3").Simple)
	maps.Copy(rewritten.Maps, at("s", "3").Maps)

	unstamped := javaConfig("s", "1.6.0", map[string]string{feature: "1"})
	older := javaConfig("s", "1.5.0", at("s", "1").Maps["capabilities"])
	const (
		unconfirmed = "rolled back: written by 2.0, and the running build does not confirm it"
		unversioned = "rolled back: written by 1.6.0, running a build with no version"
	)

	for name, c := range map[string]struct {
		config, live *helix.Record
		revision     int
		why          string
	}{
		"plain":             {at("s", "2"), plain, 2, ""},
		"offline":           {at("s", "2"), nil, 2, ""},
		"signed":            {at("s", "+007"), plain, 7, ""},
		"other digits":      {at("s", "١٢"), plain, 12, ""},
		"largest":           {at("s", "2147483647"), plain, 2147483647, ""},
		"too large":         {at("s", "2147483648"), plain, 0, `malformed: "2147483648" is not a revision`},
		"negative":          {at("s", "-1"), plain, 0, `malformed: "-1" is not a revision`},
		"spaced":            {at("s", " 1"), plain, 0, `malformed: " 1" is not a revision`},
		"blank":             {at("s", ""), plain, 0, `malformed: "" is not a revision`},
		"zero":              {at("s", "0"), plain, 0, "older revision: not advertised"},
		"no map":            {javaConfig("s", "1.5.0", nil), plain, 0, "older revision: not advertised"},
		"retired":           {javaConfig("s", "1.5.0", nil), nil, 0, "offline: not advertised"},
		"no stamp":          {unstamped, plain, 0, "malformed: the map has no pinotVersion"},
		"version rewritten": {older, plain, 0, "rolled back: written by 1.6.0, running 1.5.0"},

		"ours, confirmed":           {ours, confirmed, 2, ""},
		"ours, offline":             {ours, nil, 2, ""},
		"ours, nothing rewritten":   {ours, plain, 0, unconfirmed},
		"ours, confirmed lower":     {ours, lower, 1, ""},
		"ours, stale write":         {ours, lacking, 0, "rolled back: written by 2.0, running 1.0"},
		"ours, taken over by Java":  {rewritten, plain, 3, ""},
		"Java's, under a bare one":  {at("s", "3"), undeclared, 0, unversioned},
		"Java's, under a Go member": {at("s", "3"), lower, 1, ""},
	} {
		t.Run(name, func(t *testing.T) {
			env := testenv.New(t, "empty-cluster")
			env.Write(configs, c.config)
			if c.live != nil {
				env.Write("LIVEINSTANCES", c.live)
			}
			r := read(t, env)
			require.Equal(t, c.revision, r.Revision("s", feature))
			require.Equal(t, c.revision, r.Minimum(capability.Server, feature))
			require.Equal(t, c.why, r.Members(capability.Server, feature)[0].Why())
		})
	}
}

func TestMinimumsAreByType(t *testing.T) {
	env := testenv.New(t, "empty-cluster")
	for id, revision := range map[string]string{"Server_a": "3", "b": "2", "broker_c": "4", "Broker_d": "1"} {
		env.Write(configs, at(id, revision))
		env.Write("LIVEINSTANCES", helix.NewRecord(id))
	}
	r := read(t, env)
	require.Equal(t, 2, r.Minimum(capability.Server, feature))
	require.Equal(t, 1, r.Minimum(capability.Broker, feature))
	require.Equal(t, []string{feature}, r.Names(capability.Server))
	require.Equal(t, []string{"Server_a"}, r.Capable([]string{"Server_a", "b", "unknown"}, need(3)))
	require.NoError(t, r.Check(need(2)))
	require.EqualError(t, r.Check(need(2), need(3)),
		"capability unmet: MSE_MV_AGGREGATE=3 is blocked by b in demo (older revision: has 2)")
	ofMinions := capability.Capability{Name: feature, Type: capability.Minion, Revision: 1}
	require.ErrorContains(t, r.Check(ofMinions), "no instances: of type minion")
	require.Zero(t, testing.AllocsPerRun(10, func() { _ = r.Check(need(2)) }))

	one := read(t, env, capability.WithTypes(func(string) capability.Type { return "node" }))
	require.Equal(t, 1, one.Minimum("node", feature))

	env.Put("/demo/"+configs+"/corrupt", []byte("{"))
	err := read(t, env, capability.WithAlias("east")).Check(need(1))
	require.ErrorContains(t, err, "corrupt in east (malformed: read /demo/CONFIGS/PARTICIPANT/corrupt")
}
