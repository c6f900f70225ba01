//go:build interop

package secured

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/interop/internal/java"
	"github.com/strand/strand/kerberos"
)

// shortLife is the lifetime of the tickets that a test outlives.
const shortLife = 10 * time.Second

var aesTypes = []string{"aes256-cts", "aes128-cts", "aes256-sha2", "aes128-sha2"}

type realmSite struct {
	*site
	kdc       *kdc
	appKeytab string
}

func TestKerberos(t *testing.T) {
	t.Parallel()
	k := newKDC(t)
	const module = "com.sun.security.auth.module.Krb5LoginModule required " +
		"useKeyTab=true storeKey=true keyTab=%q principal=%q"
	s := &realmSite{kdc: k, appKeytab: k.add(t, "app", home, "")}
	s.site = newSite(t,
		fmt.Sprintf(module, k.add(t, "zookeeper/localhost", home, "-requires_preauth"), "zookeeper/localhost"),
		fmt.Sprintf(module, k.add(t, "java", home, ""), "java"),
		java.WithProperty("java.security.krb5.conf", k.config),
		java.WithProperty("zookeeper.security.auth_to_local", "RULE:[1:$1] DEFAULT")) // It admits other realms.
	s.idSuffix = "@" + home
	s.app = s.fromKeytab(t, s.appKeytab)
	cache := filepath.Join(t.TempDir(), "cache")
	k.kinit(t, cache, k.add(t, "other", home, "-requires_preauth"), "other")
	s.other = s.fromCache(t, cache)

	tests := s.commonTests()
	tests["a keytab's ticket expires"] = s.keytabTicketExpires
	tests["a cache's ticket is renewed"] = s.cachedTicketIsRenewed
	tests["a cache's ticket expires"] = s.cachedTicketExpires
	tests["the KDC is down"] = s.kdcIsDown
	tests["many logins at once"] = s.manyLogins
	tests["kinds of principal"] = s.kindsOfPrincipal
	tests["wrong logins"] = s.wrongLogins
	tests["the command"] = func(t *testing.T) {
		s.command(t,
			commandLogin{flags: []string{
				"--keytab", s.appKeytab, "--principal", "app", "--zk-service", "zookeeper", "--krb5-config", k.config,
			}},
			commandLogin{
				flags: []string{"--kerberos"}, variables: []string{"KRB5CCNAME=" + cache, "KRB5_CONFIG=" + k.config},
			})
	}
	runTogether(t, tests)
	t.Run("types of session key", s.sessionKeyTypes)
}

func (s *realmSite) fromKeytab(t *testing.T, keytab string, opts ...kerberos.Option) helix.SASL {
	opts = append([]kerberos.Option{kerberos.WithConfig(s.kdc.config)}, opts...)
	login, err := kerberos.FromKeytab(keytab, "", opts...)
	require.NoError(t, err)
	return login
}

func (s *realmSite) fromCache(t *testing.T, cache string) helix.SASL {
	login, err := kerberos.FromCache("FILE:"+cache, kerberos.WithConfig(s.kdc.config))
	require.NoError(t, err)
	return login
}

// outlive returns when every short ticket that has been issued has expired.
func outlive() { time.Sleep(shortLife + time.Second) }

// Java's server takes a ticket for minutes after its end. So the key is changed
// meanwhile, and the refusal shows that the client went back to the KDC.
func (s *realmSite) keytabTicketExpires(t *testing.T) {
	keytab := s.kdc.add(t, "brief", home, "-maxlife "+shortLife.String())
	v := s.visit(t, "brief", s.fromKeytab(t, keytab))
	rotated := filepath.Join(t.TempDir(), "keytab")
	s.kdc.admin(t, home, "ktadd -k "+rotated+" brief")
	outlive()
	require.NoError(t, v.cluster.Check(testContext(t)), "a connection outlasts its ticket")

	v.disconnect()
	requireDenied(t, v.client, "wrong key")
	require.NoError(t, os.Rename(rotated, keytab))
	awaitLogin(t, v.cluster)
}

func (s *realmSite) cachedTicketIsRenewed(t *testing.T) {
	cache := filepath.Join(t.TempDir(), "cache")
	s.kdc.kinit(t, cache, s.kdc.add(t, "renewer", home, ""), "renewer", "-l", shortLife.String(), "-r", "1h")
	v := s.visit(t, "renewer", s.fromCache(t, cache))
	outlive()
	v.reconnect(t)
}

