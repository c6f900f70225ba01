package spectator_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/spectator"
)

// largeCluster has 1,000 instances, and 1,000 views of 100 partitions.
func largeCluster(b *testing.B) *testenv.Env {
	env, random := testenv.New(b, "empty-cluster"), rand.New(rand.NewPCG(1, 1))
	for r := range 1000 {
		env.Write(configs, instanceconfig.New(fmt.Sprint("server-", r, "_7000")))
		view := helix.NewRecord(fmt.Sprint("r", r))
		for p := range 100 {
			for i, state := range []string{helix.Master, helix.Slave, helix.Slave} {
				view.SetEntry(fmt.Sprint("r", r, "_", p), fmt.Sprint("server-", 333*i+random.IntN(333), "_7000"), state)
			}
		}
		env.Write(views, view)
	}
	return env
}

func BenchmarkColdStart(b *testing.B) {
	env := largeCluster(b)
	for b.Loop() {
		_, err := spectator.New(env.Cluster).Read(b.Context(), spectator.Replicas(spectator.FromExternalViews()))
		require.NoError(b, err)
	}
}

func BenchmarkLookup(b *testing.B) {
	source := spectator.FromExternalViews()
	snap, err := spectator.New(largeCluster(b).Cluster).Read(b.Context(), spectator.Replicas(source))
	require.NoError(b, err)
	random, names := rand.New(rand.NewPCG(2, 2)), make([][2]string, 1<<18)
	for i := range names {
		resource := fmt.Sprint("r", random.IntN(1000))
		names[i] = [2]string{resource, fmt.Sprint(resource, "_", random.IntN(100))}
	}
	found := 0
	b.ReportAllocs()
	b.ResetTimer()
	for i := range b.N { // Unlike b.Loop, this lets the iterator be inlined, as in a user's code.
		name := &names[i%len(names)]
		for range snap.Replicas(source).Instances(name[0], name[1], helix.Slave) {
			found++
		}
	}
	require.Equal(b, 2*b.N, found)
}
