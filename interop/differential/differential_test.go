//go:build interop

package differential

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/interop/internal/java"
)

const (
	// stepTimeout bounds a step, for the sake of a cluster that never settles.
	stepTimeout = 90 * time.Second
	// patience is how long a fault must last to count. A controller does a few
	// things apart from its passes, such as leaving maintenance, and Java's waits
	// some seconds for a relayed promotion that has gone astray.
	patience = 12 * time.Second
	// seedsPerJVM bounds the peer's heap, which grows by some megabytes with each seed.
	seedsPerJVM = 56
	// Every so many seeds, one gives a weighted scenario too.
	weightedEvery = 4
)

// leanServer spares ZooKeeper work that is of no use on a small machine.
var leanServer = []java.Option{
	java.WithProperty("zookeeper.nio.numWorkerThreads", "0"),
	java.WithProperty("zookeeper.digest.enabled", "false"),
}

func TestAgainstJava(t *testing.T) {
	first, seeds := setting(t, "SEED", 1), setting(t, "SEEDS", 6)
	if os.Getenv("SEED") != "" {
		seeds = setting(t, "SEEDS", 1)
	}
	total := &tally{counts: map[string]int{}}
	for from := first; from < first+seeds; from += seedsPerJVM {
		last := min(from+seedsPerJVM, first+seeds) - 1
		t.Run(fmt.Sprint(from, " to ", last), func(t *testing.T) { playSeeds(t, from, last, total) })
	}
	for _, name := range keysOf(total.counts) {
		t.Logf("%6d %s", total.counts[name], name)
	}
	require.LessOrEqual(t, total.counts[cutShort], max(1, seeds/20), cutShort)
}

// playSeeds plays some seeds, a few at a time, on one ZooKeeper and one peer.
func playSeeds(t *testing.T, first, last int, total *tally) {
	addr := java.NewZooKeeper(t, leanServer...).Addr()
	client, err := helix.NewClient(addr, helix.WithSessionTimeout(sessionTimeout))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, client.Close()) })
	r := &rig{peer: java.NewPeer(t, addr), client: client, tally: total}

	var running errgroup.Group
	running.SetLimit(setting(t, "PARALLEL", 4))
	start := func(name string, scenario Scenario) {
		running.Go(func() error {
			t.Run(fmt.Sprint(name, " ", scenario.Seed), func(t *testing.T) { r.play(t, scenario) })
			return nil
		})
	}
	for seed := uint64(first); seed <= uint64(last); seed++ {
		if seed%weightedEvery == 0 {
			start("weighted", GenerateWeighted(seed, java.HelixVersion()))
		}
		start("seed", Generate(seed, java.HelixVersion()))
	}
	require.NoError(t, running.Wait())
}

const cutShort = "seeds cut short, as Java never settled"

// setting reads a positive number from the environment.
func setting(t *testing.T, name string, fallback int) int {
	text := os.Getenv(name)
	if text == "" {
		return fallback
	}
	number, err := strconv.Atoi(text)
	require.NoError(t, err, name)
	require.Positive(t, number, name)
	return number
}

// A tally is the summary of a run.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *tally) count(name string, n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts[name] += n
}

// A rig is what the seeds that run together share.
type rig struct {
	*tally
	peer   *java.Peer
	client *helix.Client
}

