package statuspage_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/testkit/pipeserver"
	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/observe/statuspage"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

func TestThePageGuardsItselfOnAnyServer(t *testing.T) {
	s := spectator.New(testenv.New(t, "empty-cluster").Cluster)
	server := pipeserver.Start(t, &http.Server{Handler: startPage(t, s, statuspage.WithHosts("status.test"))})
	for _, c := range []struct {
		target, headers string
		status          int
		text            string
	}{
		{"/", "Host: Status.test:80", http.StatusOK, "Overview"},
		{"/", "Host: rebound.test", http.StatusForbidden, "Host header"},
		{"/?asset=page.js", "Host: example.com", http.StatusForbidden, "Host header"},
		{"/", "Host: localhost\r\nContent-Length: 10", http.StatusRequestEntityTooLarge, "has a body"},
		{"/?x=" + strings.Repeat("a", 900_000), "Host: localhost", http.StatusRequestURITooLong, "query string"},
	} {
		reply := server.Send("GET " + c.target + " HTTP/1.1\r\n" + c.headers + "\r\n\r\n").Reply()
		assert.Equal(t, c.status, reply.Status, c.headers)
		assert.Contains(t, reply.Body, c.text)
	}
	_, err := statuspage.New(s, statuspage.WithHosts("https://status.test"))
	assert.ErrorIs(t, err, helix.ErrInvalid)
}

func TestLinksRepeatOnlyWhatTheirViewReads(t *testing.T) {
	page := startPage(t, spectator.New(segments(t, 102, 20).Cluster))
	const grid = "?view=grid&resource=big&partition=seg"
	plain := get(page, grid).Body.Len()
	for _, more := range []string{"&x=", "&eq=", "&view=", "&page=", ""} {
		padded := get(page, grid+more+strings.Repeat("+", 4000))
		assert.Equal(t, http.StatusOK, padded.Code)
		assert.Equal(t, plain, padded.Body.Len(), more)
	}
}

func TestSegmentsArePagedAcrossTheirFates(t *testing.T) {
	env := segments(t, 120, 3)
	require.NoError(t, env.Cluster.Store().Update(testenv.Context(t), "EXTERNALVIEW/big", func(r *helix.Record) error {
		delete(r.Maps, "seg_1")
		delete(r.Maps, "seg_2")
		return nil
	}))
	page := startPage(t, spectator.New(env.Cluster))
	text := await(t, page, explainBig, "2 unavailable 118 routed", "1–50 of 120")
	assert.Less(t, strings.Index(text, "seg_2 demo unavailable"), strings.Index(text, "seg_0 demo routed"))
	text += words(page, explainBig+"&segments=2") + words(page, explainBig+"&segments=3")
	shown := regexp.MustCompile(`seg_\d+ demo`).FindAllString(text, -1)
	assert.Len(t, shown, 120)
	slices.Sort(shown)
	assert.Len(t, slices.Compact(shown), 120)
}

// A slowRouter never has the table "loading", and explains any other once it is released.
type slowRouter struct {
	routing.Router
	entered chan struct{}
	release context.Context
}

func (r slowRouter) Route(ctx context.Context, req routing.Request) (*routing.Plan, error) {
	if req.Table == "loading" {
		r.entered <- struct{}{}
		<-ctx.Done()
	}
	return nil, helix.ErrNotReady
}

func (r slowRouter) Explain(context.Context, routing.Request) (*routing.Explanation, error) {
	select {
	case r.entered <- struct{}{}:
	case <-r.release.Done():
	}
	<-r.release.Done()
	return nil, routing.ErrNoTable
}

// busyPage returns a page with as many explanations under way as it allows, until they are
// released. More requests wait for a table, which takes no turn.
func busyPage(t *testing.T) (page *statuspage.Page, release func()) {
	ctx, release := context.WithCancel(testenv.Context(t))
	router := slowRouter{entered: make(chan struct{}), release: ctx}
	page = startPage(t, spectator.New(testenv.New(t, "master-slave-semi-auto").Cluster), statuspage.WithRouter(router))
	var clients sync.WaitGroup
	t.Cleanup(clients.Wait)
	t.Cleanup(release)
	for _, table := range []string{"loading", "loading", "loading", "slow", "slow"} {
		request := httptest.NewRequestWithContext(ctx, http.MethodGet, "/?view=routing&table="+table, nil)
		clients.Go(func() { page.ServeHTTP(httptest.NewRecorder(), request) })
		<-router.entered
	}
	return page, release
}

func TestAFloodOfOneViewIsRefusedAndLeavesTheOthersWorking(t *testing.T) {
	page, release := busyPage(t)
	refusal := get(page, "?view=routing&table=other")
	assert.Equal(t, http.StatusServiceUnavailable, refusal.Code)
	assert.Equal(t, "2", refusal.Header().Get("Retry-After"))
	assert.Contains(t, refusal.Body.String(), "This view is busy")
	for _, target := range append(views, "?asset=page.js") {
		assert.Equal(t, http.StatusOK, get(page, target).Code, target)
	}
	release()
	await(t, page, "?view=routing&table=other", "no such table")
}
