package statuspage

import (
	"context"
	"time"

	"github.com/strand/strand/federation"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/spectator"
)

// A cluster is one of those on the page.
type cluster struct {
	name string
	// Remote is what the federation says of a secondary, and zero for the primary.
	remote federation.Cluster
	// Examiner is nil for a secondary that the federation has yet to read.
	examiner *examiner
}

func (c *cluster) address() string {
	if r := c.remote.Remote; r.Connect != "" {
		return r.Cluster + "@" + r.Connect
	}
	return ""
}

func (c *cluster) role() string {
	if c.remote.Name == "" {
		return "primary"
	}
	role := "secondary"
	if original := c.remote.Remote.CopyOf; original != "" {
		role = "copy of " + original
	}
	if c.remote.Remote.Required {
		role += ", required"
	}
	if c.remote.Stored {
		role += ", stored"
	}
	return role
}

// reconcileEvery is how often the page asks the federation for its secondaries.
const reconcileEvery = 500 * time.Millisecond

// followSecondaries runs whether or not anyone looks, to let go of those removed.
func (p *Page) followSecondaries(ctx context.Context) {
	for concur.Sleep(ctx, reconcileEvery) == nil {
		p.reconcile()
	}
}

// reconcile keeps one examiner for each of the secondaries' spectators.
func (p *Page) reconcile() {
	before := *p.clusters.Load()
	running := map[*spectator.Spectator]*examiner{}
	for _, c := range before[1:] {
		if c.examiner != nil {
			running[c.remote.Spectator] = c.examiner
		}
	}
	after := []*cluster{before[0]}
	kept := map[*examiner]bool{}
	for _, remote := range p.federation.Clusters() {
		if remote.Primary {
			continue
		}
		e := running[remote.Spectator]
		if e == nil && remote.Spectator != nil {
			e = newExaminer(remote.Spectator, p.gate)
			e.launch(p.life)
			running[remote.Spectator] = e
		}
		kept[e] = true
		after = append(after, &cluster{name: remote.Name, remote: remote, examiner: e})
	}
	p.clusters.Store(&after)
	for _, e := range running {
		if !kept[e] {
			e.stop()
		}
	}
}
