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
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/participant/internal/session"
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
	// external views. A view that was reduced to fit its znode may lack recipients, so
	// looking in one fails with [helix.ErrTooLarge].
	IdealStates bool
	// Self lets the sender be a recipient.
	Self bool
	// AnySession keeps the message for the recipient's next session, if its
	// present one ends first.
	AnySession bool
	// Controller sends to the controller alone, whatever else is set.
	Controller bool
}

// A recipient gets one copy of a message. The last three fields are empty unless the
// criteria ask about them.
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

// aboutReplicas reports whether the recipients are to be looked for in views or
// ideal states, and not among all the live instances.
func (m matcher) aboutReplicas() bool {
	return m.Resource != "" || m.Partition != "" || m.State != "" || m.IdealStates
}

// holders returns the matching replicas in some views of matching resources, sorted.
func (m matcher) holders(views []*helix.Record) []recipient {
	found := map[recipient]bool{}
	for _, view := range views {
		for partition, replicas := range view.Maps {
			for instance, state := range replicas {
				if m.partition(partition) && m.instance(instance) && m.state(state) {
					found[m.holder(instance, view.ID, partition, state)] = true
				}
			}
		}
	}
	return slices.SortedFunc(maps.Keys(found), func(a, b recipient) int {
		return cmp.Or(
			cmp.Compare(a.instance, b.instance),
			cmp.Compare(a.resource, b.resource),
			cmp.Compare(a.partition, b.partition),
		)
	})
}

// holder returns the recipient for one replica. Like Java, it tells replicas apart
// only by what the criteria ask about.
func (m matcher) holder(instance, resource, partition, state string) recipient {
	r := recipient{instance: instance}
	if m.Resource != "" {
		r.resource = resource
	}
	if m.Partition != "" {
		r.partition = partition
	}
	if m.State != "" {
		r.state = state
	}
	return r
}

// A recipientFinder reads what it takes to apply criteria.
type recipientFinder struct {
	session *session.Session
	// views is the cluster on the application's link. Views can be large, so they do
	// not come by the participant's own session.
	views *helix.Store
}

func (f recipientFinder) find(ctx context.Context, c Criteria) ([]recipient, error) {
	if c.Controller {
		return []recipient{{instance: message.SourceController, session: message.Any}}, nil
	}
	m, err := newMatcher(c)
	if err != nil {
		return nil, err
	}
	candidates, err := f.candidates(ctx, m)
	if err != nil {
		return nil, err
	}
	if !c.Self {
		candidates = slices.DeleteFunc(candidates, func(r recipient) bool { return r.instance == f.session.Instance })
	}
	sessions, err := f.liveSessions(ctx, candidates)
	if err != nil {
		return nil, err
	}
	var recipients []recipient
	for _, r := range candidates {
		name, live := sessions[r.instance]
		if !live {
			continue
		}
		r.session = name
		if c.AnySession {
			r.session = message.Any
		}
		recipients = append(recipients, r)
	}
	return recipients, nil
}

// candidates returns the matches, live or not, sorted and without their sessions.
func (f recipientFinder) candidates(ctx context.Context, m matcher) ([]recipient, error) {
	if m.aboutReplicas() {
		views, err := f.readViews(ctx, m)
		if err != nil {
			return nil, err
		}
		for _, view := range views {
			if err := rules.Reduced(rules.FieldsOf(view.Simple)); err != nil {
				return nil, fmt.Errorf("find the holders of %s: %w", view.ID, err)
			}
		}
		return m.holders(views), nil
	}
	names, err := f.session.Store.List(ctx, layout.LiveInstances)
	if err != nil {
		return nil, err
	}
	var found []recipient
	for _, name := range names {
		if m.instance(name) {
			found = append(found, recipient{instance: name})
		}
	}
	return found, nil
}

// readViews returns the external views or ideal states of the matching resources.
func (f recipientFinder) readViews(ctx context.Context, m matcher) ([]*helix.Record, error) {
	dir := layout.ExternalViews
	if m.IdealStates {
		dir = layout.IdealStates
	}
	paths, err := f.session.Children(ctx, dir)
	if err != nil {
		return nil, err
	}
	paths = slices.DeleteFunc(paths, func(path helix.Path) bool {
		_, resource := core.Split(string(path))
		return !m.resource(resource)
	})
	return session.ReadAll(ctx, f.views, f.session.Log, paths)
}

// liveSessions returns the session of each of the sorted candidates that is live.
func (f recipientFinder) liveSessions(ctx context.Context, candidates []recipient) (map[string]string, error) {
	instances := make([]string, len(candidates))
	for i, r := range candidates {
		instances[i] = r.instance
	}
	instances = slices.Compact(instances)

	owners := make([]int64, len(instances))
	err := concur.ForEach(len(instances), session.InFlight, func(i int) (err error) {
		owners[i], err = f.liveOwner(ctx, instances[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	sessions := map[string]string{}
	for i, owner := range owners {
		if owner != 0 {
			sessions[instances[i]] = core.SessionName(owner)
		}
	}
	return sessions, nil
}

// liveOwner returns the session that holds an instance's live node, or 0 for none.
func (f recipientFinder) liveOwner(ctx context.Context, instance string) (int64, error) {
	var stat zkconn.Stat
	err := f.session.Retry(ctx, func() (err error) {
		stat, err = f.session.ZK.Stat(ctx, f.session.Abs(layout.LiveInstances.Child(instance)))
		return err
	})
	if session.Unusable(err) {
		return 0, nil
	}
	return stat.Owner, err
}
