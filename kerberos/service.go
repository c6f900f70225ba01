package kerberos

import (
	"cmp"
	"context"
	"iter"
	"net"
	"net/netip"
	"strings"
)

// A resolver is the part of [net.Resolver] that Kerberos needs.
type resolver interface {
	LookupCNAME(ctx context.Context, host string) (string, error)
	LookupHost(ctx context.Context, host string) ([]string, error)
	LookupAddr(ctx context.Context, addr string) ([]string, error)
	LookupSRV(ctx context.Context, service, proto, name string) (string, []*net.SRV, error)
}

// normalHost spells a host as principals do.
func normalHost(host string) string {
	return strings.ToLower(strings.TrimSuffix(host, "."))
}

// serverPrincipal returns the principal of a host's server, for a service that [parsePrincipal] accepts.
func serverPrincipal(service, host string, conf config, clientRealm string) principal {
	server, _ := parsePrincipal(service)
	_, ownHost, whole := strings.Cut(server.name, "/")
	if whole {
		host = normalHost(ownHost)
	} else {
		server.name += "/" + host
	}
	server.realm = cmp.Or(server.realm, conf.realmOf(host), clientRealm)
	return server
}

// hostNames yields the names that a host's principal may have, and may repeat
// one. The name as given is first, so DNS is neither asked nor trusted unless
// the KDC lacks that one. A lookup that fails yields nothing.
func hostNames(ctx context.Context, r resolver, host string, conf config) iter.Seq[string] {
	return func(yield func(string) bool) {
		if !yield(host) || !conf.enabled("dns_canonicalize_hostname") {
			return
		}
		if _, err := netip.ParseAddr(host); err != nil {
			canonical, err := r.LookupCNAME(ctx, host)
			if err == nil && !yield(normalHost(canonical)) {
				return
			}
		}
		if !conf.enabled("rdns") {
			return
		}
		addresses, _ := r.LookupHost(ctx, host)
		if len(addresses) != 1 {
			return // The connection may be to any of them.
		}
		names, _ := r.LookupAddr(ctx, addresses[0])
		for _, name := range names {
			if !yield(normalHost(name)) {
				return
			}
		}
	}
}
