package helixtest

import (
	"fmt"
	"io"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/zk/zkserver"
	"github.com/strand/strand/internal/zk/znodes"
)

// unknownSession owns the loaded ephemeral nodes that name no session. No client is given this id.
const unknownSession = 1

// Get returns the data of the node at path, and whether there is one.
func (s *Server) Get(path string) ([]byte, bool) {
	node, ok := s.zk.Get(path)
	return node.Data, ok
}

// Owner returns the session that owns the ephemeral node at path, or 0 if there is none.
func (s *Server) Owner(path string) int64 {
	node, _ := s.zk.Get(path)
	return node.Owner
}

// Children returns the sorted names of the children of path, or nil if it has none or is missing.
func (s *Server) Children(path string) []string { return s.zk.Children(path) }

// Put sets the data of the node at path, creating it and its parents if they are missing.
// It panics if path is not valid in ZooKeeper or lies under an ephemeral node.
//
// Put, [Server.Delete] and [Server.Load] fire watches as a client's writes do, but ignore ACLs,
// interceptors and the size limit, are not counted, and work while the server is stopped.
func (s *Server) Put(path string, data []byte) {
	if err := s.zk.Put(zkserver.Node{Path: path, Data: data}); err != nil {
		panic(fmt.Errorf("helixtest: put: %w", err))
	}
}

// Delete removes the node at path, if there is one, and everything under it.
func (s *Server) Delete(path string) { s.zk.Delete(path) }

// Load adds a recorded tree to the server: all of it or, on an error, none. It has one node a line,
// with "dataBase64" in place of "data" for bytes that are not text:
//
//	{"path":"/demo/LIVEINSTANCES/server-1_12000","ephemeral":true,"data":"..."}
//
// An ephemeral node is owned by the session in its record's SESSION_ID, so a recorded live instance
// matches its current states. That session never times out, but [Server.ExpireSession] ends it.
func (s *Server) Load(r io.Reader) error {
	recorded, err := znodes.Read(r)
	if err != nil {
		return fmt.Errorf("load tree: %w", err)
	}
	nodes := make([]zkserver.Node, len(recorded))
	for i, n := range recorded {
		nodes[i] = zkserver.Node{Path: n.Path, Data: n.Data}
		if n.Ephemeral {
			nodes[i].Owner = recordedOwner(n.Data)
		}
	}
	if err := s.zk.Put(nodes...); err != nil {
		return fmt.Errorf("load tree: %w", err)
	}
	return nil
}

func recordedOwner(data []byte) int64 {
	var record struct {
		SimpleFields map[string]jsontext.Value `json:"simpleFields"`
	}
	if err := json.Unmarshal(data, &record); err != nil {
		return unknownSession
	}
	var session string
	if err := json.Unmarshal(record.SimpleFields[field.Session], &session); err != nil {
		return unknownSession
	}
	// Java prints the id unsigned.
	id, err := strconv.ParseUint(session, 16, 64)
	if err != nil || id == 0 {
		return unknownSession
	}
	return int64(id)
}
