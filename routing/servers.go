package routing

import (
	"errors"
	"iter"
	"maps"
	"slices"
	"strconv"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing/internal/health"
	"github.com/strand/strand/routing/internal/replicas"
	"github.com/strand/strand/spectator"
)

// A server is all that a plan needs of an instance. It is comparable, so
// a config edit that leaves it equal costs plans nothing. Whether the instance is
// live is no part of it: as in Pinot, the external view tells where replicas serve.
type server struct {
	Server
	// whyNoQueries is empty if the instance takes queries.
	whyNoQueries string
	// whyNoLeaderQueries is the same for the partitions of plain resources that it
	// leads. It is empty if whyNoQueries is.
	whyNoLeaderQueries string
	// whyNoTableQueries is the same for Pinot's tables, which also need an instance
	// that is one of Pinot's servers and has a port. It is set if whyNoQueries is.
	whyNoTableQueries string

	health *health.Server
}

// unconfigured stands for every instance that has no config.
var unconfigured = &server{
	whyNoQueries:       rules.WhyNoQueries(nil, nil),
	whyNoLeaderQueries: rules.WhyNoLeaderQueries(nil),
	whyNoTableQueries:  rules.WhyNoQueries(nil, nil),
}

// readServer leaves the server's health unset.
func readServer(snap *spectator.Snapshot, id string) (s server, configured bool) {
	s.Cluster = snap.Cluster()
	s.Instance = id
	config, err := snap.InstanceConfigs().Get(id)
	if err != nil {
		s.whyNoQueries = err.Error()
		s.whyNoLeaderQueries = err.Error()
		s.whyNoTableQueries = err.Error()
		return s, !errors.Is(err, helix.ErrNotFound)
	}
	live, _ := snap.LiveInstances().Get(id) // Nil unless it is live.
	s.whyNoQueries = rules.WhyNoQueries(config, live)
	s.whyNoLeaderQueries = rules.WhyNoLeaderQueries(config)

	record := config.Record()
	record.ID = id
	s.Pool = poolOf(record)
	address, err := pinot.ParseAddress(record)
	switch {
	case err != nil:
		s.whyNoTableQueries = err.Error()
		address.Host = config.Host()
	case capability.PinotType(id) != capability.Server:
		s.whyNoTableQueries = "it is not a server"
	default:
		s.whyNoTableQueries = s.whyNoQueries
	}
	s.setAddress(address)
	return s, true
}

func (s *Server) setAddress(address pinot.Address) {
	s.Host = address.Host
	s.Port = address.Port
	s.TLSPort = address.TLSPort
	s.GRPCPort = address.GRPCPort
	s.QueryPort = address.QueryPort
	s.MailboxPort = address.MailboxPort
	s.AdminPort = address.AdminPort
	s.AdminTLSPort = address.AdminTLSPort
}

// poolsField is Pinot's map, in an instance config, from each tag to a pool.
const poolsField = "pool"

// poolOf returns -1 unless all of an instance's tags are in one pool.
func poolOf(config *helix.Record) int {
	pools := slices.Compact(slices.Collect(maps.Values(config.Maps[poolsField])))
	if len(pools) != 1 {
		return -1
	}
	pool, err := strconv.Atoi(pools[0])
	if err != nil {
		return -1
	}
	return pool
}

// Servers is an immutable list of servers, sorted by instance.
type Servers struct {
	table      *table
	candidates []replicas.Candidate
}

// Len returns the number of servers.
func (s Servers) Len() int { return len(s.candidates) }

// At returns server i.
func (s Servers) At(i int) Server { return s.table.servers[s.candidates[i].Server()].Server }

// records returns all that the router knows of each server.
func (s Servers) records() []*server {
	records := make([]*server, len(s.candidates))
	for i, c := range s.candidates {
		records[i] = s.table.servers[c.Server()]
	}
	return records
}

// All yields the servers.
func (s Servers) All() iter.Seq[Server] {
	return func(yield func(Server) bool) {
		for i := range s.candidates {
			if !yield(s.At(i)) {
				return
			}
		}
	}
}
