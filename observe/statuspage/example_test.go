package statuspage_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/observe/statuspage"
	"github.com/strand/strand/spectator"
)

func Example() {
	ctx := context.Background()
	cluster, err := helixtest.StartCluster(ctx)
	if err != nil {
		log.Panic(err)
	}
	defer cluster.Close()

	s := spectator.New(cluster.Helix()) // A broker has one already: router.Spectator().
	page, err := statuspage.New(s)
	if err != nil {
		log.Panic(err)
	}
	if err := page.Start(ctx); err != nil {
		log.Panic(err)
	}
	defer page.Close()
	mux := http.NewServeMux()
	mux.Handle("GET /debug/strand", page)

	reply := httptest.NewRecorder()
	mux.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/debug/strand", nil))
	fmt.Println(reply.Code, strings.Contains(reply.Body.String(), "Nothing is wrong."))
	// Output: 200 true
}
