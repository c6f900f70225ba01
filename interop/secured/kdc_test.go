//go:build interop

package secured

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/interop/internal/java"
)

// ZooKeeper is in the home realm. The far realm's clients reach it through the middle one.
const (
	home   = "HOME.TEST"
	middle = "MIDDLE.TEST"
	far    = "FAR.TEST"
)

// A kdc is MIT's KDC for the three realms. All its files are in a temporary directory.
type kdc struct {
	dir  string
	addr string
	// config is a krb5.conf for its clients.
	config string
}

func newKDC(t *testing.T) *kdc {
	addr, err := java.FreeAddress()
	require.NoError(t, err)
	k := &kdc{dir: t.TempDir(), addr: addr}
	k.config = writeFile(t, clientConfig(addr))

	profile := fmt.Sprintf("[kdcdefaults]\nkdc_listen = %[1]s\nkdc_tcp_listen = %[1]s\n", addr)
	profile += fmt.Sprintf("[logging]\ndefault = FILE:%s\n[realms]\n", k.path("log"))
	// The shell stops the KDC when its input closes, so that it cannot outlive this program.
	arguments := []string{"-c", `"$@" & read line; kill $!; wait`, "sh", program("krb5kdc"), "-n"}
	for _, realm := range []string{home, middle, far} {
		profile += fmt.Sprintf("%s = {\ndatabase_name = %[2]s\nkey_stash_file = %[2]s.stash\n"+
			"max_renewable_life = 1h\n}\n", realm, k.path(realm))
		arguments = append(arguments, "-r", realm)
	}
	require.NoError(t, os.WriteFile(k.path("kdc.conf"), []byte(profile), 0o600))
	for _, realm := range []string{home, middle, far} {
		k.run(t, "kdb5_util", "-r", realm, "-P", "master", "create", "-s")
	}
	for from, to := range map[string]string{far: middle, middle: home} {
		for _, realm := range []string{from, to} {
			k.admin(t, realm, "addprinc -pw trust krbtgt/"+to+"@"+from)
		}
	}

	server := k.command(context.Background(), "sh", arguments...)
	input, err := server.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, server.Start())
	t.Cleanup(func() {
		assert.NoError(t, errors.Join(input.Close(), server.Wait()))
		if t.Failed() {
			log, _ := os.ReadFile(k.path("log"))
			t.Logf("the KDC's log:\n%s", log)
		}
	})
	require.NoError(t, java.Poll(testContext(t), func() error {
		conn, err := net.Dial("tcp", addr)
		if err != nil {
			return err
		}
		return conn.Close()
	}))
	return k
}

func clientConfig(kdcAddr string) string {
	text := "[libdefaults]\ndefault_realm = HOME.TEST\n" +
		"dns_lookup_kdc = false\ndns_lookup_realm = false\nudp_preference_limit = 1\n" +
		"[domain_realm]\nlocalhost = HOME.TEST\n[capaths]\nFAR.TEST = {\nHOME.TEST = MIDDLE.TEST\n}\n[realms]\n"
	for _, realm := range []string{home, middle, far} {
		text += fmt.Sprintf("%s = {\nkdc = %s\n}\n", realm, kdcAddr)
	}
	return text
}

func (k *kdc) path(name string) string { return filepath.Join(k.dir, name) }

// program finds one of MIT's programs. Debian keeps some where only root's PATH looks.
func program(name string) string {
	if _, err := exec.LookPath(name); err != nil {
		return filepath.Join("/usr/sbin", name)
	}
	return name
}

// command prepares a program that sees none of the machine's own Kerberos files.
func (k *kdc) command(ctx context.Context, name string, arguments ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program(name), arguments...)
	cmd.Env = append(os.Environ(),
		"KRB5_CONFIG="+k.config, "KRB5_KDC_PROFILE="+k.path("kdc.conf"), "KRB5CCNAME="+k.path("unused"))
	return cmd
}

func (k *kdc) run(t *testing.T, name string, arguments ...string) {
	t.Helper()
	out, err := k.command(t.Context(), name, arguments...).CombinedOutput()
	require.NoError(t, err, "%s %q, of krb5-kdc, krb5-admin-server or krb5-user: %s", name, arguments, out)
}

func (k *kdc) admin(t *testing.T, realm, query string) {
	t.Helper()
	k.run(t, "kadmin.local", append([]string{"-r", realm}, strings.Fields(query)...)...)
}

// add creates a principal, which must preauthenticate unless its options say otherwise, and returns its keytab.
func (k *kdc) add(t *testing.T, name, realm, options string) string {
	t.Helper()
	keytab := filepath.Join(t.TempDir(), "keytab")
	k.admin(t, realm, fmt.Sprintf("addprinc -randkey +requires_preauth %s %s@%s", options, name, realm))
	k.admin(t, realm, fmt.Sprintf("ktadd -norandkey -k %s %s@%s", keytab, name, realm))
	return keytab
}

func (k *kdc) kinit(t *testing.T, cache, keytab, name string, options ...string) {
	t.Helper()
	k.run(t, "kinit", append(options, "-c", cache, "-k", "-t", keytab, name)...)
}
