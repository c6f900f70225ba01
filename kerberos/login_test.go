package kerberos

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/errorcode"
	"github.com/jcmturner/gokrb5/v8/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLoginsThatStartTogetherShareATicketAndNoTimestamp(t *testing.T) {
	k := newKDC(t)
	c := k.keytabClient()
	var servers []*fakeServer
	var logins sync.WaitGroup
	for range 20 {
		server := k.newServer()
		servers = append(servers, server)
		logins.Go(func() { assert.NoError(t, c.Login(t.Context(), zkHost, server.exchange)) })
	}
	logins.Wait()
	stamps := map[string]bool{}
	for _, server := range servers {
		require.True(t, server.loggedIn)
		stamps[fmt.Sprint(server.authenticator().CTime, server.authenticator().Cusec)] = true
	}
	assert.Len(t, stamps, len(servers))
	assert.Equal(t, 3, k.requestCount(), "two for the granting ticket, and one for the server's")

	last := uniqueTime()
	for range 1000 {
		next := uniqueTime()
		require.True(t, next.After(last))
		last = next
	}
}

func TestTheServerMustProveItself(t *testing.T) {
	k := newKDC(t)
	c := k.keytabClient()
	earlier := k.login(c, zkHost).offer
	for name, reply := range map[string][]byte{"nothing": nil, "text": []byte(`realm="zk-sasl-md5"`), "old": earlier} {
		err := c.Login(t.Context(), zkHost, func([]byte) ([]byte, error) { return reply, nil })
		assert.ErrorContains(t, err, "did not prove its identity", name)
	}
	demanding := k.newServer()
	demanding.layers = 4
	assert.ErrorContains(t, c.Login(t.Context(), zkHost, demanding.exchange), "sign or encrypt")
}

func TestAValidTicketNeedsNeitherKDCNorFile(t *testing.T) {
	k := newKDC(t)
	c := k.keytabClient()
	k.login(c, zkHost)
	k.change(func() { k.silent = true })
	k.login(c, zkHost)
	assert.Equal(t, 3, k.requestCount())

	broken := errors.New("the connection broke")
	require.ErrorIs(t, c.Login(t.Context(), zkHost, func([]byte) ([]byte, error) { return nil, broken }), broken)
	brief, cancel := context.WithTimeout(t.Context(), 400*time.Millisecond)
	defer cancel()
	require.Less(t, replaceTimeout(brief), 201*time.Millisecond)
	require.NoError(t, c.Login(brief, zkHost, k.newServer().exchange))
	require.NoError(t, os.Truncate(k.writeKeytab(keytabOf(app, 1)), 0))
	k.login(c, zkHost)
}

func TestATicketIsReplacedWhenItExpiresOrIsRefused(t *testing.T) {
	k := newKDC(t)
	c := k.keytabClient()
	k.change(func() { k.lifetime = 0 })
	k.login(c, zkHost)
	k.change(func() { k.lifetime = time.Hour })
	k.login(c, zkHost)
	assert.Equal(t, 6, k.requestCount())

	k.change(func() { k.versions[zkServer] = 2 })
	require.EqualError(t, k.tryLogin(c),
		"kerberos: log in as app@HOME.TEST to zookeeper/zk1.home.test@HOME.TEST: the server refused the ticket")
	k.login(c, zkHost)
}

func TestAKeyIsRotated(t *testing.T) {
	k := newKDC(t)
	c := k.keytabClient()
	k.change(func() { k.lifetime, k.versions[app] = 0, 2 })
	for range 3 {
		require.ErrorContains(t, k.tryLogin(c), "wrong key")
	}
	assert.Equal(t, 2, k.requestCount(), "a wrong key is not tried again at once")
	k.writeKeytab(keytabOf(app, 2, 1))
	k.login(c, zkHost)
	k.writeKeytab(keytabOf(app, 1, 2, 3)) // The KDC does not have the newest yet.
	k.login(c, zkHost)
}

