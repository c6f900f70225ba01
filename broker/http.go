package broker

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/httpguard"
)

const (
	errorCodeHeader = "X-Pinot-Error-Code"
	// useStatusHeader asks for a status that follows the error code, in place of 200.
	useStatusHeader = "Pinot-Use-Http-Status-For-Errors"
)

// ServeHTTP serves Pinot's /query/sql, /query, /queries and /health.
func (b *Broker) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	b.handler.ServeHTTP(w, r)
}

func (b *Broker) routes() http.Handler {
	limits := httpguard.Limits{URL: maxURL, Body: maxBody}
	mux := http.NewServeMux()
	protected := func(pattern string, serve http.HandlerFunc) {
		mux.Handle(pattern, b.Protect(serve))
	}
	for _, path := range []string{"/query/sql", "/query/sql/{$}", "/query"} {
		protected("GET "+path, sameOrigin(b.serveQuery))
		protected("POST "+path, b.serveQuery)
	}
	protected("GET /queries", b.serveRunning)
	protected("DELETE /query/{id}", b.serveCancel)
	if b.authenticate == nil && !b.open {
		protected("GET /health", b.serveHealth)
	} else {
		// Probes carry no credentials, and a load balancer's may have any host name.
		mux.HandleFunc("GET /health", b.serveHealth)
	}
	// Another site's page could otherwise post queries through a visitor's browser.
	return limits.Protect(http.NewCrossOriginProtection().Handler(mux))
}

func (b *Broker) serveQuery(w http.ResponseWriter, r *http.Request) {
	received := b.memory.open(b.totalMemory)
	req, err := readRequest(r, reservingReader{r.Body, received})
	received.release()
	if err != nil {
		refuse(w, err)
		return
	}
	req.User = userOf(r)
	if b.authenticate == nil {
		req.authorization = r.Header.Get("Authorization")
	}

	memory := b.memory.open(b.queryMemory)
	defer memory.release()
	a := b.answer(r.Context(), req, memory)

	code := a.firstCode()
	header := w.Header()
	header.Set("Content-Type", "application/json")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set(errorCodeHeader, "-1")
	if code != 0 {
		header.Set(errorCodeHeader, strconv.Itoa(code))
		// Pinot answers a denied query with 403, whether or not it was asked to.
		if strings.EqualFold(r.Header.Get(useStatusHeader), "true") || query.Code(code) == query.AccessDenied {
			w.WriteHeader(statusOf(query.Code(code)))
		}
	}
	// Until the client has read the answer, it counts toward the memory limit.
	// If this fails the client is gone, and there is nobody to tell.
	_ = a.writeJSON(w)
}

// refuse answers a request that holds no query.
func refuse(w http.ResponseWriter, err error) {
	status := http.StatusBadRequest
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		status = http.StatusRequestEntityTooLarge
		err = fmt.Errorf("the request is longer than the limit of %d bytes", tooLarge.Limit)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		status = http.StatusRequestTimeout
	}
	code := query.BadJSON
	if failure, ok := errors.AsType[*query.Error](err); ok && failure.Code == query.OverResourceLimit {
		code = failure.Code
		status = statusOf(code)
		w.Header().Set("Retry-After", "1")
	}
	w.Header().Set(errorCodeHeader, strconv.Itoa(int(code)))
	http.Error(w, fmt.Sprintf("%.500s", err), status)
}

// statusOf returns the status that Pinot gives an error code.
func statusOf(code query.Code) int {
	switch code {
	case query.BadJSON, query.BadSQL, query.Invalid, query.UnknownColumn, query.PlanningFailed:
		return http.StatusBadRequest
	case query.AccessDenied:
		return http.StatusForbidden
	case query.NoTable, query.TableDisabled, query.ServerLacksTable, query.SegmentsMissing:
		return http.StatusNotFound
	case query.QueueTimeout, query.ExecutionTimeout, query.BrokerTimeout:
		return http.StatusRequestTimeout
	case query.OverQuota:
		return http.StatusTooManyRequests
	case query.ServerShuttingDown, query.ServerOverloaded, query.OverResourceLimit, query.SegmentUnavailable,
		query.NotAssigned, query.NoBroker, query.SendFailed, query.ServerSilent, query.Cancelled,
		query.ClusterUnavailable:
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}

func (b *Broker) serveRunning(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	_ = json.MarshalWrite(w, b.running.list(userOf(r)), anyText)
}

func (b *Broker) serveCancel(w http.ResponseWriter, r *http.Request) {
	id, err := strconv.ParseInt(r.PathValue("id"), 10, 64)
	if err != nil || !b.running.cancel(userOf(r), id) {
		http.Error(w, "no such query is running", http.StatusNotFound)
		return
	}
	fmt.Fprintf(w, "Cancelled query: %d", id)
}

func (b *Broker) serveHealth(w http.ResponseWriter, _ *http.Request) {
	if b.running.isClosed() {
		http.Error(w, errClosed.Error(), http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "OK")
}
