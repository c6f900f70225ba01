package kerberos

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/errorcode"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
)

// aesTypes are the types of key in use, best first. Older ones are weak, and
// their tokens have another format.
var aesTypes = []int32{
	etypeID.AES256_CTS_HMAC_SHA1_96, etypeID.AES128_CTS_HMAC_SHA1_96,
	etypeID.AES256_CTS_HMAC_SHA384_192, etypeID.AES128_CTS_HMAC_SHA256_128,
}

func isAES(key types.EncryptionKey) bool { return slices.Contains(aesTypes, key.KeyType) }

// A ticket lets a client log in to a server. The zero ticket has expired.
type ticket struct {
	client, server principal
	sealed         messages.Ticket
	sessionKey     types.EncryptionKey
	start, end     time.Time
	// renewUntil is the latest end that renewals can reach.
	renewUntil time.Time
}

func (t ticket) valid() bool { return time.Now().Before(t.end) }

// credentials are what a keytab or a cache holds for its client.
type credentials struct {
	path   string
	client principal
	// keys are a keytab's, with the newest version first. A cache has none.
	keys    [][]types.EncryptionKey
	tickets []ticket
}

// ticketFor returns the ticket for a server that lasts longest, or the zero ticket.
func (c credentials) ticketFor(server principal) ticket {
	var best ticket
	for _, t := range c.tickets {
		if t.server == server && t.end.After(best.end) {
			best = t
		}
	}
	return best
}

// A heldTicket is a server's ticket, kept for the next login.
type heldTicket struct {
	ticket
	// doubted means that the last login with it failed. Either the server has a new
	// key, and needs a new ticket, or only the connection broke.
	doubted bool
}

// replaceTimeout bounds the wait for a doubted ticket's replacement. It leaves
// half of a login's time to try that ticket again, should no KDC answer.
func replaceTimeout(ctx context.Context) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return min(kdcTimeout, time.Until(deadline)/2)
	}
	return kdcTimeout
}

func (c *Client) hold(host string, t heldTicket) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.held[host] = t
}

func (c *Client) heldFor(host string) heldTicket {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.held[host]
}

// serviceTicket returns a ticket for the server on host.
func (c *Client) serviceTicket(ctx context.Context, host string) (ticket, error) {
	held := c.heldFor(host)
	creds, err := c.read()
	if err != nil && held.valid() {
		return held.ticket, nil // The file may be in the middle of being replaced.
	}
	if err != nil {
		return ticket{}, err
	}
	if !held.valid() || held.client != creds.client {
		return c.newTicket(ctx, host, creds)
	}
	if !held.doubted {
		return held.ticket, nil
	}
	ctx, cancel := context.WithTimeout(ctx, replaceTimeout(ctx))
	defer cancel()
	if fresh, err := c.newTicket(ctx, host, creds); err == nil {
		return fresh, nil
	}
	return held.ticket, nil
}

// takeTurn waits until nobody else is asking the KDC.
func (c *Client) takeTurn(ctx context.Context) (release func(), err error) {
	select {
	case c.turn <- struct{}{}:
		return func() { <-c.turn }, nil
	case <-ctx.Done():
		return nil, fmt.Errorf("wait for the KDC: %w", context.Cause(ctx))
	}
}

// newTicket gets a ticket for the server on host, and holds it.
func (c *Client) newTicket(ctx context.Context, host string, creds credentials) (t ticket, err error) {
	defer catch(&err)
	release, err := c.takeTurn(ctx)
	if err != nil {
		return ticket{}, err
	}
	defer release()
	held := c.heldFor(host)
	usable := held.valid() && held.client == creds.client
	if usable && !held.doubted {
		return held.ticket, nil // Another login got it during the wait.
	}
	conf, err := loadConfig(c.configPath)
	if err != nil {
		return ticket{}, err
	}
	t = creds.ticketFor(serverPrincipal(c.service, host, conf, creds.client.realm))
	cached := t.valid() && isAES(t.sessionKey)
	replacing := usable && held.doubted
	if !cached || replacing {
		t, err = c.askKDC(ctx, conf, host, creds)
		if err != nil {
			return ticket{}, err
		}
	}
	c.hold(host, heldTicket{ticket: t})
	return t, nil
}

// askKDC gets a ticket for the first of a host's principals that the KDC knows.
func (c *Client) askKDC(ctx context.Context, conf config, host string, creds credentials) (ticket, error) {
	tgt, err := c.grantingTicket(ctx, conf, creds)
	if err != nil {
		return ticket{}, err
	}
	hosts := hostNames(ctx, c.resolver, host, conf)
	if strings.Contains(c.service, "/") {
		hosts = slices.Values([]string{host})
	}
	var unknown []string
	for name := range hosts {
		server := serverPrincipal(c.service, name, conf, creds.client.realm)
		if slices.Contains(unknown, server.String()) {
			continue
		}
		t, err := c.kdcs.serviceTicket(ctx, conf, tgt, server)
		if err == nil {
			return t, nil
		}
		if !refusedWith(err, errorcode.KDC_ERR_S_PRINCIPAL_UNKNOWN) {
			return ticket{}, fmt.Errorf("get a ticket for %s: %w", server, err)
		}
		unknown = append(unknown, server.String())
	}
	err = fmt.Errorf("the KDC has no principal %s: connect by the host name in the server's principal, "+
		"or name the service", strings.Join(unknown, " or "))
	return ticket{}, errors.Join(err, context.Cause(ctx))
}

// grantingTicket returns a ticket-granting ticket of the client's realm. One from a keytab is
// not kept: it is needed once for each server and lifetime, and a kept one could have been revoked.
func (c *Client) grantingTicket(ctx context.Context, conf config, creds credentials) (ticket, error) {
	if len(creds.keys) > 0 {
		tgt, err := c.kdcs.initialTicket(ctx, conf, creds)
		if err != nil {
			return ticket{}, fmt.Errorf("log in as %s with keytab %s: %w", creds.client, creds.path, err)
		}
		return tgt, nil
	}
	tgt := c.cachedGrantingTicket(creds)
	if tgt.valid() {
		return tgt, nil
	}
	return ticket{}, expiredError(creds, tgt, c.renewalErr)
}
