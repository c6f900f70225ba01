// Federation runs one query over two Helix clusters, through an upgrade and an
// outage, and checks every answer against the data. It needs nothing but Go:
//
//	go run ./examples/federation
//
// Run it with -help to use your own logs or ZooKeepers. The story is in steps.go.
package main

import (
	"context"
	"embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/strand/strand/examples/internal/logs"
)

//go:embed sample
var sample embed.FS

type options struct {
	east, west    siteOptions
	noControllers bool
	timeout       time.Duration
}

type siteOptions struct{ logs, zk string }

func main() {
	var o options
	flag.StringVar(&o.east.logs, "east-logs", "", "the primary's log `file` (default: a built-in sample)")
	flag.StringVar(&o.west.logs, "west-logs", "", "the secondary's log `file` (default: a built-in sample)")
	flag.StringVar(&o.east.zk, "east-zk", "",
		"the connect `string` of the primary's ZooKeeper (default: one in this process)")
	flag.StringVar(&o.west.zk, "west-zk", "",
		"the connect `string` of the secondary's ZooKeeper (default: one in this process)")
	flag.BoolVar(&o.noControllers, "no-controllers", false,
		"start no controllers: print each cluster's name, and wait for yours")
	flag.DurationVar(&o.timeout, "timeout", time.Minute, "how long to wait for any one thing")
	flag.Usage = usage
	flag.Parse()
	if flag.NArg() > 0 || o.timeout <= 0 {
		fmt.Fprintln(os.Stderr,
			"federation: want flags only, such as -east-logs FILE, and a positive -timeout; see -help")
		os.Exit(2)
	}

	// However the program is told to stop, it removes its clusters first.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, o, os.Stdout)
	stop()
	if err != nil {
		printError(os.Stderr, err)
		os.Exit(1)
	}
}

func usage() {
	fmt.Fprint(os.Stderr, `Usage: federation [flags]

Runs one query over two clusters, through an upgrade and an outage, and exits
with 1 if an answer differs from the data. In a ZooKeeper of yours it creates a
cluster under a new name, and removes it afterwards. It touches nothing else,
except that a missing chroot is created and stays.

`)
	flag.PrintDefaults()
	fmt.Fprint(os.Stderr, "\n", logs.Format)
}

func run(ctx context.Context, o options, out io.Writer) (err error) {
	d := &demo{options: o, out: out}
	// Both files are read before any ZooKeeper is touched.
	d.east, err = newSite("east", o.east)
	if err != nil {
		return err
	}
	d.west, err = newSite("west", o.west)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.tearDown()) }()
	if err := d.setUp(ctx); err != nil {
		return err
	}
	return d.runSteps(ctx)
}

func readLogs(site, path string) ([]logs.Record, error) {
	if path != "" {
		return logs.ReadFile(path)
	}
	path = "sample/" + site + ".jsonl"
	f, err := sample.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return logs.Read(path, f)
}
