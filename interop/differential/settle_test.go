//go:build interop

package differential

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/interop/internal/java"
)

// The marker is a resource that exists only as a current state, which the test writes
// in a participant's name. Its view shows which write the controller has seen, and its
// state has no way out, so that nothing is ever sent for it. An edit of an ideal
// state would not do: it makes Java place every resource afresh, and compute no view.
const marker = "marker"

const firstPause = 10 * time.Millisecond

// await polls until done says so, with pauses that grow.
func await(ctx context.Context, what string, done func() (bool, error)) error {
	for pause := firstPause; ; pause = min(pause*3/2, 200*time.Millisecond) {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if err := concur.Sleep(ctx, pause); err != nil {
			return fmt.Errorf("await %s: %w", what, err)
		}
	}
}

// settle returns once the controller has nothing left to do: the queues were empty
// before a whole pass, and no message has come or gone since.
func (s *site) settle(ctx context.Context, since time.Time) error {
	live := keysOf(s.running)
	polls := 0
	return await(ctx, "the last message", func() (bool, error) {
		polls++
		if polls%20 == 0 {
			if err := s.checkProgress(ctx, since); err != nil {
				return false, err
			}
		}
		before, err := s.Queues(ctx, live...)
		if err != nil || before.Pending > 0 {
			return false, err
		}
		// An event's first messages are usually seen by the end of one round.
		for range roundsPerPass {
			if err := s.awaitRound(ctx); err != nil {
				return false, err
			}
			if after, err := s.Queues(ctx, live...); err != nil || after != before {
				return false, err
			}
		}
		return true, nil
	})
}

// errJavaCircles says that Java's controller will never settle, which its default
// strategy can bring about.
var errJavaCircles = errors.New("the Java controller is going round in circles")

func (s *site) checkProgress(ctx context.Context, since time.Time) error {
	run, err := s.observe(ctx, since, Outcome{})
	switch {
	case !circles(run):
		return err
	case s.strandLeads:
		return errors.New("the controller is going round in circles")
	}
	return errJavaCircles
}

// circles reports whether one replica has made more transitions than any move takes.
func circles(run Run) bool {
	const most = 15
	counts := map[replica]int{}
	for _, t := range run.Log {
		r := replica{t.Partition, t.Instance}
		counts[r]++
		if counts[r] > most {
			return true
		}
	}
	return false
}

// roundsPerPass is two because Java writes the views of a pass while it is still
// working out the messages. Only the next pass's views show that it has sent them.
const roundsPerPass = 2

// awaitPass returns once the controller has begun and finished a pass.
func (s *site) awaitPass(ctx context.Context) error {
	for range roundsPerPass {
		if err := s.awaitRound(ctx); err != nil {
			return err
		}
	}
	return nil
}

// awaitRound gives the marker a new partition, and waits for its view to show that.
func (s *site) awaitRound(ctx context.Context) error {
	s.rounds++
	partition := fmt.Sprint(marker, "_", s.rounds)
	host := filter(s.cluster.Instances, Instance.inService)[0].Name
	session, err := s.running[host].Session(ctx)
	if err != nil {
		return err
	}
	folder := "INSTANCES/" + host + "/CURRENTSTATES/" + session
	if err := s.PutRecord(ctx, folder, markerState(session, partition)); err != nil {
		return err
	}
	if err := concur.Sleep(ctx, firstPause); err != nil {
		return err
	}
	return await(ctx, "the marker's view", func() (bool, error) {
		view, err := s.ExternalView(ctx, marker)
		return view[partition] != nil, err
	})
}

func (s *site) outcome(ctx context.Context) (Outcome, error) {
	survey, err := s.Survey(ctx)
	o := Outcome{Views: viewsOf(survey.Views), Persisted: viewsOf(survey.IdealStates), Reported: map[string]View{}}
	for instance, resources := range survey.CurrentStates {
		for resource, record := range resources {
			for partition, entry := range record.Maps {
				o.report(resource, partition, instance, entry["CURRENT_STATE"])
			}
		}
	}
	delete(o.Reported, marker)
	if survey.Maintenance != nil {
		o.Maintenance = survey.Maintenance.Simple["TRIGGERED_BY"]
	}
	o.LimitTripped = slices.ContainsFunc(survey.MaintenanceHistory, func(entry string) bool {
		return strings.Contains(entry, "MAX_PARTITION_PER_INSTANCE_EXCEEDED")
	})
	return o, err
}

func (o Outcome) report(resource, partition, instance, state string) {
	if o.Reported[resource] == nil {
		o.Reported[resource] = View{}
	}
	if o.Reported[resource][partition] == nil {
		o.Reported[resource][partition] = map[string]string{}
	}
	o.Reported[resource][partition][instance] = state
}

func viewsOf(records map[string]java.Record) map[string]View {
	views := map[string]View{}
	for name, record := range records {
		if name != marker {
			views[name] = record.Maps
		}
	}
	return views
}

// observe returns the site's run since a moment at which it had settled as before.
func (s *site) observe(ctx context.Context, since time.Time, before Outcome) (Run, error) {
	after, err := s.outcome(ctx)
	if err != nil {
		return Run{}, err
	}
	all := slices.Clone(s.departed)
	for _, p := range s.running {
		log, err := transitionsOf(ctx, p)
		if err != nil {
			return Run{}, err
		}
		all = append(all, log...)
	}
	slices.SortStableFunc(all, func(a, b Transition) int { return a.Start.Compare(b.Start) })
	earlier := filter(all, func(t Transition) bool { return t.Start.Before(since) })
	return Run{Before: before, After: after, Earlier: earlier, Log: all[len(earlier):]}, nil
}

func transitionsOf(ctx context.Context, p java.Participant) ([]Transition, error) {
	entries, err := p.Transitions(ctx)
	var log []Transition
	for _, e := range entries {
		t := Transition{e.Resource, e.Partition, p.Name(), e.From, e.To, e.Sender, e.Start, e.End}
		switch e.Outcome {
		case java.Failed:
			t.To = failed
		case java.Running:
			t.End = time.Now()
		}
		log = append(log, t)
	}
	return log, err
}