// play stops at the first step with a fault, since the clusters are then no longer alike.
func (r *rig) play(t *testing.T, scenario Scenario) {
	sites := [2]*site{r.newSite(t, scenario, false), r.newSite(t, scenario, true)}
	var settled [2]Outcome
	for number, e := range scenario.Events {
		step, verdict, err := playStep(t.Context(), sites, e, &settled)
		passedBound := slices.ContainsFunc(verdict.Faults, func(d Difference) bool { return d.Check == CheckBounds })
		if errors.Is(err, errJavaCircles) && !passedBound {
			r.count(cutShort, 1)
			t.Skipf("step %d: %v", number, err)
		}
		if err != nil || len(verdict.Faults) > 0 {
			r.count("seeds failed", 1)
			t.Fatalf("step %d of %s%s", number, scenario, report(step, verdict, err))
		}
		r.count("steps", 1)
		r.count("transitions", len(step.Java.Log)+len(step.Strand.Log))
		for name, differences := range verdict.Allowed {
			r.count("allowed: "+name, len(differences))
		}
		for _, lapse := range verdict.Lapses {
			r.count("lapses of Java's: "+string(lapse.Check), 1)
		}
	}
	r.count("seeds passed", 1)
}

func (r *rig) newSite(t *testing.T, scenario Scenario, strandLeads bool) *site {
	name := fmt.Sprint(path.Base(t.Name()), "-", strandLeads)
	s := &site{
		Cluster:     r.peer.Cluster(name),
		handle:      r.client.Cluster(name),
		strandLeads: strandLeads,
		running:     map[string]java.Participant{},
	}
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), stepTimeout)
		defer cancel()
		assert.NoError(t, s.close(ctx))
	})
	return s
}

// playStep plays an event at both sites and judges it. It updates settled, which
// holds each site's last outcome.
func playStep(ctx context.Context, sites [2]*site, e Event, settled *[2]Outcome) (Step, Verdict, error) {
	limited, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	began, before := time.Now(), *settled
	step := Step{Event: e}
	if err := atBoth(sites, func(_ int, s *site) error { return s.play(limited, e) }); err != nil {
		return step, Verdict{}, err
	}
	var firstFault time.Time
	for {
		err := atBoth(sites, func(i int, s *site) error {
			// What a site that never settles is doing belongs in the report.
			unsettled := s.settle(limited, began)
			run, err := s.observe(ctx, began, before[i])
			settled[i] = run.After
			if s.strandLeads {
				step.Strand = run
			} else {
				step.Java = run
			}
			return errors.Join(unsettled, err)
		})
		verdict := Judge(step)
		if firstFault.IsZero() {
			firstFault = time.Now()
		}
		expired := time.Since(firstFault) > patience
		switch {
		case err != nil || len(verdict.Faults) == 0:
			return step, verdict, err
		case expired && circles(step.Java):
			return step, verdict, errJavaCircles // It looks settled while it waits for a relay.
		case expired:
			return step, verdict, nil
		}
		if err := concur.Sleep(limited, time.Since(firstFault)/2+100*time.Millisecond); err != nil {
			return step, verdict, err
		}
	}
}

// atBoth returns the error of the site that Strand leads if it has one, and otherwise the other's.
func atBoth(sites [2]*site, do func(int, *site) error) error {
	var errs [2]error
	var both sync.WaitGroup
	for i, s := range sites {
		both.Go(func() { errs[i] = do(i, s) })
	}
	both.Wait()
	var failure error
	for i, s := range sites {
		switch {
		case errs[i] == nil:
		case s.strandLeads:
			return fmt.Errorf("under Strand: %w", errs[i])
		default:
			failure = fmt.Errorf("under Java: %w", errs[i])
		}
	}
	return failure
}

// report lists the faults, and shows both views of each resource concerned.
func report(step Step, verdict Verdict, err error) string {
	var text strings.Builder
	concerned := map[string]bool{}
	if err != nil {
		fmt.Fprintf(&text, "ERROR %v\n", err)
		for _, r := range step.After.Resources {
			concerned[r.Name] = true
		}
	}
	for _, fault := range verdict.Faults {
		fmt.Fprintf(&text, "FAULT %s\n", fault)
		concerned[fault.Resource] = true
		for _, r := range step.After.Resources {
			if r.WAGED && fault.Check == CheckFullest {
				concerned[r.Name] = true
			}
		}
	}
	for _, resource := range keysOf(concerned) {
		text.WriteString(step.Describe(resource))
	}
	return text.String()
}
