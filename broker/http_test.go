package broker_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/broker"
	"github.com/strand/strand/broker/internal/wire"
	"github.com/strand/strand/httpguard"
	"github.com/strand/strand/internal/testkit/testenv"
)

const countBody = `{"sql":"` + countLogs + `"}`

type httpReply struct {
	status int
	header http.Header
	body   string

	ResultTable struct {
		Rows jsontext.Value `json:"rows"`
	} `json:"resultTable"`
	PartialResult             bool           `json:"partialResult"`
	Exceptions                []broker.Error `json:"exceptions"`
	Clusters                  jsontext.Value `json:"clusters"`
	NumServersQueried         int            `json:"numServersQueried"`
	NumServersResponded       int            `json:"numServersResponded"`
	NumDocsScanned            int            `json:"numDocsScanned"`
	NumSegmentsPrunedByBroker int            `json:"numSegmentsPrunedByBroker"`
}

// serve takes a line such as "GET /health". The header "Arrived" stands for the
// address that the connection came in on, which is loopback by default.
func (f *front) serve(t testing.TB, line, body string, headers ...string) *httpReply {
	method, target, _ := strings.Cut(line, " ")
	local := &net.TCPAddr{IP: net.IPv6loopback}
	ctx := context.WithValue(testenv.Context(t), http.LocalAddrContextKey, local)
	request := httptest.NewRequestWithContext(ctx, method, "http://localhost:8099"+target, strings.NewReader(body))
	for _, header := range headers {
		switch name, value, _ := strings.Cut(header, ": "); name {
		case "Host":
			request.Host = value
		case "Arrived":
			local.IP = net.ParseIP(value)
		default:
			request.Header.Set(name, value)
		}
	}
	recorder := httptest.NewRecorder()
	f.ServeHTTP(recorder, request)
	reply := &httpReply{status: recorder.Code, header: recorder.Header(), body: recorder.Body.String()}
	if reply.header.Get("Content-Type") == "application/json" {
		assert.NoError(t, json.Unmarshal(recorder.Body.Bytes(), reply), reply.body)
	}
	return reply
}

func (f *front) post(t testing.TB, sql string) *httpReply {
	body, err := json.Marshal(map[string]string{"sql": sql})
	require.NoError(t, err)
	return f.serve(t, "POST /query/sql", string(body))
}

func TestTheFormsOfARequest(t *testing.T) {
	east := newSite(t, "east")
	b := east.broker()
	for _, c := range []struct {
		line, body string
		traced     bool
	}{
		{"POST /query/sql", countBody, false},
		{"POST /query/sql", "\uFEFF\r\n" + countBody + "\r\n", false},
		{"POST /query/sql", `{"sql":"` + countLogs + `","queryOptions":";a=1;b=2","trace":"false","more":[]}`, false},
		{"POST /query/sql", `{"sql":"` + countLogs + `","queryOptions":null,"trace":"TRUE"}`, true},
		{"POST /query/sql", `{"sql":"` + countLogs + `","trace":true}`, true},
		{"POST /query", `{"sql":"SET useMultistageEngine=false; ` + countLogs + `"}`, false},
		{"GET /query/sql?trace=true&sql=" + url.QueryEscape(countLogs), "", true},
	} {
		reply := b.serve(t, c.line, c.body)
		require.Equal(t, http.StatusOK, reply.status, reply.body)
		assert.Equal(t, "-1", reply.header.Get("X-Pinot-Error-Code"))
		assert.Contains(t, reply.body, `{"resultTable":{"dataSchema":{"columnNames":["count(*)"],`+
			`"columnDataTypes":["LONG"]},"rows":[[40]]},"numRowsResultSet":1,"partialResult":false,"exceptions":[],`)
		assert.Equal(t, c.traced, east.requests()[0].Trace)
	}
	assert.Equal(t, "OK", b.serve(t, "GET /health", "").body)
}

func TestARequestWithNoQueryIsRefusedWithItsCause(t *testing.T) {
	b := newSite(t, "east").broker()
	for body, cause := range map[string]string{
		"":          "not a JSON object",
		countLogs:   "not a JSON object",
		`{"sql":7}`: "not a JSON object",
		`{}`:        `no "sql"`,
	} {
		reply := b.serve(t, "POST /query/sql", body)
		assert.Equal(t, http.StatusBadRequest, reply.status)
		assert.Contains(t, reply.body, cause)
	}
	assert.Equal(t, http.StatusRequestEntityTooLarge, b.serve(t, "POST /query/sql", strings.Repeat(" ", 5<<20)).status)
}

