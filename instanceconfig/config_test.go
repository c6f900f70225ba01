package instanceconfig_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	ic "github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/testkit/recorded"
	"github.com/strand/strand/internal/testkit/testenv"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestRecordedConfigsReadAsInJava(t *testing.T) {
	type reading struct {
		Host, Port                    string
		Operation                     ic.Operation
		Enabled, Assignable, Routable bool
		Tags                          []string
		Domain                        map[string]string
		DisabledPartitions            map[string][]string
	}
	var java map[string]reading
	require.NoError(t, json.Unmarshal(recorded.File("instance-configs.expected.json"), &java))
	require.Len(t, java, 13)

	env := testenv.New(t, "instance-configs")
	for id, want := range java {
		c, err := ic.Get(testenv.Context(t), env.Cluster, id)
		require.NoError(t, err)
		domain, err := c.Domain()
		require.NoError(t, err)
		tags := append([]string{}, c.Tags()...)
		got := reading{
			c.Host(), c.Port(), c.Operation(), c.Enabled(), c.Assignable(), rules.Routable(c),
			tags, domain, c.DisabledPartitions(),
		}
		require.Equal(t, want, got, id)

		joined := ic.Parse(ic.New(id))
		require.Equal(t, []string{want.Host, want.Port}, []string{joined.Host(), joined.Port()})
	}
}

func edited(t *testing.T, edits ...ic.Edit) *ic.Config {
	t.Helper()
	r := ic.New("a_1")
	require.NoError(t, ic.Apply(r, edits...))
	again := r.Clone()
	require.NoError(t, edits[len(edits)-1](again))
	require.Equal(t, r, again, "the last edit is not idempotent")
	return ic.Parse(r)
}

func TestOperations(t *testing.T) {
	by := func(source ic.Source, op ic.Operation) ic.Edit { return ic.SetOperation(op, source, "why") }
	for name, c := range map[string]struct {
		edits   []ic.Edit
		want    ic.Operation
		enabled string
	}{
		"disable": {[]ic.Edit{by(ic.ByUser, ic.Disable)}, ic.Disable, "false"},
		"enable after disable": {
			[]ic.Edit{by(ic.ByUser, ic.Disable), by(ic.ByUser, ic.Enable)}, ic.Enable, "true",
		},
		"enable after the old way": {
			[]ic.Edit{ic.Field("HELIX_ENABLED", "false"), by(ic.ByUser, ic.Enable)}, ic.Enable, "true",
		},
		"another's disable stays": {
			[]ic.Edit{by(ic.ByAutomation, ic.Disable), by(ic.ByUser, ic.Enable)}, ic.Disable, "false",
		},
		"admin overrules": {
			[]ic.Edit{by(ic.ByAutomation, ic.Disable), by(ic.ByAdmin, ic.Enable)}, ic.Enable, "true",
		},
		"evacuate": {[]ic.Edit{by(ic.ByUser, ic.Evacuate)}, ic.Evacuate, ""},
		"evacuating does not enable": {
			[]ic.Edit{by(ic.ByUser, ic.Disable), by(ic.ByUser, ic.Evacuate)}, ic.Disable, "false",
		},
		"another's evacuation stays": {
			[]ic.Edit{by(ic.ByAutomation, ic.Evacuate), by(ic.ByUser, ic.Enable)}, ic.Evacuate, "true",
		},
	} {
		config := edited(t, c.edits...)
		require.Equal(t, c.want, config.Operation(), name)
		require.Equal(t, c.enabled, config.Field("HELIX_ENABLED"), name)
	}
}

func TestTheLastParsableOperationCounts(t *testing.T) {
	r := ic.New("a_1")
	r.Lists["HELIX_INSTANCE_OPERATIONS"] = []string{`{"OPERATION":"EVACUATE"}`, `{`}
	require.Equal(t, ic.Evacuate, ic.Parse(r).Operation())
	r.Lists["HELIX_INSTANCE_OPERATIONS"] = []string{`{"OPERATION":"FUTURE"}`}
	require.Equal(t, ic.Unknown, ic.Parse(r).Operation())
}

