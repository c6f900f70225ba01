package federation_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/federation"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/routing"
)

func copyOf(original string, preference int, r federation.Remote) federation.Remote {
	r.CopyOf, r.Preference = original, preference
	return r
}

func TestPlanUsesThePreferredCopyThatLacksLeast(t *testing.T) {
	t.Parallel()
	east, far := logSite(t, "east"), logSite(t, "far")
	near, network := logSite(t, "near").proxied()
	b := east.broker(federation.WithRemotes(copyOf("east", -1, near), copyOf("near", 1, far.remote())))
	require.Equal(t, "near/a[s1] east>near far>near", b.show(strictly))

	network.Cut()
	b.reaches(strictly, "east/a[s1] far>east near:stale>east")
	east.place("logs_OFFLINE", "s1:a!")
	b.reaches(strictly, "far/a[s1] east>far near:stale>far")
	far.disable("logs_OFFLINE")
	b.reaches(logs, "near/a[s1] east>near far>near near:stale")
}

func TestGateChoosesACapableCopy(t *testing.T) {
	t.Parallel()
	mirror := logSite(t, "mirror")
	b := logSite(t, "east").broker(federation.WithRemotes(copyOf("east", 0, mirror.remote())))
	require.ErrorIs(t, b.refusal(gated), capability.ErrUnmet)
	mirror.server("a", 2)
	mirror.server("b", 2)
	b.reaches(gated, "mirror/a[s1] east>mirror")

	result, err := b.ask(gated, ".mirror")
	require.ErrorIs(t, err, helix.ErrUnavailable)
	require.Empty(t, result.Answers, "Scatter does not fail over to old servers")
}

func TestScatterFailsOverToCopies(t *testing.T) {
	t.Parallel()
	var turns []string
	required := copyOf("east", 2, logSite(t, "zone").remote())
	required.Required = true
	noteTurn := func(from, to string) { turns = append(turns, from+">"+to) }
	b := logSite(t, "east").broker(
		remotes(logSite(t, "shard")),
		federation.WithRemotes(copyOf("east", 1, logSite(t, "backup").remote()), required),
		federation.WithHooks(federation.Hooks{FailedOver: noteTurn}),
	)

	result, err := b.ask(strictly, ".east")
	require.NoError(t, err)
	require.Equal(t, "backup/a[s1] shard/a[s1] east:unavailable>backup zone>backup", showResult(result))

	result, err = b.ask(strictly, ".east", ".backup")
	require.NoError(t, err)
	require.Equal(t, "shard/a[s1] zone/a[s1] backup:unavailable>zone east:unavailable>zone", showResult(result))
	require.Equal(t, []string{"east>backup", "east>backup", "backup>zone"}, turns)

	_, err = b.ask(logs, ".east", ".backup", ".zone")
	require.ErrorIs(t, err, helix.ErrUnavailable, "the set is required, as one of it is")
}

func TestUnreadCopyIsNotMissedAndTwoAliasesOfOneAddressCountOnce(t *testing.T) {
	t.Parallel()
	west := logSite(t, "west")
	again := west.remote()
	again.Alias, again.Connect = "again", " "+west.Addr()+"/"
	unread := federation.Remote{Alias: "unread", Cluster: "absent", Connect: west.Addr(), Required: true}
	unread.CopyOf = "east"
	b := logSite(t, "east").broker(remotes(west), federation.WithRemotes(again, unread))
	result, err := b.ask(strictly)
	require.NoError(t, err)
	require.Equal(t, "again/a[s1] east/a[s1] unread:unavailable>east west>again", showResult(result))
}

func TestStagesUseACopyThatHasEveryTable(t *testing.T) {
	t.Parallel()
	mirror := logSite(t, "mirror")
	mirror.table("users_OFFLINE", "u1:b")
	b := logSite(t, "east").broker(federation.WithRemotes(copyOf("east", 0, mirror.remote())))
	join := routing.StageRequest{Request: strictly, Scans: []routing.Scan{plain("logs"), plain("users")}}
	plan, err := b.RouteStages(t.Context(), join)
	require.NoError(t, err)
	require.Equal(t, "0=mirror/a[s1]", showWorkers(plan.Leaves[0].Workers))
	require.Equal(t, "0=mirror/b[u1]", showWorkers(plan.Leaves[1].Workers))
}

