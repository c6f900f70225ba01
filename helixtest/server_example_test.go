package helixtest_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/strand/strand/helixtest"
)

func ExampleServer() {
	server, err := helixtest.StartServer() // in a test: helixtest.NewServer(t)
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()

	const tree = `{"path":"/demo/LIVEINSTANCES/a","ephemeral":true,"data":"{\"simpleFields\":{\"SESSION_ID\":\"1a\"}}"}`
	if err := server.Load(strings.NewReader(tree)); err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(server.Children("/demo/LIVEINSTANCES"))

	server.ExpireSession(server.Owner("/demo/LIVEINSTANCES/a"))
	fmt.Println(server.Children("/demo/LIVEINSTANCES"))
	// Output:
	// [a]
	// []
}
