package federation

import (
	"cmp"
	"context"
	"slices"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

// A Cluster describes one cluster of a federation at one moment. Its JSON form is
// that of its status alone.
type Cluster struct {
	routing.ClusterStatus
	Primary bool
	// Remote is a secondary's settings. That of a malformed entry has no address.
	Remote Remote
	// Stored says that the settings come from the primary's record.
	Stored bool

	// The rest is nil until the cluster has been read.

	// Tables has the sorted names of its typed and logical tables.
	Tables []string
	// Capabilities is what its gate reads.
	Capabilities *capability.Reading
	// Spectator shares the router's watches. Use it briefly: it stops following
	// the cluster once the secondary is removed.
	Spectator *spectator.Spectator
}

// Clusters returns the primary, and then the secondaries by alias, without those
// of [Router.Attach]. It does not wait, and returns nil before Start.
func (r *Router) Clusters() []Cluster {
	ro := r.sharedRoster()
	if ro == nil {
		return nil
	}
	s := r.newSurvey(ro, nil)
	clusters := make([]Cluster, len(s.parts))
	for i := range s.parts {
		p := &s.parts[i]
		c := Cluster{ClusterStatus: p.reported(), Primary: p.primary, Remote: p.Remote, Stored: p.stored}
		if p.hasView() {
			c.Tables = p.view.Tables()
			c.Capabilities = p.view.Capabilities()
			c.Spectator = r.routerOf(p.cluster).Spectator()
		}
		clusters[i] = c
	}
	slices.SortFunc(clusters, func(a, b Cluster) int {
		return cmp.Or(trueFirst(a.Primary, b.Primary), cmp.Compare(a.Name, b.Name))
	})
	return clusters
}

// Differences returns all that the clusters which can be asked for a table disagree
// on, sorted by column and cluster. It waits for them as [Router.Route] does.
func (r *Router) Differences(ctx context.Context, table string) ([]Difference, error) {
	s, err := r.prepare(ctx, routing.Request{Table: table})
	if err != nil {
		return nil, federateError(table, err)
	}
	mayHold := func(p part) bool { return p.fault != nil || p.tables[0].held() }
	if !slices.ContainsFunc(s.parts, mayHold) {
		return nil, federateError(table, routing.ErrNoTable)
	}
	c := s.compare(0)
	differences := slices.Concat(c.all, c.byColumn[routing.TimeColumn])
	slices.SortFunc(differences, func(a, b Difference) int {
		return cmp.Or(
			cmp.Compare(a.Column, b.Column),
			cmp.Compare(a.Cluster, b.Cluster),
			cmp.Compare(a.Detail, b.Detail),
		)
	})
	return slices.Compact(differences), nil
}
