// Package client reads and writes the keys of the example store. It sends each
// request to the master of the key's partition, and follows it through a hand-off.
package client

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"strings"

	"github.com/twmb/murmur3"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

const (
	// Resource is the store's Helix resource.
	Resource = "kv"
	// Partitions is how many it has. The data on disk depends on it.
	Partitions = 8
	// IDHeader is the header that names a put. A store applies each name once.
	IDHeader = "Idempotency-Key"
)

// ErrNoKey reports a key that has no value.
var ErrNoKey = errors.New("no such key")

// PartitionOf returns the number of a key's partition. It is where a router puts the key
// by default, and so where "strand route --key" looks.
func PartitionOf(key string) int { return int(murmur3.StringSum32(key)&math.MaxInt32) % Partitions }

// A Client is safe for concurrent use.
type Client struct {
	router *routing.ClusterRouter
	http   *http.Client
}

// Open returns a client of the store in a cluster. The caller closes it.
func Open(ctx context.Context, cluster *helix.Cluster) (*Client, error) {
	router, err := routing.New(spectator.New(cluster))
	if err != nil {
		return nil, err
	}
	if err := router.Start(ctx); err != nil {
		return nil, errors.Join(err, router.Close())
	}
	return &Client{router: router, http: &http.Client{
		Transport: &http.Transport{MaxIdleConnsPerHost: 16},
		// Redirects are for callers that have no router.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// Close releases the client's watches and connections.
func (c *Client) Close() error {
	c.http.CloseIdleConnections()
	return c.router.Close()
}

// Get returns a key's value, or [ErrNoKey]. It tries until ctx ends.
func (c *Client) Get(ctx context.Context, key string) ([]byte, error) {
	return c.call(ctx, http.MethodGet, key, nil)
}

// Put sets a key's value. It tries until ctx ends. After an error the write may
// still take effect, once.
func (c *Client) Put(ctx context.Context, key string, value []byte) error {
	_, err := c.call(ctx, http.MethodPut, key, value)
	return err
}

func (c *Client) call(ctx context.Context, method, key string, value []byte) ([]byte, error) {
	if key == "" {
		return nil, errors.New("the key is empty")
	}
	// With its dots as they are, the key ".." would be cleaned out of the path.
	path := "/" + strings.ReplaceAll(url.PathEscape(key), ".", "%2E")
	id := rand.Text() // The same for each attempt.
	return routing.Call(ctx, c.router, Resource, key, helix.Master,
		func(ctx context.Context, master routing.Server) ([]byte, error) {
			target := "http://" + master.Address() + path
			request, err := http.NewRequestWithContext(ctx, method, target, bytes.NewReader(value))
			if err != nil {
				return nil, routing.Abort(err)
			}
			request.Header.Set(IDHeader, id)
			return c.send(request)
		})
}

// send makes one attempt, and aborts the call if another would fare no better.
func (c *Client) send(request *http.Request) ([]byte, error) {
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	switch response.StatusCode {
	case http.StatusOK, http.StatusNoContent:
		return body, nil
	case http.StatusNotFound:
		return nil, routing.Abort(ErrNoKey)
	case http.StatusBadRequest:
		return nil, routing.Abort(errors.New(strings.TrimSpace(string(body))))
	default:
		return nil, fmt.Errorf("%s: %s", response.Status, bytes.TrimSpace(body))
	}
}
