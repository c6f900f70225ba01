package clusterfile_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/cmd/strand/internal/clusterfile"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A cluster has no controller.
type cluster struct {
	*admin.Admin
	t      *testing.T
	server *helixtest.Server
}

func connect(t *testing.T, server *helixtest.Server, name string) cluster {
	client, err := helix.NewClient(server.Addr())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, client.Close()) })
	return cluster{admin.New(client.Cluster(name)), t, server}
}

func (c cluster) export() string {
	c.t.Helper()
	def, _, err := c.Export(c.t.Context())
	require.NoError(c.t, err)
	file, err := clusterfile.Marshal(def)
	require.NoError(c.t, err)
	return string(file)
}

func (c cluster) apply(text string, opts ...admin.ApplyOption) (admin.Applied, error) {
	file, err := clusterfile.Read("f.yaml", strings.NewReader(text))
	if err != nil {
		return admin.Applied{}, err
	}
	applied, err := c.Apply(c.t.Context(), file.Definition, opts...)
	return applied, file.Locate(err)
}

func (c cluster) requireNoChange(file string) {
	c.t.Helper()
	writes := c.server.Stats().Writes
	for _, opts := range [][]admin.ApplyOption{nil, {admin.WithPrune()}} {
		applied, err := c.apply(file, opts...)
		require.NoError(c.t, err, file)
		require.Empty(c.t, applied.Kept, file)
		require.Empty(c.t, applied.Changes, file)
	}
	require.Equal(c.t, writes, c.server.Stats().Writes)
}

// requireRoundTrip checks that an export changes nothing in its own cluster, and makes another that exports the same.
func (c cluster) requireRoundTrip() {
	c.t.Helper()
	file := c.export()
	c.requireNoChange(file)
	other := connect(c.t, c.server, c.Cluster().Name()+"-again")
	_, err := other.apply(file)
	require.NoError(c.t, err, file)
	require.Equal(c.t, file, other.export())
}

func shop(t *testing.T) string {
	file, err := os.ReadFile("testdata/shop.yaml")
	require.NoError(t, err)
	return strings.ReplaceAll(string(file), "\r\n", "\n")
}
