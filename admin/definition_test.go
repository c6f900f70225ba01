package admin_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/pinot"
)

func (b bench) export() admin.Definition {
	b.t.Helper()
	def, omitted, err := b.Export(b.t.Context())
	require.NoError(b.t, err)
	require.Empty(b.t, omitted)
	return def
}

func (b bench) apply(def admin.Definition, opts ...admin.ApplyOption) admin.Applied {
	b.t.Helper()
	applied, err := b.Apply(b.t.Context(), def, opts...)
	require.NoError(b.t, err)
	return applied
}

func twoStates(t *testing.T, name, top string) *helix.StateModel {
	model, err := helix.NewStateModel(name, helix.Offline,
		[]helix.State{{Name: top, Count: helix.AllReplicas}, {Name: helix.Offline}},
		[]helix.Hop{{From: helix.Offline, To: top}, {From: top, To: helix.Offline}})
	require.NoError(t, err)
	return model
}

// shop has one of each kind of thing.
func shop(t *testing.T) admin.Definition {
	return admin.Definition{
		Settings: admin.Settings{"MAX_OFFLINE_INSTANCES_ALLOWED": {Text: "2"}, "owner": {Text: "shop"}},
		Instances: map[string]admin.InstanceDefinition{
			"a_1": {Tags: []string{"big", "ssd"}, Zone: "east"},
			"b_1": {Tags: []string{"ssd"}},
			"c_1": {Tags: []string{}},
		},
		Resources: map[string]admin.ResourceDefinition{
			"db": {
				Model: "MasterSlave", Mode: helix.SemiAuto, Partitions: &admin.Partitions{Count: 2}, Replicas: "2",
				Settings: admin.Settings{"STRAND_WARM_UP": {Text: "true"}},
				Config:   admin.Settings{"TIMEOUT": {Map: map[string]string{"OFFLINE.SLAVE": "5m"}}},
				Lists:    map[string][]string{"db_0": {"a_1", "b_1"}, "db_1": {"b_1", "a_1"}},
			},
			"cache": {
				Model: "Cache", Mode: helix.FullAuto, Partitions: &admin.Partitions{Names: []string{"eu", "us"}},
				Replicas: "1", Settings: admin.Settings{}, Config: admin.Settings{},
			},
		},
		Holds: map[string]admin.HoldDefinition{"FAST": {Revision: 1, Reason: "rollback"}},
		Secondaries: map[string]admin.Remote{
			"standby": {Alias: "standby", Cluster: "S", Connect: "127.0.0.1:1", CopyOf: "west"},
			"west":    {Alias: "west", Cluster: "W", Connect: "127.0.0.1:1", CopyOf: admin.ThisCluster},
		},
		Models: map[string]*helix.StateModel{"Cache": twoStates(t, "Cache", "WARM")},
	}
}

func withShop(t *testing.T) bench {
	b := connect(t, helixtest.NewServer(t), "")
	require.True(t, b.apply(shop(t)).Created)
	return b
}

// requireDefinition compares models by their records, since one that was read has more implied hops.
func requireDefinition(t *testing.T, want, got admin.Definition) {
	t.Helper()
	records := func(def admin.Definition) map[string]*helix.Record {
		byName := map[string]*helix.Record{}
		for name, model := range def.Models {
			byName[name] = model.Record()
		}
		return byName
	}
	require.Equal(t, records(want), records(got))
	want.Models, got.Models = nil, nil
	require.Equal(t, want, got)
}

func places(kept []admin.Place) (texts []string) {
	for _, place := range kept {
		texts = append(texts, place.String())
	}
	return texts
}

func TestApplyCreatesAClusterOnce(t *testing.T) {
	b := withShop(t)
	requireDefinition(t, shop(t), b.export())
	assert.Equal(t, "300000", b.record("CONFIGS/RESOURCE/db").Maps["TIMEOUT"]["OFFLINE.SLAVE"])
	assert.Equal(t, "1", b.ideal("db").Field("STRAND_FORMAT_VERSION"))
	assert.Equal(t, "demo", b.record("PROPERTYSTORE/STRAND/REMOTE_CLUSTERS").Maps["west"]["COPY_OF"])
	assert.Zero(t, b.writes(func() { assert.Equal(t, admin.Applied{Changes: []admin.Change{}}, b.apply(shop(t))) }))
}

