package routing

import (
	"cmp"
	"errors"
	"slices"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/routing/internal/replicas"
)

// Explain is [Router.Explain] on the view.
func (v View) Explain(req Request) (*Explanation, error) {
	plan, scans, err := v.begin(&req)
	if err != nil {
		return nil, v.routeError(req.Table, err)
	}
	refusal := v.checkGate(&req)
	e := &Explanation{}
	for _, s := range scans {
		mask := s.mask(nil)
		a, err := s.assign(mask)
		if err != nil && !errors.Is(err, capability.ErrUnmet) && !errors.Is(err, ErrSegmentUnavailable) {
			return nil, v.routeError(req.Table, err)
		}
		refusal = cmp.Or(refusal, err)
		if a == nil {
			// Show what each segment could have had on its own.
			ids, _ := s.kept()
			a = s.table.replicas.Assign(ids, replicas.Choice{Mask: mask}, nil)
		}
		s.add(plan, a)
		e.Segments = append(e.Segments, s.fates(a, mask)...)
	}
	plan.Targets = targetsOf(scans)
	if refusal = cmp.Or(refusal, plan.finish()); refusal != nil {
		e.Refusal = v.routeError(req.Table, refusal)
	} else {
		e.Plan = plan
	}
	return e, nil
}

func (s *scan) fates(a *replicas.Assignment, mask replicas.Mask) []SegmentFate {
	t := s.table
	fates := make([]SegmentFate, len(t.replicas.Names))
	for _, share := range a.Shares {
		for _, id := range a.IDs[share.Required:share.Optional] {
			fates[id] = SegmentFate{Fate: FateRouted, Instance: t.replicas.Instances[share.Server]}
		}
		for _, id := range a.IDs[share.Optional:share.End] {
			fates[id] = SegmentFate{Fate: FateOptional, Instance: t.replicas.Instances[share.Server], Reason: "it is new, and still loading there"}
		}
	}
	pruned := s.pruneReasons()
	for i, name := range t.replicas.Names {
		fate, id := &fates[i], int32(i)
		fate.SegmentName = SegmentName{s.member.Name, t.name, name}
		if fate.Fate == "" {
			fate.Fate, fate.Reason = s.unrouted(id, pruned)
		}
		if fate.Fate != FatePruned && contains(t.replicas.Online, id) {
			fate.PassedOver = s.passedOver(id, fate.Instance, mask)
		}
	}
	return fates
}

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

func (s *scan) unrouted(id int32, pruned func(id int32) string) (Fate, string) {
	t := s.table
	switch {
	case t.hidden[t.replicas.Names[id]]:
		return FateSkipped, "the lineage has it replaced, or in a replacement that is not complete"
	case !contains(t.replicas.Online, id):
		return FateSkipped, "the ideal state wants it online nowhere"
	case pruned(id) != "":
		return FatePruned, pruned(id)
	case t.replicas.IsNew(id):
		return FateSkipped, "it is new, and still loading"
	case t.groups != nil && len(t.replicas.Candidates(id)) > 0:
		return FateUnavailable, "no usable replica of it is in the instance partitions"
	}
	return FateUnavailable, "no replica can answer for it"
}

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
		if instance != chosen {
			passed = append(passed, PassedOver{instance, s.whyNot(id, instance, mask)})
		}
	}
	return passed
}

func (s *scan) whyNot(id int32, instance string, mask replicas.Mask) string {
	t := s.table
	for _, c := range t.replicas.Candidates(id) {
		if t.replicas.Instances[c.Server()] == instance {
			return [...]string{
				replicas.Allowed: "the selector chose another",
				replicas.Avoided: "it is ejected after a failure",
				replicas.Barred:  "it lacks a required capability",
			}[mask.At(c.Server())]
		}
	}
	name, server := t.replicas.Names[id], s.state.server(instance)
	wanted, actual := t.ideal.Replicas(name).State(instance), t.external.Replicas(name).State(instance)
	switch {
	case t.resource != nil:
		return cmp.Or(server.whyNoQueries, "it is "+actual+" in the external view")
	case !replicas.Serving(wanted):
		return "it is " + cmp.Or(wanted, "absent") + " in the ideal state"
	case server.whyNoTableQueries != "":
		return server.whyNoTableQueries
	case !replicas.Serving(actual):
		return "it is " + cmp.Or(actual, "absent") + " in the external view"
	}
	return "it lacks another segment of its strict replica group"
}
