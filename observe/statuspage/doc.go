// Package statuspage serves a read-only page about a cluster or a federation: what
// is wrong, where each replica is, how far an upgrade has come, and where a query
// would go.
//
//	page, err := statuspage.New(s)
//	err = page.Start(ctx)
//	defer page.Close()
//	mux.Handle("GET /debug/strand", page)
//
// The page ignores the request's path and links only by query, so it works at any
// address and behind any proxy. It has no login of its own: whoever can reach it
// can read every name in the cluster. It answers under "localhost", IP addresses and
// the names of [WithHosts], and refuses a request with a body or a URL of over 4 KiB.
//
// # Cost
//
// A started page keeps the cluster's ideal states, external views, current states
// and messages watched, on the spectator that it is given. It computes nothing
// while nobody looks, and all who look share one examination of each cluster.
//
// Each view is worked out for two requests at a time. A request that has waited a second
// for its turn gets status 503 with Retry-After, and an open page then says so and tries again.
//
// # Faults
//
// While ZooKeeper is away the page shows the last view, and its age. While the
// page's own server is away, an open page says so and keeps trying.
package statuspage
