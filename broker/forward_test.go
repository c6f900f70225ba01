package broker_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/broker"
	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/federation"
	"github.com/strand/strand/pinot"
)

const (
	sketch     = "SELECT distinctCountThetaSketch(app) FROM logs"
	multiStage = "SET useMultistageEngine=true; "

	javaRows   = `[[9007199254740993,"Infinity","2026-12-03 16:36:18.857","00ff",["a","b"],null,"1.50",true]]`
	javaAnswer = `{"resultTable":{"dataSchema":{"columnNames":["l","d","t","b","a","n","m","f"],"columnDataTypes":` +
		`["LONG","DOUBLE","TIMESTAMP","BYTES","STRING_ARRAY","INT","BIG_DECIMAL","BOOLEAN"]},"rows":` + javaRows +
		`},"partialResult":false,"exceptions":[],"stageStats":{"type":"LEAF"}}`
)

// A java stands in for a Java broker.
type java struct {
	*httptest.Server

	mu       sync.Mutex
	requests []forwarded
}

type forwarded struct {
	SQL           string `json:"sql"`
	QueryOptions  string `json:"queryOptions"`
	database      string
	authorization string
}

// javaBroker answers every query with the same body.
func (s *site) javaBroker(name, body string, tables ...string) *java {
	j := &java{}
	j.Server = s.otherBroker(name, "1.3.2", func(w http.ResponseWriter, r *http.Request) {
		got := forwarded{database: r.Header.Get("database"), authorization: r.Header.Get("Authorization")}
		assert.NoError(s.t, json.UnmarshalRead(r.Body, &got))
		j.mu.Lock()
		defer j.mu.Unlock()
		j.requests = append(j.requests, got)
		_, _ = io.WriteString(w, body)
	}, tables...)
	return j
}

// received returns the requests since the last call.
func (j *java) received() []forwarded {
	j.mu.Lock()
	defer j.mu.Unlock()
	requests := j.requests
	j.requests = nil
	return requests
}

func TestWhatCannotRunHereIsForwardedAndSaysSo(t *testing.T) {
	east := newSite(t, "east")
	java := east.javaBroker("Broker_j_1", javaAnswer, "logs_OFFLINE")
	b := east.broker()
	for _, sql := range []string{
		sketch,
		multiStage + countLogs,
		multiStage + "SELECT 1",
		multiStage + "SELECT l.app FROM logs AS l JOIN logs AS r ON l.app = r.app",
		multiStage + "WITH Recent AS (SELECT app FROM logs) SELECT count(*) FROM recent",
		"EXPLAIN PLAN FOR " + countLogs,
	} {
		reply := b.post(t, sql)
		assert.Equal(t, strings.TrimSuffix(javaAnswer, "}")+`,"forwardedTo":"Broker_j_1"}`, reply.body, sql)
		assert.Equal(t, []forwarded{{SQL: sql}}, java.received())
	}
	assert.Empty(t, east.requests())
}

func TestAForwardedReplyHasValuesInGo(t *testing.T) {
	east := newSite(t, "east")
	east.javaBroker("Broker_j_1", javaAnswer, "logs_OFFLINE")
	reply, err := east.broker().ask(sketch)
	require.NoError(t, err)
	assert.Equal(t, "Broker_j_1", reply.ForwardedTo)
	assert.Equal(t, broker.Column{Name: "a", Type: "STRING_ARRAY"}, reply.Columns[4])
	assert.EqualValues(t, 9007199254740993, onlyCell(t, reply))

	row := reply.Rows[0]
	amount, _ := row[6].Float()
	assert.Equal(t, 1.5, amount)
	assert.Equal(t, "[a b]", fmt.Sprint(row[4].Elements()))
	assert.True(t, row[5].IsNull())
	again, err := json.Marshal(reply.Rows)
	require.NoError(t, err)
	assert.Equal(t, javaRows, string(again))
}

func TestAFederatedQueryIsNeverForwarded(t *testing.T) {
	east, west := newSite(t, "east"), newSite(t, "west")
	java := east.javaBroker("Broker_j_1", javaAnswer, "logs_OFFLINE")
	b := east.joinedTo(west)
	b.refuses(federated+sketch, query.Invalid, "distinctcountthetasketch", "enableMultiClusterRouting=false")
	b.refuses(federated+multiStage+countLogs, query.Invalid, "multi-stage")

	b = east.federation([]federation.Option{federation.WithRemotes(west.remote()), federation.WithFederateByDefault()})
	b.refuses(sketch, query.Invalid, "every cluster")
	assert.Empty(t, java.received())
	_, err := b.ask("SET enableMultiClusterRouting=false; " + sketch)
	assert.NoError(t, err)
}

