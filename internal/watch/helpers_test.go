package watch_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/watch"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/internal/zk/zkserver"
	"github.com/strand/strand/internal/zk/zkwire"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	patience = 30 * time.Second
	root     = "/root"
)

// A node's value is its text.
type (
	tree         = watch.Tree[string]
	want         = watch.Want[string]
	rule         = watch.Rule[string]
	subscription = watch.Subscription[string]
)

var (
	dataRule     = &rule{Name: "data"}
	namesRule    = &rule{Name: "names", List: true}
	dirRule      = &rule{Name: "dir", List: true, Child: dataRule}
	queueRule    = &rule{Name: "queue", List: true, Child: &rule{Name: "message", Once: true}}
	initialsRule = &rule{Name: "initials", List: true, Child: &rule{Name: "initial", Abridged: true}}
	// pointerRule follows a node whose text is the path of a directory.
	pointerRule = &rule{Name: "pointer", Then: func(_, arg, value string) []want {
		return []want{{Path: value + arg, Rule: dirRule}}
	}}
)

func data(path string) want { return want{Path: path, Rule: dataRule} }
func dir(path string) want  { return want{Path: path, Rule: dirRule} }

var errCorrupt = errors.New("corrupt")

// order has the nodes under "lead" lead, and makes a group of each directory named "group...".
// The nodes of "views" that are so named are one more.
func order(path string) (group string, leading bool) {
	if strings.HasPrefix(path, "views/group") {
		return "viewed", false
	}
	top, _, _ := strings.Cut(path, "/")
	if strings.HasPrefix(top, "group") {
		return top, false
	}
	return "", top == "lead"
}

// A fixture is a cache of the nodes under root, on an embedded server.
type fixture struct {
	t      *testing.T
	ctx    context.Context
	server *zkserver.Server
	link   *zkconn.Link
	cache  *watch.Cache[string]
	memo   core.Memo
	logs   *observer.ObservedLogs

	decodes atomic.Int64
	// onDecode, if it is set, is called with the text of each node before that is decoded.
	onDecode atomic.Pointer[func(text string)]

	mu        sync.Mutex
	published []publication
	requests  []request
}

type publication struct {
	*tree
	fresh bool // when it was published
}

type request struct {
	op   zkwire.Op
	path string
}

// newFixture returns a cache that does no background comparison within a test's time.
func newFixture(t *testing.T) *fixture { return newRecheckingFixture(t, time.Hour) }

func newRecheckingFixture(t *testing.T, recheck time.Duration) *fixture {
	return newFixtureOn(t, zkserver.Config{}, recheck)
}

func newFixtureOn(t *testing.T, config zkserver.Config, recheck time.Duration) *fixture {
	t.Helper()
	server, err := zkserver.Start(config)
	require.NoError(t, err)
	t.Cleanup(server.Close)
	link, err := zkconn.NewLink(zkconn.Config{Connect: server.Addr(), SessionTimeout: 2 * time.Minute})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, link.Close()) })
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)

	logCore, logs := observer.New(zap.WarnLevel)
	f := &fixture{t: t, ctx: ctx, server: server, link: link, logs: logs}
	server.Intercept(f.recordRequest)
	f.cache = watch.New(link, watch.Policy[string]{
		Root:    root,
		Decode:  f.decode,
		Abridge: func(text, _ string) string { return text[:min(len(text), 1)] },
		Memo:    &f.memo,
		Order:   order,
		Publish: f.recordTree,
		Recheck: recheck,
		Log:     zap.New(logCore),
	})
	return f
}

func (f *fixture) decode(_ context.Context, _ string, data []byte, _ zkconn.Stat, _ string) (string, error) {
	f.decodes.Add(1)
	if onDecode := f.onDecode.Load(); onDecode != nil {
		(*onDecode)(string(data))
	}
	if string(data) == "corrupt" {
		return "", errCorrupt
	}
	return string(data), nil
}

func (f *fixture) recordTree(t *tree) {
	_, err := t.Staleness()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.published = append(f.published, publication{tree: t, fresh: err == nil})
}

func (f *fixture) recordRequest(_ int64, op zkwire.Op, path string) zkserver.Verdict {
	f.mu.Lock()
	defer f.mu.Unlock()
	if relative, ours := strings.CutPrefix(path, root+"/"); ours {
		f.requests = append(f.requests, request{op: op, path: relative})
	}
	return zkserver.Verdict{}
}

