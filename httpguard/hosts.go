package httpguard

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// AnyHost among [Hosts] turns the check off.
const AnyHost = "*"

// Hosts are the names by which a server may be called, beside "localhost" and IP addresses.
// Letter case, a port and a dot at the end do not count.
//
// The check stops DNS rebinding. A web page can point its own name at a private address, and
// its scripts may then read the replies, but the browser still sends that name. No page can
// do that with an IP address, which is what Kubernetes' probes send, and Prometheus for the
// pods that it discovers.
type Hosts []string

// Check returns an error for a name that no request could have, such as a URL.
func (h Hosts) Check() error {
	for _, name := range h {
		if name != AnyHost && strings.ContainsAny(name, "/*,@ \t") {
			return fmt.Errorf("the host %.100q is not one name such as a.example.com, or %q for any", name, AnyHost)
		}
	}
	return nil
}

// Protect answers a request for any other host with status 403.
func (h Hosts) Protect(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !h.allow(r) {
			refuse(w, r, http.StatusForbidden,
				"this server does not go by the name %.100q in the Host header: use its IP address, "+
					"or allow the name with --allow-host or WithHosts", bareHost(r.Host))
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (h Hosts) allow(r *http.Request) bool {
	host := bareHost(r.Host)
	if _, err := netip.ParseAddr(host); err == nil {
		return true
	}
	switch host {
	case "localhost", "": // Health checks in HTTP/1.0 name no host. A browser always does.
		return true
	case "example.com": // It is that of httptest.NewRequest, which comes over no connection.
		if r.Context().Value(http.LocalAddrContextKey) == nil {
			return true
		}
	}
	return slices.ContainsFunc(h, func(name string) bool { return name == AnyHost || bareHost(name) == host })
}

// bareHost returns a name in lower case, without its port and the dot that may end it.
func bareHost(address string) string {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		host = strings.Trim(address, "[]")
	}
	return strings.ToLower(strings.TrimSuffix(host, "."))
}
