package admin_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
)

type amounts = map[string]int

const (
	capacityKeys    = "INSTANCE_CAPACITY_KEYS"
	defaultCapacity = "DEFAULT_INSTANCE_CAPACITY_MAP"
	defaultWeight   = "DEFAULT_PARTITION_WEIGHT_MAP"
)

var asWAGED = admin.WithResourceField("REBALANCER_CLASS_NAME", "WagedRebalancer")

// keyed returns a cluster with the capacity keys CPU and DISK.
func keyed(t *testing.T, instances ...string) bench {
	b := created(t, instances...)
	require.NoError(t, b.setFields(capacityKeys, "CPU,DISK"))
	return b
}

// setFields sets some fields of the cluster's config in one change, from names and values in turn.
func (b bench) setFields(pairs ...string) error {
	settings := admin.Settings{}
	for i := 0; i < len(pairs); i += 2 {
		settings[pairs[i]] = admin.Setting{Text: pairs[i+1]}
	}
	_, err := b.Apply(b.t.Context(), admin.Definition{Settings: settings})
	return err
}

func (b bench) storedWeights() map[string]string {
	return b.record("CONFIGS/RESOURCE/db").Maps["PARTITION_CAPACITY_MAP"]
}

func (b bench) rejects(err error, why string) {
	b.t.Helper()
	assert.ErrorIs(b.t, err, helix.ErrInvalid)
	assert.ErrorContains(b.t, err, why)
}

func TestAResourceIsCreatedWithItsWeights(t *testing.T) {
	b, ctx := keyed(t), t.Context()
	assert.Equal(t, 1, b.writes(func() {
		require.NoError(t, b.addFullAuto("db", 1,
			admin.WithWeight(amounts{"disk": 400}, "db_1"), admin.WithWeight(amounts{"DISK": 10, "cpu": 1})))
	}))
	want := map[string]string{"DEFAULT": `{"CPU":1,"DISK":10}`, "db_1": `{"CPU":1,"DISK":400}`}
	assert.Equal(t, want, b.storedWeights())

	require.NoError(t, b.UpdateResource(ctx, "db", admin.WithWeight(amounts{"Cpu": 2}, "db_0", "db_1")))
	assert.Equal(t, `{"CPU":2,"DISK":10}`, b.storedWeights()["db_0"])
	assert.Equal(t, `{"CPU":2,"DISK":400}`, b.storedWeights()["db_1"])

	require.NoError(t, b.UpdateResource(ctx, "db", admin.WithoutPartitions("db_1"), admin.WithWeight(nil, "db_0")))
	assert.Equal(t, map[string]string{"DEFAULT": `{"CPU":1,"DISK":10}`}, b.storedWeights())
	require.NoError(t, b.UpdateResource(ctx, "db", admin.WithWeight(nil)))
	assert.Empty(t, b.server.Children("/demo/CONFIGS/RESOURCE"), "an empty config would lift timeouts")
}

func TestManyWeightsAreOneWrite(t *testing.T) {
	const n = 5000
	b := keyed(t)
	opts := append(sized(n, 1), admin.WithWeight(amounts{"CPU": 1, "DISK": 1}))
	for i := range n {
		opts = append(opts, admin.WithWeight(amounts{"DISK": i}, fmt.Sprint("db_", i)))
	}
	assert.Equal(t, 1, b.writes(func() {
		require.NoError(t, b.AddResource(t.Context(), "db", "MasterSlave", helix.FullAuto, opts...))
	}))
	assert.Len(t, b.storedWeights(), n+1)
}

func TestAWeightThatDoesNotFitIsRefused(t *testing.T) {
	b := keyed(t)
	whole := admin.WithWeight(amounts{"CPU": 1, "DISK": 1})
	for why, opts := range map[string][]admin.ResourceOption{
		`"DSK" is not among the cluster's INSTANCE_CAPACITY_KEYS; did you mean DISK?`: {
			admin.WithWeight(amounts{"CPU": 1, "DSK": 1}),
		},
		`"DEFAULT": it has no weight of "DISK"`:             {admin.WithWeight(amounts{"CPU": 1})},
		`"DEFAULT": it has no weight of "CPU"`:              {admin.WithWeight(amounts{"CPU": 1, "DISK": 1}, "db_0")},
		`"db_2": the resource has no such partition`:        {whole, admin.WithWeight(amounts{"CPU": 2}, "db_2")},
		`no such partition; did you mean DEFAULT?`:          {whole, admin.WithWeight(amounts{"CPU": 2}, "default")},
		`"db_0": "CPU" is "-1", and not a whole number`:     {whole, admin.WithWeight(amounts{"CPU": -1}, "db_0")},
		`the key "CPU" is given twice`:                      {whole, admin.WithWeight(amounts{"CPU": 1, "cpu": 2})},
		`and nor has the cluster's DEFAULT_PARTITION_WEIGH`: {asWAGED},
	} {
		assert.Zero(t, b.writes(func() { b.rejects(b.addFullAuto("db", 1, opts...), why) }), why)
	}
	b.rejects(created(t).addFullAuto("db", 1, whole), `"CPU" is not among`)

	require.NoError(t, b.setFields(defaultWeight, "cpu=1,disk=0"))
	assert.NoError(t, b.addFullAuto("db", 1, admin.WithWeight(amounts{"DISK": 5}, "db_0")))
	b.rejects(b.setFields(defaultWeight, ""), defaultWeight+": invalid")
}

