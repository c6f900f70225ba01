//go:build interop

package interop_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/capability"
	"github.com/strand/strand/federation"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/interop/internal/java"
	"github.com/strand/strand/participant"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

// A region is a cluster under a Java controller, with one Go server that has the
// same id and segment name in every region.
type region struct {
	alias  string
	helix  *helix.Cluster
	server *participant.Participant
}

func newRegion(ctx context.Context, t *testing.T, peer *java.Peer, alias, name, connect string) *region {
	client, err := helix.NewClient(connect)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, client.Close()) })
	r := &region{alias: alias, helix: client.Cluster(name)}
	tables := admin.New(r.helix)
	require.NoError(t, tables.CreateCluster(ctx, admin.WithAutoJoin()))
	_, err = peer.Cluster(name).StartController(ctx, "controller-"+alias, java.WithConnectString(connect))
	require.NoError(t, err)
	r.deploy(ctx, t, 1)

	schema := pinot.Schema{Columns: []pinot.Column{{Name: "message", DataType: "STRING"}}}
	require.NoError(t, tables.AddTable(ctx, pinot.TableConfig{Name: "logs_OFFLINE"}, schema))
	require.NoError(t, tables.AddSegments(ctx, "logs_OFFLINE", admin.Segment{Metadata: pinot.Segment{Name: "logs_0"}}))
	return r
}

// deploy starts the region's server as a build with a revision of REGEX.
func (r *region) deploy(ctx context.Context, t *testing.T, revision int) {
	if r.server != nil {
		require.NoError(t, r.server.Close())
	}
	declared := []capability.Capability{{Name: "REGEX", Revision: revision}}
	caps, err := capability.NewRegistry(declared, capability.WithBuildVersion(fmt.Sprint(revision)))
	require.NoError(t, err)
	succeed := func(context.Context, participant.Transition) error { return nil }
	server, err := participant.New(r.helix, "Server_a_8098",
		participant.WithModel(pinot.SegmentModel().Name(), succeed),
		participant.WithConfig(instanceconfig.Address("a."+r.alias, 8098)),
		participant.WithCapabilities(caps))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Close()) })
	require.NoError(t, server.Start(ctx))
	r.server = server
}

func TestFederationUnderJavaControllers(t *testing.T) {
	near := java.NewZooKeeper(t).Addr()
	peer := java.NewPeer(t, near)
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	east := newRegion(ctx, t, peer, "east", "east", near)
	north := newRegion(ctx, t, peer, "north", "Pinot", near)
	require.NoError(t, peer.Cluster("far").Create(ctx)) // For its root node, which is west's chroot.
	west := newRegion(ctx, t, peer, "west", "Pinot", near+"/far")
	regions := map[string]*region{"a.east": east, "a.north": north, "a.west": west}

	toWest := helixtest.NewProxy(t, near)
	for _, remote := range []federation.Remote{
		{Alias: "north", Cluster: "Pinot", Connect: near},
		{Alias: "west", Cluster: "Pinot", Connect: toWest.Addr() + "/far"},
	} {
		require.NoError(t, federation.AddRemote(ctx, east.helix, remote))
	}
	stored, err := peer.Cluster("east").Read(ctx, "", "PROPERTYSTORE/STRAND/REMOTE_CLUSTERS")
	require.NoError(t, err)
	require.Equal(t, map[string]string{"CLUSTER": "Pinot", "CONNECT": near}, stored.Record.Maps["north"],
		"Java reads the record")

	primary, err := routing.New(spectator.New(east.helix), routing.WithEjection(0, 0))
	require.NoError(t, err)
	f, err := federation.New(primary,
		federation.WithStoredRemotes(),
		federation.WithFederateByDefault(),
		federation.WithMaxStaleness(100*time.Millisecond))
	require.NoError(t, err)
	defer f.Close()
	require.NoError(t, f.Start(ctx))

	// A server answers only for the segments that its own controller has had it load.
	query := func(_ context.Context, target routing.Target) (string, error) {
		for segment := range target.Segments.All() {
			if regions[target.Host].server.State(target.Table, segment) != helix.Online {
				return "", fmt.Errorf("%s is not loaded", segment)
			}
		}
		return fmt.Sprint(target.Cluster, "=", target.Host, target.Segments.Names()), nil
	}
	answers := func(req routing.Request, want string) {
		t.Helper()
		javaReports(ctx, t, want, func(ctx context.Context) (string, error) {
			plan, err := f.Route(ctx, req)
			if err != nil {
				return "", err
			}
			result, err := routing.Scatter(ctx, plan, query)
			var words []string
			for _, answer := range result.Answers {
				words = append(words, answer.Value)
			}
			if result.Partial() {
				words = append(words, "partial")
			}
			return strings.Join(words, " "), err
		})
	}
	const whole = "east=a.east[logs_0] north=a.north[logs_0] west=a.west[logs_0]"
	plain := routing.Request{Table: "logs"}
	gated := routing.Request{Table: "logs", Require: []capability.Capability{{Name: "REGEX", Revision: 2}}}
	answers(plain, whole)
	answers(routing.Request{Table: "logs", Federate: routing.Off}, "east=a.east[logs_0]")

	east.deploy(ctx, t, 2)
	north.deploy(ctx, t, 2)
	gated.Clusters = []string{"east", "north"}
	answers(gated, "east=a.east[logs_0] north=a.north[logs_0]")
	gated.Clusters = nil
	_, err = f.Route(ctx, gated)
	var unmet *capability.UnmetError
	require.ErrorAs(t, err, &unmet)
	require.Len(t, unmet.Blockers, 1)
	require.Equal(t, "west", unmet.Blockers[0].Cluster)
	west.deploy(ctx, t, 2)
	answers(gated, whole)

	toWest.Cut()
	answers(plain, "east=a.east[logs_0] north=a.north[logs_0] partial")
	added := admin.Segment{Metadata: pinot.Segment{Name: "logs_1"}}
	require.NoError(t, admin.New(west.helix).AddSegments(ctx, "logs_OFFLINE", added))
	toWest.Restore()
	answers(gated, "east=a.east[logs_0] north=a.north[logs_0] west=a.west[logs_0 logs_1]")

	require.NoError(t, federation.RemoveRemote(ctx, east.helix, "north"))
	answers(plain, "east=a.east[logs_0] west=a.west[logs_0 logs_1]")
}
