package admin_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/pinot"
)

// withDB returns a settled cluster with the MasterSlave resource "db".
func withDB(t *testing.T, instances []string, mode helix.Mode, opts ...admin.ResourceOption) *panel {
	p := newPanel(t, instances...)
	require.NoError(t, p.AddResource(p.ctx, "db", "MasterSlave", mode, opts...))
	p.awaitQuiet()
	return p
}

func sized(partitions, replicas int) []admin.ResourceOption {
	return []admin.ResourceOption{admin.WithPartitions(partitions), admin.WithReplicas(replicas)}
}

func (p *panel) foretell(change func(*admin.Admin) error) admin.Effects {
	p.Helper()
	preview, err := p.DryRun(p.ctx, change)
	require.NoError(p, err)
	return preview.Effects
}

func (p *panel) updating(opts ...admin.ResourceOption) func(*admin.Admin) error {
	return func(a *admin.Admin) error { return a.UpdateResource(p.ctx, "db", opts...) }
}

func (p *panel) disabling(id string) func(*admin.Admin) error {
	return func(a *admin.Admin) error { return a.DisableInstance(p.ctx, id, "") }
}

func (p *panel) bench() bench { return bench{Admin: p.Admin, t: p.T, server: p.cluster.Server()} }

// handToJava has the cluster look as if Java's controller led it.
func (p *panel) handToJava() {
	require.NoError(p, p.cluster.Controller().Close())
	p.bench().ledBy("1.4.3")
}

func ofDB(partitions ...string) []admin.Partition {
	var named []admin.Partition
	for _, partition := range partitions {
		named = append(named, admin.Partition{Resource: "db", Partition: partition})
	}
	return named
}

func TestMorePartitionsNeedConsentAndMoveNoReplica(t *testing.T) {
	p := withDB(t, []string{"a", "b", "c"}, helix.SemiAuto, sized(12, 2)...)
	p.participants["d"] = join(t, p.cluster, "d", nil) // A rebalance would now move a quarter of them.
	before := p.bench().ideal("db").Record()

	grow := p.updating(admin.WithPartitions(16))
	effects := p.foretell(grow)
	require.Equal(t, []admin.Rekeying{{Resource: "db", From: 12, To: 16, Share: 0.75}}, effects.Rekeyed)
	require.Equal(t, []int{8, 0, 4}, []int{effects.Loads, effects.Drops, effects.Promotions})
	byField := p.updating(admin.WithResourceField("NUM_PARTITIONS", "16"))
	for _, change := range []func(*admin.Admin) error{grow, byField} {
		err := change(p.Allowing(admin.DataLoss | admin.Outage))
		require.ErrorIs(t, err, admin.ErrNeedsConsent)
		require.ErrorContains(t, err, "75% of the keys of db")
	}
	require.Equal(t, before, p.bench().ideal("db").Record())

	require.NoError(t, grow(p.Allowing(admin.KeyMove)))
	after := p.bench().ideal("db")
	for partition, list := range before.Lists {
		assert.Equal(t, list, after.Preference(partition))
	}
	for i := 12; i < 16; i++ {
		list := after.Preference(fmt.Sprint("db_", i))
		require.Len(t, list, 2)
		assert.Equal(t, "d", list[0], "it has the fewest replicas and leaders")
	}
}

func TestAResourceWithNoDataGrowsWithoutConsent(t *testing.T) {
	b := created(t, "a", "b")
	require.NoError(t, b.AddResource(t.Context(), "db", "MasterSlave", helix.SemiAuto, sized(2, 2)...))
	require.NoError(t, b.UpdateResource(t.Context(), "db", admin.WithPartitions(4)))
	fewer := admin.WithResourceField("NUM_PARTITIONS", "3")
	require.ErrorIs(t, b.UpdateResource(t.Context(), "db", fewer), helix.ErrInvalid)
}

func TestANamedPartitionIsDeletedWithoutConsent(t *testing.T) {
	p := withDB(t, []string{"a"}, helix.SemiAuto, admin.WithPreference("east", "a"), admin.WithPreference("west", "a"))
	require.Equal(t, ofDB("west"), p.foretell(p.updating(admin.WithoutPartitions("west"))).Lost)
	require.NoError(t, p.UpdateResource(p.ctx, "db", admin.WithoutPartitions("west")))
}

