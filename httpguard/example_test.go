package httpguard_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/strand/strand/httpguard"
)

func Example() {
	report := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "a costly report") })
	mux := http.NewServeMux()
	mux.Handle("GET /report", httpguard.NewQueue(2).Protect(report))
	hosts := httpguard.Hosts{"reports.test"}
	server := httpguard.NewServer(httpguard.Limits{}.Protect(hosts.Protect(mux)))

	for _, host := range []string{"reports.test", "other.test"} {
		reply := httptest.NewRecorder()
		server.Handler.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "http://"+host+"/report", nil))
		fmt.Println(host, reply.Code)
	}
	// Output:
	// reports.test 200
	// other.test 403
}
