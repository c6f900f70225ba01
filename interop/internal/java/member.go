//go:build interop

package java

import (
	"context"
	"time"
)

// A MemberOption adjusts a controller, participant or spectator.
type MemberOption func(args)

// WithSessionTimeout sets the ZooKeeper session timeout. The default is Helix's, 30 s.
func WithSessionTimeout(timeout time.Duration) MemberOption {
	return func(a args) { a["sessionMs"] = timeout.Milliseconds() }
}

// WithConnectString connects a member elsewhere than its peer, such as through a proxy.
func WithConnectString(zkAddr string) MemberOption {
	return func(a args) { a["zk"] = zkAddr }
}

// WithModels lets a participant run further state models, which must start in OFFLINE.
func WithModels(models ...string) MemberOption {
	return func(a args) { a["models"] = models }
}

// WithoutTasks turns a controller's pipeline for the Task framework off. That
// pipeline reads the whole cluster a second time for each event.
func WithoutTasks() MemberOption {
	return func(a args) { a["withoutTasks"] = true }
}

// A Member is a Java HelixManager in any role, with a session of its own.
type Member struct {
	peer   *Peer
	handle int64
	name   string
}

func (c Cluster) startMember(ctx context.Context, op, name string, a args, opts []MemberOption) (Member, error) {
	m := Member{peer: c.peer, handle: c.peer.lastID.Add(1), name: name}
	a["instance"] = name
	defaults := []MemberOption{WithSessionTimeout(30 * time.Second), WithConnectString(""), WithModels()}
	for _, opt := range append(defaults, opts...) {
		opt(a)
	}
	return m, m.do(ctx, op, c.scoped(a))
}

func (m Member) scoped(a args) args {
	a["handle"] = m.handle
	return a
}

func (m Member) do(ctx context.Context, op string, a args) error {
	return m.peer.do(ctx, op, m.scoped(a))
}

// Name is the member's instance id.
func (m Member) Name() string { return m.name }

// Session is the id of the session that the member last set itself up in, in hex.
func (m Member) Session(ctx context.Context) (string, error) {
	return ask[string](ctx, m.peer, "session", m.scoped(args{}))
}

// ExpireSession ends the member's session on the server. It returns once the
// member has a new session, which may be before it has rejoined.
func (m Member) ExpireSession(ctx context.Context) error { return m.do(ctx, "expireSession", args{}) }

// Leave disconnects the member in an orderly way. It is safe to repeat.
func (m Member) Leave(ctx context.Context) error { return m.do(ctx, "leave", args{}) }

// A Controller is a Java Helix controller.
type Controller struct{ Member }

// StartController starts a controller, which leads if no other does.
func (c Cluster) StartController(ctx context.Context, name string, opts ...MemberOption) (Controller, error) {
	m, err := c.startMember(ctx, "startController", name, args{}, opts)
	return Controller{m}, err
}

// IsLeader reports whether the controller leads its cluster.
func (c Controller) IsLeader(ctx context.Context) (bool, error) {
	return ask[bool](ctx, c.peer, "isLeader", c.scoped(args{}))
}