func TestHelix13AndLaterVersionsShareAnOperation(t *testing.T) {
	byStrand := func(op ic.Operation) ic.Edit { return ic.SetOperation(op, ic.ByUser, "") }
	by13 := func(op string) ic.Edit { return ic.Field("INSTANCE_OPERATION", op) }
	by14 := func(op string) ic.Edit {
		return func(r *helix.Record) error {
			r.Lists["HELIX_INSTANCE_OPERATIONS"] = []string{`{"OPERATION":"` + op + `","TIMESTAMP":"7"}`}
			return nil
		}
	}
	automationEnables := ic.SetOperation(ic.Enable, ic.ByAutomation, "")
	for name, c := range map[string]struct {
		edits  []ic.Edit
		want   ic.Operation
		simple string
	}{
		"1.3 evacuates":              {[]ic.Edit{by13("EVACUATE")}, ic.Evacuate, "EVACUATE"},
		"1.3 swaps in":               {[]ic.Edit{by13("SWAP_IN")}, ic.Evacuate, "SWAP_IN"},
		"1.3 swaps out":              {[]ic.Edit{by13("SWAP_OUT")}, ic.Enable, "SWAP_OUT"},
		"Strand evacuates":           {[]ic.Edit{byStrand(ic.Evacuate)}, ic.Evacuate, "EVACUATE"},
		"Strand swaps in":            {[]ic.Edit{byStrand(ic.SwapIn)}, ic.SwapIn, "SWAP_IN"},
		"unknown stays empty":        {[]ic.Edit{byStrand(ic.Unknown)}, ic.Unknown, "EVACUATE"},
		"Strand ends 1.3's":          {[]ic.Edit{by13("EVACUATE"), byStrand(ic.Enable)}, ic.Enable, ""},
		"automation does not end it": {[]ic.Edit{by13("EVACUATE"), automationEnables}, ic.Evacuate, "EVACUATE"},
		"1.3 ends Strand's":          {[]ic.Edit{byStrand(ic.Evacuate), by13("")}, ic.Enable, ""},
		"and it stays ended":         {[]ic.Edit{byStrand(ic.Evacuate), by13(""), automationEnables}, ic.Enable, ""},
		"1.4 ends Strand's":          {[]ic.Edit{byStrand(ic.Evacuate), by14("ENABLE")}, ic.Enable, "EVACUATE"},
		"1.3 after Strand's enable":  {[]ic.Edit{byStrand(ic.Enable), by13("EVACUATE")}, ic.Evacuate, "EVACUATE"},
		"1.4 after 1.3's end":        {[]ic.Edit{byStrand(ic.Evacuate), by13(""), by14("EVACUATE")}, ic.Evacuate, ""},
		"in doubt it stays empty":    {[]ic.Edit{by14("ENABLE"), by13("EVACUATE")}, ic.Evacuate, "EVACUATE"},
	} {
		config := edited(t, c.edits...)
		require.Equal(t, c.want, config.Operation(), name)
		require.Equal(t, c.simple, config.Field("INSTANCE_OPERATION"), name)
	}
}

func TestSeedsYieldToTheOperatorAndClaimsDoNot(t *testing.T) {
	seeded := edited(t, ic.AddTags("ops"), ic.Domain("zone=a"), ic.SeedTags("ours"), ic.SeedDomain("zone=b"))
	require.Equal(t, []string{"ops"}, seeded.Tags())
	require.Equal(t, "zone=a", seeded.Field("DOMAIN"))

	claimed := edited(t, ic.SeedTags("ops", "b"), ic.SeedDomain("zone=a"), ic.Domain("zone=b, host=h"),
		ic.Tags("a", "b"))
	require.Equal(t, []string{"b", "a"}, claimed.Tags())
	domain, err := claimed.Domain()
	require.NoError(t, err)
	require.Equal(t, map[string]string{"zone": "b", "host": "h"}, domain)
}

func TestDisabledPartitions(t *testing.T) {
	c := edited(t, ic.DisablePartitions("db", "p2", "p1"), ic.DisablePartitions("x", "q"),
		ic.EnablePartitions("x", "q"), ic.EnablePartitions("db", "p2"))
	require.Equal(t, map[string][]string{"db": {"p1"}}, c.DisabledPartitions())
	require.True(t, c.PartitionDisabled("db", "p1"))
	require.False(t, c.PartitionDisabled("x", "p1"))
	everything := ic.MapField("HELIX_DISABLED_PARTITION", map[string]string{"ALL_RESOURCES": ""})
	require.True(t, edited(t, everything).PartitionDisabled("x", "p"))
}

func TestALeftoverFlagOfOursIsDisregarded(t *testing.T) {
	live := func(session string) *helix.LiveInstance {
		l, err := helix.ParseLiveInstance([]byte("{}"), session)
		require.NoError(t, err)
		return l
	}
	ours := edited(t, ic.MarkNotServing("s1"))
	require.True(t, ours.NotServing(live("s1")))
	require.True(t, ours.NotServing(nil))
	require.False(t, ours.NotServing(live("s2")))
	require.False(t, edited(t, ic.MarkNotServing("s1"), ic.ClearNotServing()).NotServing(nil))

	byJava := ic.Field("shutdownInProgress", "true")
	require.True(t, edited(t, ic.MarkNotServing("s1"), byJava).NotServing(live("s2")))
	require.True(t, edited(t, ic.MarkNotServing("s1"), byJava, ic.ClearNotServing()).NotServing(live("s2")))
}

func TestEditsMakeOneWriteOrNone(t *testing.T) {
	env, ctx := testenv.New(t, "instance-configs"), testenv.Context(t)
	writes := env.Count(helixtest.OpSet)
	for range 2 {
		require.NoError(t, ic.Update(ctx, env.Cluster, "server-7_12000", ic.Address("h", 1), ic.AddTags("t"),
			ic.RemoveField("HELIX_PORT")))
	}
	for _, bad := range []ic.Edit{
		ic.Address("", 1), ic.Address("h", 0), ic.AddTags(" "), ic.Domain("zone"), ic.DisablePartitions("db", "a,b"),
		ic.SetOperation("STOP", ic.ByUser, ""), ic.RemoveField("DOMAIN"), // Java leads this cluster.
	} {
		require.ErrorIs(t, ic.Update(ctx, env.Cluster, "server-7_12000", ic.AddTags("u"), bad), helix.ErrInvalid)
	}
	require.EqualValues(t, 1, writes.Load())

	c, err := ic.Get(ctx, env.Cluster, "server-7_12000")
	require.NoError(t, err)
	require.Equal(t, []string{"t"}, c.Tags())
	require.Empty(t, c.Field("HELIX_PORT"))
	require.True(t, c.PartitionDisabled("db", "db_1"))
}
