package broker

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/routing"
)

// javaTries is how many Java brokers a query is offered to.
const javaTries = 3

// newJavaTransport goes through no proxy, and is used without a client, so that no
// redirect is followed: queries and credentials go only where the cluster says.
func newJavaTransport(config *tls.Config) *http.Transport {
	const connectTimeout = 3 * time.Second
	return &http.Transport{
		DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig:     config.Clone(),
		TLSHandshakeTimeout: connectTimeout,
		MaxIdleConnsPerHost: 16,
		IdleConnTimeout:     20 * time.Second, // Pinot closes idle connections after 30.
	}
}

// askJavaBrokers goes on to another broker only if one fails to take the query.
func (r *run) askJavaBrokers(ctx context.Context, brokers []routing.Broker) (*javaReply, error) {
	var failure error
	for try := range min(len(brokers), javaTries) {
		java := brokers[(r.id+int64(try))%int64(len(brokers))]
		reply, err := r.askJavaBroker(ctx, java)
		if err == nil {
			return reply, nil
		}
		failure = fmt.Errorf("forward to %s: %w", java.Instance, err)
		if _, refused := errors.AsType[*query.Error](err); refused || ctx.Err() != nil {
			return nil, failure
		}
	}
	return nil, query.Errorf(query.SendFailed, "%v", failure)
}

// askJavaBroker returns a [query.Error] for what another broker would say too.
func (r *run) askJavaBroker(ctx context.Context, java routing.Broker) (*javaReply, error) {
	request, err := r.javaRequest(ctx, java)
	if err != nil {
		return nil, err
	}
	response, err := r.broker.java.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(reservingReader{response.Body, r.memory})
	if err != nil {
		return nil, err
	}
	switch response.StatusCode {
	case http.StatusOK:
	case http.StatusUnauthorized, http.StatusForbidden:
		return nil, query.Errorf(query.AccessDenied, "the query was forwarded to %s, which answered %s",
			java.Instance, response.Status)
	case http.StatusInternalServerError: // Pinot's word for many a query that it cannot compile.
		return nil, query.Errorf(query.Invalid, "the query was forwarded to %s, which could not run it: %.300q",
			java.Instance, body)
	default:
		return nil, fmt.Errorf("it answered %s: %.300q", response.Status, body)
	}
	reply, err := parseJavaReply(java.Instance, body)
	if err != nil {
		return nil, err
	}
	if len(reply.exceptions) > 0 && query.Code(reply.exceptions[0].Code) == query.NotAssigned {
		return nil, errors.New("it does not route the table")
	}
	return reply, nil
}

func (r *run) javaRequest(ctx context.Context, java routing.Broker) (*http.Request, error) {
	address, err := r.broker.addressOf(java.Host, java.Port, java.TLSPort)
	if err != nil {
		return nil, err
	}
	target := url.URL{Scheme: "http", Host: address, Path: "/query/sql"}
	if r.broker.tls != nil {
		target.Scheme = "https"
	}
	options, err := mergeOptions(r.request.Options, nil).text()
	if err != nil {
		return nil, err
	}
	body, err := json.Marshal(requestBody{SQL: &r.request.SQL, QueryOptions: options}, anyText)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	// A query only reads, so the transport may repeat it if a kept connection was dead.
	request.Header["Idempotency-Key"] = nil
	if r.request.Database != "" {
		request.Header.Set("Database", r.request.Database)
	}
	if authorization := cmp.Or(r.broker.forwardAuthorization, r.request.authorization); authorization != "" {
		request.Header.Set("Authorization", authorization)
	}
	return request, nil
}

// A reservingReader counts what it reads toward a query's memory.
type reservingReader struct {
	io.Reader
	memory *allowance
}

func (r reservingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	return n, cmp.Or(r.memory.reserve(n), err)
}