func TestAnInstancesCapacityIsWholeOrAbsent(t *testing.T) {
	b, ctx := keyed(t, "bare"), t.Context()
	set := func(capacity amounts) error { return b.UpdateInstance(ctx, "bare", instanceconfig.Capacity(capacity)) }
	b.rejects(set(amounts{"DISK": 1}), `it has no "CPU"`)
	b.rejects(set(amounts{"CPU": 1, "DISC": 1}), "did you mean DISK?")
	b.rejects(b.AddInstance(ctx, "half", instanceconfig.Capacity(amounts{"DISK": 1})), `it has no "CPU"`)
	require.NoError(t, set(amounts{"cpu": 1, "disk": 1}))
	require.NoError(t, set(amounts{"disk": 9}))
	stored := b.record("CONFIGS/PARTICIPANT/bare").Maps["INSTANCE_CAPACITY_MAP"]
	assert.Equal(t, map[string]string{"CPU": "1", "DISK": "9"}, stored)

	for _, amount := range []string{"-1", "1.5", "2147483648", ""} {
		typed := instanceconfig.MapField("INSTANCE_CAPACITY_MAP", map[string]string{"CPU": "1", "DISK": amount})
		b.rejects(b.UpdateInstance(ctx, "bare", typed), fmt.Sprintf(`"DISK": %q is not a whole number`, amount))
	}
}

func TestNoChangeStopsJavasWAGED(t *testing.T) {
	b, ctx := keyed(t, "a"), t.Context()
	weight := admin.WithWeight(amounts{"CPU": 1, "DISK": 1})
	capacity := instanceconfig.Capacity(amounts{"CPU": 8, "DISK": 8})
	b.rejects(b.addFullAuto("db", 1, asWAGED, weight), "it does not fit the instance config of a")
	require.NoError(t, b.UpdateInstance(ctx, "a", capacity))
	require.NoError(t, b.addFullAuto("db", 1, asWAGED, weight))

	b.rejects(b.AddInstance(ctx, "b"), `it has no "CPU"`)
	b.rejects(b.UpdateInstance(ctx, "a", instanceconfig.RemoveCapacity("CPU", "DISK")), `it has no "CPU"`)
	b.rejects(b.UpdateResource(ctx, "db", admin.WithWeight(nil)), "it has no weight")
	b.rejects(b.UpdateResource(ctx, "db", admin.WithRebalanceDelay(time.Hour), admin.WithMinActiveReplicas(0)),
		"only the cluster's delay")
	b.edit("CONFIGS/RESOURCE/db", func(r *helix.Record) { r.Simple["INSTANCE_GROUP_TAG"] = "" })
	b.rejects(b.UpdateResource(ctx, "db", admin.WithGroupTag("ssd")), "the resource config's holds")
	b.rejects(b.setFields(capacityKeys, "CPU,DISK,NET"), "the instance config of a")
	b.rejects(b.setFields(capacityKeys, "CPU,DISK,NET", defaultCapacity, "NET=9"), "the resource config of db")
	assert.NoError(t, b.setFields(capacityKeys, "CPU,DISK,NET", defaultCapacity, "NET=9", defaultWeight, "NET=0"))
	assert.NoError(t, b.DropResource(ctx, "db"))
	assert.NoError(t, b.AddInstance(ctx, "b"))
}