func get(path string) request  { return request{op: zkwire.OpGetData, path: path} }
func stat(path string) request { return request{op: zkwire.OpExists, path: path} }
func list(path string) request { return request{op: zkwire.OpGetChildren2, path: path} }

// takeRequests returns the reads since the last call. Each part of a batch counts as one.
func (f *fixture) takeRequests() []request {
	f.mu.Lock()
	defer f.mu.Unlock()
	requests := f.requests
	f.requests = nil
	return requests
}

// history returns every tree so far, oldest first.
func (f *fixture) history() []publication {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.published)
}

func (f *fixture) latest() *tree {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.published[len(f.published)-1].tree
}

func (f *fixture) put(path, text string) {
	if err := f.server.Put(zkserver.Node{Path: root + "/" + path, Data: []byte(text)}); err != nil {
		f.t.Error(err) // Interceptors call this too, and may not stop the test.
	}
}

func (f *fixture) remove(path string) { f.server.Delete(root + "/" + path) }

// subscribe returns a subscription whose wants are loaded.
func (f *fixture) subscribe(wants ...want) *subscription {
	f.t.Helper()
	s := f.cache.Subscribe()
	f.t.Cleanup(s.Close)
	s.Add(wants...)
	f.sync(s)
	return s
}

// sync returns a tree that has all of s's wants, and every event sent so far.
func (f *fixture) sync(s *subscription) *tree {
	f.t.Helper()
	require.NoError(f.t, zkconn.Retry(f.ctx, f.link, func(session *zkconn.Session) error {
		return session.Sync(f.ctx, "/")
	}))
	require.NoError(f.t, s.Await(f.ctx, func() bool {
		lacking := func(w want) bool { return !f.latest().Has(w) }
		return !slices.ContainsFunc(s.Wants(), lacking)
	}))
	return f.latest()
}

// syncFresh is sync after a disconnect, which the cache may have yet to notice.
func (f *fixture) syncFresh(s *subscription) *tree {
	f.t.Helper()
	for {
		if t := f.sync(s); isFresh(t) {
			return t
		}
	}
}

// await returns the latest tree once it meets a condition, without prompting the cache.
func (f *fixture) await(what string, condition func(*tree) bool) *tree {
	f.t.Helper()
	var found atomic.Pointer[tree]
	require.Eventually(f.t, func() bool {
		found.Store(f.latest())
		return condition(found.Load())
	}, patience, 2*time.Millisecond, what)
	return found.Load()
}

func (f *fixture) awaitValue(path, text string) *tree {
	f.t.Helper()
	return f.await(path+" is "+text, func(t *tree) bool { return value(t, path) == text })
}

// on runs action before each request like r, and gives the request its verdict.
func (f *fixture) on(r request, action func() zkserver.Verdict) (remove func()) {
	return f.server.Intercept(func(_ int64, op zkwire.Op, path string) zkserver.Verdict {
		if op == r.op && path == root+"/"+r.path {
			return action()
		}
		return zkserver.Verdict{}
	})
}

// before runs action once, just before the next request like r.
func (f *fixture) before(r request, action func()) {
	once := sync.OnceFunc(action)
	f.on(r, func() zkserver.Verdict {
		once()
		return zkserver.Verdict{}
	})
}

func (f *fixture) refuse(r request, code zkwire.Code) (remove func()) {
	return f.on(r, func() zkserver.Verdict { return zkserver.Verdict{Refusal: code} })
}

// hold blocks the next request like r, and with it all later ones, until release is called.
func (f *fixture) hold(r request) (awaitArrival, release func()) {
	arrived := make(chan struct{})
	released := make(chan struct{})
	release = sync.OnceFunc(func() { close(released) })
	f.t.Cleanup(release)
	f.before(r, func() {
		close(arrived)
		<-released
	})
	awaitArrival = func() {
		f.t.Helper()
		select {
		case <-arrived:
		case <-f.ctx.Done():
			f.t.Fatalf("there was no request %v", r)
		}
	}
	return awaitArrival, release
}

func (f *fixture) dropEvents() (remove func()) {
	return f.server.DropEvents(func(string) bool { return true })
}

const (
	unknown = "<unknown>"
	missing = "<missing>"
)

func value(t *tree, path string) string {
	node := t.Node(path)
	switch {
	case node == nil:
		return unknown
	case node.Missing:
		return missing
	default:
		return node.Value
	}
}

func staleness(t *tree) error {
	_, err := t.Staleness()
	return err
}

func isFresh(t *tree) bool { return staleness(t) == nil }

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
