package participant

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/message"
)

// Criteria choose a message's recipients among the live instances. The zero value
// chooses all but the sender.
type Criteria struct {
	// These are patterns as in SQL's LIKE: % is any text, _ is any character, and
	// case does not matter. An empty one matches everything.
	//
	// Any of the last three restricts the recipients to holders of a matching
	// replica. An instance gets a copy for each distinct match of the patterns
	// given: one for each of its partitions with Partition "%", and one for them
	// all without.
	Instance, Resource, Partition, State string
	// IdealStates looks for replicas in the ideal states' maps, in place of the
	// external views.
	IdealStates bool
	// Self lets the sender be a recipient.
	Self bool
	// AnySession keeps the message for the recipient's next session, if its
	// present one ends first.
	AnySession bool
	// Controller sends to the controller alone, whatever else is set.
	Controller bool
}

type recipient struct{ instance, session, resource, partition, state string }

// like compiles a pattern.
func like(pattern string) (func(string) bool, error) {
	expr := strings.NewReplacer("%", ".*", "_", ".").Replace(regexp.QuoteMeta(cmp.Or(pattern, "%")))
	re, err := regexp.Compile("(?is)^" + expr + "$")
	if err != nil {
		return nil, fmt.Errorf("%w: pattern %q: %w", helix.ErrInvalid, pattern, err)
	}
	return re.MatchString, nil
}

// A matcher is criteria with their patterns compiled.
type matcher struct {
	Criteria
	instance, resource, partition, state func(string) bool
}

func newMatcher(c Criteria) (matcher, error) {
	m := matcher{Criteria: c}
	var errs [4]error
	m.instance, errs[0] = like(c.Instance)
	m.resource, errs[1] = like(c.Resource)
	m.partition, errs[2] = like(c.Partition)
	m.state, errs[3] = like(c.State)
	return m, errors.Join(errs[:]...)
}

// holders returns the matching replicas in some views, sorted. Like Java, it tells
// them apart only by what the criteria ask about.
func (m matcher) holders(views []*helix.Record) []recipient {
	ifAsked := func(pattern, value string) string {
		if pattern == "" {
			return ""
		}
		return value
	}
	found := map[recipient]bool{}
	for _, view := range views {
		for partition, replicas := range view.Maps {
			for instance, state := range replicas {
				if m.resource(view.ID) && m.partition(partition) && m.instance(instance) && m.state(state) {
					found[recipient{
						instance: instance, resource: ifAsked(m.Resource, view.ID),
						partition: ifAsked(m.Partition, partition), state: ifAsked(m.State, state),
					}] = true
				}
			}
		}
	}
	return slices.SortedFunc(maps.Keys(found), func(a, b recipient) int {
		return cmp.Or(cmp.Compare(a.instance, b.instance), cmp.Compare(a.resource, b.resource), cmp.Compare(a.partition, b.partition))
	})
}

func (t *term) recipients(ctx context.Context, c Criteria) ([]recipient, error) {
	if c.Controller {
		return []recipient{{instance: message.SourceController, session: message.Any}}, nil
	}
	m, err := newMatcher(c)
	if err != nil {
		return nil, err
	}
	candidates, err := t.candidates(ctx, m)
	if err != nil {
		return nil, err
	}
	candidates = slices.DeleteFunc(candidates, func(r recipient) bool { return r.instance == t.p.id && !c.Self })
	sessions, err := t.liveSessions(ctx, candidates)
	if err != nil {
		return nil, err
	}
	var live []recipient
	for _, r := range candidates {
		if r.session = sessions[r.instance]; r.session == "" {
			continue
		}
		if c.AnySession {
			r.session = message.Any
		}
		live = append(live, r)
	}
	return live, nil
}

func (t *term) candidates(ctx context.Context, m matcher) (found []recipient, err error) {
	if m.Resource+m.Partition+m.State == "" && !m.IdealStates {
		names, err := t.store.List(ctx, layout.LiveInstances)
		for _, name := range names {
			if m.instance(name) {
				found = append(found, recipient{instance: name})
			}
		}
		return found, err
	}
	dir := layout.ExternalViews
	if m.IdealStates {
		dir = layout.IdealStates
	}
	paths, err := t.children(ctx, dir)
	if err != nil {
		return nil, err
	}
	paths = slices.DeleteFunc(paths, func(path helix.Path) bool {
		_, name := core.Split(string(path))
		return !m.resource(name)
	})
	// Views can be large, so they come by the client's session and not by ours.
	views, err := readAll(ctx, (*helix.Cluster)(t.p.cluster).Store(), t.log, paths)
	return m.holders(views), err
}

// liveSessions returns the session of each candidate that is live. The candidates
// are sorted.
func (t *term) liveSessions(ctx context.Context, candidates []recipient) (map[string]string, error) {
	instances := slices.CompactFunc(slices.Clone(candidates), func(a, b recipient) bool { return a.instance == b.instance })
	owners := make([]int64, len(instances))
	err := concur.ForEach(len(instances), inFlight, func(i int) error {
		return t.retry(ctx, func() error {
			stat, err := t.session.Stat(ctx, t.abs(layout.LiveInstances.Child(instances[i].instance)))
			if owners[i] = stat.Owner; unusable(err) {
				return nil
			}
			return err
		})
	})
	sessions := map[string]string{}
	for i, owner := range owners {
		if owner != 0 {
			sessions[instances[i].instance] = core.SessionName(owner)
		}
	}
	return sessions, err
}