func TestApplyDeletesOnlyWhenToldTo(t *testing.T) {
	b := withShop(t)
	lean := admin.Definition{
		Settings:  admin.Settings{"owner": {Text: "shop"}},
		Instances: map[string]admin.InstanceDefinition{"a_1": {}, "b_1": {Tags: []string{"ssd"}}},
		Resources: map[string]admin.ResourceDefinition{"db": {Lists: map[string][]string{"db_0": {"a_1", "b_1"}}}},
		Holds:     map[string]admin.HoldDefinition{}, Secondaries: map[string]admin.Remote{},
		Models: map[string]*helix.StateModel{},
	}
	applied := b.apply(lean)
	assert.Empty(t, applied.Changes)
	assert.ElementsMatch(t, []string{
		"settings: MAX_OFFLINE_INSTANCES_ALLOWED", "instances: c_1", "instances: a_1: tags", "instances: a_1: zone",
		"resources: cache", "resources: db: config: TIMEOUT", "resources: db: settings: STRAND_WARM_UP",
		"resources: db: partitions: db_1", "holds: FAST", "secondaries: standby", "secondaries: west", "models: Cache",
	}, places(applied.Kept))

	assert.Empty(t, b.apply(admin.Definition{}, admin.WithPrune()).Changes, "a nil section is left alone")

	assert.Empty(t, b.apply(lean, admin.WithPrune()).Kept)
	lean.Instances["a_1"] = admin.InstanceDefinition{Tags: []string{}}
	lean.Resources["db"] = admin.ResourceDefinition{
		Model: "MasterSlave", Mode: helix.SemiAuto, Partitions: &admin.Partitions{Count: 1}, Replicas: "2",
		Settings: admin.Settings{}, Config: admin.Settings{}, Lists: lean.Resources["db"].Lists,
	}
	requireDefinition(t, lean, b.export())
	assert.Empty(t, b.server.Children("/demo/CONFIGS/RESOURCE"))
}

func TestApplyReplacesWhatIsGiven(t *testing.T) {
	b := withShop(t)
	b.apply(admin.Definition{
		Settings:  admin.Settings{"owner": {}, "max-offline-instances-allowed": {Text: " 3"}},
		Instances: map[string]admin.InstanceDefinition{"a_1": {Tags: []string{"hdd"}}},
		Resources: map[string]admin.ResourceDefinition{"db": {Partitions: &admin.Partitions{Count: 3}}},
	})
	def := b.export()
	assert.Equal(t, admin.Settings{"MAX_OFFLINE_INSTANCES_ALLOWED": {Text: "3"}}, def.Settings)
	assert.Equal(t, admin.InstanceDefinition{Tags: []string{"hdd"}, Zone: "east"}, def.Instances["a_1"])
	lists := def.Resources["db"].Lists
	assert.Len(t, lists["db_2"], 2)
	delete(lists, "db_2")
	assert.Equal(t, shop(t).Resources["db"].Lists, lists, "the partitions that were there stay in place")
}

