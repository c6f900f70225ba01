package routing

import (
	"cmp"
	"errors"
	"slices"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/routing/internal/replicas"
)

// Explain is [Router.Explain] on the view.
func (v View) Explain(req Request) (*Explanation, error) {
	plan, scans, err := v.begin(&req)
	if err != nil {
		return nil, v.routeError(req.Table, err)
	}
	refusal := v.checkGate(&req) // Of several, the first is kept.
	e := &Explanation{}
	for _, s := range scans {
		mask := s.mask(nil)
		a, err := s.assign(mask)
		if err != nil && !isRefusal(err) {
			return nil, v.routeError(req.Table, err)
		}
		refusal = cmp.Or(refusal, err)
		if a == nil {
			// Show what each segment could have had on its own.
			ids, _ := s.kept()
			a = s.table.replicas.Assign(ids, replicas.Choice{Mask: mask}, nil)
		}
		s.add(plan, a)
		fates := s.fates(a, mask)
		if req.OmitSegments {
			e.omitted = append(e.omitted, fates)
		} else {
			e.Segments = fates.appendAll(e.Segments)
		}
	}
	plan.Targets = targetsOf(scans)
	if refusal == nil {
		refusal = plan.finish()
	}
	if refusal != nil {
		e.Refusal = v.routeError(req.Table, refusal)
	} else {
		e.Plan = plan
	}
	return e, nil
}

// isRefusal tells the errors of an assignment that the segments' fates can explain.
func isRefusal(err error) bool {
	return errors.Is(err, capability.ErrUnmet) || errors.Is(err, ErrSegmentUnavailable)
}

const stillLoading = "it is new, and still loading"

// pruneReasons returns a function that says why a segment is pruned, or "".
func (s *scan) pruneReasons() func(id int32) string {
	if s.table.pruner != nil {
		return s.table.pruner.Reasons(&s.match, s.within)
	}
	wanted, _ := s.kept()
	return func(id int32) string {
		if contains(wanted, id) {
			return ""
		}
		return "the request names other partitions"
	}
}

// unrouted explains a segment that is in no target.
func (s *scan) unrouted(id int32, whyPruned func(id int32) string) (Fate, string) {
	t := s.table
	switch {
	case t.hidden[t.replicas.Names[id]]:
		return FateSkipped, "the lineage has it replaced, or in a replacement that is not complete"
	case !contains(t.replicas.Online, id):
		return FateSkipped, "the ideal state wants it online nowhere"
	case whyPruned(id) != "":
		return FatePruned, whyPruned(id)
	case t.replicas.IsNew(id):
		return FateSkipped, stillLoading
	case t.groups != nil && len(t.replicas.Candidates(id)) > 0:
		return FateUnavailable, "no usable replica of it is in the instance partitions"
	default:
		return FateUnavailable, "no replica can answer for it"
	}
}

// passedOver explains each replica of either view but the chosen one.
func (s *scan) passedOver(id int32, chosen string, mask replicas.Mask) []PassedOver {
	name := s.table.replicas.Names[id]
	var instances []string
	for instance := range s.table.ideal.Replicas(name).All() {
		instances = append(instances, instance)
	}
	for instance := range s.table.external.Replicas(name).All() {
		instances = append(instances, instance)
	}
	slices.Sort(instances)
	var passed []PassedOver
	for _, instance := range slices.Compact(instances) {
		if instance == chosen {
			continue
		}
		var reason string
		if c, ok := s.table.candidateOn(id, instance); ok {
			reason = whyNotChosen(mask.At(c.Server()))
		} else {
			reason = s.whyNoCandidate(name, instance)
		}
		passed = append(passed, PassedOver{Instance: instance, Reason: reason})
	}
	return passed
}

func whyNotChosen(level byte) string {
	switch level {
	case replicas.Barred:
		return "it lacks a required capability"
	case replicas.Avoided:
		return "it is ejected after a failure"
	default:
		return "the selector chose another"
	}
}

func (s *scan) whyNoCandidate(segment, instance string) string {
	t := s.table
	server := s.state.server(instance)
	wanted := t.ideal.Replicas(segment).State(instance)
	actual := t.external.Replicas(segment).State(instance)
	inView := "it is " + cmp.Or(actual, "absent") + " in the external view"
	_, liveErr := s.state.snap.LiveInstances().Get(instance)
	switch {
	case t.resource != nil:
		return cmp.Or(t.resource.whyNoQueries(server, actual), inView)
	case !replicas.Serving(wanted):
		return "it is " + cmp.Or(wanted, "absent") + " in the ideal state"
	case server.whyNoTableQueries != "":
		return server.whyNoTableQueries
	case isPending(actual) && errors.Is(liveErr, helix.ErrNotFound):
		return inView + ", and not live"
	case !replicas.Serving(actual):
		return inView
	default:
		return "it lacks another segment of its strict replica group"
	}
}
