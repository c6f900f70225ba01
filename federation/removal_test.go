package federation_test

import (
	"runtime"
	"testing"
	"weak"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/federation"
	"github.com/strand/strand/routing"
)

func TestNothingKeepsARemovedSecondary(t *testing.T) {
	b := logSite(t, "east").broker(remotes(logSite(t, "west")), federation.WithIdle(0, 0))
	b.plan(logs)
	described := b.plan(with(logs, func(r *routing.Request) { r.DescribeOnly = true }))
	require.NotNil(t, described.Descriptions[1].Schema)
	schema := weak.Make(described.Descriptions[1].Schema)
	spectator := weak.Make(b.Clusters()[1].Spectator)

	require.NoError(t, b.SetRemotes())
	waitFor(t, "its schema and its spectator to be collected", func() bool {
		runtime.GC()
		return schema.Value() == nil && spectator.Value() == nil
	})
}