func TestAWrongKeyIsTriedEverMoreRarely(t *testing.T) {
	keys := [][]types.EncryptionKey{{keyOf(app, 1)}}
	var wrong wrongKeys
	var minutes []int
	for minute := range 150 {
		now := time.Unix(0, 0).Add(time.Duration(minute) * time.Minute)
		if wrong.check(keys, now) == nil {
			minutes = append(minutes, minute)
			wrong = wrong.after(keys, now)
		}
	}
	assert.Equal(t, []int{0, 1, 5, 21, 81, 141}, minutes)
	assert.Equal(t, time.Minute, wrong.after([][]types.EncryptionKey{{keyOf(app, 2)}}, time.Now()).pause)
}

func TestRefusalsNameTheirCause(t *testing.T) {
	k := newKDC(t)
	c := k.keytabClient()
	for code, want := range map[int32]string{
		errorcode.KDC_ERR_C_PRINCIPAL_UNKNOWN: "no such principal",
		errorcode.KDC_ERR_CLIENT_REVOKED:      "locked",
		errorcode.KRB_AP_ERR_SKEW:             "clock skew: the KDC's time is 2",
		errorcode.KDC_ERR_POLICY:              "KDC_ERR_POLICY",
		errorcode.KDC_ERR_SVC_UNAVAILABLE:     "no KDC of realm HOME.TEST answers",
	} {
		k.change(func() { k.refusal = code })
		err := k.tryLogin(c)
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, "log in as app@HOME.TEST with keytab")
	}
}

func TestLoginEndsWithItsContext(t *testing.T) {
	k := newKDC(t)
	c := k.keytabClient()
	c.kdcs.timeout = time.Hour
	k.change(func() { k.silent = true })
	ctx, cancel := context.WithCancel(t.Context())
	var logins sync.WaitGroup
	for range 2 { // One waits for the KDC, and the other for its turn.
		logins.Go(func() { assert.ErrorIs(t, c.Login(ctx, zkHost, nil), context.Canceled) })
	}
	require.Eventually(t, func() bool { return k.requestCount() == 1 }, patience, time.Millisecond)
	cancel()
	logins.Wait()
}

func TestAFailedKDCIsTriedLast(t *testing.T) {
	k, failing := newKDC(t), newKDC(t)
	failing.change(func() { failing.refusal = errorcode.KDC_ERR_SVC_UNAVAILABLE })
	k.configure("[realms]\nHOME.TEST = {\nkdc = " + failing.addr + "\n}")
	k.login(k.keytabClient(), zkHost)
	assert.Equal(t, 1, failing.requestCount())
}

func TestWhichPrincipalAServerHas(t *testing.T) {
	far := principal{"zookeeper/zk.far.test", "FAR.TEST"}
	shared := principal{"zookeeper/Ensemble", home}
	other := principal{"zk/" + zkHost, home}
	dns := fakeDNS{
		"CNAME alias.test": {"ZK1.home.test."}, "A 192.0.2.1": {"192.0.2.1"}, "A short": {"192.0.2.1"},
		"PTR 192.0.2.1": {"unknown.test.", "zk1.home.test."},
	}
	for name, c := range map[string]struct {
		host, service, config string
		want                  principal
		refused               string
	}{
		"any case":       {host: "ZK1.Home.Test.", want: zkServer},
		"an alias":       {host: "alias.test", want: zkServer},
		"an address":     {host: "192.0.2.1", want: zkServer},
		"a short name":   {host: "short", want: zkServer},
		"a service":      {host: zkHost, service: "zk", want: other},
		"a principal":    {host: "any.test", service: shared.name, want: shared},
		"a named realm":  {host: "zk.far.test", service: "zookeeper@FAR.TEST", want: far},
		"a mapped realm": {host: "zk.far.test", config: "[domain_realm]\n.far.test = FAR.TEST", want: far},
		"a referral":     {host: "zk.far.test", want: far},
		"no trust":       {host: zkHost, service: "zk@LOST.TEST", refused: "no path of trust to realm LOST.TEST"},
		"no reverse DNS": {
			host: "short", config: "[libdefaults]\nrdns = no", refused: "no principal zookeeper/short@HOME.TEST:",
		},
		"no DNS": {
			host: "alias.test", config: "[libdefaults]\ndns_canonicalize_hostname = False", refused: "no principal",
		},
	} {
		t.Run(name, func(t *testing.T) {
			k := newKDC(t)
			k.configure(c.config)
			k.change(func() {
				for _, p := range []principal{
					far, shared, other, ticketGranter("MID.TEST", home), ticketGranter("FAR.TEST", "MID.TEST"),
				} {
					k.versions[p] = 1
				}
				k.referrals[ticketGranter("FAR.TEST", home)] = "MID.TEST"
				k.referrals[principal{far.name, home}] = "MID.TEST"
				k.referrals[principal{far.name, "MID.TEST"}] = "FAR.TEST"
			})
			client := k.keytabClient(WithService(c.service))
			client.resolver = dns
			if c.refused != "" {
				require.ErrorContains(t, client.Login(t.Context(), c.host, nil), c.refused)
				return
			}
			require.Equal(t, c.want, k.login(client, c.host).principal())
		})
	}
}

