package zkserver

import (
	"context"
	"slices"
	"sync"

	"github.com/strand/strand/internal/zk/zkwire"
)

// An Interceptor sees each read and write before it runs, and each operation of a multi.
// It is called outside the server's lock and may block; its connection's later requests wait.
type Interceptor func(session int64, op zkwire.Op, path string) Verdict

// A Verdict is what an Interceptor wants done with a request. The zero value lets it run.
type Verdict struct {
	Refusal   zkwire.Code // the answer to give instead of running it
	LoseReply bool        // end the connection instead of answering
}

// Intercept adds an interceptor. They are asked in the order added, until one has a verdict.
func (s *Server) Intercept(f Interceptor) (remove func()) { return s.interceptors.add(f) }

// DropEvents swallows the watch events whose path f accepts. It calls f under the server's lock.
func (s *Server) DropEvents(f func(path string) bool) (remove func()) { return s.droppers.add(f) }

// intercept records the interceptors' refusals in req. If ctx ends first, req is refused.
func (s *Server) intercept(ctx context.Context, session int64, req *request) (loseReply bool) {
	interceptors := s.interceptors.all()
	concernsNodes := isRead(req.op) || isWrite(req.op)
	if len(interceptors) == 0 || req.refusal != zkwire.OK || !concernsNodes {
		return false
	}
	parts := []*request{req}
	if req.op == zkwire.OpMulti || req.op == zkwire.OpMultiRead {
		parts = parts[:0]
		for i := range req.ops {
			parts = append(parts, &req.ops[i])
		}
	}
	for _, part := range parts {
		verdict, ok := consult(ctx, interceptors, session, part)
		if !ok {
			req.refusal = zkwire.SystemError
			return false
		}
		part.refusal = verdict.Refusal
		loseReply = loseReply || verdict.LoseReply
	}
	return loseReply
}

// consult asks on a goroutine that nobody waits for once ctx has ended. It runs a test's code, and
// a test that fails before releasing its interceptor must still be able to close the server.
func consult(ctx context.Context, interceptors []*Interceptor, session int64, req *request) (Verdict, bool) {
	if ctx.Err() != nil {
		return Verdict{}, false
	}
	answer := make(chan Verdict, 1)
	go func() {
		defer close(answer)
		for _, f := range interceptors {
			verdict := (*f)(session, req.op, req.path)
			if verdict != (Verdict{}) {
				answer <- verdict
				return
			}
		}
	}()
	select {
	case verdict := <-answer:
		return verdict, true
	case <-ctx.Done():
		return Verdict{}, false
	}
}

// A hookList is a list of functions that can change while it is being called.
type hookList[F any] struct {
	mu    sync.Mutex
	hooks []*F // elements are never overwritten
}

func (l *hookList[F]) add(f F) (remove func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.hooks = append(l.hooks, &f)
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.hooks = slices.DeleteFunc(slices.Clone(l.hooks), func(hook *F) bool { return hook == &f })
	}
}

func (l *hookList[F]) all() []*F {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.hooks
}
