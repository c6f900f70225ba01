package health_test

import (
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/observe/health"
	"github.com/strand/strand/participant"
)

func Example() {
	cache := health.Check{Name: "cache", Err: func() error { return errors.New("warming up") }}
	mux := http.NewServeMux()
	mux.Handle("GET /livez", health.Live(cache))
	mux.Handle("GET /readyz", health.Ready(cache))

	for _, path := range []string{"/livez", "/readyz"} {
		reply := httptest.NewRecorder()
		mux.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, path, nil))
		fmt.Print(path, " ", reply.Code, " ", reply.Body)
	}
	// Output:
	// /livez 200 cache: ok
	// /readyz 503 cache: "warming up"
}

func ExampleParticipant() {
	client, err := helix.NewClient("127.0.0.1:2181")
	if err != nil {
		log.Panic(err)
	}
	defer client.Close()
	p, err := participant.New(client.Cluster("east"), "a_7001") // It has not been started.
	if err != nil {
		log.Panic(err)
	}
	defer p.Close()

	checks := []health.Check{health.Participant(p)}
	mux := http.NewServeMux()
	mux.Handle("GET /livez", health.Live(checks...))
	mux.Handle("GET /readyz", health.Ready(checks...))

	for _, path := range []string{"/livez", "/readyz"} {
		reply := httptest.NewRecorder()
		mux.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, path, nil))
		fmt.Println(path, reply.Code)
	}
	// Output:
	// /livez 200
	// /readyz 503
}
