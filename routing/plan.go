package routing

import (
	"math"
	"slices"
)

// A Plan says which servers to ask for which segments. It is a value: it holds
// no connection and needs no closing. Run it with [Scatter].
type Plan struct {
	Targets Targets `json:"targets"`
	Coverage

	// Descriptions answers [Request.DescribeOnly]. It has one for each cluster that holds
	// the table and may be asked, copies included. The primary's comes first.
	Descriptions []Description `json:"-"`
	// Federated reports that the request is put to at least one secondary, whether or
	// not that holds the table or can be reached.
	Federated bool `json:"-"`

	strict  bool
	members []*Member
}

// Revision returns the revision of a capability that all of the plan's servers
// have, so that a caller can choose between a new way and an old one. It is 0
// for a plan with no targets. Retries may go to other servers, so route again
// with that revision required, and [Request.CapableOnly], before relying on it.
func (p *Plan) Revision(capability string) int {
	if p.Targets.Len() == 0 {
		return 0
	}
	lowest := math.MaxInt
	for t := range p.Targets.All() {
		if t.origin == nil {
			return 0
		}
		for gate := range t.origin.gates {
			lowest = min(lowest, gate.Revision(t.Instance, capability))
		}
	}
	return lowest
}

// member returns a plain one for a cluster that was added by hand.
func (p *Plan) member(cluster string) *Member {
	if i := slices.IndexFunc(p.members, func(m *Member) bool { return m.Name == cluster }); i >= 0 {
		return p.members[i]
	}
	return &Member{Name: cluster}
}

// clusters returns the name of every cluster that the plan mentions.
func (p *Plan) clusters() []string {
	var names []string
	note := func(name string) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for _, s := range p.Clusters {
		note(s.Name)
	}
	for _, r := range p.Targets.runs {
		note(r.cluster)
	}
	for _, s := range p.Unavailable {
		note(s.Cluster)
	}
	for _, s := range p.Loading {
		note(s.Cluster)
	}
	for _, t := range p.Disabled {
		note(t.Cluster)
	}
	return names
}
