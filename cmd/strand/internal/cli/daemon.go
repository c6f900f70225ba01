package cli

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/strand/strand/controller"
	"github.com/strand/strand/helix"
)

// daemon makes cmd keep running. Being told to stop is success, even while starting.
func (a *app) daemon(cmd *cobra.Command, logLevel string, run func(context.Context) error) *cobra.Command {
	var sessionTimeout time.Duration
	cmd.Flags().Var(positive(&sessionTimeout, 30*time.Second), "session-timeout",
		"how long ZooKeeper waits for this process before calling it dead")
	cmd.Annotations = map[string]string{defaultLogLevel: logLevel}
	cmd.Args = takes(0, 0)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		a.isDaemon = true
		a.sessionTimeout = sessionTimeout
		err := run(cmd.Context())
		return unlessStopped(cmd.Context(), err)
	}
	return cmd
}

func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// ready tells scripts that the command is up, and waits for the signal to stop.
func (a *app) ready(ctx context.Context, format string, args ...any) {
	a.out.Linef("ready: "+format, args...)
	<-ctx.Done()
}

func (a *app) controller() *cobra.Command {
	var name string
	cmd := &cobra.Command{
		Use:   "controller",
		Short: "Run for controller of a cluster",
		Long: `Run for controller, in the same election as Java's controllers, until SIGINT or SIGTERM.
The line "ready" means that it is a candidate; "strand status" shows who leads.`,
		Example: "  strand controller --name controller-1",
	}
	cmd.Flags().StringVar(&name, "name", "", "the `ID` that Helix shows as the leader's (default: host and process id)")
	return a.daemon(cmd, "info", func(ctx context.Context) error {
		if name == "" {
			host, _ := os.Hostname()
			name = fmt.Sprintf("%s-%d", host, os.Getpid())
		}
		var c *controller.Controller
		err := a.within(ctx, func(ctx context.Context, cluster *helix.Cluster) (err error) {
			c, err = controller.New(cluster, name)
			if err != nil {
				return usageError{err}
			}
			return c.Start(ctx)
		})
		if err != nil {
			return err
		}
		a.ready(ctx, "%s is a candidate for controller of %s", name, a.cluster)
		return c.Close()
	})
}
