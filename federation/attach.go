package federation

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/remotes"
)

// An attachment is a secondary that lasts as long as a context.
type attachment struct {
	cluster
	life  context.Context
	outer *attachment // The one that the context had before, or nil.
}

// attachmentKey is the context key of a router's innermost attachment.
type attachmentKey struct{ router *Router }

func (r *Router) attached(ctx context.Context) *attachment {
	a, _ := ctx.Value(attachmentKey{r}).(*attachment)
	return a
}

// Attach returns a context whose requests are federated, unless they say
// [routing.Off], and ask one more secondary. Its connection opens in the background
// and is released when ctx ends. Equal settings share one.
//
// The alias may be empty. The cluster then goes by the alias that the router
// already has for its address, or else by "CLUSTER@CONNECT". A secondary that the
// router already has keeps its Required and CopyOf. It is an error if CopyOf names
// no cluster that the router or ctx has.
func (r *Router) Attach(ctx context.Context, remote Remote) (context.Context, error) {
	a, err := r.attach(ctx, remote)
	if err != nil {
		return nil, fmt.Errorf("attach: %w", err)
	}
	return context.WithValue(ctx, attachmentKey{r}, a), nil
}

func (r *Router) attach(ctx context.Context, remote Remote) (*attachment, error) {
	ro, err := r.rosterOf(ctx)
	if err != nil {
		return nil, err
	}
	admitted, err := ro.admit(remote, r.name)
	if err != nil {
		return nil, err
	}
	if remote.CopyOf != "" && ro.find(remote.CopyOf) == nil {
		remote.Alias = admitted.Alias
		return nil, fmt.Errorf("%w: %w", helix.ErrInvalid, remote.unknownOriginalError())
	}
	a := &attachment{cluster: r.connect(entry{Remote: admitted}), life: ctx, outer: r.attached(ctx)}
	if a.link == nil {
		return nil, a.err
	}
	context.AfterFunc(ctx, func() { r.pool.release(a.link) })
	return a, nil
}

// admit checks a secondary that is to be attached, and names it.
func (ro *roster) admit(remote Remote, primary string) (Remote, error) {
	if remote.Alias == "" {
		return ro.admitUnnamed(remote)
	}
	if err := remote.checkBeside(primary); err != nil {
		return Remote{}, err
	}
	known := ro.find(remote.Alias)
	if known == nil {
		return remote, nil
	}
	if known.key() != remote.key() {
		return Remote{}, fmt.Errorf("secondary %s: %w: the alias is another cluster's", remote.Alias, helix.ErrExists)
	}
	return known.asAttached(remote), nil
}

func (ro *roster) admitUnnamed(remote Remote) (Remote, error) {
	if err := remotes.Remote(remote).CheckSettings(); err != nil {
		return Remote{}, err
	}
	address := remote.address()
	for _, known := range ro.clusters {
		if known.link != nil && known.address() == address {
			return known.asAttached(remote), nil
		}
	}
	remote.Alias = address
	return remote, nil
}

// asAttached returns a known secondary with the settings that it is attached with. It
// stays the copy that it was, or its rows would count twice, and stays required.
func (r Remote) asAttached(attached Remote) Remote {
	r.Required = r.Required || attached.Required
	r.CopyOf = cmp.Or(r.CopyOf, attached.CopyOf)
	r.Preference = cmp.Or(attached.Preference, r.Preference)
	r.Timeout = cmp.Or(attached.Timeout, r.Timeout)
	return r
}

// rosterOf returns the present roster with what ctx has attached.
func (r *Router) rosterOf(ctx context.Context) (*roster, error) {
	shared := r.sharedRoster()
	if r.life.Closed() {
		return nil, helix.ErrClosed
	}
	if shared == nil {
		return nil, fmt.Errorf("%w: the router has not started", helix.ErrNotReady)
	}
	innermost := r.attached(ctx)
	if innermost == nil {
		return shared, nil
	}

	// Of two with one alias, the one that was attached later hides the other.
	var clusters []cluster
	add := func(c cluster) {
		if !slices.ContainsFunc(clusters, func(added cluster) bool { return added.Alias == c.Alias }) {
			clusters = append(clusters, c)
		}
	}
	for a := innermost; a != nil; a = a.outer {
		add(a.current())
	}
	for _, c := range shared.clusters {
		add(c)
	}
	return newRoster(clusters, shared.verdicts), nil
}

// current returns the attached cluster. A request's context can outlive the one that
// it was attached for, and the cluster must then show as missing.
func (a *attachment) current() cluster {
	c := a.cluster
	if err := a.life.Err(); err != nil {
		c.link = nil
		c.source = nil
		c.err = fmt.Errorf("its context has ended: %w", err)
	}
	return c
}
