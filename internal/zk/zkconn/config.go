package zkconn

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"go.uber.org/zap"

	"github.com/strand/strand/internal/callback"
	"github.com/strand/strand/internal/zk/zkwire"
)

const (
	defaultPort           = "2181"
	defaultSessionTimeout = 30 * time.Second
	defaultMaxReply       = 64 << 20

	minSessionTimeout = 10 * time.Millisecond
	maxSessionTimeout = math.MaxInt32 * time.Millisecond
	maxMaxPacket      = 1 << 30
)

// ACL grants permissions on a node to an identity.
type ACL = zkwire.ACL

// Config says how to reach an ensemble. Only Connect is required.
type Config struct {
	// Connect is Java's connect string, such as "zk1:2181,zk2,[::1]:2182/chroot".
	Connect string
	// SessionTimeout is what we ask the server for. The default is 30s.
	SessionTimeout time.Duration
	// TLS turns TLS on. Without a ServerName, each server is verified against its own name.
	TLS *tls.Config
	// User and Password turn digest authentication on.
	User, Password string
	// SASL, if set, logs in on every connection.
	SASL SASL
	// ACL is given to created nodes. The default lets anyone do anything.
	ACL []ACL
	// MaxPacket is the largest request in bytes: the server's jute.maxbuffer. The default is 1,048,575.
	MaxPacket int
	// MaxReply is the largest reply in bytes. The default is 64 MiB, or twice MaxPacket if that is more.
	MaxReply int
	// Dial gets each server's name unresolved, at every attempt. It must return when ctx ends.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Log is silent by default.
	Log *zap.Logger
	// OnStatus is told each change of a link's status in order, and of its forks' too.
	// It must be quick, and may call only the link's Status.
	OnStatus func(Status)
	// OnSession is like OnStatus for session events. Only SessionEnded can be an expiry.
	OnSession func(kind EventKind, expired bool)
}

func (c Config) withDefaults() Config {
	c.SessionTimeout = cmp.Or(c.SessionTimeout, defaultSessionTimeout)
	c.MaxPacket = cmp.Or(c.MaxPacket, zkwire.MaxPacket)
	c.MaxReply = cmp.Or(c.MaxReply, max(defaultMaxReply, 2*c.MaxPacket))
	c.ACL = slices.Clone(c.ACL)
	if len(c.ACL) == 0 {
		c.ACL = zkwire.OpenACL()
	}
	if c.Dial == nil {
		c.Dial = dialAny
	}
	if c.Log == nil {
		c.Log = zap.NewNop()
	}
	return c
}

func (c Config) validate() error {
	switch {
	case c.SessionTimeout < minSessionTimeout || c.SessionTimeout > maxSessionTimeout:
		return fmt.Errorf("session timeout %v is not between %v and %v",
			c.SessionTimeout, minSessionTimeout, maxSessionTimeout)
	case c.MaxPacket < 0 || c.MaxPacket > maxMaxPacket:
		return fmt.Errorf("packet limit %d is not between 1 and %d", c.MaxPacket, maxMaxPacket)
	case c.MaxReply < c.MaxPacket:
		return fmt.Errorf("reply limit %d is below the packet limit %d", c.MaxReply, c.MaxPacket)
	case c.User == "" && c.Password != "":
		return errors.New("a password needs a user")
	case strings.Contains(c.User, ":"):
		return errors.New("the user has a colon") // What follows it may well be the password.
	}
	for _, acl := range c.ACL {
		if acl.Scheme == "" || acl.Perms&^zkwire.PermAll != 0 {
			return fmt.Errorf("ACL of scheme %q with permissions %d: it needs a scheme and permissions from 0 to %d",
				acl.Scheme, acl.Perms, zkwire.PermAll)
		}
	}
	return nil
}

// An ensemble is a checked Config, shared by a link and its forks.
type ensemble struct {
	cfg       Config
	servers   []string
	root      chroot
	mechanism string // the name of cfg.SASL

	support support
	// hooks runs OnStatus and OnSession. Dials has a monitor apart, since one that hangs is
	// an outage, and no reason to restart the process.
	hooks, dials *callback.Monitor
}

func newEnsemble(cfg Config) (*ensemble, error) {
	cfg = cfg.withDefaults()
	if err := cfg.validate(); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	mechanism, err := nameOf(cfg)
	if err != nil {
		return nil, fmt.Errorf("%w: SASL: %w", ErrInvalid, err)
	}
	if hosts, _, _ := strings.Cut(strings.Replace(cfg.Connect, "://", "", 1), "/"); strings.Contains(hosts, "@") {
		return nil, fmt.Errorf("%w: a connect string takes no user or password", ErrInvalid) // It is not shown.
	}
	servers, root, err := parseConnect(cfg.Connect)
	if err != nil {
		return nil, fmt.Errorf("connect string %q: %w", cfg.Connect, err)
	}
	return &ensemble{
		cfg:       cfg,
		servers:   servers,
		root:      root,
		mechanism: mechanism,
		hooks:     callback.NewMonitor(cfg.Log),
		dials:     callback.NewMonitor(cfg.Log),
	}, nil
}

func parseConnect(connect string) (servers []string, root chroot, err error) {
	if strings.Contains(connect, "://") {
		return nil, "", fmt.Errorf("%w: want host:port, not a URL", ErrInvalid)
	}
	// A string that was read from a file may come with a byte order mark and a line end.
	connect = strings.TrimSpace(strings.TrimPrefix(connect, "\ufeff"))
	list, dir, _ := strings.Cut(connect, "/")
	dir = strings.TrimSuffix(dir, "/")
	if dir != "" {
		root = chroot("/" + dir)
		if err := checkPath(string(root)); err != nil {
			return nil, "", err
		}
	}
	for item := range strings.SplitSeq(list, ",") {
		item = strings.TrimSpace(item)
		if item == "" {
			continue
		}
		server, err := parseServer(item)
		if err != nil {
			return nil, "", err
		}
		servers = append(servers, server)
	}
	if len(servers) == 0 {
		return nil, "", fmt.Errorf("%w: no server is named", ErrInvalid)
	}
	return servers, root, nil
}

func parseServer(server string) (string, error) {
	if ip, err := netip.ParseAddr(strings.Trim(server, "[]")); err == nil {
		return net.JoinHostPort(ip.String(), defaultPort), nil
	}
	address := server
	if !strings.Contains(server, ":") {
		address += ":" + defaultPort
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil || host == "" || strings.ContainsFunc(host, unicode.IsSpace) {
		return "", fmt.Errorf("%w: server %q is not host:port", ErrInvalid, server)
	}
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return "", fmt.Errorf("%w: server %q needs a port from 1 to 65535", ErrInvalid, server)
	}
	return address, nil
}