func TestADryRunWritesNothingAndBuildsOnItself(t *testing.T) {
	p := withDB(t, []string{"a", "b"}, helix.FullAuto, sized(2, 2)...)
	require.NoError(t, p.cluster.Controller().Close())
	root := "/" + p.Cluster().Name()
	contents := func() map[string]string {
		found := map[string]string{}
		for _, path := range p.bench().tree(root) {
			data, _ := p.cluster.Server().Get(path)
			found[path] = string(data)
		}
		return found
	}
	before := contents()
	preview, err := p.DryRun(p.ctx, func(a *admin.Admin) error {
		return errors.Join(
			a.AddResource(p.ctx, "new", "MasterSlave", helix.FullAuto, sized(1, 1)...),
			a.UpdateResource(p.ctx, "new", admin.WithPartitions(3)),
			a.DropResource(p.ctx, "db"))
	})
	require.NoError(t, err)
	require.Equal(t, before, contents())

	var paths []helix.Path
	for _, c := range preview.Changes {
		paths = append(paths, c.Path)
	}
	require.Equal(t, []helix.Path{"IDEALSTATES/db", "IDEALSTATES/new", "PROPERTYSTORE/STRAND/HOLDERS/db"}, paths)
	require.Nil(t, preview.Changes[1].Before)
	require.Len(t, preview.Changes[1].After.Lists, 3)
	require.Equal(t, []string{"resource db"}, preview.Deletions)
	require.Equal(t, admin.Effects{Loads: 3, Drops: 4, Promotions: 3, Lost: ofDB("db_0", "db_1")}, preview.Effects)
}

func TestChangesThatAreHarmlessOnlyAloneCannotBothPass(t *testing.T) {
	for range 10 {
		p := withDB(t, []string{"a", "b"}, helix.SemiAuto, sized(1, 2)...)
		refusals := make([]error, 2)
		var racing sync.WaitGroup
		for i, id := range []string{"a", "b"} {
			racing.Go(func() { refusals[i] = p.disabling(id)(p.Admin) })
		}
		racing.Wait()
		require.ErrorIs(t, errors.Join(refusals...), admin.ErrNeedsConsent)
		require.Contains(t, refusals, nil)
	}
}

func TestConfirmingIsAskedOfHarmAndDeletionsAlone(t *testing.T) {
	p := withDB(t, []string{"a", "b"}, helix.SemiAuto, sized(1, 2)...)
	declined := errors.New("declined")
	var shown admin.Preview
	asking := p.Allowing(admin.AnyHarm).Confirming(func(preview admin.Preview) error {
		shown = preview
		return declined
	})
	require.NoError(t, p.disabling("a")(asking))
	require.ErrorIs(t, p.disabling("b")(asking), declined)
	require.Equal(t, ofDB("db_0"), shown.Effects.Unserved)
	require.ErrorIs(t, asking.DropResource(p.ctx, "db"), declined)
	require.Equal(t, []string{"resource db"}, shown.Deletions)
	require.NoError(t, p.WaitConverged(p.ctx))
	require.Equal(t, helix.Master, p.participants["b"].State("db", "db_0"))
}

func TestConsentCoversOnlyWhatWasShown(t *testing.T) {
	p := withDB(t, []string{"a"}, helix.SemiAuto, sized(1, 1)...)
	require.NoError(t, p.AddResource(p.ctx, "empty", "MasterSlave", helix.FullAuto))
	preview := func(changes ...func(*admin.Admin) error) admin.Preview {
		found, err := p.DryRun(p.ctx, func(a *admin.Admin) (err error) {
			for _, change := range changes {
				err = errors.Join(err, change(a))
			}
			return err
		})
		require.NoError(t, err)
		return found
	}
	dropping := func(resource string) func(*admin.Admin) error {
		return func(a *admin.Admin) error { return a.DropResource(p.ctx, resource) }
	}
	both, one, outage := preview(dropping("db"), dropping("empty")), preview(dropping("db")), preview(p.disabling("a"))
	assert.True(t, both.Covers(one))
	assert.True(t, one.Covers(outage))
	assert.False(t, one.Covers(both))
	assert.False(t, outage.Covers(one))
}

