package helix

import (
	"context"
	"errors"

	"github.com/strand/strand/internal/zk/digestmd5"
)

// A SASL logs a client in to ZooKeeper. It is safe for concurrent use.
//
// If its credentials need upkeep between logins, it may also have a method
// Renew(ctx context.Context). Each session's owner runs that, on a goroutine of its own,
// from its first connection until it is closed, which ends ctx.
type SASL interface {
	// Mechanism returns the mechanism's name, such as "GSSAPI", for errors and logs.
	Mechanism() string
	// Login runs one whole login, on a new connection to the named host. Exchange sends
	// the server a token, and returns its reply. Login must return when ctx ends, and
	// keep secrets out of its error.
	Login(ctx context.Context, host string, exchange func(token []byte) (reply []byte, err error)) error
}

// WithSASL logs in on every connection, before any other request. A login that fails is
// tried again with backoff, and is an [ErrDenied] meanwhile. The client never carries on
// without it, even where the server would allow that. It combines with [WithTLS] and [WithDigest].
//
// A login may take half the session timeout. A session whose logins keep failing fares
// as in an outage: it is suspended, and the server expires it after its timeout.
func WithSASL(login SASL) Option {
	return func(s *settings) {
		s.link.SASL = login
		s.wantsSASL = true
	}
}

// DigestMD5 returns a login by the mechanism DIGEST-MD5, which is what Java's
// DigestLoginModule does. It is not the digest scheme of [WithDigest].
func DigestMD5(user, password string) SASL { return digestmd5.NewClient(user, password) }

// checkSASL refuses a login that can never succeed.
func checkSASL(login SASL) error {
	switch login := login.(type) {
	case nil:
		return errors.New("the login is nil")
	case *digestmd5.Client:
		return login.Validate()
	}
	return nil
}
