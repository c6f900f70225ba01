package helix

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"time"

	"go.uber.org/zap"

	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/zk/zkconn"
)

// An Option configures a [Client], and through it every role built on it.
type Option func(*settings)

type settings struct {
	link  zkconn.Config
	codec core.Codec
	hooks []Hooks
	// wantsSASL tells a nil login from none.
	wantsSASL bool
}

// packetHeadroom is what ZooKeeper's default packet limit leaves, beside a
// record of Helix's default limit, for paths and headers.
const packetHeadroom = 1_048_575 - core.DefaultMaxStored

func newSettings(connect string, opts []Option) (settings, error) {
	s := settings{
		link:  zkconn.Config{Connect: connect, SessionTimeout: 30 * time.Second},
		codec: core.Codec{MaxStored: core.DefaultMaxStored, MaxInflated: core.DefaultMaxInflated},
	}
	for _, opt := range opts {
		opt(&s)
	}
	switch {
	case s.link.SessionTimeout <= 0:
		return s, fmt.Errorf("%w: session timeout %v is not positive", ErrInvalid, s.link.SessionTimeout)
	case s.codec.MaxStored <= 0:
		return s, fmt.Errorf("%w: record size limit %d is not positive", ErrInvalid, s.codec.MaxStored)
	case s.codec.MaxInflated <= 0:
		return s, fmt.Errorf("%w: inflated size limit %d is not positive", ErrInvalid, s.codec.MaxInflated)
	}
	if err := checkSASL(s.link.SASL); s.wantsSASL && err != nil {
		return s, fmt.Errorf("%w: SASL: %w", ErrInvalid, err)
	}
	if s.link.Log == nil {
		s.link.Log = zap.NewNop()
	}
	s.link.MaxPacket = s.codec.MaxStored + packetHeadroom
	s.codec.Log = s.link.Log
	connectHooks(&s.link, s.hooks)
	return s, nil
}

// WithLogger sets the logger. The default is silent.
func WithLogger(log *zap.Logger) Option {
	return func(s *settings) { s.link.Log = log }
}

// WithSessionTimeout sets the session timeout to ask for, which the server may
// raise or lower. The default is 30 seconds.
func WithSessionTimeout(d time.Duration) Option {
	return func(s *settings) { s.link.SessionTimeout = d }
}

// WithTLS connects over TLS, which is mutual if config holds a certificate.
func WithTLS(config *tls.Config) Option {
	return func(s *settings) { s.link.TLS = config }
}

// WithDigest authenticates each session by ZooKeeper's digest scheme.
func WithDigest(user, password string) Option {
	return func(s *settings) {
		s.link.User = user
		s.link.Password = password
	}
}

// WithDialer replaces the dialer. It is given host names, unresolved.
func WithDialer(dial func(ctx context.Context, network, address string) (net.Conn, error)) Option {
	return func(s *settings) { s.link.Dial = dial }
}

// WithMaxRecordSize limits a stored record, after gzip. The default is Java
// Helix's 1,024,000 bytes. Raise it only with the servers' jute.maxbuffer, to 24
// KiB less than that.
func WithMaxRecordSize(bytes int) Option {
	return func(s *settings) { s.codec.MaxStored = bytes }
}

// WithMaxInflatedSize limits what a gzipped record may inflate to. The default
// is 256 MiB. A record that inflates to more gzip is always refused.
//
// So is one of Helix's or Pinot's records that would take far more memory than any
// real one of its stored size. A limit above the default turns that check off.
func WithMaxInflatedSize(bytes int) Option {
	return func(s *settings) { s.codec.MaxInflated = bytes }
}

// A Permission is a set of things that an [ACL] allows.
type Permission int32

// ZooKeeper's permissions.
const (
	PermRead Permission = 1 << iota
	PermWrite
	PermCreate
	PermDelete
	PermAdmin
	PermAll = PermRead | PermWrite | PermCreate | PermDelete | PermAdmin
)

// An ACL grants permissions to an identity, such as scheme "world" with id
// "anyone", or scheme "auth" with no id for the client's own credentials.
type ACL struct {
	Scheme, ID string
	Allow      Permission
}

// WithACL sets the ACL of the nodes that the client creates. By default they are
// open to anyone.
func WithACL(acl ...ACL) Option {
	return func(s *settings) {
		for _, entry := range acl {
			granted := zkconn.ACL{Perms: int32(entry.Allow), Scheme: entry.Scheme, ID: entry.ID}
			s.link.ACL = append(s.link.ACL, granted)
		}
	}
}