func (s *realmSite) cachedTicketExpires(t *testing.T) {
	cache := filepath.Join(t.TempDir(), "cache")
	keytab := s.kdc.add(t, "lapser", home, "-allow_renewable")
	s.kdc.kinit(t, cache, keytab, "lapser", "-l", shortLife.String())
	v := s.visit(t, "lapser", s.fromCache(t, cache))
	outlive()
	v.disconnect()
	requireDenied(t, v.client, "run kinit")
	s.kdc.kinit(t, cache, keytab, "lapser")
	awaitLogin(t, v.cluster)
}

func (s *realmSite) kdcIsDown(t *testing.T) {
	toKDC := helixtest.NewProxy(t, s.kdc.addr)
	config := kerberos.WithConfig(writeFile(t, clientConfig(toKDC.Addr())))
	v := s.visit(t, "outage", s.fromKeytab(t, s.appKeytab, config))
	toKDC.Cut()
	v.reconnect(t)

	newcomer := connect(t, s.addr, helix.WithSASL(s.fromKeytab(t, s.appKeytab, config)))
	requireDenied(t, newcomer, "no KDC of realm HOME.TEST answers")
	toKDC.Restore()
	awaitLogin(t, newcomer.Cluster("outage"))
}

func (s *realmSite) manyLogins(t *testing.T) {
	login := &countedLogin{SASL: s.fromKeytab(t, s.appKeytab)}
	ctx := testContext(t)
	var starts errgroup.Group
	for range 20 {
		client := connect(t, s.addr, helix.WithSASL(login))
		starts.Go(func() error { return client.Start(ctx) })
	}
	require.NoError(t, starts.Wait())
	assert.Zero(t, login.failures.Load(), "none is taken for a replay")
}

func (s *realmSite) kindsOfPrincipal(t *testing.T) {
	logsIn := func(what, addr string, login helix.SASL) {
		assert.NoError(t, connect(t, addr, helix.WithSASL(login)).Start(testContext(t)), what)
	}
	for _, keyType := range aesTypes {
		logsIn(keyType, s.addr, s.fromKeytab(t, s.kdc.add(t, keyType+"/some.host", home, "-e "+keyType)))
	}
	logsIn("no preauthentication", s.addr, s.fromKeytab(t, s.kdc.add(t, "lax", home, "-requires_preauth")))
	logsIn("a far realm", s.addr, s.fromKeytab(t, s.kdc.add(t, "guest", far, "")))

	address := helixtest.NewProxy(t, s.addr).Addr()
	logsIn("an address", address, s.app)
	whole := kerberos.WithService("zookeeper/localhost@" + home)
	logsIn("a whole principal", address, s.fromKeytab(t, s.appKeytab, whole))

	// This cache has no ticket-granting ticket.
	cache := filepath.Join(t.TempDir(), "cache")
	s.kdc.kinit(t, cache, s.appKeytab, "app", "-S", "zookeeper/localhost")
	logsIn("a cached service ticket", s.addr, s.fromCache(t, cache))
}

// It changes what the KDC issues to everyone, so it runs alone.
func (s *realmSite) sessionKeyTypes(t *testing.T) {
	for _, keyType := range aesTypes {
		for _, server := range []string{"krbtgt/" + home, "zookeeper/localhost"} {
			s.kdc.admin(t, home, "setstr "+server+" session_enctypes "+keyType)
		}
		client := connect(t, s.addr, helix.WithSASL(s.fromKeytab(t, s.appKeytab)))
		require.NoError(t, client.Start(testContext(t)), keyType)
	}
}

func (s *realmSite) wrongLogins(t *testing.T) {
	deleted := s.kdc.add(t, "gone", home, "")
	s.kdc.admin(t, home, "delprinc -force gone")
	stale := s.kdc.add(t, "stale", home, "-requires_preauth")
	s.kdc.admin(t, home, "cpw -randkey stale")
	s.kdc.add(t, "web/localhost", home, "")

	tests := map[string]func(*testing.T){}
	for reason, login := range map[string]helix.SASL{
		"no such principal":                   s.fromKeytab(t, deleted),
		"wrong key":                           s.fromKeytab(t, stale),
		"no principal zk/localhost@HOME.TEST": s.fromKeytab(t, s.appKeytab, kerberos.WithService("zk/localhost")),
		"to web/localhost@HOME.TEST":          s.fromKeytab(t, s.appKeytab, kerberos.WithService("web")),
		"DIGEST-MD5":                          helix.DigestMD5("app", "secret"),
	} {
		tests[reason] = func(t *testing.T) { requireDenied(t, connect(t, s.addr, helix.WithSASL(login)), reason) }
	}
	runTogether(t, tests)
}
