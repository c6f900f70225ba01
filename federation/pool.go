package federation

import (
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/strand/strand/internal/callback"
	"github.com/strand/strand/routing"
)

// A pool counts the references to links. One with none lingers, and then ends.
type pool struct {
	*settings
	primary    *routing.ClusterRouter
	identifier *identifier
	linkEnded  func() // It is called once all that a link opened is closed.
	log        *zap.Logger
	clientLog  *zap.Logger // The primary client's, which a secondary's starts from.
	// hookCalls runs the hooks, and setupCalls the functions that make a secondary's options and
	// participant. One of those that hangs costs that secondary, and is no reason to restart.
	hookCalls, setupCalls *callback.Monitor

	mu      sync.Mutex
	links   map[linkKey]*link // Nil once closed.
	idle    []*link           // Longest idle first.
	running sync.WaitGroup
}

// A linkKey is the settings that take a new connection to change. The alias is
// one, since credentials may depend on it.
type linkKey struct{ alias, address string }

func (r Remote) key() linkKey { return linkKey{alias: r.Alias, address: r.address()} }

// acquire returns a link with one more reference, or nil if the pool is closed.
func (p *pool) acquire(remote Remote) *link {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.links == nil {
		return nil
	}
	key := remote.key()
	l := p.links[key]
	if l == nil {
		l = newLink(p, remote)
		p.links[key] = l
		p.running.Go(l.run)
	}
	p.wake(l)
	l.references++
	return l
}

// retain adds a reference to each link, or to none if any has ended.
func (p *pool) retain(links ...*link) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if slices.ContainsFunc(links, (*link).ended) {
		return false
	}
	for _, l := range links {
		p.wake(l)
		l.references++
	}
	return true
}

func (p *pool) release(links ...*link) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, l := range links {
		l.references--
		if l.references == 0 && !l.ended() {
			p.rest(l)
		}
	}
	for len(p.idle) > p.maxIdle {
		p.drop(p.idle[0])
	}
}

// rest makes a link idle. The caller holds mu, as for wake and drop.
func (p *pool) rest(l *link) {
	var timer *time.Timer
	timer = time.AfterFunc(p.linger, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if l.linger == timer { // Else it was woken as the timer fired.
			p.drop(l)
		}
	})
	l.linger = timer
	p.idle = append(p.idle, l)
}

// wake makes a link no longer idle, if it is.
func (p *pool) wake(l *link) {
	if l.linger == nil {
		return
	}
	l.linger.Stop()
	l.linger = nil
	p.idle = slices.DeleteFunc(p.idle, func(idle *link) bool { return idle == l })
}

func (p *pool) drop(l *link) {
	p.wake(l)
	delete(p.links, l.remote.key())
	l.end()
}

// routers returns the router of each link that has one.
func (p *pool) routers() (routers []*routing.ClusterRouter) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, l := range p.links {
		if router := l.router.Load(); router != nil {
			routers = append(routers, router)
		}
	}
	return routers
}

func (p *pool) close() {
	p.mu.Lock()
	for _, l := range p.links {
		p.drop(l)
	}
	p.links = nil
	p.mu.Unlock()
	p.running.Wait()
}
