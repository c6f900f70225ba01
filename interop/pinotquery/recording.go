package pinotquery

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
)

// A Recording is enough of a live cluster to answer some queries again without it.
type Recording struct {
	Cluster string
	// Tree is the cluster's znodes as JSON lines.
	Tree string
	// Ports are the servers' in Tree.
	Ports   []int
	Queries []RecordedQuery
}

// A RecordedQuery is what passed between Strand and the servers for a query,
// and what Java's broker answered to it.
type RecordedQuery struct {
	SQL       string
	Exchanges []Exchange
	Java      Answer
}

// An Exchange is a request to a server and its reply, each with its length before it.
type Exchange struct {
	Port           int
	Request, Reply []byte
}

// TreeWith returns the tree with other ports for the servers, in the order of Ports.
func (r *Recording) TreeWith(ports []int) string {
	const field = `\"HELIX_PORT\":\"%d\"`
	var pairs []string
	for i, port := range r.Ports {
		pairs = append(pairs, fmt.Sprintf(field, port), fmt.Sprintf(field, ports[i]))
	}
	return strings.NewReplacer(pairs...).Replace(r.Tree)
}

// ReadRecording reads what [Recording.Write] wrote.
func ReadRecording(path string) (*Recording, error) {
	packed, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	unpacker, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	var r Recording
	return &r, json.NewDecoder(unpacker).Decode(&r)
}

// Write stores the recording as compressed JSON.
func (r *Recording) Write(path string) error {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	if err := errors.Join(json.NewEncoder(packer).Encode(r), packer.Close()); err != nil {
		return err
	}
	return os.WriteFile(path, packed.Bytes(), 0o644)
}
