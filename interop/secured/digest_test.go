//go:build interop

package secured

import (
	"fmt"
	"os"
	"testing"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/testkit/zksuite"
	"github.com/strand/strand/interop/internal/java"
)

func TestDigestMD5(t *testing.T) {
	t.Parallel()
	const module = "org.apache.zookeeper.server.auth.DigestLoginModule required "
	server := module + `user_app="app secret" user_other="sécret" user_java="java secret"`
	for user, password := range zksuite.Passwords() {
		server += fmt.Sprintf(" user_%s=%q", user, password)
	}
	// Java Helix waits for a login only if the entry names Kerberos's module. This one fails, and may.
	const client = module + `username="java" password="java secret"; ` +
		`com.sun.security.auth.module.Krb5LoginModule optional useKeyTab=true keyTab="/dev/null" ` +
		`principal="nobody@NOWHERE.TEST" doNotPrompt=true`
	s := newSite(t, server, client,
		java.WithProperty("java.security.krb5.conf", os.DevNull),
		java.WithProperty("zookeeper.fips-mode", "false")) // That mode forbids MD5.
	s.app = helix.DigestMD5("app", "app secret")
	s.other = helix.DigestMD5("other", "sécret")

	tests := s.commonTests()
	tests["wrong logins"] = func(t *testing.T) {
		for _, login := range []helix.SASL{helix.DigestMD5("app", "wrong"), helix.DigestMD5("nobody", "app secret")} {
			requireDenied(t, connect(t, s.addr, helix.WithSASL(login)), "DIGEST-MD5")
		}
	}
	tests["the embedded server's suite"] = func(t *testing.T) { zksuite.RunSASL(t, s.addr) }
	tests["the command"] = func(t *testing.T) {
		s.command(t,
			commandLogin{flags: []string{"--sasl-file", writeFile(t, "app:app secret\r\n")}},
			commandLogin{variables: []string{"STRAND_SASL=other:sécret"}})
	}
	runTogether(t, tests)
}
