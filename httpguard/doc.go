// Package httpguard has the limits of Strand's HTTP servers, for a program's own too.
//
//	hosts := httpguard.Hosts{"status.example.com"}
//	mux.Handle("GET /metrics", httpguard.NewQueue(2).Protect(metrics))
//	server := httpguard.NewServer(httpguard.Limits{}.Protect(hosts.Protect(mux)))
//
// [Hosts] keeps web pages out, [Limits] bounds one request, and a [Queue] bounds the work
// of all. Each refuses with one line of text that names the cause. The status page and the
// broker guard themselves, but only a server can bound the wait for a request's header:
// see [NewServer].
package httpguard
