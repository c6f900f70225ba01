package locate

import (
	"context"
	"sync"
	"time"

	"github.com/strand/strand/participant/internal/replica"
	"github.com/strand/strand/participant/internal/session"
)

// A Locator answers for one session. It is safe for concurrent use, and starts no
// goroutine that outlasts a call.
//
// Calls for one resource take turns. Whoever has the turn reads for all that were waiting
// when it got it. A call that comes later waits for the next read, since its caller may
// rely on a change that the running one has missed.
type Locator struct {
	session  *session.Session
	replicas *replica.Table

	mu     sync.Mutex
	queues map[string]*queue // By resource. It holds no queue without a call.
	// memories is by resource. Only the holder of its turn uses one.
	memories map[string]*memory
}

// A queue is the calls for one resource.
type queue struct {
	// turn is a lock that can be waited for under a context. It is taken before mu.
	turn  chan struct{}
	calls map[*call]bool
}

type call struct {
	partition string
	// answer has room for the one survey that a holder of the turn sends.
	answer chan survey
	// answered is guarded by the turn.
	answered bool
}

// New returns a locator for the instance that holds the replicas.
func New(s *session.Session, replicas *replica.Table) *Locator {
	return &Locator{session: s, replicas: replicas, queues: map[string]*queue{}, memories: map[string]*memory{}}
}

// Locate answers from reads that began after it was called.
func (l *Locator) Locate(ctx context.Context, key replica.Key) (Location, error) {
	read, err := l.survey(ctx, key)
	if err != nil {
		return Location{}, err
	}
	r, held := l.replicas.Get(key)
	self := own{instance: l.session.Instance, state: r.State, filled: held && !r.Unfilled}
	return read.locate(key.Partition, self), nil
}

func (l *Locator) survey(ctx context.Context, key replica.Key) (survey, error) {
	own := &call{partition: key.Partition, answer: make(chan survey, 1)}
	q := l.enter(key.Resource, own)
	defer l.leave(key.Resource, own)

	select {
	case answer := <-own.answer:
		return answer, nil
	case <-ctx.Done():
		return survey{}, ctx.Err()
	case q.turn <- struct{}{}:
		defer func() { <-q.turn }()
	}
	if own.answered {
		return <-own.answer, nil
	}
	group, partitions := l.unanswered(q)
	answer, err := read(ctx, l.session, l.memoryOf(key.Resource), key.Resource, partitions)
	if err != nil {
		return survey{}, err // The others try for themselves.
	}
	for _, c := range group {
		c.answered = true
		c.answer <- answer
	}
	return answer, nil
}

func (l *Locator) memoryOf(resource string) *memory {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.memories[resource] == nil {
		l.memories[resource] = newMemory()
		time.AfterFunc(memoryLife, func() { l.forget(resource) })
	}
	return l.memories[resource]
}

func (l *Locator) forget(resource string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.memories, resource)
}

func (l *Locator) enter(resource string, c *call) *queue {
	l.mu.Lock()
	defer l.mu.Unlock()
	q := l.queues[resource]
	if q == nil {
		q = &queue{turn: make(chan struct{}, 1), calls: map[*call]bool{}}
		l.queues[resource] = q
	}
	q.calls[c] = true
	return q
}

func (l *Locator) leave(resource string, c *call) {
	l.mu.Lock()
	defer l.mu.Unlock()
	q := l.queues[resource]
	delete(q.calls, c)
	if len(q.calls) == 0 {
		delete(l.queues, resource)
	}
}

// unanswered is called by the holder of the turn.
func (l *Locator) unanswered(q *queue) (calls []*call, partitions []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for c := range q.calls {
		if !c.answered {
			calls = append(calls, c)
			partitions = append(partitions, c.partition)
		}
	}
	return calls, partitions
}
