package spectator_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/spectator"
)

// The spectators of one client share its watches, so what one gives up the other must get back.
func TestASpectatorKeepsUpWhileAnotherOfItsClientComesAndGoes(t *testing.T) {
	servers := map[string][]helixtest.ServerOption{"recursive watches": nil, "3.5": {helixtest.WithZooKeeper35()}}
	for name, opts := range servers {
		t.Run(name, func(t *testing.T) {
			zk := helixtest.NewServer(t, opts...)
			for _, path := range core.RequiredNodes("east") {
				zk.Put("/east/"+path, nil)
			}
			client, err := helix.NewClient(zk.Addr())
			require.NoError(t, err)
			defer client.Close()
			steady := spectator.New(client.Cluster("east")).Listen(spectator.Properties("d"))
			require.NoError(t, steady.Start(t.Context()))
			defer steady.Close()

			const dir = "/east/PROPERTYSTORE/d"
			topics := []spectator.Topic{
				spectator.Properties("d"),
				spectator.PropertyNames("d"),
				spectator.Property("d"),
				spectator.Property("d/0"),
			}
			random := rand.New(rand.NewPCG(1, 0))
			for step := range 200 {
				_, err := spectator.New(client.Cluster("east")).Read(t.Context(), topics[random.IntN(len(topics))])
				require.NoError(t, err)
				child := fmt.Sprint(dir, "/", random.IntN(5))
				switch n := random.IntN(10); {
				case n < 7:
					zk.Put(child, fmt.Appendf(nil, `{"id":"%d"}`, step))
				case n < 9:
					zk.Delete(child)
				default:
					zk.Delete(dir)
				}

				snap, err := steady.Sync(t.Context())
				require.NoError(t, err)
				records := snap.Properties("d")
				require.ElementsMatch(t, zk.Children(dir), records.Names(), "step %d", step)
				for name, record := range records.All() {
					data, _ := zk.Get(dir + "/" + name)
					require.Equal(t, string(data), fmt.Sprintf(`{"id":%q}`, record.ID), "step %d", step)
				}
			}
		})
	}
}
