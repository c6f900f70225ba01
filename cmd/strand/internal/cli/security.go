package cli

import (
	"cmp"
	"crypto/tls"
	"errors"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/strand/strand/helix"
)

// security is how to reach ZooKeeper safely. Flags name files, never secrets.
type security struct {
	tls           bool
	ca, cert, key string
	authFile      string
	login         login
	acl           string
	aclUsers      []string
}

var acls = map[string][]helix.ACL{
	"private":  {{Scheme: "auth", Allow: helix.PermAll}},
	"readable": {{Scheme: "auth", Allow: helix.PermAll}, {Scheme: "world", ID: "anyone", Allow: helix.PermRead}},
}

func (s *security) flags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.BoolVar(&s.tls, "tls", false, "reach ZooKeeper over TLS; the other --tls flags imply it")
	flags.StringVar(&s.ca, "tls-ca", "",
		"trust the authorities in this PEM `FILE` (default $STRAND_TLS_CA, or the system's)")
	flags.StringVar(&s.cert, "tls-cert", "", "present the certificate in this PEM `FILE` (default $STRAND_TLS_CERT)")
	flags.StringVar(&s.key, "tls-key", "",
		"the PEM `FILE` with its key (default $STRAND_TLS_KEY, or the certificate's)")
	flags.StringVar(&s.authFile, "auth-file", "",
		"authenticate by the digest scheme with the USER:PASSWORD in this `FILE` (default: that in $STRAND_AUTH)")
	s.login.flags(root)
	flags.Var(one(&s.acl, "ACL", oneOf("open", "readable", "private")), "acl",
		"what others may do with new znodes: open (the default), readable or private")
	flags.StringArrayVar(&s.aclUsers, "acl-sasl", nil,
		"with --acl, also let the SASL user or principal of this `NAME` do anything; repeatable")
	choices(root, "acl", "open", "readable", "private")
}

// options returns the settings for the primary, whose alias is "", or a secondary.
// Each has credentials of its own: a stored secondary could be anyone's server.
func (s *security) options(alias string) ([]helix.Option, error) {
	var opts []helix.Option
	config, err := s.tlsConfig()
	if err != nil {
		return nil, err
	}
	if config != nil {
		opts = append(opts, helix.WithTLS(config))
	}
	source, secret, err := s.secret(alias)
	if err != nil {
		return nil, err
	}
	if secret != "" {
		user, password, ok := strings.Cut(secret, ":")
		if !ok {
			return nil, usagef("%s does not hold USER:PASSWORD", source)
		}
		opts = append(opts, helix.WithDigest(user, password))
	}
	sasl, err := s.login.mechanism(alias)
	if err != nil {
		return nil, err
	}
	if sasl != nil {
		opts = append(opts, helix.WithSASL(sasl))
	}
	if alias != "" {
		return opts, nil
	}
	acl, err := s.newNodesACL(secret != "" || sasl != nil)
	if err != nil {
		return nil, err
	}
	return append(opts, helix.WithACL(acl...)), nil
}

// newNodesACL returns nothing for znodes that are open to anyone.
func (s *security) newNodesACL(hasIdentity bool) ([]helix.ACL, error) {
	acl := slices.Clone(acls[s.acl])
	switch {
	case acl == nil && len(s.aclUsers) > 0:
		return nil, usagef("--acl-sasl needs --acl readable or --acl private")
	case acl != nil && !hasIdentity:
		return nil, usagef("--acl %s needs --auth-file, --sasl-file, --keytab or --kerberos, or its variable", s.acl)
	}
	for _, user := range s.aclUsers {
		user = strings.TrimSpace(user)
		if user == "" || strings.ContainsAny(user, ":,") {
			return nil, usagef("--acl-sasl takes one name, such as ops or ops@EXAMPLE.COM")
		}
		acl = append(acl, helix.ACL{Scheme: "sasl", ID: user, Allow: helix.PermAll})
	}
	return acl, nil
}

func (s *security) secret(alias string) (source, secret string, err error) {
	variable := variableOf("STRAND_AUTH", alias)
	if alias != "" {
		return variable, os.Getenv(variable), nil
	}
	return readSecret("--auth-file", s.authFile, variable)
}

// readSecret returns what is in the file that a flag names, or with no file in a variable.
func readSecret(flag, file, variable string) (source, secret string, err error) {
	if file == "" {
		return variable, os.Getenv(variable), nil
	}
	secret, err = readText(file)
	if err != nil && strings.Contains(file, ":") {
		// It may be the secret itself, so it is not shown.
		return "", "", usagef("%s takes the name of a file, and that one cannot be read: %w", flag, errors.Unwrap(err))
	}
	if err != nil {
		return "", "", usagef("%s: %w", flag, err)
	}
	if secret == "" {
		return "", "", usagef("%s: %s is empty", flag, file)
	}
	return file, secret, nil
}

// variableOf returns STRAND_AUTH_US_WEST for the primary's variable STRAND_AUTH and the alias "us-west".
func variableOf(primary, alias string) string {
	if alias == "" {
		return primary
	}
	return primary + "_" + strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToUpper(r)
		}
		return '_'
	}, alias)
}

// tlsConfig returns nil if no setting asks for TLS.
func (s *security) tlsConfig() (*tls.Config, error) {
	settings := clientTLS{
		wanted: s.tls,
		ca:     cmp.Or(s.ca, os.Getenv("STRAND_TLS_CA")),
		cert:   cmp.Or(s.cert, os.Getenv("STRAND_TLS_CERT")),
		key:    cmp.Or(s.key, os.Getenv("STRAND_TLS_KEY")),
	}
	return settings.config("--tls")
}