func TestACacheIsFollowed(t *testing.T) {
	k := newKDC(t)
	c := k.cacheClient(k.issue(app, homeTGS, -time.Minute))
	require.Regexp(t, `the ticket of app@HOME.TEST in cache .* expired at .*: run kinit`, k.tryLogin(c))
	k.write("cache", k.cacheOf(k.issue(app, homeTGS, -time.Minute), k.issue(app, homeTGS, time.Hour)))
	k.login(c, zkHost)

	// Someone else's cache, with only the server's ticket.
	k.write("cache", k.cacheOf(k.issue(principal{"ops", home}, zkServer, time.Hour)))
	assert.Equal(t, []string{"ops"}, k.login(c, zkHost).authenticator().CName.NameString)
	assert.Equal(t, 1, k.requestCount())
	assert.ErrorContains(t, c.Login(t.Context(), "zk2.home.test", nil), "no ticket-granting ticket of ops@HOME.TEST")
}

func TestRenewOutlastsTheCachedTicketAndAnOutage(t *testing.T) {
	k := newKDC(t)
	k.keytabClient().Renew(t.Context()) // It returns at once.

	tgt := k.issue(app, homeTGS, 3*time.Second)
	c := k.cacheClient(tgt)
	k.change(func() { k.refusal = errorcode.KDC_ERR_SVC_UNAVAILABLE })
	ctx, cancel := context.WithCancel(t.Context())
	var renewing sync.WaitGroup
	renewing.Go(func() { c.Renew(ctx) })
	defer renewing.Wait()
	defer cancel()
	require.Eventually(t, func() bool { return k.requestCount() > 0 }, patience, time.Millisecond)
	k.change(func() { k.refusal, k.lifetime = 0, 2*time.Hour })
	require.Eventually(t, func() bool { return !tgt.valid() }, patience, 10*time.Millisecond)
	k.login(c, zkHost)
}

func TestWhenARenewalIsDue(t *testing.T) {
	start := time.Unix(1000, 0)
	tgt := ticket{start: start, end: start.Add(10 * time.Hour), renewUntil: start.Add(11 * time.Hour)}
	assert.False(t, renewalDue(tgt, start.Add(4*time.Hour)))
	assert.True(t, renewalDue(tgt, start.Add(6*time.Hour)))
	assert.False(t, renewalDue(tgt, tgt.end))
	assert.Equal(t, time.Minute, renewalPause(tgt, start))
	assert.Equal(t, time.Second, renewalPause(tgt, tgt.end.Add(-4*time.Second)))
	tgt.renewUntil = tgt.end
	assert.False(t, renewalDue(tgt, start.Add(6*time.Hour)))
}
