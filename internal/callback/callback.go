// Package callback runs the application's code, so that a fault in it can neither
// kill the process nor freeze a loop unseen.
//
// Such code can end in five ways. It returns. It panics. It returns an error that
// panics when it is read, as a nil pointer in an error does. It calls runtime.Goexit,
// as t.Fatal does. Or it never returns. [Run] deals with the first three, on the
// caller's goroutine. A [Monitor] deals with all five, at the price of a goroutine.
package callback

import (
	"errors"
	"fmt"

	"go.uber.org/zap"
)

// Run calls f and returns its error, which is then safe to read. A panic is logged with
// its stack, and returned as an error. The name says in the log which callback it was.
func Run(log *zap.Logger, name string, f func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("panic: %s", describe(value))
			log.Error("callback panicked", zap.String("callback", name), zap.Error(err), zap.Stack("stack"))
		}
	}()
	return Readable(f())
}

// describe prints a panic's value. Package fmt survives a method that panics, but not if
// printing that second panic's value panics too.
func describe(value any) (text string) {
	defer func() {
		if recover() != nil {
			text = fmt.Sprintf("a value of type %T, which panics when printed", value)
		}
	}()
	return fmt.Sprint(value)
}

// errProbe is in no error's chain, so a search for it visits the whole chain.
var errProbe = errors.New("probe")

// Readable returns err, unless printing or unwrapping it panics. Then it returns an error
// that says so. The usual cause is a nil pointer that was returned as an error.
func Readable(err error) (readable error) {
	if err == nil {
		return nil
	}
	defer func() {
		if value := recover(); value != nil {
			readable = fmt.Errorf("an error of type %T is or wraps a nil pointer, or panics when read: %s",
				err, describe(value))
		}
	}()
	_ = err.Error()
	_ = errors.Is(err, errProbe)
	return err
}