func TestAColumnThatChangesItsTypeIsDeleted(t *testing.T) {
	b := created(t)
	schema := func(dataType string) pinot.Schema {
		return pinot.Schema{Name: "t", Columns: []pinot.Column{{Name: "k", DataType: dataType}}}
	}
	require.NoError(t, b.AddTable(t.Context(), pinot.TableConfig{Name: "t_OFFLINE"}, schema("STRING")))
	retype := func(a *admin.Admin) error { return a.SetSchema(t.Context(), "t", schema("INT")) }
	preview, err := b.DryRun(t.Context(), retype)
	require.NoError(t, err)
	require.Equal(t, []string{"1 column of t (k)"}, preview.Deletions)
}

func TestAfterARestoreAnyAbsentInstanceMayHaveTheLastCopy(t *testing.T) {
	p := withDB(t, []string{"a", "b", "c"}, helix.SemiAuto, admin.WithPreference("db_0", "a"))
	require.NoError(t, p.cluster.Controller().Close())
	for _, running := range p.participants {
		require.NoError(t, running.Close())
	}
	p.bench().edit("PROPERTYSTORE/STRAND/HOLDERS/db", func(r *helix.Record) {
		r.Simple["RESTORED_INSTANCES"] = `["a","b","c"]`
		r.SetEntry("db_0", "STRAND/RESTORED", "true")
	})
	join(t, p.cluster, "a", nil)

	require.ErrorIs(t, p.DropInstance(p.ctx, "b"), admin.ErrNeedsConsent)
	givingUp := p.foretell(func(a *admin.Admin) error {
		_, err := a.AcceptDataLoss(p.ctx, "db")
		return err
	})
	require.Equal(t, admin.Effects{Loads: 1, Promotions: 1, Lost: ofDB("db_0")}, givingUp)
	require.Zero(t, p.foretell(p.updating(admin.WithWarmUp(true))))
}

func TestKeysAreTakenToFollowNumberedPartitions(t *testing.T) {
	for _, test := range []struct {
		partitions []string
		change     admin.ResourceOption
		moves      bool
	}{
		{[]string{"shard0", "shard1"}, admin.WithPreference("shard2", "a"), true},
		{[]string{"db_0", "extra"}, admin.WithPreference("other", "a"), true},
		{[]string{"east", "west"}, admin.WithPartitions(3), true},
		{[]string{"east", "west"}, admin.WithPreference("north", "a"), false},
		{[]string{"day_20260101"}, admin.WithPreference("day_20260102", "a"), false},
	} {
		var lists []admin.ResourceOption
		for _, partition := range test.partitions {
			lists = append(lists, admin.WithPreference(partition, "a"))
		}
		p := withDB(t, []string{"a"}, helix.SemiAuto, lists...)
		assert.Equal(t, test.moves, p.foretell(p.updating(test.change)).Harm() == admin.KeyMove, test.partitions)
	}
}

func TestAPartitionThatRoutersCannotUseIsUnserved(t *testing.T) {
	p := withDB(t, []string{"a", "b"}, helix.SemiAuto, admin.WithPreference("db_0", "a"))
	require.NoError(t, p.UpdateResource(p.ctx, "db", admin.WithMode(helix.FullAuto)))
	for name, edit := range map[string]instanceconfig.Edit{
		"for good":           instanceconfig.Field("queriesDisabled", "true"),
		"until b has loaded": instanceconfig.SetOperation(instanceconfig.Unknown, instanceconfig.ByUser, ""),
	} {
		effects := p.foretell(func(a *admin.Admin) error { return a.UpdateInstance(p.ctx, "a", edit) })
		assert.Equal(t, ofDB("db_0"), effects.Unserved, name)
	}
}

