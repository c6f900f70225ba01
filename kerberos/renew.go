package kerberos

import (
	"context"
	"fmt"
	"time"

	"github.com/strand/strand/internal/concur"
)

// The cache is looked at this often, at most and at least.
const (
	minRenewalPause = 100 * time.Millisecond
	maxRenewalPause = time.Minute
)

// Renew keeps a cache's ticket from expiring, until ctx ends. It renews a ticket
// that has lived half its life, and tries again if that fails. With a keytab it
// returns at once. A helix client runs it beside each of its sessions, so
// programs need not.
func (c *Client) Renew(ctx context.Context) {
	for {
		creds, err := c.read()
		if len(creds.keys) > 0 {
			return
		}
		pause := maxRenewalPause
		if err == nil {
			pause = renewalPause(c.renewIfDue(ctx, creds), time.Now())
		}
		if concur.Sleep(ctx, pause) != nil {
			return
		}
	}
}

// renewable reports whether a renewal would make t last longer.
func renewable(t ticket, now time.Time) bool {
	return now.Before(t.end) && t.renewUntil.After(t.end)
}

func renewalDue(t ticket, now time.Time) bool {
	halfLife := t.start.Add(t.end.Sub(t.start) / 2)
	return renewable(t, now) && now.After(halfLife)
}

// renewalPause leaves time for several tries before t expires.
func renewalPause(t ticket, now time.Time) time.Duration {
	if !renewable(t, now) {
		return maxRenewalPause
	}
	return min(max(t.end.Sub(now)/4, minRenewalPause), maxRenewalPause)
}

// renewIfDue returns the ticket-granting ticket that is then the latest.
func (c *Client) renewIfDue(ctx context.Context, creds credentials) ticket {
	release, err := c.takeTurn(ctx)
	if err != nil {
		return ticket{}
	}
	defer release()
	tgt := c.cachedGrantingTicket(creds)
	if !renewalDue(tgt, time.Now()) {
		return tgt
	}
	renewed, err := c.renew(ctx, tgt)
	c.renewalErr = err
	if err != nil {
		return tgt
	}
	c.renewed = renewed
	return renewed
}

func (c *Client) renew(ctx context.Context, tgt ticket) (renewed ticket, err error) {
	defer catch(&err)
	conf, err := loadConfig(c.configPath)
	if err != nil {
		return ticket{}, err
	}
	return c.kdcs.renew(ctx, conf, tgt)
}

// cachedGrantingTicket returns the cache's ticket-granting ticket or the renewed
// one, whichever lasts longer. The caller has the turn.
func (c *Client) cachedGrantingTicket(creds credentials) ticket {
	tgt := creds.ticketFor(ticketGranter(creds.client.realm, creds.client.realm))
	if c.renewed.client == creds.client && c.renewed.end.After(tgt.end) {
		return c.renewed
	}
	return tgt
}

// expiredError says why a cache's ticket-granting ticket is of no use.
func expiredError(creds credentials, tgt ticket, renewalErr error) error {
	if tgt.end.IsZero() {
		return fmt.Errorf("ticket cache %s has no ticket-granting ticket of %s: run kinit", creds.path, creds.client)
	}
	err := fmt.Errorf("the ticket of %s in cache %s expired at %s: run kinit",
		creds.client, creds.path, tgt.end.UTC().Format(time.RFC3339))
	if renewalErr != nil {
		return fmt.Errorf("%w (renewing it failed: %w)", err, renewalErr)
	}
	return err
}