func TestApplyRefusesWithThePlace(t *testing.T) {
	resource := func(name string, r admin.ResourceDefinition) admin.Definition {
		return admin.Definition{Resources: map[string]admin.ResourceDefinition{name: r}}
	}
	setting := func(name, text string) admin.Settings { return admin.Settings{name: {Text: text}} }
	list := func(ids ...string) map[string][]string { return map[string][]string{"db_0": ids} }
	one := &admin.Partitions{Count: 1}
	orphan := admin.Remote{Cluster: "X", Connect: "127.0.0.1:1", CopyOf: "y"}
	cases := []struct {
		def  admin.Definition
		want string
	}{
		{admin.Definition{Settings: setting("DELAY_REBALANCE_TIME", "soon")},
			`settings: DELAY_REBALANCE_TIME: .*"soon" is not a length of time`},
		{admin.Definition{Settings: setting("TOPOLGY", "/a")}, `settings: TOPOLGY: .*did you mean TOPOLOGY\?`},
		{admin.Definition{Settings: admin.Settings{"topology": {Text: "/a"}, "TOPOLOGY": {Text: "/b"}}},
			`settings: topology: .*is the same setting`},
		{admin.Definition{Instances: map[string]admin.InstanceDefinition{"a_1": {Domain: "east"}}},
			`instances: a_1: domain: .*not key=value`},
		{admin.Definition{Instances: map[string]admin.InstanceDefinition{"a/b": {}}}, `instances: a/b: .*slash`},
		{resource("db", admin.ResourceDefinition{Model: "OnlineOffline"}), `resources: db: model: .*cannot change`},
		{resource("db", admin.ResourceDefinition{Partitions: one}), `resources: db: partitions: .*only pruning`},
		{resource("db", admin.ResourceDefinition{Replicas: "two"}), `resources: db: replicas: .*not a whole number`},
		{resource("db", admin.ResourceDefinition{Replicas: "3", Lists: list("a_1", "b_1")}),
			`resources: db: placement: db_0: .*2 instances for 3 replicas`},
		{resource("db", admin.ResourceDefinition{Lists: list("a_1", "z_9")}),
			`resources: db: placement: db_0: .*no instance "z_9"`},
		{resource("db", admin.ResourceDefinition{Mode: helix.FullAuto, Lists: list("a_1", "b_1")}),
			`resources: db: placement: db_0: .*is for SEMI_AUTO`},
		{resource("db", admin.ResourceDefinition{Settings: setting("MIN_ACTIVE_REPLICAS", "3")}),
			`resources: db: settings: MIN_ACTIVE_REPLICAS: `},
		{resource("db", admin.ResourceDefinition{Settings: setting("helix_enabled", "no")}),
			`resources: db: settings: helix_enabled: .*an operation`},
		{resource("cache", admin.ResourceDefinition{Partitions: &admin.Partitions{Count: 3}}),
			`resources: cache: partitions: .*list them by name`},
		{resource("new", admin.ResourceDefinition{Model: "MasterSlave"}), `resources: new: .*needs partitions`},
		{resource("new", admin.ResourceDefinition{Model: "masterslave", Partitions: one, Replicas: "1"}),
			`resources: new: model: .*did you mean MasterSlave\?`},
		{admin.Definition{Holds: map[string]admin.HoldDefinition{"X": {Revision: -1}}},
			`holds: X: revision: .*revision -1`},
		{admin.Definition{Secondaries: map[string]admin.Remote{"x": orphan}},
			`secondaries: x: .*no cluster is called that`},
		{admin.Definition{Models: map[string]*helix.StateModel{"Cache": twoStates(t, "Cache", "HOT")}},
			`models: Cache: it differs from the stored model, which is in use`},
	}
	b := withShop(t)
	for _, c := range cases {
		if c.def.Holds == nil { // A part that is right must not be written either.
			c.def.Holds = map[string]admin.HoldDefinition{"OTHER": {}}
		}
		assert.Zero(t, b.writes(func() {
			_, err := b.Apply(t.Context(), c.def)
			fault, located := errors.AsType[*admin.DefinitionError](err)
			require.True(t, located, "%s: %v", c.want, err)
			assert.Regexp(t, "^"+c.want, fault.Error())
		}), c.want)
	}
}

func TestApplyPrunesNoInstanceThatItsDefinitionPlaces(t *testing.T) {
	b, def := withShop(t), shop(t)
	delete(def.Instances, "b_1")
	b.refuses(helix.ErrInvalid, `resources: db: placement: db_0: invalid argument: it names "b_1"`,
		func(a *admin.Admin) error {
			_, err := a.Apply(t.Context(), def, admin.WithPrune())
			return err
		})
}