func TestTheStatusFollowsTheCodeOnlyIfAsked(t *testing.T) {
	b := newSite(t, "east").broker()
	const body = `{"sql":"SELECT a FROM nosuch"}`
	reply := b.serve(t, "POST /query/sql", body)
	assert.Equal(t, http.StatusOK, reply.status)
	assert.Equal(t, "190", reply.header.Get("X-Pinot-Error-Code"))
	assert.True(t, reply.PartialResult)
	assert.NotContains(t, reply.body, "resultTable")

	reply = b.serve(t, "POST /query/sql", body, "Pinot-Use-Http-Status-For-Errors: true")
	assert.Equal(t, http.StatusNotFound, reply.status)
	assert.Equal(t, 190, reply.Exceptions[0].Code)
}

func TestALargeAnswerIsTheSameInGoAndOverHTTP(t *testing.T) {
	east := newSite(t, "east")
	east.bothDo(apps(3000))
	b := east.broker()
	const sql = "SELECT app FROM logs LIMIT 5000"
	reply, err := b.ask(sql)
	require.NoError(t, err)
	require.Len(t, reply.Rows, 5000)
	rows, err := json.Marshal(reply.Rows)
	require.NoError(t, err)
	assert.Equal(t, string(rows), string(b.post(t, sql).ResultTable.Rows))
}

func TestDroppedGroupsMakeAnAnswerPartial(t *testing.T) {
	east := newSite(t, "east")
	east.bothDo(func(_ context.Context, r wire.Request) []byte {
		reply := countOf(r.Segments.Len())
		reply.Stats.GroupsLimitReached = true
		return reply.Bytes()
	})
	b := east.broker()
	assert.True(t, b.post(t, countLogs).PartialResult)
	_, err := b.ask(countLogs)
	assert.ErrorIs(t, err, broker.ErrPartial)
}

func basicUsers(r *http.Request) (string, error) {
	user, known := strings.CutPrefix(r.Header.Get("Authorization"), "User ")
	if !known {
		return "", errors.New("who?")
	}
	return user, nil
}

func TestWhoIsAnswered(t *testing.T) {
	east := newSite(t, "east")
	plain := east.broker(broker.WithHosts("Broker.Example"))
	open := east.broker(broker.WithoutCredentials(), broker.WithID("Broker_pod_a.example_8099"))
	anyHost := east.broker(broker.WithoutCredentials(), broker.WithHosts(httpguard.AnyHost))
	guarded := east.broker(broker.WithAuthenticator(basicUsers))
	for _, c := range []struct {
		broker  *front
		headers []string
		status  int
	}{
		{plain, []string{"Host: 127.0.0.1:8099"}, http.StatusOK},
		{plain, []string{"Host: [::1]:8099"}, http.StatusOK},
		{plain, []string{"Host: LOCALHOST."}, http.StatusOK},
		{plain, []string{"Host: broker.example:80"}, http.StatusOK},
		{plain, []string{"Host: rebound.example:8099"}, http.StatusForbidden},
		{plain, []string{"Host: localhost.example"}, http.StatusForbidden},
		{plain, []string{"Arrived: 192.0.2.1"}, http.StatusForbidden},
		{plain, []string{"Origin: https://other.example"}, http.StatusForbidden},
		{plain, []string{"Host: strand"}, http.StatusForbidden},
		{open, []string{"Arrived: 192.0.2.1", "Host: 192.0.2.1:8099"}, http.StatusOK},
		{open, []string{"Arrived: 192.0.2.1", "Host: pod_a.example:8099"}, http.StatusOK},
		{open, []string{"Arrived: 192.0.2.1", "Host: rebound.example"}, http.StatusForbidden},
		{anyHost, []string{"Arrived: 192.0.2.1", "Host: any.example"}, http.StatusOK},
		{guarded, nil, http.StatusUnauthorized},
		{guarded, []string{"Arrived: 192.0.2.1", "Host: any.example", "Authorization: User ann"}, http.StatusOK},
	} {
		assert.Equal(t, c.status, c.broker.serve(t, "POST /query/sql", countBody, c.headers...).status, c.headers)
		assert.Equal(t, c.status == http.StatusOK, len(east.requests()) > 0, c.headers)
	}
	assert.Equal(t, http.StatusUnauthorized, guarded.serve(t, "GET /queries", "").status)
	assert.Equal(t, http.StatusOK, guarded.serve(t, "GET /health", "").status)
	assert.Equal(t, http.StatusOK, open.serve(t, "GET /health", "", "Host: any.example").status)
}

