//go:build interop

// Command hold runs the two Pinot clusters of the tests until it is interrupted, and prints their
// addresses. With PINOT_RIG set as it says, the tests use them and need not start their own.
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/strand/strand/interop/internal/livepinot"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	rig, err := livepinot.Start(ctx, livepinot.Options{})
	if err != nil {
		return err
	}
	return errors.Join(rig.Hold(ctx), rig.Close())
}
