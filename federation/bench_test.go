package federation_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

// BenchmarkTenClusters reports what a plan over ten clusters costs, as a multiple of
// ten single-cluster plans. The two take turns, so that a busy machine slows both,
// and the median of the turns leaves out those that were interrupted.
func BenchmarkTenClusters(b *testing.B) {
	for _, size := range []struct{ servers, segments int }{{3, 100}, {20, 1000}, {100, 10_000}} {
		b.Run(fmt.Sprintf("servers=%d/segments=%d", size.servers, size.segments), func(b *testing.B) {
			var sites []*site
			var parts []*routing.ClusterRouter
			for i := range 10 {
				s := largeSite(b, fmt.Sprint("c", i), size.servers, size.segments)
				part, err := routing.New(spectator.New(s.cluster()))
				require.NoError(b, err)
				require.NoError(b, part.Start(b.Context()))
				defer part.Close()
				sites, parts = append(sites, s), append(parts, part)
			}
			whole := sites[0].broker(remotes(sites[1:]...))
			require.Equal(b, 10*size.servers, whole.plan(strictly).Targets.Len())
			measure := func(routers ...routing.Router) time.Duration {
				started, req, segments := time.Now(), logs, 0
				for req.ID = range uint64(32) {
					for _, r := range routers {
						plan, err := r.Route(b.Context(), req)
						if err != nil {
							b.Fatal(err)
						}
						for t := range plan.Targets.All() { // They are written only now.
							segments += t.Segments.Len()
						}
					}
				}
				if segments != 32*10*size.segments {
					b.Fatal(segments, "segments are routed")
				}
				return time.Since(started) / 32
			}
			var singles []routing.Router
			for _, part := range parts {
				singles = append(singles, part)
			}
			measure(singles...)
			measure(whole)
			var together, apart time.Duration
			var ratios []float64
			for b.Loop() {
				one, ten := measure(whole), measure(singles...)
				together, apart, ratios = together+one, apart+ten, append(ratios, float64(one)/float64(ten))
			}
			slices.Sort(ratios)
			b.ReportMetric(ratios[len(ratios)/2], "median-times-parts")
			b.ReportMetric(float64(together)/float64(b.N), "ns/op")
			b.ReportMetric(float64(together)/float64(apart), "times-parts")
		})
	}
}

func largeSite(b *testing.B, alias string, servers, segments int) *site {
	s := newSite(b, alias)
	for i := range servers {
		s.server(fmt.Sprint(i), 1)
	}
	var placement strings.Builder
	for i := range segments {
		fmt.Fprintf(&placement, "s%d:%d,%d ", i, i%servers, (i+1)%servers)
	}
	s.table("logs_OFFLINE", placement.String())
	columns := []pinot.Column{tsColumn}
	for i := range 200 {
		columns = append(columns, pinot.Column{Name: fmt.Sprint("column", i), DataType: "STRING"})
	}
	s.schema("logs", columns...)
	return s
}
