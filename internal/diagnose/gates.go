package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/strand/strand/capability"
)

// A Gate is the rollout of one capability over the instances of one type.
type Gate struct {
	Name string          `json:"name"`
	Type capability.Type `json:"type"`
	// Minimum is the revision in effect. Target is the highest that an instance
	// has, and at least 1.
	Minimum int `json:"minimum"`
	Target  int `json:"target"`
	// Ready counts the members that have the target.
	Ready   int                 `json:"ready"`
	Total   int                 `json:"total"`
	Members []capability.Member `json:"-"`
	// Blockers keep the minimum below the target. Holds are among them.
	Blockers []capability.Member `json:"-"`
}

// Gates returns the capabilities that some instance advertises, over all the
// clusters read, sorted by name and type.
func Gates(readings ...*capability.Reading) []Gate {
	var types []capability.Type
	for _, reading := range readings {
		types = append(types, reading.Types()...)
	}
	gates := []Gate{}
	for _, kind := range union(types) {
		var names []string
		for _, reading := range readings {
			names = append(names, reading.Names(kind)...)
		}
		for _, name := range union(names) {
			gates = append(gates, gateOf(readings, kind, name))
		}
	}
	slices.SortStableFunc(gates, func(a, b Gate) int { return cmp.Compare(a.Name, b.Name) })
	return gates
}

func gateOf(readings capability.Readings, kind capability.Type, name string) Gate {
	g := Gate{Name: name, Type: kind, Minimum: readings.Minimum(kind, name), Target: 1}
	for _, reading := range readings {
		g.Members = append(g.Members, reading.Members(kind, name)...)
	}
	g.Total = len(g.Members)
	for _, m := range g.Members {
		g.Target = max(g.Target, m.Revision)
	}
	for _, m := range g.Members {
		if m.Revision == g.Target {
			g.Ready++
		}
	}
	g.Blockers = readings.Blockers(capability.Capability{Name: name, Type: kind, Revision: g.Target})
	return g
}

func (r *Report) examineGates(reading *capability.Reading) {
	r.Gates = Gates(reading)
	for _, g := range r.Gates {
		var blockers Cases
		for _, m := range g.Blockers {
			if m.Instance != "" {
				blockers.note(fmt.Sprintf("%s (%s)", m.Instance, m.Why()))
			}
		}
		if blockers.Count > 0 && !reading.Lapsed() {
			summary := fmt.Sprintf("%s revision %d is waiting for %s", g.Name, g.Target, blockers.of(string(g.Type)))
			r.add(Problem{Severity: Notice, Kind: GateBlocked, Capability: g.Name, Cases: blockers, Summary: summary})
		}
	}
	holds, err := reading.Holds()
	if err != nil {
		summary := because("the holds cannot be read, so every capability is off", err.Error())
		r.add(Problem{Severity: Warning, Kind: Unreadable, Summary: summary})
	}
	for _, hold := range holds {
		summary := because(fmt.Sprintf("%s is held at revision %d", hold.Name, hold.Revision), hold.Reason)
		r.add(Problem{Severity: Notice, Kind: GateHeld, Capability: hold.Name, Summary: summary})
	}
}
