package helix_test

import (
	"crypto/tls"
	"crypto/x509"
	"log"
	"os"

	"github.com/strand/strand/helix"
)

// Mutual TLS and a password, with znodes that only their creator's identities may use.
func ExampleWithTLS() {
	cert, err := tls.LoadX509KeyPair("client.pem", "client.key")
	if err != nil {
		log.Fatal(err)
	}
	authority, err := os.ReadFile("ca.pem")
	if err != nil {
		log.Fatal(err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(authority) {
		log.Fatal("ca.pem has no certificate")
	}
	password := os.Getenv("ZOOKEEPER_PASSWORD")

	client, err := helix.NewClient("zk1:2281,zk2:2281/prod",
		helix.WithTLS(&tls.Config{RootCAs: roots, Certificates: []tls.Certificate{cert}}),
		helix.WithDigest("strand", password),
		helix.WithACL(helix.ACL{Scheme: "auth", Allow: helix.PermAll}))
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
}