func TestOneClusterCountsOnceHoweverItIsListed(t *testing.T) {
	t.Parallel()
	east, west := logSite(t, "east"), logSite(t, "west")
	self := east.remote()
	self.Alias = "self"
	wider, _ := west.proxied()
	wider.Alias, wider.Connect = "wider", wider.Connect+","+west.Addr()
	b := east.broker(remotes(west), federation.WithRemotes(self, wider))
	require.Equal(t, "east/a[s1] west/a[s1] self>east wider>west", b.show(strictly))
}

func TestAttachingAKnownCopyLeavesItACopy(t *testing.T) {
	t.Parallel()
	mirror, shard := logSite(t, "mirror").remote(), logSite(t, "shard").remote()
	b := logSite(t, "east").broker(federation.WithRemotes(copyOf("east", 0, mirror), shard))
	shard.Alias = ""
	ctx, err := b.Attach(t.Context(), mirror)
	require.NoError(t, err)
	ctx, err = b.Attach(ctx, copyOf("east", 0, shard))
	require.NoError(t, err)
	plan, err := b.Route(ctx, strictly)
	require.NoError(t, err)
	require.Equal(t, "east/a[s1] mirror>east shard>east", showPlan(plan))
}

func TestCopyWithHalfOfAHybridTableIsNeverTakenForTheWhole(t *testing.T) {
	t.Parallel()
	east, half := logSite(t, "east"), logSite(t, "half")
	east.days("logs_OFFLINE", "s1", 1, 10)
	east.table("logs_REALTIME", "new:b")
	b := east.broker(federation.WithRemotes(copyOf("east", -1, half.remote())))
	require.Equal(t, "east/a[s1 <=9] east/b[new >9] half:unavailable>east", b.show(strictly))
	require.ErrorContains(t, b.plan(logs).Clusters[1].Err, "lacks table logs_REALTIME")

	result, err := b.ask(logs, "b.east")
	require.NoError(t, err)
	require.True(t, result.Partial(), "failing over would hide the loss")
	require.Equal(t, "half/a[s1] east>half", b.show(table("logs_OFFLINE")))

	otherHalf := newSite(t, "other")
	otherHalf.table("logs_REALTIME", "new:b")
	halves := half.broker(federation.WithRemotes(copyOf("east", 0, otherHalf.remote())))
	require.ErrorIs(t, halves.refusal(logs), helix.ErrUnavailable)
}

func TestCopiesOfALogicalTableMayNameTheirMembersDifferently(t *testing.T) {
	t.Parallel()
	east, mirror := logSite(t, "east"), newSite(t, "mirror")
	east.logical("all", "logs_OFFLINE")
	mirror.logical("all", "backup_OFFLINE")
	mirror.table("backup_OFFLINE", "b1:b")
	b := east.broker(federation.WithRemotes(copyOf("east", 0, mirror.remote())))
	result, err := b.ask(table("all"), ".east")
	require.NoError(t, err)
	require.Equal(t, "mirror/b[b1] east:unavailable>mirror", showResult(result))
}

func TestLoneLeafFailsOverAndAJoinDoesNot(t *testing.T) {
	t.Parallel()
	b := logSite(t, "east").broker(federation.WithRemotes(copyOf("east", 0, logSite(t, "mirror").remote())))
	scatter := func(scans ...routing.Scan) (*routing.Result[string], error) {
		plan, err := b.RouteStages(t.Context(), routing.StageRequest{Request: strictly, Scans: scans})
		require.NoError(t, err)
		return routing.Scatter(t.Context(), plan.Leaves[0].Plan, answerUnless(".east"))
	}
	result, err := scatter()
	require.NoError(t, err)
	require.Equal(t, "mirror/a[s1] east:unavailable>mirror", showResult(result))
	_, err = scatter(routing.Scan{Table: "logs"}, routing.Scan{Table: "logs"})
	require.ErrorIs(t, err, helix.ErrUnavailable)
}

func TestACopyWithAWholeViewGoesBeforeAReducedOne(t *testing.T) {
	t.Parallel()
	east := logSite(t, "east")
	east.write("EXTERNALVIEW/logs_OFFLINE", func(r *helix.Record) error {
		r.Simple["STRAND_REDUCED"] = "1:REPLICAS"
		r.SetEntry("s1", "Server_a", helix.Online)
		return nil
	})
	east.broker(remotes(logSite(t, "shard"))).reaches(logs, "east/a[s1] shard/a[s1] east:stale")
	far := copyOf("east", 1, logSite(t, "far").remote())
	east.broker(federation.WithRemotes(far)).reaches(logs, "far/a[s1] east>far")
}
