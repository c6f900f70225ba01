package statuspage_test

import (
	"context"
	"errors"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/capability"
	"github.com/strand/strand/federation"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/observe/statuspage"
	"github.com/strand/strand/participant"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// hostile is a valid name that would run a script if it were taken for markup.
const hostile = `<img src=x onerror="document.title='run'">&"'`

// A site is a running cluster.
type site struct {
	*helixtest.Cluster
	t       *testing.T
	servers map[string]*participant.Participant
}

// newSite has servers of build 1.5.0, and the table logs with a segment for each
// of 12 days.
func newSite(t *testing.T, name string, servers int, columns ...pinot.Column) *site {
	setup := helixtest.WithSetup(admin.WithStateModels(pinot.SegmentModel()))
	s := &site{
		Cluster: helixtest.NewCluster(t, helixtest.WithClusterName(name), setup),
		t:       t,
		servers: map[string]*participant.Participant{},
	}
	for i := range servers {
		s.run(s.id(i), "1.5.0", 1)
	}
	s.addTable("logs", 12, columns...)
	return s
}

func (s *site) id(i int) string { return fmt.Sprintf("Server_%s-%d_8098", s.Helix().Name(), i) }

// run starts a server, or restarts it as another build. It fails to load any
// partition whose name ends in "broken".
func (s *site) run(id, version string, revision int) {
	if old := s.servers[id]; old != nil {
		require.NoError(s.t, old.Close())
	}
	declared := []capability.Capability{{Name: "MV_AGGREGATE", Revision: revision}, {Name: "SAFE_TRIM", Revision: 1}}
	caps, err := capability.NewRegistry(declared, capability.WithBuildVersion(version))
	require.NoError(s.t, err)
	host := strings.TrimSuffix(strings.TrimPrefix(id, "Server_"), "_8098")
	handle := func(_ context.Context, t participant.Transition) error {
		if strings.HasSuffix(t.Partition, "broken") && t.To == helix.Online {
			return errors.New("bad checksum")
		}
		return nil
	}
	p, err := participant.New(s.Helix(), id, participant.WithCapabilities(caps),
		participant.WithConfig(instanceconfig.SeedTags("DefaultTenant_OFFLINE"), instanceconfig.Address(host, 8098)),
		participant.WithModel(pinot.SegmentModel().Name(), handle), participant.WithModel("MasterSlave", handle))
	require.NoError(s.t, err)
	s.t.Cleanup(func() { p.Close() })
	require.NoError(s.t, p.Start(testenv.Context(s.t)))
	s.servers[id] = p
}

func (s *site) addTable(name string, days int, columns ...pinot.Column) {
	ctx := testenv.Context(s.t)
	config := pinot.TableConfig{
		Name:       name + "_OFFLINE",
		TimeColumn: "day",
		Replicas:   2,
		Pruners:    []pinot.Pruner{pinot.PruneTime},
	}
	timeColumn := pinot.Column{Name: "day", DataType: "LONG", Format: "1:DAYS:EPOCH", Granularity: "1:DAYS"}
	columns = append(columns, timeColumn)
	require.NoError(s.t, s.Admin().AddTable(ctx, config, pinot.Schema{Columns: columns}))
	var segments []admin.Segment
	for day := range days {
		start := (time.Duration(day+1) * 24 * time.Hour).Milliseconds()
		metadata := pinot.Segment{Name: fmt.Sprintf("%s_%d", name, day+1), Start: start, End: start, Docs: 10}
		segments = append(segments, admin.Segment{Metadata: metadata})
	}
	require.NoError(s.t, s.Admin().AddSegments(ctx, config.Name, segments...))
	require.NoError(s.t, s.WaitConverged(ctx, config.Name))
}

func (s *site) addResource(name string, partitions int) {
	ctx := testenv.Context(s.t)
	size := []admin.ResourceOption{admin.WithPartitions(partitions), admin.WithReplicas(min(len(s.servers), 3))}
	require.NoError(s.t, s.Admin().AddResource(ctx, name, "MasterSlave", helix.SemiAuto, size...))
	require.NoError(s.t, s.WaitConverged(ctx, name))
}

func (s *site) addBrokenSegment() {
	segment := admin.Segment{Metadata: pinot.Segment{Name: "logs_broken", Created: 1}, Servers: []string{s.id(0)}}
	require.NoError(s.t, s.Admin().AddSegments(testenv.Context(s.t), "logs_OFFLINE", segment))
}

func (s *site) remote() federation.Remote {
	return federation.Remote{Alias: s.Helix().Name(), Cluster: s.Helix().Name(), Connect: s.Server().Addr()}
}

func (s *site) page() *statuspage.Page { return startPage(s.t, spectator.New(s.Helix())) }

func (s *site) federatedPage(remotes ...federation.Remote) (*statuspage.Page, *federation.Router) {
	primary, err := routing.New(spectator.New(s.Helix()))
	require.NoError(s.t, err)
	f, err := federation.New(primary, federation.WithRemotes(remotes...))
	require.NoError(s.t, err)
	s.t.Cleanup(func() { f.Close() })
	require.NoError(s.t, f.Start(testenv.Context(s.t)))
	return startPage(s.t, primary.Spectator(), statuspage.WithFederation(f)), f
}

func startPage(t testing.TB, s *spectator.Spectator, opts ...statuspage.Option) *statuspage.Page {
	page, err := statuspage.New(s, opts...)
	require.NoError(t, err)
	t.Cleanup(func() { page.Close() })
	require.NoError(t, page.Start(testenv.Context(t)))
	return page
}

func get(page http.Handler, target string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	page.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/"+target, nil))
	return w
}

var tag = regexp.MustCompile(`<[^>]*>`)

// words returns a page's text, with single spaces.
func words(page http.Handler, target string) string {
	untagged := tag.ReplaceAllString(get(page, target).Body.String(), " ")
	return strings.Join(strings.Fields(html.UnescapeString(untagged)), " ")
}

// await returns a page's text once it has all of some phrases.
func await(t *testing.T, page http.Handler, target string, phrases ...string) (text string) {
	t.Helper()
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		text = words(page, target)
		for _, phrase := range phrases {
			assert.Contains(t, text, phrase)
		}
	}, testenv.Patience, 20*time.Millisecond)
	return text
}
