package kerberos

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jcmturner/gokrb5/v8/iana/nametype"
	"github.com/jcmturner/gokrb5/v8/types"
)

// A principal is a Kerberos name. The parts of its name are joined by slashes.
type principal struct {
	name, realm string
}

// parsePrincipal reads NAME or NAME@REALM.
func parsePrincipal(text string) (principal, error) {
	name, realm, hasRealm := strings.Cut(strings.TrimSpace(text), "@")
	badRealm := hasRealm && realm == "" || strings.Contains(realm, "@")
	if badRealm || slices.Contains(strings.Split(name, "/"), "") {
		return principal{}, fmt.Errorf("%q is no principal: want NAME, NAME/HOST, or either with @REALM", text)
	}
	return principal{name, realm}, nil
}

func principalOf(parts []string, realm string) principal {
	return principal{strings.Join(parts, "/"), realm}
}

// ticketGranter is the server in the tickets that one realm issues for use at the KDC of another, or its own.
func ticketGranter(target, issuer string) principal {
	return principal{"krbtgt/" + target, issuer}
}

// grantsIn returns the realm whose KDC takes tickets for p, if p is a ticket granter.
func (p principal) grantsIn() (string, bool) {
	return strings.CutPrefix(p.name, "krbtgt/")
}

func (p principal) String() string {
	if p.realm == "" {
		return p.name
	}
	return p.name + "@" + p.realm
}

func (p principal) asClient() types.PrincipalName {
	return types.NewPrincipalName(nametype.KRB_NT_PRINCIPAL, p.name)
}

// asServer marks a host's service as such, since a KDC refers only those to other realms.
func (p principal) asServer() types.PrincipalName {
	if _, ok := p.grantsIn(); ok {
		return types.NewPrincipalName(nametype.KRB_NT_SRV_INST, p.name)
	}
	return types.NewPrincipalName(nametype.KRB_NT_SRV_HST, p.name)
}
