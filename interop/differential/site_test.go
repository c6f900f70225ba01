//go:build interop

package differential

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/strand/strand/controller"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/interop/internal/java"
)

// sessionTimeout is so long that a loaded machine expires no session.
const sessionTimeout = 2 * time.Minute

// A site is one of a scenario's two clusters. Java's admin makes every change to it.
type site struct {
	java.Cluster
	handle *helix.Cluster
	// cluster is as the last event left it.
	cluster Cluster

	strandLeads bool
	resign      func(context.Context) error // Nil while no controller runs.

	running map[string]java.Participant
	// departed holds the transitions of the participants that have left.
	departed []Transition
	rounds   int // How often the marker has been written.
}

// play makes an event happen, and returns without waiting for the controller.
func (s *site) play(ctx context.Context, e Event) error {
	s.cluster = e.After
	switch e.Manner {
	case Paused:
		return errors.Join(s.SetPaused(ctx, true), s.apply(ctx, e), s.SetPaused(ctx, false))
	case MidFlight:
		return s.playInMidFlight(ctx, e)
	}
	return s.apply(ctx, e)
}

// playInMidFlight holds every transition until the old controller has acted on the
// event, and the new one on what it finds.
func (s *site) playInMidFlight(ctx context.Context, e Event) error {
	for _, p := range s.running {
		if err := p.AddFault(ctx, hold); err != nil {
			return err
		}
	}
	apply := func(ctx context.Context) error { return s.apply(ctx, e) }
	for _, stage := range []func(context.Context) error{apply, s.awaitPass, s.handOver, s.awaitPass} {
		if err := stage(ctx); err != nil {
			return err
		}
	}
	for _, p := range s.running {
		if err := p.EndDelays(ctx); err != nil {
			return err
		}
	}
	return nil
}

var hold = java.Fault{Delay: time.Hour}

func (s *site) apply(ctx context.Context, e Event) error {
	was, in := e.Before.instance(e.Subject), e.After.instance(e.Subject)
	r, _ := e.After.resource(e.Subject)
	switch e.Kind {
	case Create:
		return s.create(ctx)
	case Add:
		return s.add(ctx, in)
	case Start:
		return s.start(ctx, in, e.Manner)
	case Stop:
		return s.stop(ctx, in.Name)
	case Operate:
		return s.operate(ctx, was, in)
	case Retag:
		if in.Tagged {
			return s.AddInstanceTag(ctx, in.Name, tag)
		}
		return s.UntagInstance(ctx, in.Name, tag)
	case Resize:
		return s.SetCapacity(ctx, in.Name, s.cluster.byKey(in.capacity()))
	case Reweigh:
		return s.SetWeights(ctx, r.Name, s.cluster.weightsOf(r))
	case FinishSwap:
		twin, _ := e.After.twin(in)
		return s.ForceSwap(ctx, twin.Name, in.Name)
	case SwitchPartitions:
		partitions := slices.Concat(was.Off, in.Off)
		return s.EnablePartitions(ctx, in.Name, resourceOf(partitions[0]), len(in.Off) == 0, partitions...)
	case Reset:
		return s.reset(ctx, in.Name)
	case PutResource, Overload:
		return s.putResource(ctx, r)
	case Pin:
		return s.PutRecord(ctx, "CONFIGS/RESOURCE", resourceConfig(r))
	case DropResource:
		return s.DropResource(ctx, e.Subject)
	case SwitchDelay:
		return s.PutRecord(ctx, "CONFIGS/CLUSTER", clusterConfig(s.Name(), e.After.Settings))
	case EnterMaintenance, ExitMaintenance:
		return s.SetMaintenance(ctx, e.Kind == EnterMaintenance)
	case HandOver:
		return s.handOver(ctx)
	}
	return fmt.Errorf("no way to %s", e.Kind)
}

func resourceOf(partition string) string {
	resource, _, _ := strings.Cut(partition, "_")
	return resource
}

// create starts the controller last, so that it finds the whole cluster.
func (s *site) create(ctx context.Context) error {
	errs := []error{
		s.Create(ctx),
		s.AddStateModel(ctx, twoLeadersDefinition()),
		s.PutRecord(ctx, "STATEMODELDEFS", markerDefinition()),
		s.PutRecord(ctx, "CONFIGS/CLUSTER", clusterConfig(s.Name(), s.cluster.Settings)),
	}
	if c := s.cluster; c.Keys > 0 {
		errs = append(errs,
			s.SetCapacityDefaults(ctx, c.byKey(defaultCapacity), c.byKey(defaultWeight)),
			s.SetWeights(ctx, marker, map[string]java.Amounts{"DEFAULT": c.byKey(Amounts{})}))
	}
	if most := s.cluster.Constraint; most > 0 {
		errs = append(errs, s.PutRecord(ctx, "CONFIGS/CONSTRAINT", messageConstraint(most)))
	}
	for _, in := range s.cluster.Instances {
		errs = append(errs, s.add(ctx, in), s.start(ctx, in, Plainly))
	}
	for _, r := range s.cluster.Resources {
		errs = append(errs, s.putResource(ctx, r))
	}
	return errors.Join(errors.Join(errs...), s.lead(ctx))
}

