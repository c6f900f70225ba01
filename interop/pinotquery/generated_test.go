//go:build interop

package pinotquery_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/strand/strand/interop/internal/livepinot"
	"github.com/strand/strand/interop/internal/pinotdata"
	"github.com/strand/strand/interop/pinotquery"
	"github.com/strand/strand/interop/querygen"
)

// atOnce is how many queries are judged at a time.
const atOnce = 4

// East has two replicas of each segment, and so a choice of servers. In west every answer is merged from two.
func TestGeneratedQueriesAgainstJava(t *testing.T) {
	east := matchIn(t, rig.East, startBroker(t, rig.East).URL)
	west := matchIn(t, rig.West, startBroker(t, rig.West).URL)
	play(t, seeds(t, 400), east, west)
}

func TestGeneratedFederatedQueriesAgainstJava(t *testing.T) {
	strand := brokerAt(t, startBroker(t, rig.East, remote(rig.West), "--federate").URL)
	inEachCluster := strings.NewReplacer("_both", "", "_BOTH", "")
	m := match{
		name:   "federated",
		strand: func(sql string) (pinotquery.Answer, error) { return strand(inEachCluster.Replace(sql)) },
		java:   brokerAt(t, rig.East.Broker),
		// These say where a row is stored, which differs in the table of both clusters' rows.
		unfit: []string{"$segmentName", "$docId"},
	}
	for _, cluster := range []*livepinot.Cluster{rig.East, rig.West} {
		java := brokerAt(t, cluster.Broker)
		m.parts = append(m.parts, func(sql string) (pinotquery.Answer, error) {
			return java(inEachCluster.Replace(sql))
		})
	}
	for _, name := range pinotdata.Queried {
		if both := pinotdata.Both(name); strings.HasPrefix(both, name) {
			m.tables = append(m.tables, querygen.NewTable(both, pinotdata.Rows(pinotdata.East, both)))
		}
	}
	play(t, seeds(t, 150), m)
}

// A match is two brokers that should agree on some tables.
type match struct {
	name         string
	strand, java pinotquery.Asker
	tables       []querygen.Table
	// unfit are words that a query must not have.
	unfit []string
	// parts are the Java brokers of the clusters that a federated query reads.
	parts []pinotquery.Asker
}

// extremeOfNaN finds MIN or MAX of what may be NaN, to which Pinot has no one answer.
var extremeOfNaN = regexp.MustCompile(`(?i)(min|max)\(sqrt\(`)

// matchIn sets Strand's broker at a URL beside the cluster's own.
func matchIn(t *testing.T, cluster *livepinot.Cluster, strand string) match {
	m := match{name: cluster.Name, strand: brokerAt(t, strand), java: brokerAt(t, cluster.Broker)}
	for _, name := range pinotdata.Queried {
		m.tables = append(m.tables, querygen.NewTable(name, pinotdata.Rows(cluster.Name, name)))
	}
	return m
}

func brokerAt(t *testing.T, broker string) pinotquery.Asker {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: atOnce}, Timeout: 2 * time.Minute}
	t.Cleanup(client.CloseIdleConnections)
	return func(sql string) (pinotquery.Answer, error) {
		request, err := json.Marshal(map[string]string{"sql": sql})
		if err != nil {
			return pinotquery.Answer{}, err
		}
		response, err := client.Post(broker+"/query/sql", "application/json", bytes.NewReader(request))
		if err != nil {
			return pinotquery.Answer{}, err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if err != nil {
			return pinotquery.Answer{}, err
		}
		return pinotquery.ParseAnswer(response.StatusCode, body)
	}
}

// seeds returns SEEDS seeds from SEED on.
func seeds(t *testing.T, byDefault int) []uint64 {
	first, err := strconv.ParseUint(cmp.Or(os.Getenv("SEED"), "1"), 10, 64)
	require.NoError(t, err, "SEED")
	count, err := strconv.ParseUint(cmp.Or(os.Getenv("SEEDS"), strconv.Itoa(byDefault)), 10, 32)
	require.NoError(t, err, "SEEDS")
	all := make([]uint64, count)
	for i := range all {
		all[i] = first + uint64(i)
	}
	return all
}

// play judges one query for each seed. The seed also chooses the match.
func play(t *testing.T, seeds []uint64, matches ...match) {
	counts := tally{counts: map[string]int{}}
	var group errgroup.Group
	group.SetLimit(atOnce)
	for _, seed := range seeds {
		group.Go(func() error {
			m := matches[seed%uint64(len(matches))]
			q := m.generate(seed)
			ours, verdict, err := m.judge(q)
			counts.add(q, ours, verdict)
			if err != nil {
				q, err = m.shrink(q, err)
				t.Errorf("SEED=%d in %s\n%s\n%v", seed, m.name, q, err)
			}
			return nil
		})
	}
	require.NoError(t, group.Wait())
	t.Logf("%d queries\n%s", len(seeds), &counts)
}

func (m match) generate(seed uint64) querygen.Query {
	for ; ; seed += 1 << 32 {
		q := querygen.Generate(seed, m.tables)
		unfit := slices.ContainsFunc(m.unfit, func(word string) bool { return strings.Contains(q.String(), word) })
		if !unfit && !extremeOfNaN.MatchString(q.String()) {
			return q
		}
	}
}

func (m match) judge(q querygen.Query) (pinotquery.Answer, pinotquery.Verdict, error) {
	ours, err := m.strand(q.String())
	if err != nil {
		return ours, pinotquery.Verdict{}, err
	}
	verdict, err := pinotquery.Judge(q, ours, m.java)
	if err != nil && len(ours.Codes) > 0 {
		// A server reads a literal only in a segment where it comes to that predicate. So
		// one cluster may refuse a query that the table of both clusters' rows answers.
		for _, part := range m.parts {
			if refused, other := pinotquery.Judge(q, ours, part); other == nil {
				return ours, refused, nil
			}
		}
	}
	if err != nil {
		// Pinot can answer a query wrongly once, and rightly ever after. Our answer
		// gets no second chance: only the one that it is judged by does.
		if again, stillWrong := pinotquery.Judge(q, ours, m.java); stillWrong == nil {
			log.Printf("Java's broker changed its answer to %s\n%v", q, err)
			return ours, again, nil
		}
	}
	return ours, verdict, err
}

// shrink takes parts from a query that fails, for as long as it still does.
func (m match) shrink(q querygen.Query, failure error) (querygen.Query, error) {
	for _, simpler := range q.Simpler() {
		if _, _, err := m.judge(simpler); err != nil {
			return m.shrink(simpler, err)
		}
	}
	return q, failure
}

// A tally counts queries under several headings.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *tally) add(q querygen.Query, ours pinotquery.Answer, verdict pinotquery.Verdict) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts["shape: "+string(q.Shape)]++
	t.counts["outcome: "+cmp.Or(string(verdict.Outcome), "FAILED")]++
	for _, name := range verdict.Differences {
		t.counts["difference: "+name]++
	}
	switch {
	case ours.Forwarded:
		t.counts["answer: forwarded"]++
	case len(ours.Codes) > 0:
		t.counts[fmt.Sprint("answer: error ", ours.Codes)]++
	case len(ours.Rows) == 0:
		t.counts["answer: no rows"]++
	default:
		t.counts["answer: rows"]++
	}
}

func (t *tally) String() string {
	var text strings.Builder
	for _, heading := range slices.Sorted(maps.Keys(t.counts)) {
		fmt.Fprintf(&text, "%6d %s\n", t.counts[heading], heading)
	}
	return text.String()
}
