package routing

import (
	"cmp"
	"net"
	"strconv"
)

// A Server is one instance of one cluster, and how to reach it. A port that it
// does not advertise is 0.
type Server struct {
	Cluster  string `json:"cluster"`
	Instance string `json:"instance"`
	Host     string `json:"host"`
	Port     int    `json:"port"`

	TLSPort      int `json:"tlsPort,omitzero"`
	GRPCPort     int `json:"grpcPort,omitzero"`
	QueryPort    int `json:"queryPort,omitzero"`   // Of the multi-stage engine.
	MailboxPort  int `json:"mailboxPort,omitzero"` // Of the same.
	AdminPort    int `json:"adminPort,omitzero"`
	AdminTLSPort int `json:"adminTlsPort,omitzero"`
	Pool         int `json:"pool"` // -1 unless it is in exactly one.
}

// Address returns the host and port in the form that [net.Dial] takes.
func (s Server) Address() string { return net.JoinHostPort(s.Host, strconv.Itoa(s.Port)) }

// A Target is what one server is to be asked about one typed table. Its JSON form
// can go straight into a request.
type Target struct {
	Server
	Table string `json:"table"`
	// Segments must be answered for.
	Segments Segments `json:"segments"`
	// Optional segments are new, and the server may not have loaded them yet.
	Optional Segments `json:"optional"`
	// TimeBound must be added to the query's filter. It is nil unless both halves
	// of a hybrid table are routed. Targets share it: do not change it.
	TimeBound *TimeBound `json:"timeBound,omitzero"`

	origin *scan // Nil in a target made by hand.
}

func compareTargets(a, b Target) int {
	return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Instance, b.Instance), cmp.Compare(a.Table, b.Table))
}

// A TimeBound keeps the two halves of a hybrid table from both counting a row.
type TimeBound struct {
	Column string `json:"column"`
	Op     string `json:"op"`    // "<=" for the offline half, ">" for the realtime half.
	Value  string `json:"value"` // In the column's format.
}