func TestAModeOrCountThatWouldUnsettleTheReplicasIsRefused(t *testing.T) {
	p := withDB(t, []string{"a", "b"}, helix.FullAuto, sized(1, 2)...)
	for _, change := range []admin.ResourceOption{
		admin.WithResourceField("REBALANCE_MODE", "TASK"),
		admin.WithResourceField("REPLICAS", "0"),
		admin.WithResourceField("REPLICAS", ""),
	} {
		assert.ErrorIs(t, p.UpdateResource(p.ctx, "db", change), helix.ErrInvalid)
	}
	twoMasters := admin.WithPlacement("db_0", map[string]string{"a": helix.Master, "b": helix.Master})
	assert.ErrorContains(t, p.updating(admin.WithMode(helix.Customized), twoMasters)(p.Admin), "only 1 replica")
	idle := admin.WithPlacement("db_0", map[string]string{"a": helix.Master, "b": helix.Offline})
	require.NoError(t, p.UpdateResource(p.ctx, "db", admin.WithMode(helix.Customized), idle))
	assert.ErrorContains(t, p.UpdateResource(p.ctx, "db", admin.WithMode(helix.SemiAuto)), `["MASTER" "OFFLINE"]`)
}

func TestAPauseHidesNoHarm(t *testing.T) {
	p := withDB(t, []string{"a", "b"}, helix.SemiAuto, sized(1, 2)...)
	require.NoError(t, p.Pause(p.ctx, ""))
	require.NoError(t, p.disabling("a")(p.Admin))
	require.ErrorIs(t, p.disabling("b")(p.Admin), admin.ErrNeedsConsent)
	require.True(t, p.foretell(p.disabling("b")).Paused)

	resume := func(a *admin.Admin) error { return a.Resume(p.ctx) }
	require.Equal(t, admin.Effects{Unloads: 1, Promotions: 1}, p.foretell(resume))
}

func TestWhatHoldsMovesBackIsForetold(t *testing.T) {
	for name, test := range map[string]struct {
		field, value string
		want         admin.Effects
	}{
		"a throttle":       {"STATE_TRANSITION_THROTTLE_CONFIGS", "cluster=1", admin.Effects{Loads: 2, Drops: 2}},
		"a throttle of 0":  {"STATE_TRANSITION_THROTTLE_CONFIGS", "cluster=0", admin.Effects{}},
		"a replica limit":  {"MAX_PARTITIONS_PER_INSTANCE", "2", admin.Effects{Maintenance: true}},
		"an outage's size": {"MAX_OFFLINE_INSTANCES_ALLOWED", "0", admin.Effects{Maintenance: true}},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPanel(t, "a", "b")
			require.NoError(t, p.AddResource(p.ctx, "db", "OnlineOffline", helix.FullAuto, sized(4, 1)...))
			p.awaitQuiet()
			require.NoError(t, p.SetClusterField(p.ctx, test.field, test.value))
			evacuate := func(a *admin.Admin) error { return a.SetOperation(p.ctx, "a", instanceconfig.Evacuate, "") }
			require.Equal(t, test.want, p.foretell(evacuate))

			require.NoError(t, evacuate(p.Admin))
			p.awaitQuiet()
			held, err := p.bench().snapshot().CurrentStates("b").Get("db")
			require.NoError(t, err)
			require.Equal(t, 2+test.want.Loads, held.Len())
		})
	}
}

func TestMovesThatADelayPutsOffAreMentioned(t *testing.T) {
	p := withDB(t, []string{"a", "b", "c"}, helix.FullAuto, append(sized(3, 2), admin.WithRebalanceDelay(time.Hour))...)
	require.Equal(t, admin.Effects{Unloads: 2, Promotions: 1, Delayed: true}, p.foretell(p.disabling("a")))
	require.Zero(t, p.foretell(func(a *admin.Admin) error { return a.AddInstance(p.ctx, "d") }))
}

func TestJavaDropsWhatStrandWouldFirstCopy(t *testing.T) {
	p := withDB(t, []string{"a", "b"}, helix.SemiAuto, admin.WithPreference("db_0", "a"))
	move := p.updating(admin.WithPreference("db_0", "b"))
	require.Equal(t, admin.Effects{Loads: 1, Drops: 1, Promotions: 1}, p.foretell(move))

	p.handToJava()
	want := admin.Effects{Loads: 1, Drops: 1, Promotions: 1, Lost: ofDB("db_0"), Estimated: true}
	require.Equal(t, want, p.foretell(move))
	require.ErrorIs(t, move(p.Admin), admin.ErrNeedsConsent)
}

