package zksuite

import (
	"context"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/zk/zkconn"
)

const sharedSteps = 1500

// testLinkSharesWatches has several users of one session add and remove watches on the
// same node at random, across reconnects. None may miss a change that it watches for.
func testLinkSharesWatches(t *testing.T, s site) {
	u := newUsers(t, s)
	random := rand.New(rand.NewPCG(1, 2))
	steps := []func(){
		u.watchTree, u.unwatchTree, u.unwatchTree,
		u.watchData, u.watchData, u.watchChildren, u.watchChildrenUnlisted,
		func() { u.session.Unwatch("/", false) },
		func() { u.session.Unwatch("/", true) },
		u.changeData, u.changeChildren,
	}
	for range sharedSteps {
		if random.IntN(25) == 0 {
			u.reconnect()
		}
		steps[random.IntN(len(steps))]()
	}
}

// users are those of one session, who all watch its root.
type users struct {
	t               *testing.T
	session, writer *zkconn.Session
	socket          atomic.Pointer[net.Conn]
	trees           int

	mu                         sync.Mutex
	events                     map[zkconn.Event]int
	awaitsData, awaitsChildren bool // a user has read, and has had no event since it began to
}

func newUsers(t *testing.T, s site) *users {
	u := &users{t: t, events: map[zkconn.Event]int{}}
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		socket, err := new(net.Dialer).DialContext(ctx, network, address)
		u.socket.Store(&socket)
		return socket, err
	}
	link, session := s.link(t, zkconn.Config{Dial: dial})
	link.Subscribe(u.hear)
	u.session = session
	_, u.writer = s.link(t, zkconn.Config{})
	return u
}

func (u *users) hear(e zkconn.Event) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.events[e]++
	switch e.Kind {
	case zkconn.NodeChanged:
		u.awaitsData = false
	case zkconn.ChildrenChanged:
		u.awaitsChildren = false
	}
}

func (u *users) count(kind zkconn.EventKind, path string) int {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.events[zkconn.Event{Kind: kind, Path: path, Session: u.session}]
}

func (u *users) begin(awaits *bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	*awaits = true
}

// requireTold waits, since a watch that is being removed fires only at the server's reply.
func (u *users) requireTold(awaits *bool) {
	told := func() bool {
		u.mu.Lock()
		defer u.mu.Unlock()
		return !*awaits
	}
	require.NoError(u.t, u.session.Sync(u.t.Context(), "/"))
	if !told() {
		require.Eventually(u.t, told, patience, pollInterval, "a one-time watch was lost")
	}
}

func (u *users) reconnect() {
	before := u.count(zkconn.SessionResumed, "")
	require.NoError(u.t, (*u.socket.Load()).Close())
	resumed := func() bool { return u.count(zkconn.SessionResumed, "") > before }
	require.Eventually(u.t, resumed, patience, pollInterval)
}

func (u *users) watchTree() {
	require.NoError(u.t, u.session.WatchTree(u.t.Context(), "/"))
	u.trees++
}

func (u *users) unwatchTree() {
	if u.trees > 0 {
		u.session.UnwatchTree("/")
		u.trees--
	}
}

func (u *users) watchData() {
	u.begin(&u.awaitsData)
	_, _, err := u.session.GetW(u.t.Context(), "/")
	require.NoError(u.t, err)
}

func (u *users) watchChildren() {
	u.begin(&u.awaitsChildren)
	_, _, err := u.session.ChildrenW(u.t.Context(), "/")
	require.NoError(u.t, err)
}

func (u *users) watchChildrenUnlisted() {
	u.begin(&u.awaitsChildren)
	_, err := u.session.StatChildrenW(u.t.Context(), "/")
	require.NoError(u.t, err)
}

func (u *users) changeData() {
	_, err := u.writer.Set(u.t.Context(), "/", nil, zkconn.AnyVersion)
	require.NoError(u.t, err)
	u.requireTold(&u.awaitsData)
}

func (u *users) changeChildren() {
	before := u.count(zkconn.NodeCreated, "/child")
	_, err := u.writer.Multi(u.t.Context(),
		zkconn.CreateOp("/child", nil, zkconn.Persistent), zkconn.DeleteOp("/child", zkconn.AnyVersion))
	require.NoError(u.t, err)
	u.requireTold(&u.awaitsChildren)
	if u.trees > 0 {
		require.Equal(u.t, before+1, u.count(zkconn.NodeCreated, "/child"), "the tree watch was lost")
	}
}
