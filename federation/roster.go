package federation

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/routing"
)

// A member is one cluster of a roster. The primary's entry has only its name.
type member struct {
	entry
	primary bool
	link    *link // Nil for the primary, and for an entry with an error.
	places  []string
	group   string
	// Scattered is how Scatter treats it, but for failing over.
	scattered routing.Member
}

// A roster is the clusters of a federation at one moment, and is immutable. Copies
// of one another are adjacent, the preferred first.
type roster []member

// arrange sorts members into a roster. Two names of one cluster are copies,
// whether or not they say so, and a set of copies is required if any of them is.
func arrange(members []member) roster {
	original := map[string]string{}
	root := func(name string) string {
		for original[name] != "" {
			name = original[name]
		}
		return name
	}
	for _, m := range members {
		for _, other := range append([]string{m.CopyOf}, m.places...) {
			if a, b := root(m.Alias), root(other); other != "" && a != b {
				original[max(a, b)] = min(a, b)
			}
		}
	}
	first, required := map[string]string{}, map[string]bool{}
	for _, m := range members {
		set := root(m.Alias)
		first[set], required[set] = min(cmp.Or(first[set], m.Alias), m.Alias), required[set] || m.Required
	}
	for i := range members {
		m := &members[i]
		m.group, m.scattered.Required = first[root(m.Alias)], required[root(m.Alias)]
	}
	slices.SortFunc(members, func(a, b member) int {
		return cmp.Or(
			cmp.Compare(a.group, b.group), cmp.Compare(a.Preference, b.Preference), falseFirst(!a.primary, !b.primary),
			falseFirst(a.CopyOf != "", b.CopyOf != ""), cmp.Compare(a.Alias, b.Alias),
		)
	})
	return members
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

func (ro roster) find(alias string) *member {
	if i := slices.IndexFunc(ro, func(m member) bool { return m.Alias == alias }); i >= 0 {
		return &ro[i]
	}
	return nil
}

func (ro roster) links() []*link {
	var links []*link
	for i := range ro {
		if ro[i].link != nil {
			links = append(links, ro[i].link)
		}
	}
	return links
}

// enrol returns a secondary as a member. The caller releases its link.
func (r *Router) enrol(e entry) member {
	m := member{entry: e, places: e.places(), scattered: routing.Member{Name: e.Alias, Timeout: e.Timeout, RewriteHost: r.rewriteHost}}
	if e.err != nil {
		return m
	}
	if m.link = r.pool.acquire(e.Remote); m.link == nil {
		m.err = helix.ErrClosed
	} else {
		m.scattered.Pin = m.link.pin
	}
	return m
}

// publish makes a roster of the present entries, with r.mu held. The old links are
// released afterwards, so a request that meets an ended one can find a newer roster.
func (r *Router) publish() {
	members := roster{{
		entry: entry{Remote: Remote{Alias: r.name, Cluster: r.name}}, primary: true,
		places: r.places, scattered: routing.Member{Name: r.name},
	}}
	for _, e := range slices.Concat(r.given, r.storedEntries) {
		if members.find(e.Alias) == nil {
			members = append(members, r.enrol(e))
		}
	}
	for _, m := range members {
		if m.CopyOf != "" && members.find(m.CopyOf) == nil {
			r.pool.log.Warn("secondary is a copy of an unknown cluster, so its rows may count twice",
				zap.String("secondary", m.Alias), zap.String("copyOf", m.CopyOf))
		}
	}
	if old := r.roster.Swap(new(arrange(members))); old != nil {
		r.pool.release(old.links()...)
	}
}

// SetRemotes replaces the secondaries that were given in code. Those whose alias
// and address are unchanged keep their connections. After an error nothing has
// changed.
func (r *Router) SetRemotes(remotes ...Remote) error {
	var given []entry
	for i, remote := range remotes {
		if err := remote.checkBeside(r.name); err != nil {
			return err
		}
		if slices.ContainsFunc(remotes[:i], func(earlier Remote) bool { return earlier.Alias == remote.Alias }) {
			return fmt.Errorf("secondary %s: %w: the alias is given twice", remote.Alias, helix.ErrInvalid)
		}
		given = append(given, entry{Remote: remote})
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.life.Closed() {
		return fmt.Errorf("set secondaries: %w", helix.ErrClosed)
	}
	if r.given = given; r.roster.Load() != nil {
		r.publish()
	}
	return nil
}

// An attachment is a secondary that lasts as long as a context.
type attachment struct {
	member
	life  context.Context
	outer *attachment
}

// attachments is the context key of a router's innermost attachment.
type attachments struct{ router *Router }

func (r *Router) attached(ctx context.Context) *attachment {
	a, _ := ctx.Value(attachments{r}).(*attachment)
	return a
}

// Attach returns a context whose requests are federated, unless they say
// [routing.Off], and ask one more secondary. Its connection opens in the background
// and is released when ctx ends. Equal settings share one.
//
// The alias may be empty. The cluster then goes by the alias that the router
// already has for its address, or else by "CLUSTER@CONNECT". A secondary that the
// router already has keeps its Required and CopyOf.
func (r *Router) Attach(ctx context.Context, remote Remote) (context.Context, error) {
	ro, err := r.rosterOf(ctx)
	if err == nil {
		remote, err = ro.admit(remote, r.name)
	}
	if err != nil {
		return nil, fmt.Errorf("attach: %w", err)
	}
	a := &attachment{member: r.enrol(entry{Remote: remote}), life: ctx, outer: r.attached(ctx)}
	if a.link == nil {
		return nil, fmt.Errorf("attach: %w", a.err)
	}
	context.AfterFunc(ctx, func() { r.pool.release(a.link) })
	return context.WithValue(ctx, attachments{r}, a), nil
}

// admit checks a secondary that is to be attached, and names it.
func (ro roster) admit(remote Remote, primary string) (Remote, error) {
	if remote.Alias != "" {
		if err := remote.checkBeside(primary); err != nil {
			return remote, err
		}
		switch m := ro.find(remote.Alias); {
		case m == nil:
			return remote, nil
		case m.key() == remote.key():
			return m.adding(remote), nil
		}
		return remote, fmt.Errorf("secondary %s: %w: the alias is another cluster's", remote.Alias, helix.ErrExists)
	}
	if err := remote.checkSettings(); err != nil {
		return remote, err
	}
	remote.Alias = remote.address()
	if i := slices.IndexFunc(ro, func(m member) bool { return m.link != nil && m.address() == remote.Alias }); i >= 0 {
		return ro[i].adding(remote), nil
	}
	return remote, nil
}

// adding returns a known secondary as it is attached. It stays the copy that it was,
// or its rows would count twice, and stays required.
func (r Remote) adding(attached Remote) Remote {
	r.Required, r.CopyOf = r.Required || attached.Required, cmp.Or(r.CopyOf, attached.CopyOf)
	r.Preference, r.Timeout = cmp.Or(attached.Preference, r.Preference), cmp.Or(attached.Timeout, r.Timeout)
	return r
}

// rosterOf returns the present roster with what ctx has attached.
func (r *Router) rosterOf(ctx context.Context) (roster, error) {
	shared := r.roster.Load()
	switch {
	case r.life.Closed():
		return nil, helix.ErrClosed
	case shared == nil:
		return nil, fmt.Errorf("%w: the router has not started", helix.ErrNotReady)
	}
	var own roster
	for a := r.attached(ctx); a != nil; a = a.outer {
		if own.find(a.Alias) != nil {
			continue
		}
		if own = append(own, a.member); a.life.Err() != nil { // Ctx outlives it, so its absence must show.
			own[len(own)-1].link, own[len(own)-1].err = nil, fmt.Errorf("its context has ended: %w", a.life.Err())
		}
	}
	if own == nil {
		return *shared, nil
	}
	for _, m := range *shared {
		if own.find(m.Alias) == nil {
			own = append(own, m)
		}
	}
	return arrange(own), nil
}
