package zkconn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/strand/strand/internal/callback"
	"github.com/strand/strand/internal/zk/zkdriver"
	"github.com/strand/strand/internal/zk/zkwire"
)

// A SASL is a mechanism of logging in. Package helix says what it must do.
type SASL interface {
	Mechanism() string
	Login(ctx context.Context, host string, exchange func(token []byte) (reply []byte, err error)) error
}

// longestGrace is how long a mechanism is waited for once its context has ended.
const longestGrace = time.Second

// maxStuckLogins bounds the goroutines that one link leaves in a Login that never returns.
const maxStuckLogins = 4

// ErrLoginDenied is the [ErrDenied] of a login that failed or is missing, and not of an ACL.
var ErrLoginDenied = fmt.Errorf("%w", ErrDenied)

// ErrNoLogin is the [ErrLoginDenied] of a client without SASL, from a server that demands authentication.
var ErrNoLogin = fmt.Errorf("%w: the server requires a SASL login (or another scheme in its enforce.auth.schemes), "+
	"and this client has none", ErrLoginDenied)

var (
	errLoginRefused = errors.New("the server refused it")
	errLoginSilent  = errors.New("no answer to the login in time")
	errLoginHungUp  = errors.New("the server keeps hanging up on it, as ZooKeeper up to 3.5.8 does to refuse one: " +
		"check the credentials")
)

// hasCredentials reports whether a connection has anything to present.
func (c Config) hasCredentials() bool { return c.SASL != nil || c.User != "" }

// identify presents the credentials on a new connection of the session.
//
// No ping may go out meanwhile, so only the handshake has renewed the session. Half
// its timeout leaves room for a pause and a handshake with the next server.
func (s *Session) identify(ctx context.Context, conn *zkdriver.Conn, request zkdriver.Requester) error {
	ctx, cancel := context.WithTimeout(ctx, s.Timeout()/2)
	defer cancel()
	stop := context.AfterFunc(ctx, func() { conn.Drop(errLoginSilent) })
	defer stop()
	err := s.present(ctx, conn.Server(), request)
	if errors.Is(err, zkwire.ConnectionLoss) {
		return cmp.Or(conn.Err(), err)
	}
	return err
}

// present logs in by SASL, and then adds the digest identity. It fails with
// ErrDenied, or with the error of a request that the server did not answer.
func (s *Session) present(ctx context.Context, server string, request zkdriver.Requester) error {
	cfg := s.link.cfg
	if cfg.SASL != nil {
		if err := s.logIn(ctx, server, request); err != nil {
			return err
		}
	}
	if cfg.User == "" {
		return nil
	}
	const unusedType = 0
	_, err := request(zkwire.OpAuth, zkwire.Buffer{}.Int(unusedType).Text("digest").Text(cfg.User+":"+cfg.Password))
	if errors.Is(err, zkwire.AuthFailed) {
		return fmt.Errorf("%w: the server does not take the digest scheme", ErrLoginDenied)
	}
	return err
}

// logIn runs the application's Login, which may panic or never return.
func (s *Session) logIn(ctx context.Context, server string, request zkdriver.Requester) error {
	l := s.link
	if l.logins.Load() >= maxStuckLogins {
		return l.loginFailed(fmt.Errorf("%d earlier calls of Login have not returned", maxStuckLogins))
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	host, _, _ := net.SplitHostPort(server)
	talk := &conversation{ctx: ctx, request: request, maxToken: l.cfg.MaxPacket - tokenOverhead}
	grace := min(s.Timeout()/8, longestGrace)

	l.logins.Add(1)
	err := callback.NewMonitor(l.cfg.Log).Call(ctx, grace, "SASL login", func() error {
		defer l.logins.Add(-1)
		return l.cfg.SASL.Login(ctx, host, talk.exchange)
	})
	hungUp := ctx.Err() != nil && !errors.Is(ctx.Err(), context.DeadlineExceeded) && !talk.refused.Load()
	switch {
	case err == nil:
		return nil
	case talk.lost.Load(), hungUp && errors.Is(err, context.Canceled):
		return zkwire.ConnectionLoss
	case errors.Is(err, callback.ErrStuck):
		// Not ErrStuck, or a KDC that hangs would fail the liveness of every process at once.
		return l.loginFailed(errors.New("its Login did not return in time"))
	default:
		return l.loginFailed(err)
	}
}

func (e *ensemble) loginFailed(cause error) error {
	return fmt.Errorf("%w: SASL login by %s failed: %w", ErrLoginDenied, e.mechanism, cause)
}

// loginMissing explains a server that has demanded authentication. Its code is the
// same whichever scheme it enforces, and nearly always that is SASL.
func (e *ensemble) loginMissing() error {
	if e.cfg.SASL == nil {
		return ErrNoLogin
	}
	return fmt.Errorf("%w: the server requires a scheme in its enforce.auth.schemes, "+
		"and the SASL login by %s did not count", ErrLoginDenied, e.mechanism)
}

// tokenOverhead is the header of a request, and the length of its token.
const tokenOverhead = zkwire.RequestHeaderSize + zkwire.LengthSize

// A conversation carries the tokens of one login. It notes what became of them,
// since a mechanism may return any error.
type conversation struct {
	ctx      context.Context // ends with the login at the latest
	request  zkdriver.Requester
	maxToken int

	refused atomic.Bool // the server has refused a token
	lost    atomic.Bool // the connection ended with one unanswered
}

func (c *conversation) exchange(token []byte) ([]byte, error) {
	if err := c.ctx.Err(); err != nil {
		return nil, err
	}
	if len(token) > c.maxToken {
		return nil, fmt.Errorf("a token has %d bytes, the limit is %d", len(token), c.maxToken)
	}
	// An empty token must not go as a null one, which the server would answer without reading.
	body, err := c.request(zkwire.OpSASL, zkwire.Buffer{}.Text(string(token)))
	switch {
	case errors.Is(err, zkwire.ConnectionLoss):
		c.lost.Store(true)
		return nil, ErrDisconnected
	case errors.Is(err, zkwire.AuthFailed), errors.Is(err, zkwire.AuthRequired):
		c.refused.Store(true)
		return nil, errLoginRefused
	case err != nil:
		c.refused.Store(true)
		return nil, fmt.Errorf("%w with %s", errLoginRefused, err.Error())
	}
	r := zkwire.NewReader(body)
	reply := r.Bytes()
	if r.Short() {
		return nil, zkdriver.ErrNotZooKeeper
	}
	return reply, nil
}

// renew runs the mechanism's Renew, if it has one, until ctx ends.
func (l *Link) renew(ctx context.Context) {
	renewer, ok := l.cfg.SASL.(interface{ Renew(context.Context) })
	if !ok {
		return
	}
	// The monitor logs a fault. Should the credentials then lapse, the next login says so.
	_ = callback.NewMonitor(l.cfg.Log).Call(ctx, longestGrace, "SASL renewal", func() error {
		renewer.Renew(ctx)
		return nil
	})
}

// nameOf checks a mechanism that may be nil, and returns its name.
func nameOf(cfg Config) (name string, err error) {
	if cfg.SASL == nil {
		return "", nil
	}
	err = callback.Run(cfg.Log, "SASL mechanism", func() error {
		name = cfg.SASL.Mechanism()
		return nil
	})
	return name, err
}
