package routing

import (
	"slices"
	"sync/atomic"
)

// An entry is the result of one build. It has an error, or else the field of its key's kind.
//
// A build takes no notice of the servers' states: its table or resource has every replica
// as a candidate, and no servers. So a server that changes rebuilds nothing. A plan gets
// the table through [entry.under], which looks the servers up in the plan's own state.
type entry struct {
	err      error
	table    *table
	logical  *logicalTable
	resource *Resource

	// latest is the binding to the newest servers that any plan has asked for, or nil.
	latest atomic.Pointer[binding]
}

// A binding is an entry's table or resource, ready to route on one state's servers.
type binding struct {
	version  uint64    // The state's serversVersion.
	servers  []*server // By position in the entry's instances.
	table    *table
	resource *Resource
}

// instances returns, sorted, those that an entry has replicas on. The entry may be nil.
func (e *entry) instances() []string {
	switch {
	case e != nil && e.table != nil:
		return e.table.replicas.Instances
	case e != nil && e.resource != nil:
		return e.resource.states[0].replicas.Instances
	default:
		return nil
	}
}

// involves reports whether an entry, which may be nil, has a replica on an instance.
func (e *entry) involves(instance string) bool {
	_, found := slices.BinarySearch(e.instances(), instance)
	return found
}

// under returns the entry on a state's servers. It takes no lock.
//
// While no server changes, that is one comparison. The first plan after a change looks
// up the entry's servers, and only if one of those has changed does it pass over the candidates.
func (e *entry) under(s *state) *binding {
	latest := e.latest.Load()
	if latest != nil && latest.version == s.serversVersion {
		return latest
	}
	b := &binding{version: s.serversVersion, servers: s.serversOf(e.instances())}
	switch {
	case latest != nil && slices.Equal(latest.servers, b.servers):
		b.table = latest.table
		b.resource = latest.resource
	case e.table != nil:
		b.table = e.table.on(b.servers)
	case e.resource != nil:
		b.resource = e.resource.on(b.servers)
	}
	if latest == nil || latest.version < b.version {
		e.latest.CompareAndSwap(latest, b) // The loser's binding is as good as the winner's.
	}
	return b
}

// on returns a typed table with its servers, of which only those that take queries are candidates.
func (t *table) on(servers []*server) *table {
	stopped := make([]bool, len(servers))
	for i, server := range servers {
		stopped[i] = server.whyNoTableQueries != ""
	}
	bound := *t
	bound.servers = servers
	bound.replicas = t.replicas.Without(stopped, nil)
	bound.partitions = t.byPartition.locate(&bound)
	return &bound
}

// on is [table.on] for each state of a plain resource. A server that takes no queries
// may still take those for the partitions that it leads.
func (r *Resource) on(servers []*server) *Resource {
	stopped := make([]bool, len(servers))
	for i, server := range servers {
		stopped[i] = server.whyNoQueries != ""
	}
	bound := *r
	bound.states = make([]*table, len(r.states))
	for i, built := range r.states {
		t := *built
		t.resource = &bound
		t.servers = servers
		t.replicas = built.replicas.Without(stopped, func(id, server int32) bool {
			state := t.external.Replicas(r.names[id]).State(built.replicas.Instances[server])
			return r.whyNoQueries(servers[server], state) == ""
		})
		t.byNumber = t.replicas.Rows(r.byNumber)
		bound.states[i] = &t
	}
	return &bound
}
