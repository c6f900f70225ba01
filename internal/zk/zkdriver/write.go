package zkdriver

import (
	"bytes"
	"context"

	"github.com/go-zookeeper/zk"

	"github.com/strand/strand/internal/zk/zkwire"
)

// The driver encodes a request when its turn comes, maybe after the caller has given
// up and reused its buffer. So every write in this file works on a copy of the data.

// Create creates a node with the configured ACL.
func (c *Conn) Create(ctx context.Context, path string, data []byte, flags int32) error {
	owned := bytes.Clone(data)
	_, err := call(ctx, c, func() (string, error) {
		return c.client.driver.Create(path, owned, flags, c.client.acl)
	})
	return err
}

// Set replaces a node's data.
func (c *Conn) Set(ctx context.Context, path string, data []byte, version int32) (zkwire.Stat, error) {
	owned := bytes.Clone(data)
	stat, err := call(ctx, c, func() (*zk.Stat, error) {
		return c.client.driver.Set(path, owned, version)
	})
	if err != nil {
		return zkwire.Stat{}, err
	}
	return statOf(stat), nil
}

// Delete deletes a node.
func (c *Conn) Delete(ctx context.Context, path string, version int32) error {
	return c.do(ctx, func() error { return c.client.driver.Delete(path, version) })
}

// A Multi is a transaction being put together.
type Multi struct {
	client   *Client
	requests []any // in the form that the driver takes
	size     int
}

// NewMulti returns an empty transaction with room for some operations.
func (c *Client) NewMulti(capacity int) Multi {
	return Multi{client: c, requests: make([]any, 0, capacity), size: zkwire.EmptyMultiSize}
}

// Size returns the encoded length of the transaction so far.
func (m *Multi) Size() int { return m.size }

// Add appends an operation.
func (m *Multi) Add(w zkwire.Write) {
	var request any
	switch w.Op {
	case zkwire.OpCreate:
		request = &zk.CreateRequest{Path: w.Path, Data: bytes.Clone(w.Data), Acl: m.client.acl, Flags: w.Flags}
	case zkwire.OpSetData:
		request = &zk.SetDataRequest{Path: w.Path, Data: bytes.Clone(w.Data), Version: w.Version}
	case zkwire.OpDelete:
		request = &zk.DeleteRequest{Path: w.Path, Version: w.Version}
	default:
		request = &zk.CheckVersionRequest{Path: w.Path, Version: w.Version}
	}
	m.requests = append(m.requests, request)
	m.size += zkwire.MultiHeaderSize + w.Size(m.client.config.ACL)
}

// A MultiResult is the server's answer to a transaction.
type MultiResult struct {
	// Stats has an entry for each operation if all were applied, filled in for sets only.
	Stats []zkwire.Stat
	// Refusal is nil if all were applied. Else none was, and it is the error of the
	// operation at index Refused.
	Refusal error
	Refused int
}

// Commit sends a transaction. An error means that it got no answer as a whole.
func (c *Conn) Commit(ctx context.Context, m Multi) (MultiResult, error) {
	if m.size > c.client.config.MaxPacket {
		return MultiResult{}, ErrTooLarge // The driver can panic on one that overflows its buffer.
	}
	requests := m.requests
	responses, err := call(ctx, c, func() ([]zk.MultiResponse, error) {
		responses, err := c.client.driver.Multi(requests...)
		if len(responses) == len(requests) {
			return responses, nil // err would only repeat one of them, without saying which.
		}
		if err == nil {
			err = ErrNotZooKeeper
		}
		return nil, err
	})
	if err != nil {
		return MultiResult{}, err
	}
	// Operations before the refused one show no error, and those after it a meaningless one.
	for i, response := range responses {
		if response.Error != nil {
			return MultiResult{Refusal: translate(response.Error), Refused: i}, nil
		}
	}
	stats := make([]zkwire.Stat, len(responses))
	for i, response := range responses {
		stats[i] = statOf(response.Stat)
	}
	return MultiResult{Stats: stats}, nil
}
