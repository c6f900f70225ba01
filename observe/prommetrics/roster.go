package prommetrics

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"
)

// A roster knows which clusters are followed, and keeps series only for those. A hook may
// report a cluster at any time after its removal, since a plan outlives its router. To know
// such a name among all that were ever removed would itself take memory without end.
type roster struct {
	// vectors lose a cluster's series when its last follower goes.
	vectors []vector

	mu sync.RWMutex
	// followers counts them by cluster: an alias whose address has changed has two
	// connections for a while. It is nil until the first is reported, and every cluster has
	// series until then, as for a program that passes on only some of the hooks.
	followers map[string]int
}

// followed is the hook of that name.
func (r *roster) followed(cluster string, following bool) {
	cluster = text(cluster)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.followers == nil {
		r.followers = map[string]int{}
	}
	switch {
	case following:
		r.followers[cluster]++
	case r.followers[cluster] > 1:
		r.followers[cluster]--
	default:
		delete(r.followers, cluster)
		for _, vector := range r.vectors {
			vector.DeletePartialMatch(prometheus.Labels{"cluster": cluster})
		}
	}
}

// record calls update with a cluster's label, unless the cluster has been removed.
func (r *roster) record(cluster string, update func(label string)) {
	cluster = text(cluster)
	r.mu.RLock()
	defer r.mu.RUnlock()
	if r.followers == nil || r.followers[cluster] > 0 {
		update(cluster)
	}
}

// mostTransitions is how many kinds of a participant's transitions have series of their own.
// The states come from messages, which anyone may write, and from models that come and go.
const mostTransitions = 100

// otherState is both states of every further kind.
const otherState = "other"

// transitionKinds has the pairs of states that one participant has reported.
type transitionKinds struct {
	mu   sync.Mutex
	seen map[[2]string]bool
}

// labels returns the values of the labels "from" and "to".
func (k *transitionKinds) labels(from, to string) (string, string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	kind := [2]string{from, to}
	if !k.seen[kind] && len(k.seen) >= mostTransitions {
		return otherState, otherState
	}
	k.seen[kind] = true
	return text(from), text(to)
}
