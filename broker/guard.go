package broker

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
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
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case b.open:
		case b.authenticate != nil:
			user, err := b.authenticate(r)
			if err != nil {
				w.Header().Set("WWW-Authenticate", `Basic realm="strand", charset="UTF-8"`)
				http.Error(w, "the credentials are missing or wrong", http.StatusUnauthorized)
				return
			}
			r = r.WithContext(context.WithValue(r.Context(), userKey{}, user))
		case !arrivedOnLoopback(r):
			http.Error(w, "this broker has no credentials, so it answers only on loopback", http.StatusForbidden)
			return
		case !b.knowsHost(r.Host):
			http.Error(w, "this broker does not go by the name in the Host header", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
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

// knowsHost stops DNS rebinding. A web page can point its own name at loopback, and
// its scripts may then read the replies, but the browser still sends that name.
func (b *Broker) knowsHost(header string) bool {
	host := bareHost(header)
	if address, err := netip.ParseAddr(host); err == nil && address.IsLoopback() {
		return true
	}
	isHost := func(name string) bool { return strings.EqualFold(bareHost(name), host) }
	return isHost("localhost") || slices.ContainsFunc(b.hosts, isHost)
}

// bareHost drops a port, and the dot that may end a name.
func bareHost(address string) string {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		host = strings.Trim(address, "[]")
	}
	return strings.TrimSuffix(host, ".")
}
