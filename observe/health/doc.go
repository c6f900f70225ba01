// Package health has liveness and readiness handlers, for Kubernetes and its like.
//
//	parts := []health.Check{health.Participant(p), health.Router(r)}
//	mux.Handle("GET /livez", health.Live(parts...))
//	mux.Handle("GET /readyz", health.Ready(parts...))
//
// Each answers with status 200 or 503, and a line for each check. Checks do no I/O.
//
// # When ZooKeeper is away
//
// Liveness never fails for that, nor for an expired session: a restart would mend
// neither, and would cost the process its replicas. Readiness holds too, for as
// long as the participant's session may live and a router has its last view, so
// that an outage of ZooKeeper does not empty every load balancer at once.
package health
