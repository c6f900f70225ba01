package statuspage_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/pinot"
)

func TestPlanNamesTheSegmentsThatAreLoading(t *testing.T) {
	ctx := testenv.Context(t)
	s := newSite(t, "east", 2)
	page, _ := s.federatedPage()
	require.NoError(t, s.Admin().Pause(ctx, "so that no load ends"))
	metadata := pinot.Segment{Name: "logs_new", Pushed: time.Now().UnixMilli()}
	segment := admin.Segment{Metadata: metadata, Servers: []string{s.id(0)}}
	require.NoError(t, s.Admin().AddSegments(ctx, "logs_OFFLINE", segment))
	await(t, page, "?view=routing&table=logs", "complete", "may lack 1 new segment , still loading: logs_new")
}
