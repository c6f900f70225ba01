package kerberos_test

import (
	"context"
	"fmt"
	"log"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/kerberos"
)

// A service logs in with its keytab. This needs a KDC, so it is compiled and not run.
func Example() {
	login, err := kerberos.FromKeytab("/etc/orders/orders.keytab", "orders@EXAMPLE.COM")
	if err != nil {
		log.Fatal(err)
	}
	client, err := helix.NewClient("zk1.example.com:2181,zk2.example.com:2181", helix.WithSASL(login))
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	if err := client.Start(context.Background()); err != nil {
		log.Fatal(err)
	}
}

// A cache that only the C library can read is refused at once.
func ExampleFromCache() {
	_, err := kerberos.FromCache("KEYRING:persistent:1000", kerberos.WithConfig("testdata/krb5.conf"))
	fmt.Println(err)
	// Output:
	// kerberos: ticket cache KEYRING:persistent:1000 is not a file: set KRB5CCNAME to FILE:PATH, and run kinit
}
