package pinot

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/strand/strand/helix"
)

// An Address is where a server listens. A port that it lacks is 0.
type Address struct {
	Host string
	// Port takes single-stage queries, as do TLSPort and GRPCPort.
	Port, TLSPort, GRPCPort int
	AdminPort, AdminTLSPort int
	// QueryPort and MailboxPort serve the multi-stage engine.
	QueryPort, MailboxPort int
}

const serverPrefix = "Server_"

func (a *Address) optionalPorts() map[string]*int {
	return map[string]*int{
		"nettyTlsPort": &a.TLSPort, "grpcPort": &a.GRPCPort,
		"adminPort": &a.AdminPort, "adminHttpsPort": &a.AdminTLSPort,
		"queryServerPort": &a.QueryPort, "queryMailboxPort": &a.MailboxPort,
	}
}

// ParseAddress reads a server's address from its instance config. A missing
// host or port comes from an id such as "Server_a_8098". A server whose Port
// does not parse cannot be routed to, which is an error.
func ParseAddress(r *helix.Record) (Address, error) {
	host, rest, _ := strings.Cut(strings.TrimPrefix(r.ID, serverPrefix), "_")
	port, _, _ := strings.Cut(rest, "_")
	if stored := r.Simple["HELIX_HOST"]; stored != "" {
		host = strings.TrimPrefix(stored, serverPrefix) // As auto-join leaves it.
	}
	if stored := r.Simple["HELIX_PORT"]; stored != "" {
		port = stored
	}
	n, err := strconv.ParseUint(port, 10, 16)
	if err != nil {
		return Address{}, badField("HELIX_PORT", fmt.Errorf("%q is not a port", port))
	}
	a := Address{Host: host, Port: int(n)}
	for field, port := range a.optionalPorts() {
		if n := r.Int(field, 0); n > 0 && n < 1<<16 {
			*port = int(n)
		}
	}
	return a, nil
}

// Apply writes the address into an instance config. It serves as an
// instanceconfig.Edit.
func (a Address) Apply(r *helix.Record) error {
	if a.Host == "" || a.Port <= 0 || a.Port >= 1<<16 {
		return fmt.Errorf("%w: address %q with port %d", helix.ErrInvalid, a.Host, a.Port)
	}
	r.Simple["HELIX_HOST"], r.Simple["HELIX_PORT"] = a.Host, strconv.Itoa(a.Port)
	for field, port := range a.optionalPorts() {
		if *port < 0 || *port >= 1<<16 {
			return fmt.Errorf("%w: %s %d", helix.ErrInvalid, field, *port)
		}
		updateInt(r, field, max(r.Int(field, 0), 0), int64(*port))
	}
	return nil
}
