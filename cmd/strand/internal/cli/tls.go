package cli

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"os"
	"strings"
)

// clientTLS is a flag that asks for TLS, and those of the same name that end in
// -ca, -cert and -key, each of which implies it.
type clientTLS struct {
	wanted        bool
	ca, cert, key string
}

// config returns nil if nothing asks for TLS.
func (c clientTLS) config(flag string) (*tls.Config, error) {
	if c == (clientTLS{}) {
		return nil, nil
	}
	config := new(tls.Config)
	if c.ca != "" {
		pem, err := os.ReadFile(c.ca)
		if err != nil {
			return nil, usagef("%s-ca: %w", flag, err)
		}
		config.RootCAs = x509.NewCertPool()
		found := config.RootCAs.AppendCertsFromPEM(pem)
		if !found {
			return nil, usagef("%s-ca: %s holds no PEM certificate", flag, c.ca)
		}
	}
	var err error
	config.Certificates, err = loadIdentity(flag, c.cert, c.key)
	return config, err
}

// loadIdentity reads the files of the flags that end in -cert and -key, if there are any.
func loadIdentity(flag, cert, key string) ([]tls.Certificate, error) {
	if strings.Contains(cert+key, "-----BEGIN") { // An error that named the file would show the key.
		return nil, usagef("%[1]s-cert and %[1]s-key take the names of files, not their contents", flag)
	}
	if cert == "" && key != "" {
		return nil, usagef("%[1]s-key needs %[1]s-cert", flag)
	}
	if cert == "" {
		return nil, nil
	}
	identity, err := tls.LoadX509KeyPair(cert, cmp.Or(key, cert))
	if err != nil {
		return nil, usagef("%s-cert %s: %w", flag, cert, err)
	}
	return []tls.Certificate{identity}, nil
}
