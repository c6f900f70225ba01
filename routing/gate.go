package routing

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/routing/internal/replicas"
)

// A laterGate is the capabilities in the newest snapshot. It is kept apart from
// the router's state, which has to wait for tables to be built.
type laterGate struct {
	revision uint64
	reading  *capability.Reading
}

// gates yields the readings that must each let a request through. The view's own
// knows the servers that the view may choose. A later one can only add a refusal,
// so that neither a slow build nor an old view keeps the gate open.
func (v View) gates(yield func(*capability.Reading) bool) {
	if later := v.router.laterGate.Load(); yield(v.state.gate) && later != nil && later.revision > v.state.snap.Revision() {
		yield(later.reading)
	}
}

// checkGate applies the minimum over all servers, unless the request gates each
// server on its own.
func (v View) checkGate(req *Request) error {
	if len(req.Require) == 0 || req.CapableOnly {
		return nil
	}
	for gate := range v.gates {
		if unmet, ok := errors.AsType[*capability.UnmetError](gate.Check(req.Require...)); ok {
			return v.refusal(unmet.Need, unmet.Blockers)
		}
	}
	return nil
}

func (v View) capable(req *Request, instance string) bool {
	if len(req.Require) == 0 {
		return true
	}
	for gate := range v.gates {
		if bars(gate, req, instance, req.Require...) {
			return false
		}
	}
	return true
}

// bars takes the minimum's word for an instance only if the minimum counted it.
func bars(gate *capability.Reading, req *Request, instance string, needs ...capability.Capability) bool {
	if req.CapableOnly {
		return !gate.Supports(instance, needs...)
	}
	return gate.Overlooks(instance, needs...)
}

// unmet blames the first need that bars one of the instances on those that lack
// it, and on anything about the whole cluster, such as a hold.
func (v View) unmet(req *Request, instances iter.Seq[string]) error {
	all := slices.Collect(instances)
	for gate := range v.gates {
		for _, need := range req.Require {
			if barred := where(all, func(instance string) bool { return bars(gate, req, instance, need) }); barred != nil {
				return v.refusal(need, gate.BlockersAmong(barred, need))
			}
		}
	}
	return v.refusal(req.Require[0], nil) // The later gate has just opened again.
}

func (v View) refusal(need capability.Capability, blockers []capability.Member) error {
	unmet := &capability.UnmetError{Need: need}
	for _, blocker := range blockers {
		blocker.Cluster = v.member.Name
		unmet.Blockers = append(unmet.Blockers, blocker)
	}
	return unmet
}

// gated refuses an assignment that lost a segment to the gate.
func (s *scan) gated(a *replicas.Assignment) (*replicas.Assignment, error) {
	if len(a.Barred) > 0 {
		return nil, s.incapable(a.Barred)
	}
	return a, nil
}

func (s *scan) incapable(ids []int32) error {
	t := s.table.replicas
	holders := map[string]bool{}
	for _, id := range ids {
		for _, c := range t.Candidates(id) {
			holders[t.Instances[c.Server()]] = true
		}
	}
	return fmt.Errorf("no capable replica of %s: %w", t.Names[ids[0]], s.unmet(s.req, maps.Keys(holders)))
}

// mask bars the servers that the gate or barred rule out, and avoids the ejected.
func (s *scan) mask(barred func(*server) bool) replicas.Mask {
	health := s.router.health
	if len(s.req.Require) == 0 && barred == nil && !health.AnyEjected() {
		return ""
	}
	var mask []byte
	now := health.Now()
	for _, i := range s.table.replicas.Serving {
		server, level := s.table.servers[i], replicas.Avoided
		if !s.capable(s.req, server.Instance) || barred != nil && barred(server) {
			level = replicas.Barred
		} else if !server.health.Avoided(now) {
			continue
		}
		if mask == nil {
			mask = make([]byte, len(s.table.servers))
		}
		mask[i] = level
	}
	return replicas.Mask(mask)
}