func TestTheAuthorizerIsToldTheUser(t *testing.T) {
	onlyAnn := func(_ context.Context, user, _ string) error {
		if user != "ann" {
			return errors.New("only ann")
		}
		return nil
	}
	b := newSite(t, "east").broker(broker.WithAuthenticator(basicUsers), broker.WithAuthorizer(onlyAnn))
	assert.Equal(t, http.StatusOK, b.serve(t, "POST /query/sql", countBody, "Authorization: User ann").status)
	assert.Equal(t, http.StatusForbidden, b.serve(t, "POST /query/sql", countBody, "Authorization: User bob").status)
}

func TestUsersListAndCancelOnlyTheirOwnQueries(t *testing.T) {
	const ann, bob = "Authorization: User ann", "Authorization: User bob"
	east := newSite(t, "east")
	east.bothDo(silent)
	var outcome broker.Outcome
	hooks := broker.WithHooks(broker.Hooks{Answered: func(o broker.Outcome) { outcome = o }})
	b := east.broker(broker.WithAuthenticator(basicUsers), hooks)
	var client sync.WaitGroup
	client.Go(func() {
		assert.Contains(t, b.serve(t, "POST /query/sql", countBody, ann).body, "the query was cancelled")
	})
	testenv.Eventually(t, func() bool { return len(east.requests()) > 0 }, "a request")

	var running map[string]string
	require.NoError(t, json.Unmarshal([]byte(b.serve(t, "GET /queries", "", ann).body), &running))
	require.Len(t, running, 1)
	assert.Equal(t, "{}", b.serve(t, "GET /queries", "", bob).body)
	for id, sql := range running {
		assert.Equal(t, countLogs, sql)
		assert.Equal(t, http.StatusNotFound, b.serve(t, "DELETE /query/"+id, "", bob).status)
		assert.Equal(t, http.StatusOK, b.serve(t, "DELETE /query/"+id, "", ann).status)
	}
	client.Wait()
	assert.Equal(t, broker.Outcome{Table: "logs", Code: 503, Took: outcome.Took}, outcome)
}

func TestNoPartOfAURLIsDropped(t *testing.T) {
	b := newSite(t, "east").joinedTo(newSite(t, "west"))
	const count = "SELECT+count(*)+FROM+logs"
	for target, rows := range map[string]string{
		"/query/sql?sql=" + count + ";":                                                   "[[40]]",
		"/query/sql/?sql=" + count:                                                        "[[40]]",
		"/query/sql?sql=SET+enableMultiClusterRouting=true;" + count:                      "[[80]]",
		"/query/sql?sql=" + count + "&queryOptions=enableMultiClusterRouting=true;a=b":    "[[80]]",
		"/query/sql?sql=" + count + "&queryOptions=enableMultiClusterRouting=true;a=100%": "",
	} {
		assert.Equal(t, rows, string(b.serve(t, "GET "+target, "").ResultTable.Rows), target)
	}
	posted := b.serve(t, "POST /query/sql?queryOptions=enableMultiClusterRouting=true", countBody)
	assert.Equal(t, "[[80]]", string(posted.ResultTable.Rows))
}

func TestAnotherSitesPageCannotRunAQuery(t *testing.T) {
	east := newSite(t, "east")
	b := east.broker()
	get := "GET /query/sql?sql=" + url.QueryEscape(countLogs)
	assert.Equal(t, http.StatusForbidden, b.serve(t, get, "", "Sec-Fetch-Site: cross-site").status)
	assert.Equal(t, http.StatusForbidden, b.serve(t, get, "", "Origin: http://other.test").status)
	assert.Empty(t, east.requests())
	assert.Equal(t, http.StatusOK, b.serve(t, get, "", "Sec-Fetch-Site: none").status, "typed into the address bar")
}

func TestAFurtherHostMayBeGivenWithItsPort(t *testing.T) {
	b := newSite(t, "east").broker(broker.WithHosts("proxy.test:8099", "full.test.", "fd00::1"))
	for _, host := range []string{"proxy.test:8099", "full.test", "[fd00::1]:8099"} {
		assert.Equal(t, http.StatusOK, b.serve(t, "GET /health", "", "Host: "+host).status, host)
	}
}

func TestAPanicInAHookCostsNoAnswer(t *testing.T) {
	hooks := broker.WithHooks(broker.Hooks{Answered: func(broker.Outcome) { panic("oops") }})
	assert.Positive(t, newSite(t, "east").broker(hooks).count(countLogs))
}
