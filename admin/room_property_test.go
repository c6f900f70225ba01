package admin_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/usage"
)

// pickWeighing returns a change to a capacity, a weight or an operation.
func (p *panel) pickWeighing(random *rand.Rand, instances, resources []string) (string, func(*admin.Admin) error) {
	id := instances[random.IntN(len(instances))]
	resource := resources[random.IntN(len(resources))]
	switch random.IntN(6) {
	case 0:
		return "evacuate " + id, p.evacuating(id)
	case 1:
		return "enable " + id, func(a *admin.Admin) error {
			return a.SetOperation(p.ctx, id, instanceconfig.Enable, "")
		}
	case 2, 3:
		capacity := 30 + random.IntN(200)
		return fmt.Sprint("give ", id, " ", capacity), p.resizing(id, capacity)
	default:
		partition := fmt.Sprint(resource, "_", random.IntN(4))
		weight := 1 + random.IntN(60)
		return fmt.Sprint("weigh ", partition, " ", weight), func(a *admin.Admin) error {
			return a.UpdateResource(p.ctx, resource, admin.WithWeight(map[string]int{"disk": weight}, partition))
		}
	}
}

// After each change the controller comes to rest where its dry run said, and then only a
// lack of room keeps the cluster from having converged. SEEDS plays more seeds.
func TestWhatADryRunForetellsOfRoomIsWhatHappens(t *testing.T) {
	seeds := 3
	if n, err := strconv.Atoi(os.Getenv("SEEDS")); err == nil {
		seeds = n
	}
	instances, resources := []string{"a", "b", "c", "d"}, []string{"db", "logs"}
	shortages := 0
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(uint64(seed), 20))
			p := withDisks(t, 80, instances...)
			for _, resource := range resources {
				p.addFullAuto(resource, 6, 2)
			}
			for range 12 {
				name, change := p.pickWeighing(random, instances, resources)
				t.Log(name)
				preview, err := p.DryRun(p.ctx, change)
				require.NoError(t, err)
				if len(preview.Changes) == 0 {
					continue
				}
				foretold := preview.Effects.Room
				require.NoError(t, change(p.Allowing(admin.AnyHarm)))
				p.awaitQuiet()

				fullest := usage.Fullest(usage.In(p.bench().snapshot()))
				require.Equal(t, []any{foretold.FullestAfter.Instance, foretold.FullestAfter.Used},
					[]any{fullest.Instance, fullest.Used})
				progress, err := p.Progress(p.ctx)
				require.NoError(t, err)
				require.Equal(t, foretold.Shortages, progress.Shortages)
				for _, problem := range progress.Problems {
					require.Regexp(t, "does not fit|waits for room|no instance to move to", problem.Reason, problem)
				}
				shortages += len(progress.Shortages)
			}
		})
	}
	require.Positive(t, shortages)
}
