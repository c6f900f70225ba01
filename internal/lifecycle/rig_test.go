package lifecycle_test

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/instanceconfig"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	module      = "github.com/strand/strand/"
	clusterName = "demo"
	// newcomer is the instance that [rig.disturb] adds.
	newcomer = "Server_newcomer_7000"
	// patience bounds a wait that should take moments, on however busy a machine.
	patience = 30 * time.Second
	// sessionTimeout outlasts any wait, so that a session that was left open is noticed.
	sessionTimeout = 2 * patience
	// brief is the deadline of a Start that cannot succeed.
	brief = 20 * time.Millisecond
)

// A rig is one component that has not been started, on a client that has not
// connected, behind a proxy to a server with an empty cluster.
type rig struct {
	component
	subject   subject
	recovered func() bool

	t      *testing.T
	server *helixtest.Server
	proxy  *helixtest.Proxy
	client *helix.Client
	// earlier has the goroutines from before there was a client.
	earlier goleak.Option
}

func newRig(t *testing.T, s subject) *rig {
	r := &rig{subject: s, t: t, server: helixtest.NewServer(t)}
	r.proxy = helixtest.NewProxy(t, r.server.Addr())
	r.administer(func(a *admin.Admin) error { return a.CreateCluster(r.context(), admin.WithAutoJoin()) })
	r.earlier = goleak.IgnoreCurrent()

	var err error
	r.client, err = helix.NewClient(r.proxy.Addr(), helix.WithSessionTimeout(sessionTimeout))
	require.NoError(t, err)
	t.Cleanup(r.requireNothingOutlivesTheClient)
	r.component, r.recovered = s.build(t, r)
	t.Cleanup(func() {
		r.proxy.Restore()
		require.NoError(t, r.await(inBackground(r.Close)))
	})
	return r
}

func (r *rig) cluster() *helix.Cluster { return r.client.Cluster(clusterName) }

// context returns one that outlasts any of the rig's waits, so that it is never
// what ends a Start.
func (r *rig) context() context.Context { return r.contextFor(2 * patience) }

func (r *rig) contextFor(d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(r.t.Context(), d)
	r.t.Cleanup(cancel)
	return ctx
}

func (r *rig) eventually(condition func() bool, what string) {
	r.t.Helper()
	require.Eventually(r.t, condition, patience, time.Millisecond, what)
}

// administer changes the cluster past the proxy, and leaves no session.
func (r *rig) administer(change func(*admin.Admin) error) {
	client, err := helix.NewClient(r.server.Addr())
	require.NoError(r.t, err)
	defer client.Close()
	require.NoError(r.t, change(admin.New(client.Cluster(clusterName))))
}

func (r *rig) hasEphemeral(path string) bool { return r.server.Owner("/"+clusterName+"/"+path) != 0 }

// beginOutage returns once the client, if it had a connection, knows that it is lost.
func (r *rig) beginOutage() {
	r.proxy.Cut()
	r.eventually(func() bool { return r.client.Status().Connection != helix.Connected }, "the client notices")
}

// hold keeps the server from answering the requests about the cluster that match, until
// release. Arrived is closed by the first of them. What a link asks to set up a session
// is answered, so there is no outage.
func (r *rig) hold(matches func(helixtest.Request) bool) (arrived <-chan struct{}, release func()) {
	first := make(chan struct{})
	announce := sync.OnceFunc(func() { close(first) })
	released, release := context.WithCancel(r.t.Context())
	r.server.Intercept(func(request helixtest.Request) error {
		if strings.HasPrefix(request.Path, "/"+clusterName) && matches(request) {
			announce()
			<-released.Done()
		}
		return nil
	})
	return first, release
}

// disturb expires every session and adds an instance.
func (r *rig) disturb() {
	r.server.ExpireSessions()
	config, err := instanceconfig.New(newcomer).MarshalJSON()
	require.NoError(r.t, err)
	r.server.Put("/"+clusterName+"/CONFIGS/PARTICIPANT/"+newcomer, config)
}

