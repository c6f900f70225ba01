package kerberos

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWhichPrincipalOfAKeytab(t *testing.T) {
	k := newKDC(t)
	table := keytabOf(principal{"old", home}, 1)
	table.Entries[0].Key.KeyType = etypeID.RC4_HMAC
	for _, p := range []principal{{"app", "FAR.TEST"}, app, {"db/host", "FAR.TEST"}} {
		table.Entries = append(table.Entries, keytabOf(p, 1).Entries...)
	}
	path := k.writeKeytab(table)
	chosen := func(name string) string {
		c, err := FromKeytab("FILE:"+path, name, WithConfig(k.config))
		if err != nil {
			return err.Error()
		}
		creds, err := c.read()
		require.NoError(t, err)
		return "as " + creds.client.String()
	}
	for name, want := range map[string]string{
		"app":               "as app@HOME.TEST",
		"app@FAR.TEST":      "as app@FAR.TEST",
		"db/host":           "as db/host@FAR.TEST",
		"db/host@HOME.TEST": `no principal "db/host@HOME.TEST": it has ["old@HOME.TEST" "app@FAR.TEST"`,
		"":                  "name one of its principals",
		"app@":              "is no principal",
		"old":               "has no AES key of old@HOME.TEST",
	} {
		assert.Contains(t, chosen(name), want)
	}
	k.writeKeytab(keytabOf(app, 1, 2))
	assert.Equal(t, "as app@HOME.TEST", chosen(""))
}

func TestWhichCache(t *testing.T) {
	k := newKDC(t)
	path := k.write(fmt.Sprint("cache", os.Getuid()), k.cacheOf(k.issue(app, homeTGS, time.Hour)))
	t.Setenv("KRB5_CONFIG", filepath.Join(k.dir, "absent")+string(filepath.ListSeparator)+k.config)
	for name, want := range map[string]string{
		path: "", "FILE:" + path: "", path + ".absent": "run kinit", k.config: "is not a ticket cache",
		"KEYRING:persistent:1000": "is not a file", "KCM:": "is not a file", "DIR:/run/krb5cc": "is not a file",
	} {
		t.Setenv("KRB5CCNAME", name)
		_, err := FromCache("")
		if want == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, want)
		}
	}
	t.Setenv("KRB5CCNAME", "")
	k.configure("[libdefaults]\ndefault_ccache_name = FILE:" + filepath.Join(k.dir, "cache%{uid}"))
	k.login(k.offline(FromCache("")), zkHost)
}

// Each file is cut at every length, and has each of its bytes changed in turn.
func TestDamagedFilesGiveErrorsWithoutKeys(t *testing.T) {
	k := newKDC(t)
	table, err := keytabOf(app, 1, 2).Marshal()
	require.NoError(t, err)
	cache := k.cacheOf(k.issue(app, homeTGS, time.Hour))
	for i := range cache {
		creds, err := parseCache(cache[:i])
		require.True(t, err != nil || len(creds.tickets) == 0, "cut at %d", i)
		damaged := bytes.Clone(cache)
		damaged[i] = 0x7f
		if _, err := parseCache(damaged); err != nil {
			require.NotContains(t, err.Error(), "runtime error")
		}
	}
	for i := range table {
		damaged := bytes.Clone(table)
		damaged[i] = 0x7f
		for _, data := range [][]byte{table[:i], damaged} {
			if _, err := readKeytab(k.write("keytab", data)); err != nil {
				require.True(t, strings.HasSuffix(err.Error(), "keytab is not a keytab, or is damaged"), err)
			}
		}
	}
	_, err = FromCache("", WithConfig(k.write("keytab", table)))
	require.ErrorContains(t, err, "keytab is not text")

	nameless := k.issue(app, homeTGS, time.Hour)
	nameless.sealed.SName.NameString = nil
	require.ErrorContains(t, k.tryLogin(k.cacheClient(nameless)), "malformed Kerberos data")
}

