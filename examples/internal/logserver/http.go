package logserver

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/strand/strand/examples/internal/logs"
	"github.com/strand/strand/httpguard"
	"github.com/strand/strand/routing"
)

const maxRequest = 16 << 20

// handler answers under the host that the server advertises.
func (s *Server) handler(host string) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /scan", serveJSON(s.scan))
	mux.Handle("POST /take", serveJSON(s.outbox.take))
	mux.Handle("POST /reduce", serveJSON(s.reduce))
	return httpguard.Limits{Body: maxRequest}.Protect(httpguard.Hosts{host}.Protect(mux))
}

func serveJSON[Request, Reply any](answer func(context.Context, Request) (Reply, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var req Request
		decoder := json.NewDecoder(r.Body)
		decoder.DisallowUnknownFields() // To ignore part of a newer query is to answer it wrongly.
		if err := decoder.Decode(&req); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		reply, err := answer(r.Context(), req)
		if err != nil {
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(reply) // The caller sees a reply that is cut short.
	}
}

// A Client calls log servers.
type Client struct{ http *http.Client }

// NewClient returns a client that connects by dial, or directly if that is nil.
func NewClient(dial func(ctx context.Context, network, address string) (net.Conn, error)) Client {
	return Client{http: &http.Client{Transport: &http.Transport{
		DialContext:         dial,
		MaxIdleConnsPerHost: 64,
		IdleConnTimeout:     30 * time.Second,
	}}}
}

// Close closes the connections that are not in use.
func (c Client) Close() { c.http.CloseIdleConnections() }

// Scan runs a query on one target, as [routing.Scatter] wants it done. If parts is
// not 0, the groups stay on the server in so many parts, for [Client.Reduce].
func (c Client) Scan(ctx context.Context, t routing.Target, q logs.Query, parts int) (scan Scan, err error) {
	err = c.post(ctx, t.Address(), "/scan", scanRequest{
		Table:     t.Table,
		Segments:  append(t.Segments.Names(), t.Optional.Names()...),
		TimeBound: t.TimeBound,
		Query:     q,
		Parts:     parts,
	}, &scan)
	if err == nil && len(scan.Missing) > 0 {
		err = routing.SegmentsMissing(scan.Missing...) // Scatter keeps the rest.
	}
	return scan, err
}

// Reduce has a server take one part from each source, and finish its groups.
func (c Client) Reduce(ctx context.Context, worker routing.Server, sources []Source, part int) ([]logs.Row, error) {
	var rows []logs.Row
	err := c.post(ctx, worker.Address(), "/reduce", reduceRequest{Sources: sources, Part: part}, &rows)
	return rows, err
}

func (c Client) post(ctx context.Context, addr, path string, request, reply any) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+addr+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := c.http.Do(req)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		why, _ := io.ReadAll(io.LimitReader(response.Body, 1<<10))
		return fmt.Errorf("%s refused: %s", addr, bytes.TrimSpace(why))
	}
	return json.NewDecoder(response.Body).Decode(reply)
}