// requireRunning shows that the component's goroutines are at work: only they can
// get it over a lost session.
func (r *rig) requireRunning() {
	r.t.Helper()
	r.disturb()
	r.eventually(r.recovered, "the component recovers from an expired session")
}

// requireStopped allows the component's goroutines no time to end.
func (r *rig) requireStopped() {
	r.t.Helper()
	require.NoError(r.t, stillRunning())
}

// stillRunning returns the stack of any goroutine that a component has started. One
// that the test started is in a call of Start or Close.
func stillRunning() error {
	for _, stack := range stacks() {
		if runsComponent(stack) && !strings.Contains(stack, module+"internal/lifecycle_test") {
			return fmt.Errorf("still running: %s", stack)
		}
	}
	return nil
}

// requireNothingOutlivesTheClient closes the client, so that what is left can only
// be the component's. The server's side of a connection takes a moment to end.
func (r *rig) requireNothingOutlivesTheClient() {
	r.t.Helper()
	require.NoError(r.t, r.client.Close())
	deadline := time.Now().Add(patience)
	err := goleak.Find(r.earlier)
	for err != nil && time.Now().Before(deadline) {
		err = goleak.Find(r.earlier) // It pauses by itself before it gives up.
	}
	require.NoError(r.t, err)
}

// inBackground calls f in a goroutine, whose result [rig.await] takes.
func inBackground(f func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- f() }()
	return result
}

func (r *rig) await(result <-chan error) error {
	r.t.Helper()
	select {
	case err := <-result:
		return err
	case <-time.After(patience):
		r.t.Fatal("the call did not return")
		return nil
	}
}

func (r *rig) awaitClosed(signal <-chan struct{}) {
	r.t.Helper()
	select {
	case <-signal:
	case <-time.After(patience):
		r.t.Fatal("the request did not arrive")
	}
}

// start is Start, except that one which hangs fails the test.
func (r *rig) start(ctx context.Context) error {
	r.t.Helper()
	return r.await(inBackground(func() error { return r.Start(ctx) }))
}

// beginStart returns once a new call of Start is waiting for something. A call that
// waits for its turn shows nowhere but in its goroutine's stack.
func (r *rig) beginStart(ctx context.Context) <-chan error {
	r.t.Helper()
	own := make(chan string, 1)
	result := inBackground(func() error {
		own <- goroutineName()
		return r.Start(ctx)
	})
	name := <-own
	isWaiting := func(stack string) bool {
		return strings.HasPrefix(stack, name+" [select") || strings.HasPrefix(stack, name+" [sync.Mutex")
	}
	r.eventually(func() bool { return slices.ContainsFunc(stacks(), isWaiting) }, "Start waits")
	return result
}

// goroutineName returns how the caller's stack begins, such as "goroutine 7".
func goroutineName() string {
	header := make([]byte, 64)
	runtime.Stack(header, false)
	name, _, _ := strings.Cut(string(header), " [")
	return name
}

// stacks returns the stack of every goroutine.
func stacks() []string {
	dump := make([]byte, 1<<20)
	return strings.Split(string(dump[:runtime.Stack(dump, true)]), "\n\n")
}

// notComponents are the packages whose frames do not make a goroutine a component's:
// the server, the client's link, which a component borrows, and the life cycle, the
// maps and the monitors, which that link has too. Package concur has a callback that a context runs as it
// ends, for which nobody can wait.
var notComponents = []string{
	"helixtest", "internal/zk/", "internal/lifecycle", "internal/shrink", "internal/concur", "internal/callback",
}

func runsComponent(stack string) bool {
	for line := range strings.Lines(stack) {
		function, ours := strings.CutPrefix(line, module)
		within := func(prefix string) bool { return strings.HasPrefix(function, prefix) }
		if ours && !slices.ContainsFunc(notComponents, within) {
			return true
		}
	}
	return false
}