func TestAnExportHasNoSecret(t *testing.T) {
	b, ctx := withShop(t), t.Context()
	require.NoError(t, b.SetClusterField(ctx, "db.password", "hunter2"))
	require.NoError(t, b.UpdateResource(ctx, "db", admin.WithResourceField("S3_SECRET_KEY", "hunter2")))
	def, omitted, err := b.Export(ctx)
	require.NoError(t, err)
	requireDefinition(t, shop(t), def)
	require.Len(t, omitted, 2)
	assert.ErrorContains(t, omitted[0], "settings: db.password: by its name it is a secret")
	assert.ErrorContains(t, omitted[1], "resources: db: settings: S3_SECRET_KEY: ")

	assert.Zero(t, b.writes(func() {
		b.apply(def, admin.WithPrune())
		def.Settings["db.password"] = admin.Setting{Text: "hunter2"}
		b.apply(def, admin.WithPrune())
	}))
	def.Settings["db.password"] = admin.Setting{Text: "hunter3"}
	b.apply(def)
	assert.Equal(t, "hunter3", b.record("CONFIGS/CLUSTER/demo").Simple["db.password"])
}

func TestApplyChangesATopologyWithItsDomains(t *testing.T) {
	b := loaded(t, "master-slave-semi-auto") // Java has led it, so no instance may lack a domain.
	for _, levels := range [][2]string{{"zone", "host"}, {"rack", "node"}} {
		def := b.export()
		def.Settings["TOPOLOGY_AWARE_ENABLED"] = admin.Setting{Text: "yes"}
		def.Settings["TOPOLOGY"] = admin.Setting{Text: "/" + levels[0] + "/" + levels[1]}
		def.Settings["FAULT_ZONE_TYPE"] = admin.Setting{Text: levels[0]}
		for id := range def.Instances {
			def.Instances[id] = admin.InstanceDefinition{Domain: levels[0] + "=z"}
		}
		b.apply(def)
		for id, instance := range b.export().Instances {
			assert.Equal(t, levels[0]+"=z,"+levels[1]+"="+id, instance.Domain)
		}
		assert.Zero(t, b.writes(func() { b.apply(def, admin.WithPrune()) }))
	}
}

func TestARunningClusterKeepsToItsDefinition(t *testing.T) {
	cluster := helixtest.NewCluster(t)
	b := bench{cluster.Admin(), t, cluster.Server()}
	db := admin.ResourceDefinition{Model: "MasterSlave", Partitions: &admin.Partitions{Count: 4}, Replicas: "2"}
	b.apply(admin.Definition{
		Settings:  admin.Settings{"PERSIST_BEST_POSSIBLE_ASSIGNMENT": {Text: "true"}},
		Instances: map[string]admin.InstanceDefinition{"a_1": {}, "b_1": {}, "c_1": {}},
		Resources: map[string]admin.ResourceDefinition{"db": db},
	})
	before := b.export()
	for id := range before.Instances {
		join(t, cluster, id, nil)
	}
	require.NoError(t, cluster.WaitConverged(minute(t)))
	require.NoError(t, b.UpdateInstance(t.Context(), "a_1", instanceconfig.Address("elsewhere", 9)))
	require.NoError(t, b.DisableInstance(t.Context(), "c_1", "new disk"))
	require.NoError(t, cluster.WaitConverged(minute(t)))
	assert.Equal(t, before, b.export())
	assert.Empty(t, b.apply(before, admin.WithPrune()).Changes)

	for _, harmful := range []map[string]admin.ResourceDefinition{
		{},
		{"db": {Partitions: &admin.Partitions{Count: 3}}},
	} {
		def := admin.Definition{Resources: harmful}
		_, err := b.Allowing(admin.KeyMove).Apply(t.Context(), def, admin.WithPrune())
		require.ErrorIs(t, err, admin.ErrNeedsConsent)
		assert.ErrorContains(t, err, "lose the last copy")
	}

	frozen := admin.Definition{Resources: map[string]admin.ResourceDefinition{"db": {Mode: helix.SemiAuto}}}
	preview, err := b.DryRun(t.Context(), func(a *admin.Admin) error {
		_, err := a.Apply(t.Context(), frozen)
		return err
	})
	require.NoError(t, err)
	assert.Zero(t, preview.Effects.Loads+preview.Effects.Drops+preview.Effects.Promotions)
	assert.Len(t, b.apply(frozen).Changes, 1)
	assert.Len(t, b.export().Resources["db"].Lists, 4)
}

