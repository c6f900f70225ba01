package routing

import (
	"errors"
	"fmt"
	"runtime/debug"
)

// A function of the user's can end in three ways: it returns, it panics, or it
// calls runtime.Goexit, as t.Fatal does. The last cannot be recovered from, and
// looks like a return to whoever waits for the goroutine. So each goroutine of
// a scatter that may run such a function does so under guard.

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
