package kerberos

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"sync"
)

// A Client logs in as one Kerberos principal. It is a helix.SASL, and any number
// of helix clients may share it. It needs no closing.
type Client struct {
	options
	// read returns what the keytab or the cache holds now.
	read     func() (credentials, error)
	kdcs     *kdcs
	resolver resolver

	// turn is held while the KDC is asked, so that logins that start together
	// share one ticket. It guards renewed and renewalErr.
	turn chan struct{}
	// renewed is the cache's ticket-granting ticket, as it was last renewed.
	renewed ticket
	// renewalErr is why the last renewal failed, if it did.
	renewalErr error

	mu   sync.Mutex
	held map[string]heldTicket // by the server's host
}

// An Option adjusts a [Client].
type Option func(*options)

type options struct {
	configPath string
	service    string
}

// WithConfig names the krb5.conf. The default, also for an empty path, is the
// files that KRB5_CONFIG lists, or else /etc/krb5.conf.
func WithConfig(path string) Option {
	return func(o *options) { o.configPath = path }
}

// WithService names the servers' principal. A single word, such as "zk", is
// joined with each server's host. A name with a host, such as
// "zookeeper/zk.example.com", stands for all servers. Either may end in "@REALM".
// The default, also for an empty name, is "zookeeper".
func WithService(name string) Option {
	return func(o *options) { o.service = name }
}

// FromKeytab returns a client that logs in with a key of the keytab at path.
// The principal may lack its realm, and may be empty if the keytab has only one.
// It checks the files, and does not use the network.
func FromKeytab(path, principal string, opts ...Option) (*Client, error) {
	return newClient(opts, func(c config) (func() (credentials, error), error) {
		return openKeytab(path, principal, c)
	})
}

// FromCache returns a client that logs in with the tickets that kinit stored at
// path, which may start with "FILE:". An empty path means KRB5CCNAME, or else
// krb5.conf's default_ccache_name, or else /tmp/krb5cc_UID. It checks the files,
// and does not use the network.
func FromCache(path string, opts ...Option) (*Client, error) {
	return newClient(opts, func(c config) (func() (credentials, error), error) {
		return openCache(path, c)
	})
}

func newClient(opts []Option, open func(config) (func() (credentials, error), error)) (*Client, error) {
	c := &Client{
		kdcs:     &kdcs{resolver: net.DefaultResolver, timeout: kdcTimeout},
		resolver: net.DefaultResolver,
		turn:     make(chan struct{}, 1),
		held:     map[string]heldTicket{},
	}
	for _, opt := range opts {
		opt(&c.options)
	}
	c.service = cmp.Or(c.service, "zookeeper")
	if _, err := parsePrincipal(c.service); err != nil {
		return nil, fmt.Errorf("kerberos: service: %w", err)
	}
	conf, err := loadConfig(c.configPath)
	if err != nil {
		return nil, fmt.Errorf("kerberos: %w", err)
	}
	c.read, err = open(conf)
	if err != nil {
		return nil, fmt.Errorf("kerberos: %w", err)
	}
	return c, nil
}

// String keeps the client's session keys out of whatever prints it.
func (c *Client) String() string { return "Kerberos login" }

// Mechanism returns "GSSAPI".
func (c *Client) Mechanism() string { return "GSSAPI" }

// Login logs in to the server on host. A helix client calls it on each connection.
func (c *Client) Login(ctx context.Context, host string, exchange func(token []byte) ([]byte, error)) error {
	host = normalHost(host)
	t, err := c.serviceTicket(ctx, host)
	if err != nil {
		return fmt.Errorf("kerberos: %w", err)
	}
	err = authenticate(t, exchange)
	c.hold(host, heldTicket{ticket: t, doubted: err != nil})
	if err != nil {
		return fmt.Errorf("kerberos: log in as %s to %s: %w", t.client, t.server, err)
	}
	return nil
}

// catch, when deferred, turns a panic into an error. The Kerberos library
// indexes what it has decoded without checking it.
func catch(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("malformed Kerberos data: %v", cause)
	}
}