func TestJavaWaitsForNoHolder(t *testing.T) {
	p := withDB(t, []string{"a", "b"}, helix.FullAuto, sized(2, 1)...)
	onA := ofDB("db_0")
	if p.participants["a"].State("db", "db_1") == helix.Master {
		onA = ofDB("db_1")
	}
	require.Equal(t, admin.Effects{Unloads: 1, Unserved: onA}, p.foretell(p.disabling("a")))

	p.handToJava()
	require.Equal(t, onA, p.foretell(p.disabling("a")).Lost, "it starts an empty one on b")
	p.bench().edit("IDEALSTATES/db", func(r *helix.Record) {
		r.Simple["REBALANCER_CLASS_NAME"] = "org.apache.helix.controller.rebalancer.waged.WagedRebalancer"
	})
	evacuate := func(a *admin.Admin) error { return a.SetOperation(p.ctx, "a", instanceconfig.Evacuate, "") }
	require.Equal(t, admin.Effects{Loads: 1, Drops: 1, Promotions: 1, Estimated: true}, p.foretell(evacuate))

	require.NoError(t, evacuate(p.Admin))
	last := p.foretell(func(a *admin.Admin) error { return a.SetOperation(p.ctx, "b", instanceconfig.Evacuate, "") })
	require.Equal(t, ofDB("db_0", "db_1"), last.Lost, "it drops what has nowhere to go")
}

func TestWhatCannotBePlannedNeedsConsentWhereItIsConcerned(t *testing.T) {
	p := withDB(t, []string{"a", "b"}, helix.SemiAuto, admin.WithPreference("db_0", "a"))
	p.bench().edit("IDEALSTATES/db", func(r *helix.Record) {
		r.Simple["REBALANCE_MODE"] = "USER_DEFINED"
		r.Simple["REBALANCER_CLASS_NAME"] = "com.example.Rebalancer"
	})
	require.NoError(t, p.disabling("b")(p.Admin))
	err := p.disabling("a")(p.Admin)
	require.ErrorIs(t, err, admin.ErrNeedsConsent)
	require.ErrorContains(t, err, "com.example.Rebalancer")
	require.NoError(t, p.UpdateResource(p.ctx, "db", admin.WithMode(helix.SemiAuto)), "a repair needs none")
}

func TestAChangeOfModeMovesNothing(t *testing.T) {
	p := withDB(t, []string{"a", "b", "c"}, helix.FullAuto, sized(6, 2)...)
	view := func() map[string]map[string]string { return p.bench().record("EXTERNALVIEW/db").Maps }
	placed := view()
	for _, change := range []admin.ResourceOption{
		admin.WithMode(helix.SemiAuto),
		admin.WithMode(helix.Customized),
		admin.WithResourceField("rebalance_mode", "semi_auto"),
		admin.WithResourceField("REBALANCE_MODE", "FULL_AUTO"),
		admin.WithMode(helix.Customized),
		admin.WithMode(helix.FullAuto),
	} {
		require.Zero(t, p.foretell(p.updating(change)))
		require.NoError(t, p.UpdateResource(p.ctx, "db", change))
		require.Equal(t, "6 of 6 partitions have converged", p.progressWhenQuiet())
		require.Equal(t, placed, view())

		ideal := p.bench().ideal("db")
		require.Len(t, ideal.Partitions(), 6)
		if ideal.Mode() != helix.FullAuto {
			require.Equal(t, placed, ideal.Record().Maps)
		}
	}
}

func TestAnInstanceThatIsDownKeepsItsPlaceInAChangeOfMode(t *testing.T) {
	p := withDB(t, []string{"a", "b", "c"}, helix.FullAuto, append(sized(3, 2), admin.WithRebalanceDelay(time.Hour))...)
	placed := p.bench().record("EXTERNALVIEW/db").Maps
	require.NoError(t, p.participants["c"].Close())
	p.participants["c"] = nil
	p.awaitQuiet()

	require.NoError(t, p.UpdateResource(p.ctx, "db", admin.WithMode(helix.SemiAuto)))
	for partition, replicas := range placed {
		list := p.bench().ideal("db").Preference(partition)
		require.ElementsMatch(t, slices.Collect(maps.Keys(replicas)), list)
		require.Equal(t, helix.Master, p.participants[list[0]].State("db", partition))
	}
}
