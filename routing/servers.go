package routing

import (
	"errors"
	"iter"
	"maps"
	"slices"
	"strconv"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing/internal/health"
	"github.com/strand/strand/routing/internal/replicas"
	"github.com/strand/strand/spectator"
)

// A server is all that routing reads of an instance. It is comparable, so a
// config edit that leaves it equal rebuilds nothing.
type server struct {
	Server
	// Why it takes no requests at all, and why it takes none for Pinot's tables.
	unfit, unfitForTables string

	health *health.Server
}

var unconfigured = &server{unfit: "it has no instance config", unfitForTables: "it has no instance config"}

// readServer returns false for an instance with no config. Like Pinot, it takes
// no notice of whether the instance is live: the external view tells that.
func readServer(snap *spectator.Snapshot, id string) (server, bool) {
	s := server{Server: Server{Cluster: snap.Cluster(), Instance: id}}
	config, err := snap.InstanceConfigs().Get(id)
	if err != nil {
		s.unfit, s.unfitForTables = err.Error(), err.Error()
		return s, !errors.Is(err, helix.ErrNotFound)
	}
	record := config.Record()
	record.ID = id
	live, _ := snap.LiveInstances().Get(id) // Nil unless it is live.
	switch {
	case !record.Bool("HELIX_ENABLED", true):
		s.unfit = "it is disabled"
	case record.Bool("queriesDisabled", false):
		s.unfit = "its queries are disabled"
	case config.NotServing(live):
		s.unfit = "it is starting or shutting down"
	}

	s.unfitForTables, s.Pool = s.unfit, poolOf(record)
	if capability.PinotType(id) != capability.Server {
		s.unfitForTables = "it is not a server"
	}
	address, err := pinot.ParseAddress(record)
	if err != nil {
		s.unfitForTables, address.Host = err.Error(), config.Host()
	}
	s.Host, s.Port, s.TLSPort, s.GRPCPort = address.Host, address.Port, address.TLSPort, address.GRPCPort
	s.QueryPort, s.MailboxPort = address.QueryPort, address.MailboxPort
	s.AdminPort, s.AdminTLSPort = address.AdminPort, address.AdminTLSPort
	return s, true
}

func poolOf(config *helix.Record) int {
	if pools := slices.Compact(slices.Collect(maps.Values(config.Maps["pool"]))); len(pools) == 1 {
		if pool, err := strconv.Atoi(pools[0]); err == nil {
			return pool
		}
	}
	return -1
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
