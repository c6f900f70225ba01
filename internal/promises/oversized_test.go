package promises_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/problems"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/spectator"
)

func TestAReducedViewAndTheLeadersProblemsOpen(t *testing.T) {
	snap := readSample(t, "oversized-1", spectator.ExternalViews(), spectator.Record(layout.Problems))
	view, err := snap.ExternalViews().Get("db")
	require.NoError(t, err)
	require.ErrorContains(t, rules.Reduced(view.Field), "some replicas that serve")

	record, err := snap.Record(layout.Problems)
	require.NoError(t, err)
	all, omitted := problems.Parse(record, "150b83ef8fd0002")
	require.Equal(t, []problems.Problem{{Cause: problems.Quota, Instance: "a", Text: "quota exceeded"}}, all)
	require.Equal(t, 2, omitted)
	all, _ = problems.Parse(record, "another")
	require.Empty(t, all)
}
