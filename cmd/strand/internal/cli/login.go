package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/zk/digestmd5"
	"github.com/strand/strand/kerberos"
)

// The variables that stand in for the flags of a login. Each secondary has its own: see variableOf.
// So none may begin with another and an underscore.
const (
	saslVariable      = "STRAND_SASL"
	kerberosVariable  = "STRAND_KERBEROS"
	keytabVariable    = "STRAND_KEYTAB"
	principalVariable = "STRAND_PRINCIPAL"
	serviceVariable   = "STRAND_ZK_SERVICE"
)

// A login is how to log in to one ensemble by SASL.
type login struct {
	saslFile   string
	secret     string // USER:PASSWORD, from a variable
	kerberos   bool
	keytab     string
	principal  string
	service    string
	krb5Config string
}

func (l *login) flags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVar(&l.saslFile, "sasl-file", "",
		"log in by SASL DIGEST-MD5 with the USER:PASSWORD in this `FILE` (default: that in $STRAND_SASL)")
	flags.BoolVar(&l.kerberos, "kerberos", false,
		"log in by Kerberos with the tickets of kinit (default $STRAND_KERBEROS)")
	flags.StringVar(&l.keytab, "keytab", "", "log in by Kerberos with this keytab `FILE` (default $STRAND_KEYTAB)")
	flags.StringVar(&l.principal, "principal", "",
		"the `NAME` to take from the keytab (default $STRAND_PRINCIPAL, or its only one)")
	flags.StringVar(&l.service, "zk-service", "",
		"the servers' Kerberos service `NAME`, or whole principal (default $STRAND_ZK_SERVICE, or zookeeper)")
	flags.StringVar(&l.krb5Config, "krb5-config", "",
		"Kerberos's configuration `FILE` (default $KRB5_CONFIG, or /etc/krb5.conf)")
}

// mechanism returns the login of the primary, whose alias is "", or of a secondary. It
// is nil if there is none. Of the flags, a secondary gets only --krb5-config.
func (l login) mechanism(alias string) (helix.SASL, error) {
	if alias != "" {
		l = login{krb5Config: l.krb5Config}
	}
	// A flag that chooses a mechanism outranks all the variables that do.
	chosen := l.saslFile != "" || l.kerberos || l.keytab != ""
	if !chosen {
		if err := l.chooseByVariables(alias); err != nil {
			return nil, err
		}
	}
	if err := l.check(alias); err != nil {
		return nil, err
	}
	switch {
	case l.usesKerberos():
		return l.byKerberos(alias)
	case l.saslFile != "":
		return newFileLogin(l.saslFile)
	case l.secret != "":
		return parseLogin(variableOf(saslVariable, alias), l.secret)
	}
	return nil, nil
}

func (l login) usesKerberos() bool { return l.kerberos || l.keytab != "" }

func (l *login) chooseByVariables(alias string) (err error) {
	l.secret = lookUp(saslVariable, alias)
	l.keytab = lookUp(keytabVariable, alias)
	l.principal = cmp.Or(l.principal, lookUp(principalVariable, alias))
	l.kerberos, err = strconv.ParseBool(strings.ToLower(cmp.Or(lookUp(kerberosVariable, alias), "false")))
	if err != nil {
		return usagef("%s is neither true nor false", variableOf(kerberosVariable, alias))
	}
	return nil
}

func lookUp(variable, alias string) string {
	return strings.TrimSpace(os.Getenv(variableOf(variable, alias)))
}

// check refuses settings that contradict each other, or that would have no effect.
func (l login) check(alias string) error {
	setting := func(flag, variable string) string {
		if alias != "" {
			return variableOf(variable, alias)
		}
		return flag + " (" + variable + ")"
	}
	keytab := setting("--keytab", keytabVariable)
	anyKerberos := keytab + " or " + setting("--kerberos", kerberosVariable)
	switch {
	case l.usesKerberos() && (l.saslFile != "" || l.secret != ""):
		return usagef("%s cannot go with %s: a connection has one SASL login",
			setting("--sasl-file", saslVariable), anyKerberos)
	case l.principal != "" && l.keytab == "":
		return usagef("%s needs %s; a ticket cache names its own", setting("--principal", principalVariable), keytab)
	case l.service != "" && !l.usesKerberos():
		return usagef("--zk-service needs %s", anyKerberos)
	}
	return nil
}

func (l login) byKerberos(alias string) (sasl helix.SASL, err error) {
	service := cmp.Or(l.service, lookUp(serviceVariable, alias))
	opts := []kerberos.Option{kerberos.WithConfig(l.krb5Config), kerberos.WithService(service)}
	if l.keytab != "" {
		sasl, err = kerberos.FromKeytab(l.keytab, cmp.Or(l.principal, lookUp(principalVariable, alias)), opts...)
	} else {
		sasl, err = kerberos.FromCache("", opts...)
	}
	if err != nil {
		return nil, usageError{err}
	}
	return sasl, nil
}

// parseLogin reads USER:PASSWORD. Its errors name the source, and show nothing of the text.
func parseLogin(source, secret string) (helix.SASL, error) {
	user, password, ok := strings.Cut(secret, ":")
	if !ok || strings.ContainsAny(secret, "\r\n") {
		return nil, usagef("%s does not hold USER:PASSWORD on one line", source)
	}
	client := digestmd5.NewClient(user, password)
	if err := client.Validate(); err != nil {
		return nil, usagef("%s: %w", source, err)
	}
	return client, nil
}

// A fileLogin reads its file for each login, so that a daemon follows a change of password.
type fileLogin struct {
	helix.SASL // by what the file held at the start
	path       string
}

func newFileLogin(path string) (helix.SASL, error) {
	first, err := readLogin(path)
	if err != nil {
		return nil, err
	}
	return fileLogin{SASL: first, path: path}, nil
}

func readLogin(path string) (helix.SASL, error) {
	source, secret, err := readSecret("--sasl-file", path, saslVariable)
	if err != nil {
		return nil, err
	}
	return parseLogin(source, secret)
}

func (f fileLogin) Login(ctx context.Context, host string, exchange func([]byte) ([]byte, error)) error {
	// A pipe can be read only once, and a file may be removed once the process has started.
	if info, err := os.Stat(f.path); err != nil || !info.Mode().IsRegular() {
		return f.SASL.Login(ctx, host, exchange)
	}
	present, err := readLogin(f.path)
	if err != nil {
		return errors.New(err.Error()) // By now it is no matter of usage.
	}
	return present.Login(ctx, host, exchange)
}
