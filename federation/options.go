package federation

import (
	"fmt"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/participant"
	"github.com/strand/strand/routing"
)

// An Option configures a [Router].
type Option func(*settings)

type settings struct {
	remotes      []Remote
	followStored bool
	byDefault    bool
	wait         time.Duration
	maxStaleness time.Duration
	linger       time.Duration
	maxIdle      int

	clientOptions func(Remote) ([]helix.Option, error)
	participant   func(Remote, *routing.ClusterRouter) (*participant.Participant, error)
	rewriteHost   func(routing.Server) string
	hooks         []Hooks
}

func newSettings(opts []Option) (*settings, error) {
	s := &settings{wait: 2 * time.Second, maxStaleness: 15 * time.Minute, linger: 30 * time.Second, maxIdle: 16}
	for _, opt := range opts {
		opt(s)
	}
	switch {
	case s.wait < 0:
		return nil, fmt.Errorf("%w: wait %v is negative", helix.ErrInvalid, s.wait)
	case s.maxStaleness < 0:
		return nil, fmt.Errorf("%w: staleness limit %v is negative", helix.ErrInvalid, s.maxStaleness)
	case s.linger < 0 || s.maxIdle < 0:
		return nil, fmt.Errorf("%w: %d idle connections for %v", helix.ErrInvalid, s.maxIdle, s.linger)
	}
	return s, nil
}

// WithRemotes adds secondaries, which [Router.SetRemotes] can replace later.
func WithRemotes(remotes ...Remote) Option {
	return func(s *settings) { s.remotes = append(s.remotes, remotes...) }
}

// WithStoredRemotes follows the secondaries that [AddRemote] stores in the
// primary. One given in code hides a stored one with its alias.
func WithStoredRemotes() Option { return func(s *settings) { s.followStored = true } }

// WithFederateByDefault federates every request that does not say [routing.Off].
func WithFederateByDefault() Option { return func(s *settings) { s.byDefault = true } }

// WithWait sets how long a federated request waits for the secondaries that are
// loading its table, or were added less than that long ago and are connecting. It
// never waits more than half of the time to its deadline, and then plans without
// them. The default is two seconds.
func WithWait(d time.Duration) Option { return func(s *settings) { s.wait = d } }

// WithMaxStaleness sets for how long federated requests use the last view of a
// cluster whose ZooKeeper is away. The default is 15 minutes.
func WithMaxStaleness(d time.Duration) Option { return func(s *settings) { s.maxStaleness = d } }

// WithIdle sets for how long a connection that nothing uses is kept, in case the
// same secondary returns, and how many are. The defaults are 30 seconds and 16.
func WithIdle(linger time.Duration, connections int) Option {
	return func(s *settings) {
		s.linger = linger
		s.maxIdle = connections
	}
}

// WithClientOptions supplies each secondary's TLS, credentials, session timeout
// and logger. It is called, perhaps concurrently, before each attempt to open the
// cluster, and an error makes that attempt fail. Whoever can write the stored
// record chooses the address, so check it before handing over a secret.
//
// By default a secondary has the primary's logger and no other of its options.
func WithClientOptions(options func(Remote) ([]helix.Option, error)) Option {
	return func(s *settings) { s.clientOptions = options }
}

// WithParticipant makes the broker a participant of its secondaries too, so that
// it gets their transitions and messages. Once a secondary has been read, build
// returns its participant, or nil to go on only spectating:
//
//	participant.New(r.Spectator().Cluster(), id, r.Participate()...)
//
// The router starts it, retrying for ever, and closes it with the connection.
// Routing does not wait for it. Build is also asked about the clusters of
// [Router.Attach].
func WithParticipant(build func(Remote, *routing.ClusterRouter) (*participant.Participant, error)) Option {
	return func(s *settings) { s.participant = build }
}

// WithHostRewrite sets the host by which a secondary's server is reached from
// here. It is called each time that a plan's target is read, on the reader's
// goroutine, so it must be quick and give a server the same host every time.
func WithHostRewrite(host func(routing.Server) string) Option {
	return func(s *settings) { s.rewriteHost = host }
}