const siteConfig = `# Settings of the kind that distributions and directories write.
includedir DIR/conf.d/
includedir DIR/absent/

[logging]
    default = FILE:/var/log/krb5libs.log
[libdefaults]
	default_realm = HOME.TEST   # The office.
	dns_canonicalize_hostname = fallback
	rdns = false
	qualify_shortname = ""
	renew_lifetime = 7d
	; dns_lookup_kdc = false
	v4_name_convert = {
		host = {
			rcmd = host
		}
	}
[realms]
  HOME.TEST = {
    kdc = kdc1.home.test
    auth_to_local = RULE:[2:$1@$0](.*@HOME.TEST)s/@.*//
    auth_to_local_names = {
      kdc = nobody
    }
    kdc = tcp/kdc2.home.test:750
    kdc = [2001:db8::1]
    kdc = https://proxy.home.test/KdcProxy
  }*
  FAR.TEST =
  {
    kdc = kdc.far.test
  }
[domain_realm]
  Far.Test = FAR.TEST
  .lab.far.test = LAB.TEST
`

func TestRealWorldConfigs(t *testing.T) {
	k := newKDC(t)
	require.NoError(t, os.Mkdir(filepath.Join(k.dir, "conf.d"), 0o700))
	k.write("conf.d/site", []byte("[realms]\nHOME.TEST = {\nkdc = kdc0.home.test\n}"))
	k.write("conf.d/site.rpmsave", []byte("[libdefaults]\ndefault_realm = OLD.TEST"))
	clean := strings.ReplaceAll(siteConfig, "DIR", k.dir)
	_, fromSection, _ := strings.Cut(clean, "[logging]")
	for name, text := range map[string]string{
		"clean": clean,
		"CRLF":  strings.ReplaceAll(clean, "\n", " \r\n"),
		"BOM":   "\uFEFFincludedir " + k.dir + "/conf.d\n[logging]" + fromSection,
	} {
		conf, err := loadConfig(k.write("site.conf", []byte(text)))
		require.NoError(t, err, name)
		assert.Equal(t, home, conf.setting("default_realm"))
		assert.True(t, conf.enabled("dns_canonicalize_hostname"))
		assert.False(t, conf.enabled("rdns"))
		for host, want := range map[string]string{"a.far.test": "FAR.TEST", "a.lab.far.test": "LAB.TEST", "a.b": ""} {
			assert.Equal(t, want, conf.realmOf(host))
		}
		kdcs := kdcs{resolver: fakeDNS{"SRV _kerberos._tcp.LAB.TEST.": {"kdc.lab.test."}}}
		for realm, want := range map[string][]string{
			home:       {"kdc0.home.test:88", "kdc1.home.test:88", "kdc2.home.test:750", "[2001:db8::1]:88"},
			"FAR.TEST": {"kdc.far.test:88"},
			"LAB.TEST": {"kdc.lab.test.:88"},
		} {
			addresses, err := kdcs.locate(t.Context(), conf, realm)
			require.NoError(t, err)
			assert.Equal(t, want, addresses, name)
		}
		_, err = kdcs.locate(t.Context(), conf, "LOST.TEST")
		assert.ErrorContains(t, err, "no host as the kdc of realm LOST.TEST, nor has DNS")
	}
}

func TestBadConfigs(t *testing.T) {
	k := newKDC(t)
	for text, want := range map[string]string{
		"[libdefaults]\ndefault_realm HOME.TEST": "krb5.conf, line 2: want [SECTION]",
		"include " + k.config:                    "nested more than 8 deep",
		"include " + k.config + ".absent":        "krb5.conf.absent",
	} {
		_, err := loadConfig(k.write("krb5.conf", []byte(text)))
		assert.ErrorContains(t, err, want)
	}
	_, err := loadConfig(k.config + ".absent")
	assert.ErrorIs(t, err, os.ErrNotExist)
	_, err = FromCache("", WithService("zookeeper/"))
	assert.ErrorContains(t, err, `service: "zookeeper/" is no principal`)
}