func (s *site) add(ctx context.Context, in Instance) error {
	if in.Operation == Enabled {
		return s.AddConfiguredInstance(ctx, s.cluster.instanceConfig(in), "")
	}
	return s.AddConfiguredInstance(ctx, s.cluster.instanceConfig(in), string(in.Operation))
}

func (s *site) start(ctx context.Context, in Instance, manner Manner) error {
	var faults []java.Fault
	if manner == MidFlight {
		faults = append(faults, hold)
	}
	for _, partition := range in.Failing {
		r, _ := s.cluster.resource(resourceOf(partition))
		for _, state := range r.Model.Serving {
			faults = append(faults, java.Fault{Partition: partition, To: state, Fail: true})
		}
	}
	p, err := s.StartParticipant(ctx, in.Name,
		java.WithModels(twoLeaders.Name, marker), java.WithFaults(faults...), java.WithSessionTimeout(sessionTimeout))
	s.running[in.Name] = p
	return err
}

func (s *site) stop(ctx context.Context, instance string) error {
	p := s.running[instance]
	delete(s.running, instance)
	if err := p.Leave(ctx); err != nil {
		return err
	}
	log, err := transitionsOf(ctx, p)
	s.departed = append(s.departed, log...)
	return errors.Join(err, p.Forget(ctx))
}

func (s *site) operate(ctx context.Context, was, in Instance) error {
	switch {
	case was.Operation == SwitchedOff || in.Operation == SwitchedOff:
		return s.EnableInstance(ctx, in.Name, in.Operation == Enabled)
	case in.Operation == Enabled:
		return s.ClearOperation(ctx, in.Name)
	}
	return s.SetInstanceOperation(ctx, in.Name, string(in.Operation))
}

// reset lifts an instance's faults, and resets whichever of its replicas are in ERROR.
func (s *site) reset(ctx context.Context, instance string) error {
	if err := s.running[instance].ClearFaults(ctx); err != nil {
		return err
	}
	now, err := s.outcome(ctx)
	if err != nil {
		return err
	}
	for _, r := range s.cluster.Resources {
		broken := filter(r.partitions(), func(p string) bool { return now.Reported[r.Name][p][instance] == failed })
		if len(broken) == 0 {
			continue
		}
		if err := s.ResetPartitions(ctx, instance, r.Name, broken...); err != nil {
			return err
		}
	}
	return nil
}

// putResource writes the config first, which does nothing until there is an ideal state.
func (s *site) putResource(ctx context.Context, r Resource) error {
	if r.ConfigMinActive > 0 {
		if err := s.PutRecord(ctx, "CONFIGS/RESOURCE", resourceConfig(r)); err != nil {
			return err
		}
	}
	if r.Weights != nil {
		if err := s.SetWeights(ctx, r.Name, s.cluster.weightsOf(r)); err != nil {
			return err
		}
	}
	if r.Buckets {
		return s.SetIdealState(ctx, idealState(r))
	}
	// Java's admin would refuse an empty list.
	return s.PutRecord(ctx, "IDEALSTATES", idealState(r))
}

// handOver stops the controller, and starts one of the other kind.
func (s *site) handOver(ctx context.Context) error {
	resign := s.resign
	s.resign = nil
	if err := resign(ctx); err != nil {
		return err
	}
	s.strandLeads = !s.strandLeads
	return s.lead(ctx)
}

func (s *site) lead(ctx context.Context) error {
	if !s.strandLeads {
		c, err := s.StartController(ctx, "java", java.WithoutTasks(), java.WithSessionTimeout(sessionTimeout))
		s.resign = c.Leave
		return err
	}
	c, err := controller.New(s.handle, "strand")
	if err != nil {
		return err
	}
	s.resign = func(context.Context) error { return c.Close() }
	return c.Start(ctx)
}

// close stops every member.
func (s *site) close(ctx context.Context) error {
	var errs []error
	if s.resign != nil {
		errs = append(errs, s.resign(ctx))
	}
	for _, p := range s.running {
		errs = append(errs, p.ClearFaults(ctx), p.Leave(ctx), p.Forget(ctx))
	}
	return errors.Join(errs...)
}
