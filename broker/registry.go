package broker

import (
	"context"
	"sync"

	"github.com/strand/strand/broker/internal/query"
)

var (
	errClosed    = query.Errorf(query.Cancelled, "the broker is shutting down")
	errCancelled = query.Errorf(query.Cancelled, "the query was cancelled")
)

// A registry has the queries that are running, so that they can be listed,
// cancelled and waited for.
type registry struct {
	mu      sync.Mutex
	queries map[int64]runningQuery
	closed  bool
	left    sync.WaitGroup
}

type runningQuery struct {
	sql, user string
	cancel    context.CancelCauseFunc
}

// enter fails once the registry is closed. Otherwise leave must follow.
func (r *registry) enter(id int64, q runningQuery) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return errClosed
	}
	if r.queries == nil {
		r.queries = map[int64]runningQuery{}
	}
	r.queries[id] = q
	r.left.Add(1)
	return nil
}

func (r *registry) leave(id int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.queries, id)
	r.left.Done()
}

// list returns the text of a user's queries, by id. Nobody sees another's.
func (r *registry) list(user string) map[int64]string {
	r.mu.Lock()
	defer r.mu.Unlock()
	texts := map[int64]string{}
	for id, q := range r.queries {
		if q.user == user {
			texts[id] = q.sql
		}
	}
	return texts
}

// cancel reports whether the user had a query with that id.
func (r *registry) cancel(user string, id int64) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	q, running := r.queries[id]
	if !running || q.user != user {
		return false
	}
	q.cancel(errCancelled)
	return true
}

func (r *registry) isClosed() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.closed
}

// close cancels every query, and waits until all have left.
func (r *registry) close() {
	r.mu.Lock()
	r.closed = true
	for _, q := range r.queries {
		q.cancel(errClosed)
	}
	r.mu.Unlock()
	r.left.Wait()
}