func TestOnlyAJavaBrokerOfAllTheTablesIsAsked(t *testing.T) {
	east := newSite(t, "east")
	east.table(pinot.TableConfig{Name: "users_OFFLINE"}, "s0")
	east.otherBroker("Broker_go_1", "1.3.2-strand", func(http.ResponseWriter, *http.Request) {
		t.Error("a query was forwarded to a broker that would forward it back")
	}, "logs_OFFLINE", "users_OFFLINE")
	b := east.broker()
	b.refuses(sketch, query.NoBroker, "Java broker")

	east.javaBroker("Broker_half_1", javaAnswer, "logs_OFFLINE")
	east.javaBroker("Broker_whole_1", javaAnswer, "logs_OFFLINE", "users_OFFLINE")
	b.sync()
	for range 4 {
		reply, err := b.ask(multiStage + "SELECT 1 FROM logs, users")
		require.NoError(t, err)
		assert.Equal(t, "Broker_whole_1", reply.ForwardedTo)
	}
}

func TestAnotherJavaBrokerIsTriedIfOneFails(t *testing.T) {
	east := newSite(t, "east")
	east.javaBroker("Broker_dead_1", javaAnswer, "logs_OFFLINE").Close()
	east.javaBroker("Broker_new_1", `{"exceptions":[{"errorCode":410,"message":""}]}`, "logs_OFFLINE")
	sound := east.javaBroker("Broker_sound_1", javaAnswer, "logs_OFFLINE")
	b := east.broker()
	for range 3 {
		reply, err := b.ask(sketch)
		require.NoError(t, err)
		assert.Equal(t, "Broker_sound_1", reply.ForwardedTo)
	}
	sound.Close()
	b.refuses(sketch, query.SendFailed, "forward to Broker_")
}

func TestAQueryThatJavaCannotCompileIsInvalid(t *testing.T) {
	east := newSite(t, "east")
	east.otherBroker("Broker_j_1", "1.3.2", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "no nested queries", http.StatusInternalServerError)
	}, "logs_OFFLINE")
	east.broker().refuses("SELECT count(*) FROM (SELECT * FROM logs)", query.Invalid, "no nested queries")
}

func TestJavasShortAnswerStaysShort(t *testing.T) {
	east := newSite(t, "east")
	short := strings.Replace(javaAnswer, `false,"exceptions":[]`,
		`true,"exceptions":[{"errorCode":305,"message":"x"}]`, 1)
	east.javaBroker("Broker_j_1", short, "logs_OFFLINE")
	b := east.broker()
	_, err := b.ask(sketch)
	assert.ErrorIs(t, err, broker.ErrPartial)
	assert.Equal(t, "305", b.post(t, sketch).header.Get("X-Pinot-Error-Code"))
}

func TestAForwardedQueryPassesTheGateAndTheMemoryLimit(t *testing.T) {
	east := newSite(t, "east")
	java := east.javaBroker("Broker_j_1", javaAnswer, "logs_OFFLINE")
	east.broker(broker.WithCapability("distinctCountThetaSketch", fuzzy2)).refuses(sketch, query.Invalid, "FUZZY")
	assert.Empty(t, java.received())
	east.broker(broker.WithMemoryLimit(100, 100)).refuses(sketch, query.OverResourceLimit)
}

func TestWhatAJavaBrokerIsTold(t *testing.T) {
	east := newSite(t, "east")
	east.table(pinot.TableConfig{Name: "hr.logs_OFFLINE"}, "s0")
	java := east.javaBroker("Broker_j_1", javaAnswer, "hr.logs_OFFLINE")
	told := func(opts ...broker.Option) forwarded {
		body := `{"sql":"` + countLogs + `","queryOptions":"timeoutMs=20000","trace":true}`
		east.broker(opts...).serve(t, "POST /query", body, "database: hr", "Authorization: Basic client")
		requests := java.received()
		require.Len(t, requests, 1)
		return requests[0]
	}
	assert.Equal(t, forwarded{
		SQL:           countLogs,
		QueryOptions:  "timeoutMs=20000;trace=true;useMultistageEngine=true",
		database:      "hr",
		authorization: "Basic client",
	}, told())
	anyone := broker.WithAuthenticator(func(*http.Request) (string, error) { return "", nil })
	assert.Empty(t, told(anyone).authorization, "this broker's own credentials were passed on")
	assert.Equal(t, "Bearer own", told(anyone, broker.WithForwardAuthorization("Bearer own")).authorization)

	reply, err := east.broker().Query(t.Context(), broker.Request{
		SQL:      sketch,
		Database: "hr",
		Options:  map[string]string{"a": "b;enableMultiClusterRouting=true"},
	})
	requireFailure(t, reply, err, query.Invalid, "cannot be forwarded")
}
