//go:build interop

package secured

import (
	"testing"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/interop/internal/java"
)

func TestDigestMD5(t *testing.T) {
	t.Parallel()
	const module = "org.apache.zookeeper.server.auth.DigestLoginModule required "
	s := newSite(t,
		module+`user_app="app secret" user_other="sécret" user_java="java secret"`,
		module+`username="java" password="java secret"`,
		java.WithProperty("zookeeper.fips-mode", "false")) // That mode forbids MD5.
	s.app = helix.DigestMD5("app", "app secret")
	s.other = helix.DigestMD5("other", "sécret")

	tests := s.commonTests()
	tests["wrong logins"] = func(t *testing.T) {
		for _, login := range []helix.SASL{helix.DigestMD5("app", "wrong"), helix.DigestMD5("nobody", "app secret")} {
			requireDenied(t, connect(t, s.addr, helix.WithSASL(login)), "DIGEST-MD5")
		}
	}
	runTogether(t, tests)
}
