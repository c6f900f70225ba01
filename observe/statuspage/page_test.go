package statuspage_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/diagnose"
	"github.com/strand/strand/internal/testkit/recorded"
	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/observe/statuspage"
	"github.com/strand/strand/spectator"
)

var views = []string{"?", "?view=grid", "?view=upgrade", "?view=routing"}

func recordedPage(t *testing.T, tree string) (*statuspage.Page, *testenv.Env) {
	env := testenv.New(t, tree)
	return startPage(t, spectator.New(env.Cluster)), env
}

func TestEveryViewOfEveryJavaClusterShowsWithoutAWrite(t *testing.T) {
	for _, tree := range recorded.Names() {
		t.Run(tree, func(t *testing.T) {
			page, env := recordedPage(t, tree)
			for _, view := range append(views, "?view=routing&table=db&state=MASTER") {
				w := get(page, view)
				assert.Equal(t, http.StatusOK, w.Code, w.Body.String())
			}
			assert.Zero(t, env.Stats().Writes)
		})
	}
}

func TestLifeCycle(t *testing.T) {
	_, err := statuspage.New(nil)
	assert.ErrorIs(t, err, helix.ErrInvalid)

	env, ctx := testenv.New(t, "master-slave-semi-auto"), testenv.Context(t)
	missing, err := statuspage.New(spectator.New(env.Cluster.Client().Cluster("other")))
	require.NoError(t, err)
	assert.ErrorIs(t, missing.Start(ctx), helix.ErrNoCluster)

	page, err := statuspage.New(spectator.New(env.Cluster))
	require.NoError(t, err)
	assert.Equal(t, http.StatusServiceUnavailable, get(page, "").Code)
	require.NoError(t, page.Start(ctx))
	require.NoError(t, page.Start(ctx))
	const summary = "demo healthy Instances 3 of 3 live Resources 1 View current Leader controller-1"
	assert.Contains(t, words(page, ""), summary)
	require.NoError(t, page.Close())
	require.NoError(t, page.Close())
	assert.Equal(t, http.StatusServiceUnavailable, get(page, "").Code)
	assert.ErrorIs(t, page.Start(ctx), helix.ErrClosed)
}

func TestThePageSharesItsSpectatorsWatches(t *testing.T) {
	env := testenv.New(t, "master-slave-semi-auto")
	s := spectator.New(env.Cluster)
	l := s.Listen(diagnose.Topic())
	defer l.Close()
	require.NoError(t, l.Start(testenv.Context(t)))
	env.Intercept(func(r helixtest.Request) error {
		assert.NotContains(t, r.Path, "/db", "it is read again")
		return nil
	})
	await(t, startPage(t, s), "?view=grid", "db_0")
}

func TestRequestsThatAreRefused(t *testing.T) {
	page, _ := recordedPage(t, "master-slave-semi-auto")
	for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodDelete} {
		w := httptest.NewRecorder()
		page.ServeHTTP(w, httptest.NewRequest(method, "/", nil))
		assert.Equal(t, http.StatusMethodNotAllowed, w.Code)
		assert.Equal(t, "GET, HEAD", w.Header().Get("Allow"))
	}
	for target, why := range map[string]string{
		"?view=other":                    `no view named "other"`,
		"?cluster=other":                 `no cluster named "other"`,
		"?view=grid&resource=other":      `demo has no resource named "other"`,
		"?asset=../templates/frame.html": "not found",
	} {
		assert.Equal(t, http.StatusNotFound, get(page, target).Code, target)
		assert.Contains(t, words(page, target), why)
	}
}

func TestAssetsAndPolicy(t *testing.T) {
	page, _ := recordedPage(t, "empty-cluster")
	for target, kind := range map[string]string{
		"":                "text/html",
		"?asset=page.css": "text/css",
		"?asset=page.js":  "javascript",
		"?asset=icon.svg": "image/svg",
	} {
		header := get(page, target).Header()
		assert.Contains(t, header.Get("Content-Type"), kind)
		assert.Contains(t, header.Get("Content-Security-Policy"), "default-src 'none'")
		assert.NotContains(t, header.Get("Content-Security-Policy"), "unsafe")
	}
}

func TestProblemsComeWorstFirstAndFollowChanges(t *testing.T) {
	page, env := recordedPage(t, "master-slave-semi-auto")
	await(t, page, "", "Nothing is wrong")
	env.Delete("/demo/LIVEINSTANCES/server-2_12000")
	text := await(t, page, "",
		"critical db has 1 partition with no MASTER",
		"warning server-2_12000 is offline",
		"1 not served")
	assert.Less(t, strings.Index(text, "no MASTER"), strings.Index(text, "is offline"))
	assert.Contains(t, words(page, "?name=+SERVER-2"), "Instances 1 Instance")
}

func TestAStaleViewStaysWithItsAge(t *testing.T) {
	page, env := recordedPage(t, "master-slave-semi-auto")
	env.Stop()
	await(t, page, "?view=grid", "demo is out of reach", "s old", "db_0", "unknown")
	require.NoError(t, env.Restart())
	await(t, page, "", "Nothing is wrong")
}

func TestNamesAreText(t *testing.T) {
	s := newSite(t, "east", 2)
	s.run(hostile+"_1", hostile, 1)
	s.addResource(hostile, 2)
	require.NoError(t, s.Admin().SetHold(testenv.Context(t), "SAFE_TRIM", 0, hostile))
	page, name := s.page(), url.QueryEscape(hostile)
	for _, target := range []string{
		"",
		"?name=" + name,
		"?view=grid&resource=" + name,
		"?view=upgrade",
		"?view=routing&state=MASTER&table=" + name,
	} {
		await(t, page, target, hostile)
		assert.NotContains(t, get(page, target).Body.String(), "<img src=x", target)
	}
}

func TestUpgradeNamesBlockersAndHolds(t *testing.T) {
	s := newSite(t, "east", 2)
	page := s.page()
	s.run(s.id(0), "1.6.0", 2)
	require.NoError(t, s.Admin().SetHold(testenv.Context(t), "SAFE_TRIM", 0, "rolling back"))
	await(t, page, "?view=upgrade",
		"MV_AGGREGATE revision 1 1 of 2 servers at revision 2 Server_east-1_8098 older revision",
		"SAFE_TRIM off 2 of 2 servers at revision 1 held", "rolling back",
		"Server_east-1_8098 1.5.0 1 1 older revision", "Server_east-0_8098 1.6.0 2 1")
	s.run(s.id(1), "1.6.0", 2)
	await(t, page, "?view=upgrade", "MV_AGGREGATE revision 2 2 of 2 servers at revision 2 nothing")
}
