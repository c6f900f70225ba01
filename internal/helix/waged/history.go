package waged

import (
	"path"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/strand/strand/internal/zk/zkconn"
)

// A history is the versions of one kind of assignment, as a writer has found them.
type history struct {
	dir             string
	missing         []string // Those of dir and its parent that do not exist, the parent first.
	versions        []string // Finished or not.
	begun, finished pointer
}

// A pointer is a node that names a version.
type pointer struct {
	node    string
	version string
	exists  bool
	read    zkconn.Stat
}

// moveTo fails if the pointer has moved since it was read.
func (p pointer) moveTo(version string) zkconn.Op {
	if !p.exists {
		return zkconn.CreateOp(p.node, []byte(version), zkconn.Persistent)
	}
	return zkconn.SetOp(p.node, []byte(version), p.read.Version)
}

func parseVersion(text string) (uint64, error) { return strconv.ParseUint(text, 10, 63) }

func isVersion(text string) bool {
	_, err := parseVersion(text)
	return err == nil
}

// next returns a version above all that are known. Java goes by the last one begun alone, but
// that may lag in a cluster that was restored from a dump, or be damaged.
func (h history) next() string {
	var next uint64
	for _, text := range slices.Concat(h.versions, []string{h.begun.version, h.finished.version}) {
		if version, err := parseVersion(text); err == nil {
			next = max(next, version+1)
		}
	}
	return strconv.FormatUint(next, 10)
}

// transactions returns the steps that store data as the next version. The first takes the
// number, so that Java never writes into what is left of an unfinished one. Each bucket goes
// by itself, so that a leader's messages wait for no more than one.
func (h history) transactions(data []byte) [][]zkconn.Op {
	version := h.next()
	dir := path.Join(h.dir, version)
	create := func(node string, data []byte) zkconn.Op { return zkconn.CreateOp(node, data, zkconn.Persistent) }

	var begin []zkconn.Op
	for _, missing := range h.missing {
		begin = append(begin, create(missing, nil))
	}
	steps := [][]zkconn.Op{append(begin, h.begun.moveTo(version), create(dir, nil))}
	for n, bucket := range slices.Collect(slices.Chunk(data, bucketSize)) {
		steps = append(steps, []zkconn.Op{create(path.Join(dir, strconv.Itoa(n)), bucket)})
	}
	stated, _ := json.Marshal(sizes{Bucket: bucketSize, Data: len(data)}) // Numbers cannot fail.
	return append(steps, []zkconn.Op{create(path.Join(dir, sizesNode), stated), h.finished.moveTo(version)})
}
