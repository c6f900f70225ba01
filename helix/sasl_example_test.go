package helix_test

import (
	"log"
	"os"

	"github.com/strand/strand/helix"
)

// A login by DIGEST-MD5, with znodes that only this user and the user "ops" may use.
func ExampleWithSASL() {
	client, err := helix.NewClient("zk1:2181,zk2:2181/prod",
		helix.WithSASL(helix.DigestMD5("orders", os.Getenv("ZOOKEEPER_PASSWORD"))),
		helix.WithACL(
			helix.ACL{Scheme: "auth", Allow: helix.PermAll},
			helix.ACL{Scheme: "sasl", ID: "ops", Allow: helix.PermAll}))
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
}