func TestTheClustersKeysAreHeldToWhatNamesThem(t *testing.T) {
	b := created(t, "a")
	b.rejects(b.setFields(defaultCapacity, "DISK=1"), `"DISK" is not among`)
	b.rejects(b.setFields(capacityKeys, "DISK,disk"), "only in letter case")
	b.rejects(b.setFields(capacityKeys, "DISK=4000"), "not the name of a key")
	b.rejects(b.setFields(capacityKeys, "DISK", "PREFERRED_SCORING_KEYS", "DISC"), "did you mean DISK?")
	b.rejects(b.setFields("REBALANCE_PREFERENCE", "EVENNESS=1001,LESS_MOVEMENT=1"), "from 0 to 1000")

	declared := instanceconfig.Capacity(amounts{"disk": 1})
	require.NoError(t, instanceconfig.Update(t.Context(), b.Cluster(), "a", declared))
	b.rejects(b.setFields(capacityKeys, "DISK", defaultCapacity, "DISK=5"), `"disk" is not among`)
	require.NoError(t, b.setFields(capacityKeys, "disk", "PREFERRED_SCORING_KEYS", "DISK"))
	assert.Equal(t, []string{"disk"}, b.record("CONFIGS/CLUSTER/demo").Lists["PREFERRED_SCORING_KEYS"])
}

func weighedDefinition() admin.Definition {
	return admin.Definition{
		Settings:  admin.Settings{capacityKeys: {List: []string{"DISK"}}},
		Instances: map[string]admin.InstanceDefinition{"a": {Capacity: amounts{"disk": 100}}},
		Resources: map[string]admin.ResourceDefinition{"db": {
			Model: "MasterSlave", Partitions: &admin.Partitions{Count: 2}, Replicas: "1",
			Settings: admin.Settings{"REBALANCER_CLASS_NAME": {Text: "WagedRebalancer"}},
			Weights:  map[string]amounts{"DEFAULT": {"disk": 1}, "db_1": {"DISK": 7}},
		}},
	}
}

func TestAnExportHasTheCapacitiesAndWeightsThatAreRead(t *testing.T) {
	b, ctx := created(t), t.Context()
	_, err := b.Apply(ctx, weighedDefinition())
	require.NoError(t, err)
	b.edit("CONFIGS/PARTICIPANT/a", func(r *helix.Record) { r.SetEntry("INSTANCE_CAPACITY_MAP", "GPU", "1") })
	b.edit("CONFIGS/RESOURCE/db", func(r *helix.Record) {
		r.SetEntry("PARTITION_CAPACITY_MAP", "db_1", `{ "DISK": "7", "GPU": 1 }`)
		r.SetEntry("PARTITION_CAPACITY_MAP", "gone", `{"DISK":1}`)
	})

	def, omitted, err := b.Export(ctx)
	require.NoError(t, err)
	assert.Len(t, omitted, 2)
	assert.Equal(t, amounts{"DISK": 100}, def.Instances["a"].Capacity)
	assert.Equal(t, map[string]amounts{"DEFAULT": {"DISK": 1}, "db_1": {"DISK": 7}}, def.Resources["db"].Weights)
	assert.Empty(t, def.Resources["db"].Config)
	applied, err := b.Apply(ctx, def, admin.WithPrune())
	require.NoError(t, err)
	assert.Empty(t, applied.Changes)

	fresh := created(t)
	_, err = fresh.Apply(ctx, def)
	require.NoError(t, err)
	again, _, err := fresh.Export(ctx)
	require.NoError(t, err)
	assert.Equal(t, def, again)
}

func TestWhatADefinitionLeavesOutOfCapacitiesAndWeights(t *testing.T) {
	b, ctx := created(t), t.Context()
	def := weighedDefinition()
	def.Settings[defaultWeight] = admin.Setting{Text: "DISK=1"}
	apply := func(db admin.ResourceDefinition, opts ...admin.ApplyOption) (admin.Applied, error) {
		def.Resources["db"] = db
		return b.Apply(ctx, def, opts...)
	}
	db := def.Resources["db"]
	_, err := apply(db)
	require.NoError(t, err)

	shrunk := db
	shrunk.Partitions = &admin.Partitions{Names: []string{"db_0"}}
	_, err = apply(shrunk, admin.WithPrune())
	b.rejects(err, "resources: db: weights: db_1: invalid")

	db.Config = admin.Settings{"partition_capacity_map": {Map: map[string]string{"DEFAULT": `{"DISK":3}`}}}
	_, err = apply(db)
	b.rejects(err, "is given too")
	db.Weights = nil
	_, err = apply(db, admin.WithPrune())
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"DEFAULT": `{"DISK":3}`}, b.storedWeights())

	db.Config = nil
	def.Instances["a"] = admin.InstanceDefinition{}
	applied, err := apply(db)
	require.NoError(t, err)
	assert.Equal(t, []admin.Place{{"resources", "db", "weights"}}, applied.Kept)
	_, err = apply(db, admin.WithPrune())
	require.NoError(t, err)
	assert.Empty(t, b.server.Children("/demo/CONFIGS/RESOURCE"))
	assert.NotEmpty(t, b.record("CONFIGS/PARTICIPANT/a").Maps["INSTANCE_CAPACITY_MAP"], "it may be the service's")
}
