package zkserver

import (
	"crypto/sha1"
	"encoding/base64"
	"net/netip"
	"slices"
	"strings"

	"github.com/strand/strand/internal/zk/zkwire"
)

// A caller is who a request runs as. Credentials belong to a connection, not to its session.
type caller struct {
	session int64
	addr    netip.Addr
	digests []string
	user    string // who has logged in by SASL, if anyone
}

// authenticate accepts any password, as ZooKeeper does: a wrong one is just another identity.
func (c *caller) authenticate(scheme string, credentials []byte) zkwire.Code {
	switch scheme {
	case "digest":
		user, _, _ := strings.Cut(string(credentials), ":")
		sum := sha1.Sum(credentials)
		id := user + ":" + base64.StdEncoding.EncodeToString(sum[:])
		if !slices.Contains(c.digests, id) {
			c.digests = append(c.digests, id)
		}
		return zkwire.OK
	case "ip":
		return zkwire.OK
	default:
		return zkwire.AuthFailed
	}
}

// may reports whether acl grants the caller any of perms.
func (c *caller) may(perms int32, acl []zkwire.ACL) bool {
	return slices.ContainsFunc(acl, func(a zkwire.ACL) bool { return a.Perms&perms != 0 && c.is(a) })
}

func (c *caller) is(a zkwire.ACL) bool {
	switch a.Scheme {
	case "digest":
		return slices.Contains(c.digests, a.ID)
	case "sasl":
		return c.user != "" && c.user == a.ID
	case "ip":
		return network(a.ID).Contains(c.addr)
	default:
		return a.Scheme == "world"
	}
}

// resolve returns the list to store for a requested one: without repeats, and with the scheme
// "auth" replaced by the caller's identities.
func (c *caller) resolve(requested []zkwire.ACL) (acl []zkwire.ACL, ok bool) {
	seen := map[zkwire.ACL]bool{}
	for _, a := range requested {
		switch {
		case seen[a]:
		case a.Scheme == "auth" && (c.user != "" || len(c.digests) > 0):
			if c.user != "" {
				acl = append(acl, zkwire.ACL{Perms: a.Perms, Scheme: "sasl", ID: c.user})
			}
			for _, id := range c.digests {
				acl = append(acl, zkwire.ACL{Perms: a.Perms, Scheme: "digest", ID: id})
			}
		case validIdentity(a):
			acl = append(acl, a)
		default:
			return nil, false
		}
		seen[a] = true
	}
	return acl, len(acl) > 0
}

func validIdentity(a zkwire.ACL) bool {
	switch a.Scheme {
	case "world":
		return a.ID == "anyone"
	case "digest":
		return strings.Count(strings.TrimRight(a.ID, ":"), ":") == 1
	case "sasl":
		return strings.Count(a.ID, "@") <= 1
	case "ip":
		return network(a.ID).IsValid()
	default:
		return false
	}
}

// network parses an address with an optional prefix length. The result is invalid if id is neither.
func network(id string) netip.Prefix {
	if addr, err := netip.ParseAddr(id); err == nil {
		return netip.PrefixFrom(addr, addr.BitLen())
	}
	prefix, _ := netip.ParsePrefix(id)
	return prefix
}

// visible returns acl as the caller is shown it: only an administrator sees password hashes.
func (c *caller) visible(acl []zkwire.ACL) []zkwire.ACL {
	if c.may(zkwire.PermAdmin, acl) {
		return acl
	}
	masked := slices.Clone(acl)
	for i, a := range masked {
		if a.Scheme == "digest" {
			user, _, _ := strings.Cut(a.ID, ":")
			masked[i].ID = user + ":x"
		}
	}
	return masked
}
