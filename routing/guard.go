package routing

import (
	"errors"
	"fmt"
	"runtime/debug"

	"go.uber.org/zap"
)

// A function of the user's can end in three ways: it returns, it panics, or it
// calls runtime.Goexit, as t.Fatal does. The last cannot be recovered from, and
// looks like a return to whoever waits for the goroutine. So each goroutine of
// this package that may run such a function does so under guard.

// guard calls f. If f does not return, it calls broke with an error that has the
// stack. After a panic guard then returns, and after a Goexit its goroutine ends.
func guard(f func(), broke func(error)) {
	returned := false
	defer func() {
		if returned {
			return
		}
		cause := errors.New("runtime.Goexit")
		if p := recover(); p != nil {
			cause = fmt.Errorf("panic: %v", p)
		}
		broke(fmt.Errorf("%w\n%s", cause, debug.Stack()))
	}()
	f()
	returned = true
}

// callHook runs a hook and waits for it. The hook gets a goroutine of its own, so
// that it cannot end the router's loop and leave plans frozen but called fresh.
func (r *ClusterRouter) callHook(name string, hook func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		guard(hook, func(err error) {
			r.log.Error("hook did not return", zap.String("hook", name), zap.Error(err))
		})
	}()
	<-done
}
