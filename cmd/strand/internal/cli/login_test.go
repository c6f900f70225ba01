package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLoginSettings(t *testing.T) {
	dir := t.TempDir()
	file := func(name, text string) string {
		path := filepath.Join(dir, name)
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		return path
	}
	saved := file("saved", "\uFEFFops:hunter2\r\n\r\n")
	conf := file("krb5.conf", "[libdefaults]\ndefault_realm = EXAMPLE.COM\n")
	absent := filepath.Join(dir, "absent")
	type env = map[string]string
	for name, c := range map[string]struct {
		flags            login
		env              env
		alias            string
		mechanism, error string
	}{
		"none":       {},
		"file":       {flags: login{saslFile: saved}, mechanism: "DIGEST-MD5"},
		"variable":   {env: env{"STRAND_SASL": "ops:hunter2\n"}, mechanism: "DIGEST-MD5"},
		"flag first": {flags: login{saslFile: saved}, env: env{"STRAND_KEYTAB": absent}, mechanism: "DIGEST-MD5"},
		"secondary":  {flags: login{keytab: absent}, env: env{"STRAND_SASL": "ops:hunter2"}, alias: "west"},
		"its keytab": {env: env{"STRAND_KEYTAB_WEST": absent}, alias: "west", error: absent},
		"its cache": {
			env:   env{"STRAND_KERBEROS_WEST": "True", "KRB5CCNAME": absent},
			alias: "west",
			error: absent,
		},
		"its mistake":    {env: env{"STRAND_PRINCIPAL_WEST": "a"}, alias: "west", error: "needs STRAND_KEYTAB_WEST"},
		"two flags":      {flags: login{saslFile: saved, kerberos: true}, error: "one SASL login"},
		"two variables":  {env: env{"STRAND_SASL": "ops:hunter2", "STRAND_KEYTAB": "k"}, error: "one SASL login"},
		"no keytab":      {flags: login{kerberos: true, principal: "a"}, error: "needs --keytab"},
		"service alone":  {flags: login{service: "zk"}, error: "--zk-service needs"},
		"not a truth":    {env: env{"STRAND_KERBEROS": "hunter2"}, error: "neither true nor false"},
		"no user":        {env: env{"STRAND_SASL": ":hunter2"}, error: "the user is empty"},
		"no colon":       {env: env{"STRAND_SASL": "hunter2"}, error: "USER:PASSWORD"},
		"two lines":      {flags: login{saslFile: file("two", "a:hunter2\nb:c")}, error: "one line"},
		"secret as name": {flags: login{saslFile: "ops:hunter2"}, error: "takes the name of a file"},
	} {
		t.Run(name, func(t *testing.T) {
			for variable, value := range c.env {
				t.Setenv(variable, value)
			}
			c.flags.krb5Config = conf
			sasl, err := c.flags.mechanism(c.alias)
			switch {
			case c.error != "":
				require.ErrorContains(t, err, c.error)
				require.ErrorAs(t, err, new(usageError))
				require.NotContains(t, err.Error(), "hunter2")
			case c.mechanism == "":
				require.NoError(t, err)
				require.Nil(t, sasl)
			default:
				require.NoError(t, err)
				require.Equal(t, c.mechanism, sasl.Mechanism())
			}
		})
	}
}
