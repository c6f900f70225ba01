package broker

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"time"

	"go.uber.org/zap"

	"github.com/strand/strand/broker/internal/sql"
	"github.com/strand/strand/capability"
	"github.com/strand/strand/httpguard"
	"github.com/strand/strand/routing"
)

// An Option configures a [Broker].
type Option func(*settings)

type settings struct {
	id    string
	log   *zap.Logger
	hooks []Hooks

	queryMemory, totalMemory int64
	tls                      *tls.Config
	scatter                  []routing.ScatterOption
	// needs has the capabilities of each function, by its canonical name.
	needs map[string][]capability.Capability

	authenticate         func(*http.Request) (user string, err error)
	authorize            func(ctx context.Context, user, table string) error
	open                 bool
	hosts                httpguard.Hosts
	forwardAuthorization string
	// nilGuard notes a nil function, which must not pass for the absence of a guard.
	nilGuard bool
}

func newSettings(opts []Option) (settings, error) {
	s := settings{
		id:          "Broker_strand",
		log:         zap.NewNop(),
		queryMemory: 256 << 20,
		totalMemory: 1 << 30,
		needs:       map[string][]capability.Capability{},
	}
	for _, opt := range opts {
		opt(&s)
	}
	switch {
	case s.id == "":
		return s, errors.New("the id is empty")
	case s.log == nil:
		return s, errors.New("the logger is nil")
	case s.queryMemory <= 0 || s.totalMemory < s.queryMemory:
		return s, fmt.Errorf(
			"the memory limits of %d bytes for a query and %d for all must be positive, and in that order",
			s.queryMemory, s.totalMemory)
	case s.nilGuard:
		return s, errors.New("the authenticator or the authorizer is nil")
	case s.open && s.authenticate != nil:
		return s, errors.New("WithoutCredentials contradicts WithAuthenticator")
	}
	if err := s.hosts.Check(); err != nil {
		return s, err
	}
	s.hosts = append(s.hosts, advertisedHost(s.id))
	for function, needed := range s.needs {
		probe := routing.Request{Table: "any", Require: needed}
		if err := probe.Check(); err != nil {
			return s, fmt.Errorf("function %q: %w", function, err)
		}
	}
	// Scatter checks its options before it finds that the plan is empty.
	_, err := routing.Scatter[struct{}](context.Background(), &routing.Plan{}, nil, s.scatter...)
	return s, err
}

// WithID sets the name that replies and servers' logs have for this broker. A
// member of a cluster uses its instance's id. The default is "Broker_strand".
func WithID(id string) Option {
	return func(s *settings) { s.id = id }
}

// WithLogger sets the logger. By default nothing is logged. The text of a query
// is never logged, since its literals may be private.
func WithLogger(log *zap.Logger) Option {
	return func(s *settings) { s.log = log }
}

// WithMemoryLimit bounds the bytes that servers' replies and their merging may
// take, for one query and for all that run at once. The total also counts their parsed
// SQL. A query that would pass either fails with code 245. The defaults are 256 MiB
// and 1 GiB.
func WithMemoryLimit(perQuery, total int64) Option {
	return func(s *settings) {
		s.queryMemory = perQuery
		s.totalMemory = total
	}
}

// WithTLS reaches servers and Java brokers on their TLS ports. One that
// advertises none counts as down: nothing is ever sent to it in the clear.
func WithTLS(config *tls.Config) Option {
	return func(s *settings) {
		s.tls = config
		if config == nil {
			s.tls = &tls.Config{}
		}
	}
}

// WithScatter sets how queries are retried and hedged.
func WithScatter(opts ...routing.ScatterOption) Option {
	return func(s *settings) { s.scatter = append(s.scatter, opts...) }
}

// WithCapability says that a SQL function needs a capability. A query that calls
// it is refused unless every server of every cluster that it asks has that
// revision. As in SQL, the name's letter case and underscores do not count.
func WithCapability(function string, needed capability.Capability) Option {
	return func(s *settings) {
		name := sql.FunctionName(function)
		s.needs[name] = append(s.needs[name], needed)
	}
}

// WithAuthenticator demands credentials of every HTTP request but for /health.
// The function returns who is asking, or an error to refuse them with status 401.
func WithAuthenticator(authenticate func(*http.Request) (user string, err error)) Option {
	return func(s *settings) {
		s.authenticate = authenticate
		s.nilGuard = s.nilGuard || authenticate == nil
	}
}

// WithAuthorizer has every table of every query authorized, also of one that is
// forwarded. An error refuses the query with code 180, and the client sees its text.
//
// The table is named as it is stored, with its database and without its type. For a
// logical table the function is asked about it and each of its members. It is also
// asked about a table that does not exist, as that was typed, so that a user
// who may not see a table cannot tell whether there is one.
func WithAuthorizer(authorize func(ctx context.Context, user, table string) error) Option {
	return func(s *settings) {
		s.authorize = authorize
		s.nilGuard = s.nilGuard || authorize == nil
	}
}

// WithoutCredentials answers anyone who can connect, on any address, under the names
// of [WithHosts]. Use it only where something else keeps strangers out.
func WithoutCredentials() Option {
	return func(s *settings) { s.open = true }
}

// WithHosts adds to the names by which a broker with no authenticator may be called, beside
// "localhost", IP addresses and the HOST of an id Broker_HOST_PORT. See [httpguard.Hosts].
func WithHosts(names ...string) Option {
	return func(s *settings) { s.hosts = append(s.hosts, names...) }
}

// WithForwardAuthorization sets the Authorization header of forwarded queries.
// By default they carry the client's own, unless that was meant for this broker's
// authenticator.
func WithForwardAuthorization(header string) Option {
	return func(s *settings) { s.forwardAuthorization = header }
}

// Hooks report what a broker does. Each is optional, must be quick, and may be
// called from many goroutines. A panic is logged.
type Hooks struct {
	// Answered follows each query.
	Answered func(Outcome)
}

// An Outcome is what became of one query.
type Outcome struct {
	// Table is the stored name, without its type. It is empty unless the table exists.
	Table string
	// Code is that of the first exception, or 0.
	Code int
	// Partial reports that there is an answer, and that it lacks something.
	Partial   bool
	Forwarded bool
	Took      time.Duration
}

// WithHooks adds hooks, which are called after any added before.
func WithHooks(hooks Hooks) Option {
	return func(s *settings) { s.hooks = append(s.hooks, hooks) }
}