func TestApplyLeavesPinotsPartAlone(t *testing.T) {
	b := created(t, "Server_a_1")
	stale := b.export()
	stale.Instances = nil // To say that there are none would prune them all, once Pinot has left.
	ctx := t.Context()
	require.NoError(t, b.AddTable(ctx, pinot.TableConfig{Name: "t_OFFLINE"}, pinot.Schema{}))
	assert.Empty(t, b.export().Resources, "a table is left out even with no Pinot controller")

	require.NoError(t, b.AddStateModel(ctx, pinot.BrokerModel()))
	require.NoError(t, b.AddResource(ctx, pinot.BrokerResource, pinot.BrokerModel().Name(), helix.Customized))
	require.NoError(t, b.AddResource(ctx, "half_OFFLINE", pinot.SegmentModel().Name(), helix.Customized))
	require.NoError(t, b.AddResource(ctx, "leadControllerResource", "MasterSlave", helix.FullAuto))
	require.NoError(t, b.SetClusterField(ctx, "enable.case.insensitive", "true"))
	require.NoError(t, b.SetClusterField(ctx, "allowParticipantAutoJoin", "true"))
	require.NoError(t, b.UpdateInstance(ctx, "Server_a_1", instanceconfig.Tags("DefaultTenant_OFFLINE")))
	require.NoError(t, b.AddInstance(ctx, "Controller_a_9000", instanceconfig.Tags("controller")))

	assert.Equal(t, stale, b.export())
	assert.Zero(t, b.writes(func() {
		assert.Empty(t, b.apply(stale).Kept)
		b.apply(stale, admin.WithPrune())
		b.apply(admin.Definition{Instances: map[string]admin.InstanceDefinition{}}, admin.WithPrune())
		b.apply(admin.Definition{Instances: map[string]admin.InstanceDefinition{"Server_a_1": {}}}, admin.WithPrune())
		for _, def := range []admin.Definition{
			{Resources: map[string]admin.ResourceDefinition{"t_OFFLINE": {Replicas: "2"}}},
			{Resources: map[string]admin.ResourceDefinition{"half_OFFLINE": {Replicas: "2"}}},
			{Instances: map[string]admin.InstanceDefinition{"Server_a_1": {Tags: []string{}}}},
			{Instances: map[string]admin.InstanceDefinition{"Server_gone_1": {}}},
			{Settings: admin.Settings{"enable.case.insensitive": {Text: "false"}}},
		} {
			_, err := b.Allowing(admin.AnyHarm).Apply(ctx, def)
			assert.ErrorIs(t, err, admin.ErrPinotOwned)
		}
	}))
}

// large takes several transactions.
func large(t *testing.T) admin.Definition {
	def := shop(t)
	for i := range 6 {
		resource := def.Resources["cache"]
		resource.Settings = admin.Settings{"note": {Text: strings.Repeat("x", 300_000)}}
		def.Resources[fmt.Sprint("large", i)] = resource
	}
	return def
}

func TestApplyFinishesWhatWasCutShort(t *testing.T) {
	for _, moment := range testenv.Moments {
		b := connect(t, helixtest.NewServer(t), "")
		testenv.CutAt(t, b.server, moment, "IDEALSTATES/large4", nil)
		b.apply(large(t))
		requireDefinition(t, large(t), b.export())
	}

	b := connect(t, helixtest.NewServer(t), "")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var cut atomic.Bool
	b.server.Intercept(func(r helixtest.Request) error {
		if r.Op != helixtest.OpCreate || !strings.HasSuffix(r.Path, "large4") || cut.Swap(true) {
			return nil
		}
		cancel()
		return errors.New("the process has died")
	})
	_, err := b.Apply(ctx, large(t))
	require.Error(t, err)
	require.Contains(t, b.export().Resources, "large0", "an earlier transaction is stored")
	require.NotContains(t, b.export().Resources, "large4")
	b.apply(large(t))
	requireDefinition(t, large(t), b.export())
}
