package pinot

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules/field"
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

const (
	serverPrefix = "Server_"
	brokerPrefix = "Broker_"
)

// optionalPorts returns the ports that a server may lack, by Pinot's name for their fields.
func (a *Address) optionalPorts() map[string]*int {
	return map[string]*int{
		"nettyTlsPort":     &a.TLSPort,
		"grpcPort":         &a.GRPCPort,
		"adminPort":        &a.AdminPort,
		"adminHttpsPort":   &a.AdminTLSPort,
		"queryServerPort":  &a.QueryPort,
		"queryMailboxPort": &a.MailboxPort,
	}
}

func isPort(n int64) bool { return n > 0 && n <= math.MaxUint16 }

// ParseAddress reads a server's address from its instance config. A missing
// host or port comes from an id such as "Server_a_8098". A server whose Port
// does not parse cannot be routed to, which is an error.
func ParseAddress(r *helix.Record) (Address, error) {
	a, err := parseHostAndPort(r, serverPrefix)
	if err != nil {
		return a, err
	}
	for name, port := range a.optionalPorts() {
		*port = optionalPort(r, name)
	}
	return a, nil
}

// ParseBrokerAddress is [ParseAddress] for a broker, whose Port takes HTTP and
// whose TLSPort takes HTTPS. It reads no other port.
func ParseBrokerAddress(r *helix.Record) (Address, error) {
	a, err := parseHostAndPort(r, brokerPrefix)
	if err != nil {
		return a, err
	}
	a.TLSPort = optionalPort(r, "PINOT_TLS_PORT")
	return a, nil
}

func optionalPort(r *helix.Record, name string) int {
	if n := r.Int(name, 0); isPort(n) {
		return int(n)
	}
	return 0
}

func parseHostAndPort(r *helix.Record, prefix string) (Address, error) {
	host, rest, _ := strings.Cut(strings.TrimPrefix(r.ID, prefix), "_")
	port, _, _ := strings.Cut(rest, "_")
	if stored := r.Simple[field.Host]; stored != "" {
		host = strings.TrimPrefix(stored, prefix) // As auto-join leaves it.
	}
	if stored := r.Simple[field.Port]; stored != "" {
		port = stored
	}
	n, err := strconv.ParseUint(port, 10, 16)
	if err != nil {
		return Address{}, badField(field.Port, fmt.Errorf("%q is not a port", port))
	}
	return Address{Host: host, Port: int(n)}, nil
}

// Apply writes the address into an instance config. It serves as an
// instanceconfig.Edit.
func (a Address) Apply(r *helix.Record) error {
	if a.Host == "" || !isPort(int64(a.Port)) {
		return fmt.Errorf("%w: address %q with port %d", helix.ErrInvalid, a.Host, a.Port)
	}
	r.Simple[field.Host] = a.Host
	r.Simple[field.Port] = strconv.Itoa(a.Port)
	for name, port := range a.optionalPorts() {
		n := int64(*port)
		if n != 0 && !isPort(n) {
			return fmt.Errorf("%w: %s %d", helix.ErrInvalid, name, n)
		}
		stored := max(r.Int(name, 0), 0) // Pinot stores -1 for none.
		updateInt(r, name, stored, n)
	}
	return nil
}
