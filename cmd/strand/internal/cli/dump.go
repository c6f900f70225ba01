package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/strand/strand/cmd/strand/internal/console"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/znrecord"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/internal/zk/znodes"
)

// dumpInFlight keeps a dump quick without crowding out ZooKeeper's other clients.
const dumpInFlight = 32

func (a *app) dump() *cobra.Command {
	var raw bool
	cmd := &cobra.Command{
		Use:   "dump [PATH...]",
		Short: "Print records decoded, or a whole cluster for 'strand restore'",
		Long: `With paths within the cluster, print the records at and below them as one JSON object, by path,
with gzip undone and buckets merged.

With no path, print every znode of the cluster as it is stored, one a line, for "strand restore"
or "strand dev --load". It is read over some time, so it is not of one instant. A node that cannot be
read is named on standard error, and makes the answer partial (exit 3). --timeout bounds each read.`,
		Example: `  strand dump IDEALSTATES/orders EXTERNALVIEW/orders
  strand dump CONFIGS/PARTICIPANT
  strand dump > east.jsonl`,
		RunE: func(cmd *cobra.Command, paths []string) error { return a.runDump(cmd.Context(), paths, raw) },
	}
	cmd.Flags().BoolVar(&raw, "raw", false, "print the paths' znodes as they are stored, one a line")
	return cmd
}

func (a *app) runDump(ctx context.Context, paths []string, raw bool) error {
	whole := len(paths) == 0
	if whole {
		paths = []string{""}
		raw = true
	}
	handle, err := a.reach(ctx)
	if err != nil {
		return err
	}
	cluster := (*core.Cluster)(handle)
	w := walker{cluster: cluster, timeout: a.timeout}
	for _, path := range paths {
		// A path pasted from an error message begins with the cluster.
		path = strings.Trim(strings.TrimPrefix(path+"/", cluster.Root()+"/"), "/")
		if err := w.walk(ctx, path); err != nil {
			return err
		}
	}
	nodes := w.sorted()
	failures := w.failures
	if whole && len(nodes) > 0 {
		nodes[0].Summary = znodes.Summarize(nodes, len(failures))
	}
	if raw {
		if err := writeNodes(nodes); err != nil {
			return err
		}
	} else {
		records, bad := decodeNodes(ctx, cluster, nodes)
		a.print(records, func() { a.out.JSON(records, jsontext.WithIndent("  ")) })
		failures = append(failures, bad...)
	}
	for _, err := range failures {
		a.warnf("%v", err)
	}
	return exitPartial.when(len(failures) > 0)
}

// A walker gathers the znodes of subtrees.
type walker struct {
	cluster *core.Cluster
	timeout time.Duration

	mu       sync.Mutex
	nodes    []znodes.Node
	failures []error
	next     []string // The children of the level being read.
}

// walk reads a subtree level by level, each level's nodes side by side.
func (w *walker) walk(ctx context.Context, path string) error {
	if err := core.CheckPath(path); err != nil {
		return usageError{err}
	}
	root := core.Join(w.cluster.Root(), path)
	before := len(w.nodes) + len(w.failures)
	w.next = []string{root}
	for len(w.next) > 0 {
		level := w.next
		w.next = nil
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(dumpInFlight)
		for _, node := range level {
			group.Go(func() error { return w.visit(ctx, node) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
	if len(w.nodes)+len(w.failures) == before {
		return fmt.Errorf("%s: %w", root, helix.ErrNotFound)
	}
	return nil
}

func (w *walker) visit(ctx context.Context, path string) error {
	ctx, cancel := context.WithTimeout(ctx, w.timeout)
	defer cancel()
	var (
		data     []byte
		stat     zkconn.Stat
		children []string
	)
	err := zkconn.Retry(ctx, w.cluster.Link(), func(s *zkconn.Session) (err error) {
		data, stat, err = s.Get(ctx, path)
		if err == nil && stat.NumChildren > 0 {
			children, _, err = s.Children(ctx, path)
		}
		return err
	})
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case errors.Is(err, helix.ErrNotFound): // It went after it was listed.
	case err != nil && ctx.Err() != nil:
		return err
	case err != nil:
		w.failures = append(w.failures, err)
	default:
		w.nodes = append(w.nodes, znodes.Node{Path: path, Ephemeral: stat.Owner != 0, Data: data})
		for _, child := range children {
			w.next = append(w.next, path+"/"+child)
		}
	}
	return nil
}

func (w *walker) sorted() []znodes.Node {
	slices.SortFunc(w.nodes, func(a, b znodes.Node) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(w.nodes, func(a, b znodes.Node) bool { return a.Path == b.Path })
}

func writeNodes(nodes []znodes.Node) error {
	buffered := bufio.NewWriter(os.Stdout)
	for _, node := range nodes {
		if err := znodes.Write(console.EscapeJSON(buffered), node); err != nil {
			return err
		}
	}
	return buffered.Flush()
}

// decodeNodes returns records by their paths within the cluster. Nodes is sorted,
// so a record comes before its buckets.
func decodeNodes(
	ctx context.Context, cluster *core.Cluster, nodes []znodes.Node,
) (records map[string]*helix.Record, failures []error) {
	records = map[string]*helix.Record{}
	for _, node := range nodes {
		if len(node.Data) == 0 {
			continue
		}
		record, err := znrecord.Decode(ctx, cluster.Codec(), node.Path, node.Data)
		if err != nil {
			failures = append(failures, fmt.Errorf("%w; --raw prints it as it is", err))
			continue
		}
		path := strings.TrimPrefix(node.Path, cluster.Root()+"/")
		dir, _ := core.Split(path)
		if head := records[dir]; head != nil && znrecord.InBuckets(head) {
			znrecord.MergeBucket(head, record)
		} else {
			records[path] = record
		}
	}
	return records, failures
}
