package routing

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/internal/gate"
	"github.com/strand/strand/routing/internal/replicas"
)

// A laterGate is the capabilities in the newest snapshot. It is kept apart from
// the router's state, which an old view keeps, and a slow hook can hold up.
type laterGate struct {
	revision uint64
	reading  *capability.Reading
}

// gates yields the readings that must each let a request through. The view's own
// knows the servers that the view may choose. A later one can only add a refusal,
// so that neither of those keeps the gate open.
func (v View) gates(yield func(*capability.Reading) bool) {
	if !yield(v.state.gate) {
		return
	}
	later := v.router.laterGate.Load()
	if later != nil && later.revision > v.state.snap.Revision() {
		yield(later.reading)
	}
}

// checkGate applies the minimum over all servers, unless the request gates each
// server on its own. Any error closes the gate, not only that of an unmet need.
func (v View) checkGate(req *Request) error {
	if len(req.Require) == 0 || req.CapableOnly {
		return nil
	}
	for reading := range v.gates {
		err := reading.Check(req.Require...)
		if err == nil {
			continue
		}
		if unmet, ok := errors.AsType[*capability.UnmetError](err); ok {
			for i := range unmet.Blockers {
				unmet.Blockers[i].Cluster = v.member.Name
			}
		}
		return err
	}
	return nil
}

// capable reports whether a request that has passed checkGate may use an instance.
func (v View) capable(req *Request, instance string) bool {
	if len(req.Require) == 0 {
		return true
	}
	for reading := range v.gates {
		if !req.CapableOnly && (*gate.Reading)(reading).CountsAll() {
			continue // The minimum that checkGate passed was taken over this instance too.
		}
		for _, need := range req.Require {
			if bars(reading, req, instance, need) {
				return false
			}
		}
	}
	return true
}

// bars reports whether one of a request's needs rules out an instance. A minimum
// that is high enough vouches only for the instances that it was taken over.
func bars(reading *capability.Reading, req *Request, instance string, need capability.Capability) bool {
	if req.CapableOnly {
		return !reading.Supports(instance, need)
	}
	return (*gate.Reading)(reading).Overlooks(instance, needOf(need))
}

func needOf(c capability.Capability) gate.Need {
	return gate.Need{Name: c.Name, Type: string(c.Type), Revision: c.Revision}
}

// unmet returns the error of a request that the gate keeps from some instances. It
// has the first need that bars any of them. Its blockers are those that lack it, and
// anything about the whole cluster, such as a hold.
func (v View) unmet(req *Request, instances iter.Seq[string]) error {
	all := slices.Collect(instances)
	for reading := range v.gates {
		for _, need := range req.Require {
			barred := where(all, func(instance string) bool { return bars(reading, req, instance, need) })
			if len(barred) > 0 {
				return &capability.UnmetError{Need: need, Blockers: v.blockersAmong(reading, barred, need)}
			}
		}
	}
	// The later gate has opened again since the instances were barred.
	return &capability.UnmetError{Need: req.Require[0]}
}

func (v View) blockersAmong(r *capability.Reading, instances []string, need capability.Capability) []capability.Member {
	var blockers []capability.Member
	for _, m := range (*gate.Reading)(r).BlockersAmong(instances, needOf(need)) {
		blockers = append(blockers, capability.Member{
			Cluster:  v.member.Name,
			Instance: m.Instance,
			Revision: m.Revision,
			Version:  m.Version,
			Live:     m.Live,
			Reason:   capability.Reason(m.Reason),
			Detail:   m.Detail,
		})
	}
	return blockers
}

// gated refuses an assignment that lost a segment to the gate.
func (s *scan) gated(a *replicas.Assignment) (*replicas.Assignment, error) {
	if len(a.Barred) > 0 {
		return nil, s.incapable(a.Barred)
	}
	return a, nil
}

// incapable returns the error for segments whose replicas the gate all rules out.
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
// Barred may be nil. The mask is empty, and not allocated, if all are allowed.
func (s *scan) mask(barred func(*server) bool) replicas.Mask {
	health := s.router.health
	if len(s.req.Require) == 0 && barred == nil && !health.AnyEjected() {
		return ""
	}
	var mask []byte
	now := health.Now()
	for _, i := range s.table.replicas.Serving {
		server := s.table.servers[i]
		var level byte
		switch {
		case !s.capable(s.req, server.Instance):
			level = replicas.Barred
		case barred != nil && barred(server):
			level = replicas.Barred
		case server.health.Avoided(now):
			level = replicas.Avoided
		default:
			continue
		}
		if mask == nil {
			mask = make([]byte, len(s.table.servers))
		}
		mask[i] = level
	}
	return replicas.Mask(mask)
}
