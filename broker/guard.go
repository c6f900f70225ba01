package broker

import (
	"context"
	"net"
	"net/http"
	"strconv"
	"strings"

	"github.com/strand/strand/instanceconfig"
)

// userKey is the key of the authenticated user in a request's context.
type userKey struct{}

func userOf(r *http.Request) string {
	user, _ := r.Context().Value(userKey{}).(string)
	return user
}

// Protect returns a handler that admits the same requests as the broker's own, for
// what a program serves beside it, such as metrics.
func (b *Broker) Protect(next http.Handler) http.Handler {
	byName := b.hosts.Protect(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case b.authenticate != nil:
			user, err := b.authenticate(r)
			if err != nil {
				w.Header().Set("WWW-Authenticate", `Basic realm="strand", charset="UTF-8"`)
				http.Error(w, "the credentials are missing or wrong", http.StatusUnauthorized)
				return
			}
			// The host needs no check: a page that has rebound its name has no credentials.
			next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), userKey{}, user)))
		case b.open || arrivedOnLoopback(r):
			byName.ServeHTTP(w, r)
		default:
			http.Error(w, "this broker has no credentials, so it answers only on loopback", http.StatusForbidden)
		}
	})
}

// sameOrigin holds a GET to the rule for a POST. The standard rule takes a GET for
// harmless, but an image on any page could then run a query from its visitor's browser.
func sameOrigin(next http.HandlerFunc) http.HandlerFunc {
	protection := http.NewCrossOriginProtection()
	return func(w http.ResponseWriter, r *http.Request) {
		posted := *r
		posted.Method = http.MethodPost
		if err := protection.Check(&posted); err != nil {
			http.Error(w, err.Error(), http.StatusForbidden)
			return
		}
		next(w, r)
	}
}

// arrivedOnLoopback is also true of a request that came through a Unix socket, or
// that the program itself made.
func arrivedOnLoopback(r *http.Request) bool {
	local, overTCP := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return !overTCP || local.IP.IsLoopback()
}

// advertisedHost returns the host in an id of the form Broker_HOST_PORT, by which Pinot's
// clients and its controller call a member. It returns "" for any other id.
func advertisedHost(id string) string {
	config := instanceconfig.Parse(instanceconfig.New(id))
	host, isBroker := strings.CutPrefix(config.Host(), "Broker_")
	if _, err := strconv.Atoi(config.Port()); err != nil || !isBroker {
		return ""
	}
	return host
}
